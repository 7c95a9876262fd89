// Package rollout gives each group its state, and steers it accordingly: it decides which groups roll now, and how.
package rollout

import (
	"cmp"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/budget"
	"github.com/furrow-dev/furrow/actuator/internal/plan/classes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/leave"
	"github.com/furrow-dev/furrow/actuator/internal/plan/moves"
	"github.com/furrow-dev/furrow/actuator/internal/plan/nodes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/trial"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// classify gives every group of a pool its state, and returns the groups in the order in which they get the budget.
func classify(p *draft.Pool) []*draft.Group {
	for _, g := range p.Groups {
		g.State = stateOf(p, g)
	}
	contenders := seq.Where(p.Groups, func(g *draft.Group) bool { return g.State == draft.Rolling })
	// A zone that is sold out would sit on the surge, so it lets the others go first.
	othersWait := slices.ContainsFunc(contenders, func(g *draft.Group) bool { return !p.Cooling(g) && !g.Rolling() })
	for _, g := range contenders {
		refused := func(machine world.Machine) bool { return p.Refusal(machine) == v1alpha1.BlockerNoCapacity }
		if p.Cooling(g) && (othersWait && (slices.ContainsFunc(g.WantedSet.Members(), refused) || !g.Rolling()) || moves.RollsIntoFallback(p, g)) {
			g.State = draft.Yielding
		}
	}
	order := slices.Clone(p.Groups)
	slices.SortStableFunc(order, func(a, b *draft.Group) int { return cmp.Compare(turnOf(p, a), turnOf(p, b)) })

	contenders = seq.Where(order, func(g *draft.Group) bool { return g.State == draft.Rolling })
	switch {
	case p.Mode() != draft.ModeActive || !slices.ContainsFunc(order, competes):
	case trial.NeedsCanary(p):
		canary := pickCanaryGroup(p, contenders)
		for _, g := range contenders {
			switch {
			case crowdsCanary(p, g, canary):
				g.State, g.Line.Next = draft.Picking, g.Line.Next[:min(len(g.Line.Next), 1)]
			case g == canary:
				g.State = draft.Canary
			// A group in which nothing serves has nothing to lose, and the canary's next step may be waiting for its machines.
			case g.Ready > 0 || canary.WantedSet.Ready() == 0 || !trial.Verified(p):
				g.State = draft.Parked
			}
		}
	case trial.NeedsProbe(p):
		for _, g := range contenders {
			// Without a surge, the first new machine takes an old one's place. The probe begins once it is there.
			if budget.Of(p).HasSurge() || g.WantedSet.Size() > 0 {
				g.State = draft.Probing
			}
		}
	}
	for _, g := range contenders {
		if g.State == draft.Rolling && g.Line.ByName {
			g.State = draft.Picking
		}
	}
	return order
}

// stateOf returns what a group's own facts say. Rolling means that it contends with the others for the budget.
func stateOf(p *draft.Pool, g *draft.Group) draft.State {
	switch p.Mode() {
	case draft.ModeDeleted, draft.ModeBroken:
		return draft.Frozen
	case draft.ModeHibernated:
		return draft.Hibernated
	}
	switch {
	case g.Stepping() && !g.Deleting():
		return draft.Stepping
	case p.Mode() == draft.ModeRemoved:
		return draft.Retiring
	case g.Deleting() || g.Withheld:
		return draft.Frozen
	case g.Vacated():
		return draft.Refilling
	case g.Retiring:
		return draft.Retiring
	case p.Halt != nil && (g.Old() > 0 || onlyFailedNew(p, g)):
		return draft.Halted
	case g.Old() == 0, g.Replicas() == 0:
		return draft.Steady
	case neverWorked(p, g):
		return draft.Vacating
	case g.AwaitsDropped():
		return draft.Clearing
	case len(p.Holds) > 0, g.Moving(), changingSize(g), mayHaveBarred(g), keepsUnready(p, g):
		return draft.Parked
	case g.BarredSet() != nil:
		return draft.Clearing
	case nodes.OutOfService(p, g):
		return draft.Pinned
	}
	if g.Line = leave.LineUp(p, g); g.Line.Guarded {
		return draft.Guarded
	}
	return draft.Rolling
}

// contends reports whether a group asks for a share of the budget.
func contends(g *draft.Group) bool {
	return g.State == draft.Rolling || g.State == draft.Picking || g.State == draft.Probing
}

// competes reports whether a group has outdated machines that it would replace if it could.
func competes(g *draft.Group) bool { return turns[g.State] > 0 }

// turns orders the states. Those that only give budget back or keep theirs go before those that ask for it.
var turns = map[draft.State]int{
	draft.Vacating: 1, draft.Parked: 1, draft.Stepping: 1, draft.Clearing: 1, draft.Pinned: 1, draft.Guarded: 1, draft.Yielding: 2,
	draft.Rolling: 3, draft.Picking: 3, draft.Probing: 3, draft.Canary: 3,
}

// turnOf finishes a zone before it starts another, since the first holds surge, and leaves the sold-out ones for last.
func turnOf(p *draft.Pool, g *draft.Group) int {
	switch turn := turns[g.State]; {
	case g.State != draft.Rolling, g.Rolling():
		return turn
	case p.Cooling(g):
		return turn + 3
	case g.WantedSet.Size() > 0 || slices.ContainsFunc(g.Line.Next, func(machine world.Machine) bool { return p.Departure(machine).UnderWay() }):
		return turn + 1
	default:
		return turn + 2
	}
}

// changingSize reports whether a group has to reach its size before it begins to roll.
func changingSize(g *draft.Group) bool {
	// MCM deletes the machine that Gardener's autoscaler has named, and replaces it at once if the minimum has brought its replica back.
	losesOne := len(g.Active()) == 1 && slices.ContainsFunc(g.Live, g.LoweredFor)
	return g.OneSet() && (g.Surplus > 0 || g.SetReplicas > g.Replicas() || g.Growing()) || losesOne || g.GrowsInMidRoll() || g.RemovalDue
}

// mayHaveBarred reports whether a group has an outdated machine whose Node has yet to be read.
func mayHaveBarred(g *draft.Group) bool {
	// A set on the wanted class is outdated too once someone has annotated the template.
	return seq.Len(g.Unconfirmed) > seq.Count(g.WantedSet.Members(), func(machine world.Machine) bool { return machine.Phase() == world.Unconfirmed })
}

// keepsUnready reports whether MCM preserves an unready machine of an outdated set that also has ready ones, and
// names that wait. A roll would shrink the set for the unready machine, and MCM would remove a ready one instead.
func keepsUnready(p *draft.Pool, g *draft.Group) bool {
	for _, set := range g.Sets {
		for _, machine := range set.Live {
			if set != g.WantedSet && set.Ready() > 0 && !machine.Ready() && p.Preserved(machine) {
				p.BlockPreserved(machine, "the roll of its zone goes on after that: a serving machine would be removed in its place")
				return true
			}
		}
	}
	return false
}

// onlyFailedNew reports whether a group has only machines of a halted revision that never served, and another class to go back to.
func onlyFailedNew(p *draft.Pool, g *draft.Group) bool {
	return !g.ForwardOnly && g.WantedSet.Size() > 0 && g.Ready == 0 && !g.Moving() && !slices.Contains([]string{"", g.WantedClass}, classes.LastGood(p, g)) && !slices.ContainsFunc(g.Live, world.Machine.MayHostPods)
}

// neverWorked reports whether a group has only outdated machines that never served. They cost nothing to drop, so a
// mistake is not slow to correct. A restored machine looks new for a moment, so an old group needs a failure as proof.
func neverWorked(p *draft.Pool, g *draft.Group) bool {
	serves := func(machine world.Machine) bool {
		return !machine.Starting() || !g.Record.Unproven && machine.MayHostPods()
	}
	return g.WantedSet.Size() == 0 && g.Record.Padding == 0 && !p.Spec.Rollout.Paused && !p.Unfit && !g.Moving() &&
		!slices.ContainsFunc(g.Live, serves) && (g.Record.Unproven || anyFailed(p, g, g.Live))
}

// anyFailed reports whether one of some machines has shown that it will not come up.
func anyFailed(p *draft.Pool, g *draft.Group, machines []world.Machine) bool {
	return slices.ContainsFunc(machines, func(machine world.Machine) bool { return machine.CloudFailed() || nodes.Overdue(p, g, machine) })
}
