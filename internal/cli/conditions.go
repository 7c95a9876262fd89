package cli

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/cli/screen"
)

// reasonUnobserved stands in for a condition's reason while the status is of an earlier generation.
const reasonUnobserved = "NotObserved"

func observed(worker *v1alpha1.Worker) bool {
	return worker.Status.ObservedGeneration == worker.Generation
}

func unobservedMessage(generation int64) string {
	return fmt.Sprintf("the manager has not yet seen generation %d", generation)
}

// condition returns an empty condition for one that is absent.
func condition(conditions []metav1.Condition, kind string) metav1.Condition {
	if found := meta.FindStatusCondition(conditions, kind); found != nil {
		return *found
	}
	return metav1.Condition{}
}

func holds(c metav1.Condition) bool { return c.Status == metav1.ConditionTrue }

// commonStall returns the Stalled condition, unless that only repeats one pool's trouble.
func commonStall(status *v1alpha1.WorkerStatus) metav1.Condition {
	stalled := condition(status.Conditions, v1alpha1.ConditionStalled)
	if slices.ContainsFunc(status.Pools, func(pool v1alpha1.PoolStatus) bool {
		return condition(pool.Conditions, v1alpha1.ConditionReady).Reason == stalled.Reason
	}) {
		return metav1.Condition{}
	}
	return stalled
}

// stalls reports whether a pool's Ready condition has a reason that needs a person.
func stalls(ready metav1.Condition) bool {
	return slices.Contains([]string{
		v1alpha1.ReasonHalted, v1alpha1.ReasonInvalidSpec, v1alpha1.ReasonNameTaken, v1alpha1.ReasonProgressDeadlineExceeded,
	}, ready.Reason)
}

// verdict is the one word for a Worker or a pool.
func verdict(conditions []metav1.Condition, current bool) screen.Painted {
	ready := condition(conditions, v1alpha1.ConditionReady)
	switch {
	case !current || ready.Reason == "":
		return screen.Yellow.Paint(reasonUnobserved)
	case holds(ready) && ready.Reason == v1alpha1.ReasonAvailable:
		return screen.Green.Paint("Ready")
	case holds(ready):
		return screen.Green.Paint(ready.Reason)
	case stalls(ready) || holds(condition(conditions, v1alpha1.ConditionStalled)):
		return screen.Red.Paint("Stalled: " + ready.Reason)
	default:
		return screen.Yellow.Paint(ready.Reason)
	}
}

func poolStatus(worker *v1alpha1.Worker, name string) *v1alpha1.PoolStatus {
	if i := slices.IndexFunc(worker.Status.Pools, func(pool v1alpha1.PoolStatus) bool { return pool.Name == name }); i >= 0 {
		return &worker.Status.Pools[i]
	}
	return nil
}

func poolNames(worker *v1alpha1.Worker) (names []string) {
	for _, pool := range worker.Spec.Pools {
		names = append(names, pool.Name)
	}
	return names
}

// haltOf returns the blocker that has halted a pool, or nil.
func haltOf(pool *v1alpha1.PoolStatus) *v1alpha1.Blocker {
	if pool == nil || condition(pool.Conditions, v1alpha1.ConditionRollingUpdate).Reason != v1alpha1.ReasonHalted {
		return nil
	}
	if i := slices.IndexFunc(pool.Blockers, func(b v1alpha1.Blocker) bool {
		return b.Reason == v1alpha1.BlockerProgressDeadlineExceeded || b.Reason == v1alpha1.BlockerKubeletVersionMismatch || b.Reason == v1alpha1.BlockerCanaryFailed
	}); i >= 0 {
		return &pool.Blockers[i]
	}
	return nil
}

func describeBlocker(blocker v1alpha1.Blocker) string {
	if blocker.Machine != "" {
		return fmt.Sprintf("machine %s: %s", blocker.Machine, blocker.Message)
	}
	return blocker.Message
}
