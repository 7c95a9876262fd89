package plan

import (
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// A new machine that is late speaks against its revision only if nothing else can have kept it.

// trackSight records the times in which the target could not be read while one of a group's machines was on trial.
func (p *pool) trackSight(g *group) {
	starting := those(g.live, world.Machine.Starting)
	soaking := g.next.Canary != nil && !g.next.Canary.Passed && p.halt == nil
	if !p.hasTarget() || len(starting) == 0 && !soaking && len(g.unread) == 0 {
		g.next.Blind = nil
		return
	}
	p.out.Query.Version = true
	blind := p.Target.Error != "" || slices.ContainsFunc(starting, func(machine world.Machine) bool {
		// Furrow cannot lift the startup gate of a Node that it cannot read or change.
		node := p.Target.Nodes[machine.Node()]
		return node.Error != "" || node.ChangeError != ""
	})
	switch {
	case blind:
		g.next.Blind = &world.Blind{}
	case g.next.Blind != nil && g.next.Blind.Until.IsZero() && p.Target.Version != "":
		g.next.Blind.Until = stamp(p.Now)
	}
}

// sightedSince returns the end of the last time in which Furrow could not see a group's Nodes, and whether it can now.
func (p *pool) sightedSince(g *group) (since time.Time, sighted bool) {
	if blind := g.next.Blind; blind != nil {
		return latest(blind.Until.Time, p.RecoveredAt), !blind.Until.IsZero() && p.Target.Version != ""
	}
	return p.RecoveredAt, !p.hasTarget() || p.Target.Version != ""
}

// deadlineOf returns when a starting machine is late.
func (p *pool) deadlineOf(g *group, machine world.Machine) time.Time {
	sightedSince, _ := p.sightedSince(g)
	since := latest(machine.CreationTimestamp.Time, g.rollSince(), sightedSince)
	if machine.Phase() == machinev1.MachinePending {
		// The VM may have been refused for a long time before it could start.
		since = latest(since, machine.Status.CurrentStatus.LastUpdateTime.Time)
	}
	// The times are cut to seconds, and a deadline must not come early.
	return since.Add(p.progressDeadline() + time.Second)
}

// overdue reports whether a machine has missed its deadline through a fault of its revision. A silent
// MCM, a cloud that is full or refuses us, and a target that cannot be read are none.
func (p *pool) overdue(g *group, machine world.Machine) bool {
	if !machine.Starting() || !machine.Claimed() {
		return false
	}
	if p.refused([]world.Machine{machine}, v1alpha1.BlockerNoCapacity, v1alpha1.BlockerQuotaExceeded, v1alpha1.BlockerCredentialsRefused) != nil {
		return false
	}
	_, sighted := p.sightedSince(g)
	return p.reached(p.deadlineOf(g, machine)) && sighted && p.excuse(g, machine) == ""
}

// excuse says why a VM may have had no chance to join, or nothing. A kubelet gives up on a join that
// fails for some minutes. MCM replaces such a machine at its own timeout, and the revision is judged by the next one.
func (p *pool) excuse(g *group, machine world.Machine) string {
	if machine.NodeReady() != nil || machine.Spec.ProviderID == "" || machine.CloudFailed() {
		return ""
	}
	if sightedSince, _ := p.sightedSince(g); machine.CreationTimestamp.Time.Before(sightedSince) {
		return "it booted while an API server did not answer"
	}
	for _, group := range p.World.Groups {
		for other := range group.Machines() {
			if machine.LostTokenTo(other) {
				return fmt.Sprintf("MCM gave it the same bootstrap token as machine %s, and deleted the token when that one joined", other.Name)
			}
		}
	}
	return ""
}

// withDeadline says in a starting machine's blocker when the wait for it ends.
func (p *pool) withDeadline(g *group, machine world.Machine, blocker v1alpha1.Blocker) v1alpha1.Blocker {
	deadline := p.deadlineOf(g, machine)
	switch {
	case !machine.Claimed() || p.Target.Error != "":
	case deadline.After(p.Now):
		blocker.Until = new(stamp(deadline))
	default:
		if excuse := p.excuse(g, machine); excuse != "" {
			blocker.Message += "; this halts nothing, since " + excuse
			blocker.Remedy = "wait for MCM to replace the machine, or delete it"
			blocker.Until = new(stamp(machine.CreationTimestamp.Add(p.progressDeadline() + creationMargin)))
		}
	}
	return blocker
}
