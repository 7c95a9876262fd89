package nodes

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// A new machine that is late speaks against its revision only if nothing else can have kept it.

// ProgressDeadline returns how long a new machine of the pool may take.
func ProgressDeadline(p *draft.Pool) time.Duration {
	if p.Spec == nil {
		return v1alpha1.DefaultProgressDeadline
	}
	return p.Spec.ProgressDeadline.Or(v1alpha1.DefaultProgressDeadline)
}

// TrackSight records the times in which the target could not be read while one of a group's machines was on trial.
func TrackSight(p *draft.Pool, g *draft.Group) {
	starting := seq.Where(g.Live, world.Machine.Starting)
	soaking := g.Record.Canary != nil && !g.Record.Canary.Passed && p.Halt == nil
	if !p.HasTarget() || len(starting) == 0 && !soaking && len(g.Unconfirmed) == 0 {
		g.Record.Blind = nil
		return
	}
	p.Query.Version = true
	// Furrow cannot lift the startup gate of a Node that it cannot read or change.
	nodeFails := func(machine world.Machine) bool {
		return cmp.Or(p.Target.Nodes[machine.Node()].Error, p.Target.Nodes[machine.Node()].ChangeError) != ""
	}
	if p.Target.Error != "" || slices.ContainsFunc(starting, nodeFails) {
		g.Record.Blind = &record.Blind{}
	} else if g.Record.Blind.Lasts() && p.Target.Version != "" {
		g.Record.Blind.Until = record.Stamp(p.Now)
	}
}

// SightedSince returns the end of the last time in which Furrow could not see a group's Nodes, or their zone was down, and whether it can now.
func SightedSince(p *draft.Pool, g *draft.Group) (since time.Time, sighted bool) {
	since, sighted = p.RecoveredAt, g.Outage != draft.Down && (!p.HasTarget() || p.Target.Version != "")
	if outage := g.Record.Outage; outage != nil {
		since = record.Latest(since, outage.WellSince.Time)
	}
	if blind := g.Record.Blind; blind != nil {
		return record.Latest(since, blind.Until.Time), sighted && !blind.Lasts()
	}
	return since, sighted
}

// deadlineOf returns when a starting machine is late. The times are cut to seconds, so one is added.
func deadlineOf(p *draft.Pool, g *draft.Group, machine world.Machine) time.Time {
	sightedSince, _ := SightedSince(p, g)
	since := record.Latest(machine.CreationTimestamp.Time, g.Record.Roll.Began(), sightedSince)
	if machine.Phase() == world.Booting {
		since = record.Latest(since, machine.PhaseSince().Time) // The VM may have been refused for a long time before it could start.
	}
	return since.Add(ProgressDeadline(p) + time.Second)
}

// Overdue reports whether a machine has missed its deadline through a fault of its revision.
// A silent MCM, a cloud that is full or refuses us, and a target that cannot be read are none.
func Overdue(p *draft.Pool, g *draft.Group, machine world.Machine) bool {
	if !machine.Starting() || !machine.Claimed() || p.NoRoomFor(machine) || p.Refusal(machine) == v1alpha1.BlockerCredentialsRefused {
		return false
	}
	_, sighted := SightedSince(p, g)
	return p.Reached(deadlineOf(p, g, machine)) && sighted && excuse(p, g, machine) == ""
}

// excuse says why a VM may have had no chance to join, or nothing. A kubelet gives up on a join that
// fails for some minutes. MCM replaces such a machine at its own timeout, and the revision is judged by the next one.
func excuse(p *draft.Pool, g *draft.Group, machine world.Machine) string {
	if machine.NodeReady() != nil || !machine.HasVM() || machine.CloudFailed() {
		return ""
	}
	if sightedSince, _ := SightedSince(p, g); machine.CreationTimestamp.Time.Before(sightedSince) {
		return "it booted while an API server did not answer, or its zone was down"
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
func withDeadline(p *draft.Pool, g *draft.Group, machine world.Machine, blocker v1alpha1.Blocker) v1alpha1.Blocker {
	if !machine.Claimed() || p.Target.Error != "" || g.Outage == draft.Down {
		return blocker
	}
	if deadline := deadlineOf(p, g, machine); deadline.After(p.Now) {
		blocker.Until = new(record.Stamp(deadline))
	} else if why := excuse(p, g, machine); why != "" {
		blocker.Message, blocker.Remedy = blocker.Message+"; this halts nothing, since "+why, "wait for MCM to replace the machine, or delete it"
		if givenUp := machine.CreationTimestamp.Add(ProgressDeadline(p) + mcmspec.CreationMargin); givenUp.After(p.Now) {
			blocker.Until = new(record.Stamp(givenUp))
		}
	}
	return blocker
}
