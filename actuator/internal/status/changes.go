package status

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Urgent is true for any change of a verdict, except that one pool among others has become Ready.
// Pools that come up together would each take an uncached pass, which the Worker's Ready has to wait for.
func Urgent(before, next *v1alpha1.WorkerStatus) bool {
	rest := *next
	rest.Pools = slices.Clone(next.Pools)
	for i := range min(len(before.Pools), len(next.Pools)) {
		if before.Pools[i].Name == next.Pools[i].Name && meta.IsStatusConditionTrue(next.Pools[i].Conditions, v1alpha1.ConditionReady) {
			rest.Pools[i] = before.Pools[i]
		}
	}
	return VerdictsDiffer(before, &rest) || requestsDiffer(before, next)
}

// requestsDiffer reports whether a RolloutSequence would act differently on one status than on the other.
func requestsDiffer(a, b *v1alpha1.WorkerStatus) bool {
	return a.SequenceTicket != b.SequenceTicket ||
		!slices.EqualFunc(a.Pools, b.Pools, func(a, b v1alpha1.PoolStatus) bool { return equality.Semantic.DeepEqual(a.Sequence, b.Sequence) })
}

// VerdictsDiffer reports whether a program that waits on one status would act differently on the other.
func VerdictsDiffer(a, b *v1alpha1.WorkerStatus) bool {
	differ := func(a, b []metav1.Condition) bool {
		return slices.ContainsFunc([]string{v1alpha1.ConditionReady, v1alpha1.ConditionRollingUpdate, v1alpha1.ConditionStalled}, func(kind string) bool {
			return meta.IsStatusConditionTrue(a, kind) != meta.IsStatusConditionTrue(b, kind)
		})
	}
	return a.ObservedGeneration != b.ObservedGeneration || differ(a.Conditions, b.Conditions) ||
		!slices.EqualFunc(a.Pools, b.Pools, func(a, b v1alpha1.PoolStatus) bool { return a.Name == b.Name && !differ(a.Conditions, b.Conditions) })
}

// AnnouncesRoll reports whether the next status is the first to show some pool's roll, or its new generation.
func AnnouncesRoll(before, next *v1alpha1.WorkerStatus) bool {
	rolling := func(status *v1alpha1.WorkerStatus, name string) bool {
		return slices.ContainsFunc(status.Pools, func(pool v1alpha1.PoolStatus) bool {
			return pool.Name == name && meta.IsStatusConditionTrue(pool.Conditions, v1alpha1.ConditionRollingUpdate)
		})
	}
	return slices.ContainsFunc(next.Pools, func(pool v1alpha1.PoolStatus) bool {
		return rolling(next, pool.Name) && (!rolling(before, pool.Name) || before.ObservedGeneration != next.ObservedGeneration)
	})
}

// IsReady reports whether a status says Ready, for whichever generation.
func IsReady(status *v1alpha1.WorkerStatus) bool {
	return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
}

// Transitions returns the Events that mark the changes of a Worker's conditions.
func Transitions(before, after []metav1.Condition) (events []effect.Event) {
	for _, now := range after {
		old := meta.FindStatusCondition(before, now.Type)
		if old != nil && old.Status == now.Status && old.Reason == now.Reason {
			continue
		}
		isTrue := now.Status == metav1.ConditionTrue
		event := effect.Event{Reason: now.Reason, Message: now.Message}
		switch now.Type {
		case v1alpha1.ConditionStalled:
			event.Warning = true
		case v1alpha1.ConditionReady:
			event.Warning = now.Reason == v1alpha1.ReasonCloudError || now.Reason == v1alpha1.ReasonWriteFailed
			if !isTrue && !event.Warning {
				continue
			}
		case v1alpha1.ConditionRollingUpdate:
			if old == nil && !isTrue || now.Reason == v1alpha1.ReasonHalted {
				continue
			}
			if !isTrue {
				event.Reason = "RollFinished"
			}
		case v1alpha1.ConditionMachineControllerHealthy:
			if event.Warning = now.Reason == v1alpha1.ReasonStuck; !event.Warning {
				continue
			}
		case v1alpha1.ConditionAutoscalerHealthy:
			if event.Warning = !isTrue && now.Reason != v1alpha1.ReasonStarting && now.Reason != v1alpha1.ReasonScaledToZero; !event.Warning {
				continue
			}
		default:
			continue
		}
		events = append(events, event)
	}
	return events
}
