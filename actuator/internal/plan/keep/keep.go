// Package keep takes failed machines out of their sets, so that a person can look at them, and deletes them when their time is up.
// A kept machine is in no group, and so counts against no budget.
package keep

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/nodes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// Culprit keeps the machine that has halted a roll, if it is one of the group's and has never served.
// It reports whether the group must stand still for that, since its way back would delete the machine.
func Culprit(p *draft.Pool, g *draft.Group) bool {
	count, length := p.Spec.KeepFailed.Limits()
	i := slices.IndexFunc(g.WantedSet.Members(), func(machine world.Machine) bool { return machine.Name == p.Halt.Blocker.Machine })
	if i < 0 || count == 0 || length == 0 || quotaIsShort(p) {
		return false
	}
	machine := g.WantedSet.Live[i]
	if !machine.Starting() || machine.Phase() == world.Restoring || !machine.HasVM() || machine.DueForRepair() || machine.Interrupted() || !wanted(p, machine) ||
		upsetsAutoscaler(p, machine) {
		return false
	}
	if g.StopGrowth(g.WantedSet) {
		detach(p, g, g.WantedSet, machine, "it has halted the roll")
	}
	return true
}

// upsetsAutoscaler reports whether a machine that nobody has asked to keep could stop Gardener's autoscaler, which fails on a Node whose Machine has no set.
func upsetsAutoscaler(p *draft.Pool, machine world.Machine) bool {
	return p.Spec.KeepFailed == nil && machine.NodeReady() != nil && externallyScaled(p)
}

func externallyScaled(p *draft.Pool) bool {
	return !p.Worker.Spec.ManagesAutoscaler() && slices.ContainsFunc(p.Worker.Spec.Pools, func(pool v1alpha1.Pool) bool { return pool.Maximum > pool.Minimum })
}

// wanted is false for a machine that a person or the plan is about to remove.
func wanted(p *draft.Pool, machine world.Machine) bool {
	return !p.Machines.Chosen(machine) && !p.Machines.Deletes(machine) && !askedAway(machine) && p.MoveOf(machine) == nil
}

func askedAway(machine world.Machine) bool {
	return machine.Asks(v1alpha1.AnnotationRemove) || machine.Asks(v1alpha1.AnnotationReplace)
}

// Failures keeps the machines that MCM gives up, in a pool that asks for that and has room. MCM would delete one in the
// instant that it fails, so each that is unwell is marked beforehand.
func Failures(p *draft.Pool) {
	var room int
	if p.Mode() == draft.ModeActive && p.Spec.KeepFailed != nil {
		if count, length := p.Spec.KeepFailed.Limits(); length > 0 {
			room = count - int(seq.Count(p.Kept, func(machine world.Machine) bool { return !machine.Terminating() && preservedUntil(p, machine) == nil }))
		}
	}
	// Those that have their mark keep it, and the others share what room is left.
	for _, marked := range []bool{true, false} {
		for _, g := range p.Groups {
			for set, machine := range g.All() {
				if set == nil || room <= 0 && !marked || metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationKeepWhenFailed) != marked || machine.Terminating() {
					continue
				}
				keeps := room > 0 && mayFail(p, g, machine) && (marked || !metav1.HasAnnotation(machine.ObjectMeta, world.AnnotationPreserve) && !machine.GivenUp())
				if room -= int(seq.OneIf(keeps)); keeps && marked && machine.GivenUp() {
					detach(p, g, set, machine, "it has failed")
				} else if keeps != marked {
					p.Machines.PreserveWhenFailed(machine, keeps)
				}
			}
		}
	}
}

// Preserved keeps the failed machines that a person has had MCM preserve. In its set, such a machine
// would hold the place of one that serves, and keep the pool from being ready, for days.
func Preserved(p *draft.Pool) {
	if p.Mode() != draft.ModeActive {
		return
	}
	for _, g := range p.Groups {
		for set, machine := range g.All() {
			if set != nil && machine.GivenUp() && !machine.Terminating() && preservedUntil(p, machine) != nil && !machine.Interrupted() && wanted(p, machine) {
				detach(p, g, set, machine, "it has failed, and MCM preserves it")
			}
		}
	}
}

// preservedUntil returns the end of a preservation that Furrow has not asked for, or nil.
func preservedUntil(p *draft.Pool, machine world.Machine) *metav1.Time {
	if until := machine.PreservedUntil(); until != nil && p.Preserved(machine) && !metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationKeepWhenFailed) {
		return until
	}
	return nil
}

// mayFail leaves out the machines of a halted revision, of which Culprit keeps the first.
func mayFail(p *draft.Pool, g *draft.Group, machine world.Machine) bool {
	if machine.Ready() || !machine.HasVM() || machine.Interrupted() || !wanted(p, machine) {
		return false
	}
	return machine.Phase() == world.Unhealthy || p.Halt == nil && !p.InRoll && (machine.GivenUp() || nodes.Overdue(p, g, machine))
}

func detach(p *draft.Pool, g *draft.Group, set *world.Set, machine world.Machine, why string) {
	_, length := p.Spec.KeepFailed.Limits()
	if until := preservedUntil(p, machine); until != nil {
		length = until.Sub(p.Now).Round(time.Minute)
	}
	// Where Gardener's autoscaler may run, the Machine goes on naming its set. It is then deleted with the set, as MCM would have it.
	namesSet := p.Worker.Spec.MachineController.Mode == v1alpha1.MachineControllerExternal && externallyScaled(p) && machine.NodeReady() != nil
	p.Machines.Detach(p.Worker, g.Record.Key, set, machine, namesSet, p.Now, effect.Event{
		Reason: "KeepingMachine", Message: fmt.Sprintf("Keeping machine %s (%s) for %s, out of service: %s", machine.Name, machine.Spec.ProviderID, length, why),
	})
}
