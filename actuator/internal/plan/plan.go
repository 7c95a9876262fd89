// Package plan decides what to write, from a Worker, what was observed, and the
// time. It has no client, clock or logger, so a preview and a test see exactly
// the decisions that the manager makes.
package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// Input is everything that a plan depends on.
type Input struct {
	// Worker has its defaults.
	Worker  *v1alpha1.Worker
	Backend providers.Backend
	World   *world.World
	Target  target.View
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

// Plan is what to write now, and where the Worker stands.
type Plan struct {
	Pools []Pool
	// Cleanup removes the classes that nothing needs.
	Cleanup []Write
	// Secrets names every user-data copy that must stay.
	Secrets []string
	Query   target.Query
	// Unapplied names the Machines whose Node lacks a part of the Machine's template, which is the driver's work.
	Unapplied []string
	// Recheck is when the plan changes though nothing else does. It may be zero.
	Recheck time.Time
}

// Pool is the plan of one pool. Pools do not depend on each other's writes.
type Pool struct {
	// UserData must exist before Writes begin.
	UserData []UserData
	// Writes are made in order, and the first failure ends them.
	Writes []Write

	// Status has no conditions; State gives them.
	Status v1alpha1.PoolStatus
	Groups []v1alpha1.MachineDeploymentStatus
	State  State
}

// State is where a pool stands once its writes have succeeded.
type State struct {
	// Done is true when the pool is fully in place.
	Done bool
	// Roll is the reason of a true RollingUpdate condition, and empty outside a roll.
	Roll string
	// Stall is set while the pool needs a person.
	Stall *Problem
	// Remarks are what a person should know though it delays nothing. Each becomes a condition named like its reason.
	Remarks []Problem
}

// Problem is the reason and message of a condition.
type Problem struct{ Reason, Message string }

// UserData describes the copy of the user data that one class reads.
type UserData struct {
	Name string
	// Source is zero for the backend's default.
	Source            v1alpha1.UserDataReference
	Labels            map[string]string
	KubernetesVersion string
	NodeLabels        map[string]string
	NodeTaints        []corev1.Taint
	// Outdated is true for a class whose machines are to be replaced. After a restore, its source may be lost.
	Outdated bool
}

// Write is one change to one object: a creation has no Before, and a deletion no After.
type Write struct {
	Before, After client.Object
	// Routine is true for a write that does no harm if it rests on a stale view.
	Routine bool
	// Note is true for a write that only records what has happened, so that status does not depend on it.
	Note bool
	// Status is true for a write to the object's status.
	Status bool
	// Events are recorded on the Worker once the write has succeeded.
	Events []Event
}

// Event marks a transition.
type Event struct {
	Warning         bool
	Reason, Message string
}

// NeedsConfirmation reports whether the plan may be applied only if it rests on uncached reads.
func (p *Plan) NeedsConfirmation() bool {
	return p.cleansUpOrWrites(func(write Write) bool { return !write.Routine })
}

// OnlyNotes reports whether the plan's status holds even before its writes.
func (p *Plan) OnlyNotes() bool {
	return !p.cleansUpOrWrites(func(write Write) bool { return !write.Note })
}

// HasNotes reports whether any write is a note.
func (p *Plan) HasNotes() bool {
	return slices.ContainsFunc(p.Pools, func(pool Pool) bool { return slices.ContainsFunc(pool.Writes, isNote) })
}

// DropNotes leaves the notes to a later plan.
func (p *Plan) DropNotes() {
	for i := range p.Pools {
		p.Pools[i].Writes = slices.DeleteFunc(p.Pools[i].Writes, isNote)
	}
}

func isNote(write Write) bool { return write.Note }

func (p *Plan) cleansUpOrWrites(such func(Write) bool) bool {
	return len(p.Cleanup) > 0 || slices.ContainsFunc(p.Pools, func(pool Pool) bool { return slices.ContainsFunc(pool.Writes, such) })
}

// planner holds what the pools of one Worker share.
type planner struct {
	Input
	out      *Plan
	ownerTag string
	pools    []*pool
	byName   map[string]*pool
	// avoided holds the cooldowns of all pools: a market is short for everyone.
	avoided map[market]world.Avoid
	// takenNames holds every MD's name, and whether the MD is ours.
	takenNames map[string]bool
	codec      revision.Codec
}

// Make plans one pass. For a Worker that is being deleted, it removes every machine.
func Make(in Input) *Plan {
	w := newPlanner(in)
	w.surveyPools()
	for _, p := range w.pools {
		p.decide()
	}
	for _, p := range w.pools {
		p.tendMachines()
		w.out.Pools = append(w.out.Pools, p.finish())
	}
	w.collectClasses()
	if in.Standstill != nil {
		w.out.Cleanup = nil
		w.out.Query.OnlyRead()
	}
	return w.out
}

func newPlanner(in Input) *planner {
	w := &planner{
		Input: in, out: &Plan{}, ownerTag: OwnerTag(in.Worker, in.World),
		byName: map[string]*pool{}, avoided: map[market]world.Avoid{}, takenNames: map[string]bool{}, codec: revision.Codec{},
	}
	for _, g := range in.World.Foreign {
		w.takenNames[g.MD.Name] = false
	}
	found := map[string][]*world.Group{}
	for _, g := range in.World.Groups {
		w.takenNames[g.MD.Name] = true
		found[g.Progress.Pool] = append(found[g.Progress.Pool], g)
	}
	faults := faultsByPool(in)
	for i := range in.Worker.Spec.Pools {
		spec := &in.Worker.Spec.Pools[i]
		w.add(newPool(w, spec.Name, spec, found[spec.Name], faults[i]))
		delete(found, spec.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		w.add(newPool(w, name, nil, found[name], faults[workerWide]))
	}
	slices.SortFunc(w.pools, func(a, b *pool) int { return cmp.Compare(a.name, b.name) })
	return w
}

// surveyPools works out what the pools need to know of each other, before any of them decides.
func (w *planner) surveyPools() {
	for _, p := range w.pools {
		p.survey()
	}
	w.passSizesOn()
}

func (w *planner) add(p *pool) {
	w.pools = append(w.pools, p)
	w.byName[p.name] = p
}

// reached reports whether a time has come, and asks to be woken then if it has not.
func (w *planner) reached(at time.Time) bool {
	if !at.After(w.Now) {
		return true
	}
	if w.out.Recheck.IsZero() || at.Before(w.out.Recheck) {
		w.out.Recheck = at
	}
	return false
}

// hasTarget reports whether the cluster that the nodes join can be asked.
func (w *planner) hasTarget() bool { return w.Worker.Spec.KubeconfigSecretRef != nil }
