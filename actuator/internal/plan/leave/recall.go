package leave

import (
	"fmt"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// Tend takes back the departure of a machine that stays after all, and stops the clock of its protection. All deciders must have had their turn.
func Tend(p *draft.Pool, g *draft.Group, set *world.Set, machine world.Machine) {
	phase, d := machine.Phase(), p.Departure(machine)
	ailing := phase == world.Unhealthy && !machine.Dark()
	if d == (record.Departure{}) && !ailing || machine.Terminating() || p.Mode() == draft.ModeDeleted || p.Worker.Spec.Hibernated {
		return
	}
	if d.Ailing != ailing {
		d.Ailing = ailing
		p.SetDeparture(machine, d)
	}
	switch {
	case d.Step == record.Recalling:
		recall(p, machine)
	case d.UnderWay() && !p.Machines.Chosen(machine) && !p.Machines.Deletes(machine) && !mayBeAskedAgain(p, g, set, machine):
		takeBack(p, machine)
	case !d.WasProtected() || d.Step != record.Staying:
	case stillDue(p, g, set, machine):
		// The choice of who goes next has to see when its protection ends.
		if keys := p.Policy.Protection.Keys(); !d.Overruled && len(keys) > 0 && len(p.Holds) == 0 && p.Halt == nil {
			p.AskNode(machine, target.NodeQuery{Protection: keys})
		}
	default:
		p.SetDeparture(machine, record.Departure{Ailing: d.Ailing, Recalls: d.Recalls})
	}
}

// mayBeAskedAgain reports whether the deciders have only skipped a departure in this pass, while they wait for MCM or for an answer.
// Taking it back for that would have a hook's owner do its work twice.
func mayBeAskedAgain(p *draft.Pool, g *draft.Group, set *world.Set, machine world.Machine) bool {
	if cause := p.Departure(machine).Cause; cause == record.CauseRolling || cause == record.CauseCanary {
		if p.Mode() != draft.ModeActive || !g.Outdated(set, machine) || len(p.Holds) > 0 && !p.Checking || p.Halt != nil {
			return false
		}
	}
	return p.Broken == nil && (p.Awaiting || p.Checking || g.Vacated() || g.State == draft.Probing ||
		p.Any(func(g *draft.Group) bool { return !g.IsNew && !g.CaughtUp() || g.Busy() || len(g.Unconfirmed) > 0 }))
}

// stillDue keeps the clock of a protection running through a pause, and while other machines go first.
func stillDue(p *draft.Pool, g *draft.Group, set *world.Set, machine world.Machine) bool {
	return p.Due(machine) || p.Mode() != draft.ModeActive || p.Resizing || p.MoveOf(machine) != nil || g.Outdated(set, machine)
}

func takeBack(p *draft.Pool, machine world.Machine) {
	d := p.Departure(machine)
	d.Step = record.Recalling
	p.SetDeparture(machine, d, effect.Event{Reason: "NodeStaying", Message: fmt.Sprintf("Putting node %s of machine %s back in service: it is not to leave now", machine.Node(), machine.Name)})
	p.Block(unmarking(machine))
}

func recall(p *draft.Pool, machine world.Machine) {
	d := p.Departure(machine)
	if p.HasTarget() && machine.Node() != "" {
		if _, shown := order(p, machine, target.Departure{Attempt: d.Recalls + 1, Recall: true}, unmarking(machine)); !shown {
			return
		}
	}
	p.SetDeparture(machine, record.Departure{ProtectedSince: d.ProtectedSince, Overruled: d.Overruled, Ailing: d.Ailing, Recalls: d.Recalls + 1})
	p.Block(unmarking(machine))
}

func unmarking(machine world.Machine) v1alpha1.Blocker {
	return v1alpha1.Blocker{Reason: v1alpha1.BlockerNextStep, Machine: machine.Name, Message: "putting node " + machine.Node() + " back in service"}
}
