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

func isTrue(c metav1.Condition) bool { return c.Status == metav1.ConditionTrue }

// isStalled reports whether a Worker or a pool needs a person.
func isStalled(conditions []metav1.Condition) bool {
	return isTrue(condition(conditions, v1alpha1.ConditionStalled))
}

// headline is the one word for a Worker, a pool or a sequence.
func headline(conditions []metav1.Condition, current bool) screen.Painted {
	ready := condition(conditions, v1alpha1.ConditionReady)
	switch {
	case !current || ready.Reason == "":
		return screen.Yellow.Paint(reasonUnobserved)
	case isTrue(ready) && (ready.Reason == v1alpha1.ReasonAvailable || ready.Reason == v1alpha1.ReasonUpToDate):
		return screen.Green.Paint("Ready")
	case isTrue(ready):
		return screen.Green.Paint(ready.Reason)
	case isStalled(conditions):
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
	if i := slices.IndexFunc(pool.Blockers, canHalt); i >= 0 {
		return &pool.Blockers[i]
	}
	return nil
}

func canHalt(blocker v1alpha1.Blocker) bool {
	return slices.Contains([]v1alpha1.BlockerReason{
		v1alpha1.BlockerProgressDeadlineExceeded, v1alpha1.BlockerKubeletVersionMismatch, v1alpha1.BlockerCanaryFailed,
	}, blocker.Reason)
}

// delays returns the blockers that keep a pool from being Ready. The pool may be nil.
func delays(pool *v1alpha1.PoolStatus) []v1alpha1.Blocker {
	if pool == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(pool.Blockers), func(b v1alpha1.Blocker) bool { return !b.Reason.Delays() })
}

func describeBlocker(blocker v1alpha1.Blocker) string {
	if blocker.Machine != "" {
		return fmt.Sprintf("machine %s: %s", blocker.Machine, blocker.Message)
	}
	return blocker.Message
}
