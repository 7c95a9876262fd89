package sequencer

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/sequence"
)

// verdict is the reason and the message of a sequence's Ready condition.
type verdict struct{ reason, message string }

func (j *judgement) verdict() verdict {
	status := &j.next.Status
	progress := fmt.Sprintf("%d of %d Workers are up to date", status.UpToDate, status.Workers-status.Inactive)
	stalled := sequence.FirstStall(slices.Concat(j.members...))
	switch software, halt := j.haltInTheWay(); {
	case halt != nil:
		return verdict{v1alpha1.ReasonHalted, fmt.Sprintf("closed for %s: it halted pool %s of Worker %s in stage %s", software, halt.Pool, halt.Worker, halt.Stage)}
	case stalled != "":
		return verdict{v1alpha1.ReasonWorkerStalled, stalled}
	case status.Workers == 0 && status.Unplaced > 0:
		return verdict{v1alpha1.ReasonWaiting, "no stage selects any of the Workers that name the sequence; check the stages' selectors"}
	case status.UpToDate+status.Inactive == status.Workers:
		return verdict{v1alpha1.ReasonUpToDate, progress}
	case j.next.Paused():
		return verdict{v1alpha1.ReasonPaused, "a person has paused the sequence; " + progress}
	case status.Rolling > 0:
		return verdict{v1alpha1.ReasonRolling, progress}
	default:
		return j.firstWait(progress)
	}
}

// haltInTheWay returns a halt that needs a person: a pool has a roll to its software, and the one that halted is not trying again.
func (j *judgement) haltInTheWay() (v1alpha1.Software, *v1alpha1.SequenceHalt) {
	for _, known := range j.next.Status.Software {
		if known.Halt == nil {
			continue
		}
		due, retrying := false, false
		for _, w := range j.witnesses[known.Software] {
			said := statusOf(w.worker, w.pool).Sequence
			if said == nil || said.Software != known.Software || !sequence.Active(w.worker) {
				continue
			}
			due = due || said.State != v1alpha1.SequenceSettled && said.State != v1alpha1.SequenceReturning
			retrying = retrying || said.State != v1alpha1.SequenceHalted && w.pool == known.Halt.Pool && sequence.NameOf(w.worker) == known.Halt.Worker
		}
		if due && !retrying {
			return known.Software, known.Halt
		}
	}
	return v1alpha1.Software{}, nil
}

// firstWait explains a sequence in which nothing rolls by the earliest Worker that waits.
func (j *judgement) firstWait(progress string) verdict {
	for _, members := range j.members {
		for _, worker := range members {
			if sequence.StandingOf(worker) != sequence.Waiting {
				continue
			}
			for _, pool := range worker.Status.Pools {
				if said := pool.Sequence; said != nil && said.State != v1alpha1.SequenceSettled {
					if closed := j.gate(worker).Closed(pool.Name, said.Software, said.Changing); closed != nil && closed.Until != nil {
						return verdict{v1alpha1.ReasonSoaking, closed.Message}
					} else if closed != nil {
						return verdict{v1alpha1.ReasonWaiting, closed.Message}
					}
				}
			}
			return verdict{v1alpha1.ReasonWaiting, fmt.Sprintf("%s; the sequence is open for Worker %s, which has yet to roll", progress, sequence.NameOf(worker))}
		}
	}
	return verdict{v1alpha1.ReasonWaiting, progress}
}

// setConditions follows kstatus, as a Worker does.
func (j *judgement) setConditions(v verdict) {
	conditions := &j.next.Status.Conditions
	set := func(kind string, status metav1.ConditionStatus) {
		meta.SetStatusCondition(conditions, metav1.Condition{
			Type: kind, Status: status, Reason: v.reason, Message: v.message, ObservedGeneration: j.next.Generation, LastTransitionTime: record.Stamp(j.now),
		})
	}
	present := v1alpha1.ConditionReconciling
	switch v.reason {
	case v1alpha1.ReasonUpToDate:
		present = ""
	case v1alpha1.ReasonHalted, v1alpha1.ReasonWorkerStalled, v1alpha1.ReasonInvalidSpec:
		present = v1alpha1.ConditionStalled
	}
	if present == "" {
		set(v1alpha1.ConditionReady, metav1.ConditionTrue)
	} else {
		set(v1alpha1.ConditionReady, metav1.ConditionFalse)
	}
	for _, kind := range []string{v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled} {
		if kind == present {
			set(kind, metav1.ConditionTrue)
		} else {
			meta.RemoveStatusCondition(conditions, kind)
		}
	}
}
