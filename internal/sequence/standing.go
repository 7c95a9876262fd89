package sequence

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Standing is where a Worker as a whole stands in its sequence.
type Standing string

// The standings. v1alpha1.WorkerCounts explains each.
const (
	UpToDate Standing = "UpToDate"
	Rolling  Standing = "Rolling"
	Waiting  Standing = "Waiting"
	Halted   Standing = "Halted"
	Inactive Standing = "Inactive"
)

// Active reports whether a Worker may roll at all. The spec decides, so the answer does not wait for the Worker's manager.
func Active(worker *v1alpha1.Worker) bool {
	return worker.DeletionTimestamp == nil && !worker.Spec.Hibernated && !worker.Spec.Suspend
}

// StandingOf counts a Worker whose last edit has not been looked at as waiting, since a roll may be due.
func StandingOf(worker *v1alpha1.Worker) Standing {
	switch {
	case !Active(worker):
		return Inactive
	case AnyPool(worker, v1alpha1.SequenceHalted):
		return Halted
	case AnyPool(worker, v1alpha1.SequenceRolling, v1alpha1.SequenceReturning):
		return Rolling
	case AnyPool(worker, v1alpha1.SequenceWaiting, v1alpha1.SequenceHeld), worker.Status.ObservedGeneration != worker.Generation,
		len(worker.Status.Pools) == 0 && len(worker.Spec.Pools) > 0:
		return Waiting
	default:
		return UpToDate
	}
}

// FirstStall describes the first of some Workers whose roll needs a person, or is empty. A halt is the matter of its software.
func FirstStall(workers []*v1alpha1.Worker) string {
	for _, worker := range workers {
		stalled, standing := meta.FindStatusCondition(worker.Status.Conditions, v1alpha1.ConditionStalled), StandingOf(worker)
		if stalled != nil && stalled.Status == metav1.ConditionTrue && stalled.Reason != v1alpha1.ReasonHalted &&
			worker.Status.ObservedGeneration == worker.Generation && (standing == Rolling || standing == Waiting) {
			return fmt.Sprintf("Worker %s has a roll due and is stalled, %s; run: furrow why -n %s", NameOf(worker), stalled.Reason, worker.Namespace)
		}
	}
	return ""
}

// AnyPool reports whether the Worker's status has a pool in one of the states.
func AnyPool(worker *v1alpha1.Worker, states ...v1alpha1.SequenceState) bool {
	return slices.ContainsFunc(worker.Status.Pools, func(pool v1alpha1.PoolStatus) bool {
		return pool.Sequence != nil && slices.Contains(states, pool.Sequence.State)
	})
}

// Count adds a Worker to some counts.
func (s Standing) Count(counts *v1alpha1.WorkerCounts) {
	counts.Workers++
	switch s {
	case UpToDate:
		counts.UpToDate++
	case Rolling:
		counts.Rolling++
	case Waiting:
		counts.Waiting++
	case Halted:
		counts.Halted++
	case Inactive:
		counts.Inactive++
	}
}
