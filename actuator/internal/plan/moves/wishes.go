package moves

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/budget"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/holds"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// wish is a machine that should be replaced when the budget allows.
type wish struct {
	g       *draft.Group
	machine world.Machine
	cause   record.Cause
}

// GrantWishes starts the moves that single machines call for, the most urgent and then the oldest first.
func GrantWishes(p *draft.Pool) {
	full, held := false, sync.OnceValue(func() []v1alpha1.Blocker { return holds.OnReplacement(p) })
	for _, w := range wishes(p) {
		if p.NoteDue(w.machine); canWait(p, w) && len(held()) > 0 {
			p.Block(held()...)
			continue
		}
		if p.Preserved(w.machine) {
			p.BlockPreserved(w.machine, "it leaves after that: "+describe(w.cause).explanation)
			continue
		}
		to := destination(p, w)
		if to == nil {
			continue
		}
		// Once the budget has refused one, it can bear only the move of a machine that is not ready.
		if w.g.OneSet() && w.g.Resizable() && !aboutToRoll(p, to) && (!full && !coversLeaver(p, w.g) || !w.machine.Ready()) {
			outcome := Start(p, w.g, to, w.machine, w.cause)
			if full = full || outcome == NoRoom || outcome == Unread; outcome != NoRoom {
				continue
			}
		}
		p.Block(v1alpha1.Blocker{
			Reason: v1alpha1.BlockerWaitingForBudget, Machine: w.machine.Name, Remedy: "see the other blockers, or raise maxSurge",
			Message: "to be replaced when the budget and its group's roll allow: " + describe(w.cause).explanation,
		})
	}
}

// coversLeaver reports whether another group's machine is leaving on the strength of this group's ready ones, with
// no surge to spare. A second move would cordon one of those first, and each would call the other off for ever.
func coversLeaver(p *draft.Pool, g *draft.Group) bool {
	return slices.ContainsFunc(g.Moves, func(m *draft.Move) bool {
		return m.To == g && m.From != g && m.Step() == draft.Raised && m.Alive() && p.Departure(*m.Victim).UnderWay() && budget.Of(p).SurgeFor(nil) < 1
	})
}

func wishes(p *draft.Pool) (found []wish) {
	for _, g := range seq.Where(p.Groups, (*draft.Group).Open) {
		intoFallback := RollsIntoFallback(p, g) && p.Halt == nil && len(p.Holds) == 0
		for set, machine := range g.All() {
			if machine.Terminating() || machine.Interrupted() || p.MoveOf(machine) != nil || p.Machines.Chosen(machine) ||
				g.RemovalIs(machine, draft.RemovalPending) || g.LoweredFor(machine) {
				continue
			}
			if name := causeOf(p, g, machine, g.Outdated(set, machine), intoFallback); name != "" {
				found = append(found, wish{g, machine, name})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b wish) int {
		return cmp.Or(cmp.Compare(rankOf(a.cause), rankOf(b.cause)), a.machine.CreationTimestamp.Compare(b.machine.CreationTimestamp.Time))
	})
	return found
}

// canWait reports whether a wish is as little urgent as a roll. That includes a hint which the
// machine has outlived by a whole cooldown, as when an edit of the policy makes old hints count.
func canWait(p *draft.Pool, w wish) bool {
	if hinted, _ := w.machine.Time(v1alpha1.AnnotationNoticeRebalance); w.cause == causeRebalance {
		return p.Now.Sub(hinted) > max(cooldown(p), v1alpha1.DefaultCooldown)
	}
	return !describe(w.cause).overridesHolds
}

// ReplaceInterrupted drains and replaces each machine that the cloud is taking, whatever holds the pool.
// Only an active pool can make a move. Otherwise the machine is deleted, and its set replaces it in the same place.
func ReplaceInterrupted(p *draft.Pool) {
	for _, g := range p.Groups {
		for _, machine := range seq.Where(g.Live, world.Machine.Interrupted) {
			goesAnyway := p.Machines.Deletes(machine) || p.Machines.Chosen(machine) && g.RemovalIs(machine, draft.RemovalMade)
			if m := p.MoveOf(machine); m != nil && m.IsLowered && !m.Preserved {
				goesAnyway = true
			}
			if goesAnyway || movesInterrupted(p, g, machine) && (p.MoveOf(machine) != nil || moveElsewhere(p, g, machine)) {
				continue
			}
			p.Machines.Delete(g.Group, machine, effect.Event{
				Reason: "ReplacingMachine", Message: fmt.Sprintf("Replacing machine %s: %s", machine.Name, describe(causeInterruption).explanation),
			})
		}
	}
}

// movesInterrupted reports whether a move can replace an interrupted machine. It would lower the group, which MCM must answer with that very machine.
func movesInterrupted(p *draft.Pool, g *draft.Group, machine world.Machine) bool {
	return p.Mode() == draft.ModeActive && g.Resizable() && len(g.Active()) <= 1 && !p.Preserved(machine)
}

func moveElsewhere(p *draft.Pool, g *draft.Group, machine world.Machine) bool {
	to := elsewhere(p, g)
	return to != nil && g.OneSet() && Start(p, g, to, machine, causeInterruption) == Started
}
