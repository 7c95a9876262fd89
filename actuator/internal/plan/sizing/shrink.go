package sizing

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/budget"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/leave"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// shrink lowers the groups that have a surplus, by count in all. It takes only the losses that allowed accepts, and the caller names the wait of the others.
func shrink(p *draft.Pool, count int32, allowed func(loss) bool) {
	if count == 0 {
		return
	}
	_, room := budget.Of(p).ForShrink()
	var open int32
	candidates := map[*draft.Group][]loss{}
	for _, g := range seq.Where(p.Groups, func(g *draft.Group) bool { return g.Surplus != 0 }) {
		losses := lossesOf(p, g)
		able := seq.Where(losses[:min(int(g.Surplus), len(losses))], allowed)
		open += seq.Len(able)
		// Each protection's time runs from now, and not only once the machines before it have gone.
		for _, l := range seq.Where(able, func(l loss) bool { return l.protected }) {
			leave.ProtectionOf(p, l.machine)
		}
		// A machine that this plan deletes may still be in MCM's cache, which would then remove another too.
		if g.Lowerable() && !g.Moving() && !slices.ContainsFunc(g.Live, p.Machines.Deletes) {
			candidates[g] = able
		}
	}
	count = min(count, open)
	for _, g := range p.Groups {
		if idle := min(idleAtFront(p, g, candidates[g]), count); idle > 0 {
			lower(g, idle)
			candidates[g], count, g.ScaledAtOnce = candidates[g][idle:], count-idle, true
		}
	}
	victims := pickVictims(p, candidates, min(room, count))
	// The pods may have put the surplus on a group that cannot be lowered yet. Unread, they would put it back, and be read again without end.
	diverted := p.Spec != nil && len(victims) == 0 && min(room, count) > 0 && podsAnswered(p)
	if !diverted && !slices.ContainsFunc(victims, loss.dependsOnPods) || knowsPods(p) {
		count -= remove(p, victims)
	} else {
		for _, victim := range seq.Where(victims, loss.dependsOnPods) {
			p.Machines.KeepChosen(victim.machine) // No wish should replace it while the pods are read.
		}
	}
	if atATime, _ := budget.Of(p).ForShrink(); count > 0 {
		p.Block(v1alpha1.Blocker{
			Reason: v1alpha1.BlockerWaitingForBudget, Remedy: "see the other blockers, or raise maxUnavailable",
			Message: fmt.Sprintf("%d more to remove, %d at a time, while the rest are ready", count, atATime),
		})
	}
}

func lower(g *draft.Group, by int32) {
	g.Resize(-by)
	g.Surplus, g.Scaled = g.Surplus-by, g.Scaled-by
}

// idleAtFront counts the first losses that need no drain and no mark, since MCM takes them first by itself.
func idleAtFront(p *draft.Pool, g *draft.Group, losses []loss) (count int32) {
	if len(losses) == 0 || !g.OneSet() {
		return 0
	}
	firstHost := world.DefaultPriority + 1
	for _, machine := range g.Live {
		if machine.MayHostPods() && !p.Machines.Chosen(machine) {
			firstHost = min(firstHost, machine.Priority())
		}
	}
	for _, l := range losses {
		if l.standing != missing && (l.standing != neverServed || l.priority > firstHost || l.machine.Chosen()) {
			break
		}
		count++
	}
	return count
}

// pickVictims returns the cheapest losses of the whole pool, up to a limit. While the pool is short, it takes none that serves,
// unless the pool is removed: its successors are ready by now, and its own gaps might never be filled.
func pickVictims(p *draft.Pool, candidates map[*draft.Group][]loss, limit int32) (victims []loss) {
	whole := p.Mode() == draft.ModeRemoved || !budget.Of(p).OthersShort(nil)
	for range limit {
		able := seq.Where(p.Groups, func(g *draft.Group) bool {
			return len(candidates[g]) > 0 && (whole || g.OneSet() && candidates[g][0].standing < serving || g.Ready == 0)
		})
		if len(able) == 0 {
			break
		}
		g := slices.MinFunc(able, func(a, b *draft.Group) int {
			return cmp.Or(compareLosses(candidates[a][0], candidates[b][0]), cmp.Compare(len(candidates[b]), len(candidates[a])))
		})
		victims, candidates[g] = append(victims, candidates[g][0]), candidates[g][1:]
	}
	return victims
}

// remove marks the victims that have made their steps, and lowers each group whose marks MCM has had a pass to see. It returns by how many.
func remove(p *draft.Pool, victims []loss) (lowered int32) {
	cleared, early := map[*draft.Group][]loss{}, map[*draft.Group]bool{}
	for _, victim := range victims {
		if victim.standing != missing && !claim(p, victim.machine) {
			continue
		}
		if len(cleared[victim.g]) > 0 && mustStep(p, victim.g) {
			continue
		}
		cleared[victim.g] = append(cleared[victim.g], victim)
		if victim.standing != missing && !p.Machines.Choose(victim.machine, record.CauseShrink) {
			early[victim.g] = true
		}
	}
	for _, g := range p.Groups {
		// MCM might take a machine that still has an earlier mark.
		count := seq.Len(cleared[g])
		if count == 0 || early[g] || seq.Count(g.Chosen, p.Machines.Chosen) != seq.Len(g.Chosen) {
			continue
		}
		if first := cleared[g][0]; first.standing < serving || !mustStep(p, g) {
			lower(g, count)
		} else if g.MayStep() {
			g.StepDown(first.machine)
			g.Surplus, g.Scaled = g.Surplus-1, g.Scaled-1
		} else {
			continue
		}
		lowered += count
	}
	return lowered
}

// claim takes a victim through its steps, and reports whether it has made them. A departure that a roll has begun becomes the
// shrink's, so that the choice stays with it. Otherwise it would follow the cordons that the roll sets and takes back.
func claim(p *draft.Pool, machine world.Machine) bool {
	if d := p.Departure(machine); d.UnderWay() && d.Cause != record.CauseShrink {
		d.Cause = record.CauseShrink
		p.SetDeparture(machine, d)
	}
	return leave.Cleared(p, machine, record.CauseShrink)
}

// mustStep reports whether a group has several sets, among which MCM would pick the machine, while it matters which one goes.
func mustStep(p *draft.Pool, g *draft.Group) bool { return len(g.Active()) > 1 && leave.Careful(p, g) }

// KeepMarks leaves their marks on the machines that a group was lowered for, until MCM has deleted them.
func KeepMarks(p *draft.Pool) {
	KeepRemovalMarks(p)
	for _, g := range p.Groups {
		due := seq.Len(g.Live) - g.Kept()
		for _, machine := range g.Chosen {
			if due > 0 && machine.Annotations[v1alpha1.AnnotationLeaving] == string(record.CauseShrink) && p.MoveOf(machine) == nil {
				p.Machines.KeepChosen(machine)
				due--
			}
		}
	}
}
