// Package draft holds a plan under construction: the pools, zones, groups and moves that every decider reads, and adds its decisions to.
package draft

import (
	"cmp"
	"slices"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/sequence"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers"
)

// Input is everything that a plan depends on.
type Input struct {
	// Worker has its defaults.
	Worker  *v1alpha1.Worker
	Backend providers.Backend
	World   *world.World
	Target  target.View
	// Sequence is the RolloutSequence that the Worker names, if it names one.
	Sequence sequence.View
	// UnusableUserData says what is wrong with each user-data Secret that cannot be copied.
	UnusableUserData map[v1alpha1.UserDataReference]string
	// Standstill says why nothing may be written, if that is so. The plan then only reports.
	Standstill *v1alpha1.Blocker
	// ServerVersion is the target's as it was last seen, also while nothing is asked there. It may be empty.
	ServerVersion string
	// RecoveredAt is the end of the last outage of the API server that MCM works on. It may be zero.
	RecoveredAt time.Time
	Now         time.Time
}

// Pass holds what the pools of one Worker share.
type Pass struct {
	Input
	OwnerTag string
	Codec    revision.Codec
	// Pools are in the order of their names.
	Pools []*Pool
	// Query is what the next pass should know of the target, and what should be done there.
	Query target.Query
	// Unapplied names the Machines whose Node lacks a part of the Machine's template, which is the driver's work.
	Unapplied []string
	// Recheck is when the plan changes though nothing else does. It may be zero.
	Recheck time.Time

	// AllDark is true while every zone looks down, so that the fault is most likely the control plane's.
	AllDark bool

	// avoided holds the cooldowns of all pools, since a market is short for everyone.
	avoided map[Market]record.Avoid
	// takenNames holds every MD's name, and whether the MD is ours.
	takenNames map[string]bool
}

// NewPass returns a pass without pools.
func NewPass(in Input) *Pass {
	w := &Pass{Input: in, OwnerTag: OwnerTag(in.Worker, in.World), Codec: revision.Codec{}, avoided: map[Market]record.Avoid{}, takenNames: map[string]bool{}}
	for _, g := range in.World.Foreign {
		w.takenNames[g.MD.Name] = false
	}
	for _, g := range in.World.Groups {
		w.takenNames[g.MD.Name] = true
	}
	return w
}

// Named returns a pool by its name, or nil.
func (w *Pass) Named(name string) *Pool {
	if i, found := slices.BinarySearchFunc(w.Pools, name, func(p *Pool, name string) int { return cmp.Compare(p.Name, name) }); found {
		return w.Pools[i]
	}
	return nil
}

// SpecOf returns a pool's entry in the Worker, or nil.
func (w *Pass) SpecOf(name string) *v1alpha1.Pool { return cmp.Or(w.Named(name), &Pool{}).Spec }

// InSpec returns those of some pools that the Worker still has.
func (w *Pass) InSpec(names []string) (pools []*Pool) {
	for _, name := range names {
		if w.SpecOf(name) != nil {
			pools = append(pools, w.Named(name))
		}
	}
	return pools
}

// Reached reports whether a time has come. If it has not, the Worker gets a pass then, so every deadline is compared through here.
func (w *Pass) Reached(at time.Time) bool {
	if at.After(w.Now) && (w.Recheck.IsZero() || at.Before(w.Recheck)) {
		w.Recheck = at
	}
	return !at.After(w.Now)
}

// HasTarget reports whether the cluster that the nodes join can be asked.
func (w *Pass) HasTarget() bool { return w.Worker.Spec.KubeconfigSecretRef != nil }

// AskNode adds to what is asked about a machine's Node, and returns what was last seen of it. That may be nothing.
func (w *Pass) AskNode(machine world.Machine, ask target.NodeQuery) target.Node {
	if !w.HasTarget() || machine.Node() == "" {
		return target.Node{}
	}
	w.Query.Node(machine.Node(), func(q *target.NodeQuery) {
		q.State, q.Pods, q.DaemonSets = q.State || ask.State, q.Pods || ask.Pods, slices.Concat(q.DaemonSets, ask.DaemonSets)
		if len(ask.Protection) > 0 {
			q.Protection = ask.Protection
		}
	})
	return w.Target.Nodes[machine.Node()]
}

// ChangeNode asks for a change to a machine's Node or its pods.
func (w *Pass) ChangeNode(machine world.Machine, add func(*target.Change)) {
	if w.HasTarget() && machine.Node() != "" {
		w.Query.Change(machine.Node(), add)
	}
}

// Preserved reports whether MCM removes a machine last, whatever its priority. Lowering its group would remove another in its place.
func (w *Pass) Preserved(machine world.Machine) bool {
	if until := machine.PreservedUntil(); until != nil {
		return !w.Reached(until.Time)
	}
	return machine.AboutToBePreserved()
}

// Refusal returns the kind of the cloud's last error for a machine, or nothing.
func (w *Pass) Refusal(machine world.Machine) v1alpha1.BlockerReason {
	if !machine.CloudFailed() {
		return ""
	}
	return w.Backend.Classify(driverError(machine))
}

func driverError(machine world.Machine) providers.DriverError {
	return providers.DriverError{Code: machine.Operation().ErrorCode, Description: machine.Operation().Description}
}

// NoRoomFor reports whether the cloud has refused a machine for lack of capacity or quota.
func (w *Pass) NoRoomFor(machine world.Machine) bool {
	refusal := w.Refusal(machine)
	return refusal == v1alpha1.BlockerNoCapacity || refusal == v1alpha1.BlockerQuotaExceeded
}

// Market is where machines of one kind are bought.
type Market struct {
	MachineType string
	Capacity    v1alpha1.CapacityType
	Zone        string
}

// ShareCooldown makes a group's cooldown known to every pool.
func (w *Pass) ShareCooldown(g *Group) {
	if avoid := g.Record.Avoid; avoid != nil {
		if at := (Market{avoid.MachineType, avoid.CapacityType, g.Record.Zone}); avoid.Until.After(w.avoided[at].Until.Time) {
			w.avoided[at] = *avoid
		}
	}
}

// Cooldown returns the last cooldown of a group's market, which may be over, or zero.
func (w *Pass) Cooldown(g *Group) record.Avoid { return w.avoided[g.Market()] }

// Cooling reports whether Furrow launches nothing in the group, if it has a choice.
func (w *Pass) Cooling(g *Group) bool { return !w.Reached(w.Cooldown(g).Until.Time) }
