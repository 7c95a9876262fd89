package sizing

import (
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

// RemoveNamed lowers each group for its machines that are marked to go. Like any scale-down, that is held by no pause, window or halt.
func RemoveNamed(p *draft.Pool) {
	_, room := budget.Of(p).ForShrink()
	for _, g := range p.Groups {
		var due []*draft.Removal
		for _, r := range g.RemovalsIn(draft.RemovalPending) {
			if p.Resizing = true; isDue(p, g, *r.Victim, room) {
				due, room = append(due, r), room-seq.OneIf(needsDrain(*r.Victim))
			}
		}
		if g.RemovalDue = len(due) > 0; g.RemovalDue && !lowerFor(p, g, due) {
			p.Block(waitsToGo(*due[0].Victim, "its group has made the step that is under way"))
		}
	}
}

// needsDrain is false for a node that an autoscaler has emptied. Those go at once, since each costs money and serves nobody.
func needsDrain(machine world.Machine) bool {
	return machine.MayHostPods() && machine.Annotations[v1alpha1.AnnotationRemove] != v1alpha1.RemoveDrained
}

// isDue reports whether a machine may go now, and otherwise names its wait.
func isDue(p *draft.Pool, g *draft.Group, machine world.Machine, room int32) bool {
	switch canary := g.Record.Canary; {
	case p.Preserved(machine):
		p.BlockPreserved(machine, "it is removed after that")
	case canary != nil && !canary.Passed && canary.Machine == machine.Name && p.Halt == nil:
		p.Block(waitsToGo(machine, "it has passed as the canary"))
	case leave.ProtectionOf(p, machine).Withholds():
	case needsDrain(machine) && (room < 1 || machine.Ready() && budget.Of(p).OthersShort(nil)):
		p.Block(waitsToGo(machine, "the budget allows"))
	default:
		return true
	}
	return false
}

func waitsToGo(machine world.Machine, until string) v1alpha1.Blocker {
	return v1alpha1.Blocker{
		Reason: v1alpha1.BlockerWaitingForBudget, Machine: machine.Name, Message: "to be removed once " + until, Remedy: "see the other blockers, or raise maxUnavailable",
	}
}

// lowerFor marks the machines in one pass and lowers the group in the next. It returns false while the group cannot name a machine to MCM.
func lowerFor(p *draft.Pool, g *draft.Group, due []*draft.Removal) bool {
	steps, own := !g.TakesNamed(), g.Own()
	if steps {
		own = min(own, 1)
	}
	due = due[:max(min(seq.Len(due), own), 0)]
	isVictim := func(machine world.Machine) bool {
		return slices.ContainsFunc(due, func(r *draft.Removal) bool { return r.Machine == machine.Name })
	}
	// MCM might take any machine that has a mark, and one that this plan deletes may still be in its cache.
	rivals := slices.ContainsFunc(g.Live, func(machine world.Machine) bool {
		return p.Machines.Deletes(machine) || p.Machines.Chosen(machine) || machine.Chosen() && !isVictim(machine)
	})
	if len(due) == 0 || rivals || steps && !g.MayStep() {
		return false
	}
	due = seq.Where(due, func(r *draft.Removal) bool { return leave.Cleared(p, *r.Victim, record.CauseRemoval) })
	if seq.Count(due, func(r *draft.Removal) bool { return p.Machines.Choose(*r.Victim, record.CauseRemoval) }) < seq.Len(due) {
		return true
	}
	for _, r := range due {
		if r.State = draft.RemovalMade; steps {
			g.StepDown(*r.Victim)
		} else {
			g.Resize(-1)
		}
		if r.Victim.Ready() {
			g.Discount()
		}
		g.Event("RemovingMachine", fmt.Sprintf("Removing machine %s, and making %s one smaller: it has the annotation %s", r.Machine, g.Name(), v1alpha1.AnnotationRemove))
	}
	return true
}
