// Package plan decides what to write, from a Worker, what was observed, and the time. It has no client, clock
// or logger, so a preview and a test see exactly the decisions that the manager makes. docs/planner.md is its map.
package plan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/adopt"
	"github.com/furrow-dev/furrow/actuator/internal/plan/classes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/report"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// Input is everything that a plan depends on.
type Input = draft.Input

// Plan is what to write now, and where the Worker stands.
type Plan struct {
	Pools []Pool
	// Cleanup removes the classes that nothing needs.
	Cleanup []effect.Write
	// Secrets names every user-data copy that must stay.
	Secrets []string
	Query   target.Query
	// Unapplied names the Machines whose Node lacks a part of the Machine's template, which is the driver's work.
	Unapplied []string
	// Recheck is when the plan changes though nothing else does. It may be zero.
	Recheck time.Time

	// marksNode must not rest on a cache: after the Machine has lost its own mark, nothing would take the Node's off again.
	marksNode bool
}

// Pool is the plan of one pool. Pools do not depend on each other's writes.
type Pool struct {
	// UserData must exist before Writes begin. Writes are made in order, and the first failure ends them.
	UserData []effect.UserData
	Writes   []effect.Write
	// Status has no conditions, since Standing gives them.
	Status   v1alpha1.PoolStatus
	Groups   []v1alpha1.MachineDeploymentStatus
	Standing report.Standing
	// Progress is nil for a pool that the spec no longer has.
	Progress *report.Progress
	// States holds each group's state, by the name of its MD.
	States map[string]draft.State
}

// NeedsConfirmation reports whether the plan may be applied only if it rests on uncached reads.
func (p *Plan) NeedsConfirmation() bool {
	return len(p.Cleanup) > 0 || p.marksNode || p.anyWrite(func(write effect.Write) bool { return !write.Routine && !write.Note })
}

// HasNotes reports whether any write is a note.
func (p *Plan) HasNotes() bool { return p.anyWrite(isNote) }

// DropNotes leaves the notes to a later plan.
func (p *Plan) DropNotes() {
	for i := range p.Pools {
		p.Pools[i].Writes = slices.DeleteFunc(p.Pools[i].Writes, isNote)
	}
}

func isNote(write effect.Write) bool { return write.Note }

func (p *Plan) anyWrite(fits func(effect.Write) bool) bool {
	return slices.ContainsFunc(p.Pools, func(pool Pool) bool { return slices.ContainsFunc(pool.Writes, fits) })
}

// Fail records that the pool's writes ended early.
func (p *Pool) Fail(err error, reported []v1alpha1.PoolStatus, now time.Time) {
	blocker := v1alpha1.Blocker{Reason: v1alpha1.BlockerWriteFailed, Message: text.Shorten(err.Error()), Remedy: "Furrow tries again; if this lasts, remove the cause"}
	blocker.Since = draft.FirstShown(blocker, p.Status.Name, reported, now)
	p.Standing.Done, p.Status.Blockers = false, slices.Insert(p.Status.Blockers, 0, blocker)
	if len(p.Status.Blockers) > v1alpha1.MaxBlockers {
		p.Status.Blockers, p.Status.OmittedBlockers = p.Status.Blockers[:v1alpha1.MaxBlockers], p.Status.OmittedBlockers+1
	}
}

// OwnerTag returns the role tag of the Worker's VMs.
func OwnerTag(worker *v1alpha1.Worker, seen *world.World) string { return draft.OwnerTag(worker, seen) }

// Moved refuses each key of the Worker's providerConfig that would send the driver to another place than where its VMs run.
func Moved(in Input) field.ErrorList { return classes.Moved(in) }

// Adopt plans for objects that ask to be the Worker's, or returns nil. Others names further objects that an earlier Worker left.
func Adopt(in Input, others ...string) *adopt.Adoption { return adopt.Plan(in, others, gather) }
