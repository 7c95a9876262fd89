package gardener

import (
	"fmt"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	conditionRollingUpdate core.ConditionType = v1alpha1.ConditionRollingUpdate
	// conditionManaged tells an operator who is switching a seed which Workers Furrow has taken over.
	conditionManaged core.ConditionType = "ManagedByFurrow"

	// reasonRolling is the reason that Gardener's own RollingUpdate condition had.
	reasonRolling    = "RollingUpdateProgressing"
	reasonManaged    = "Managed"
	reasonNotAdopted = "NotAdopted"
	reasonReleased   = "Released"
	reasonHandedBack = "HandedBack"
)

// conditionsOf returns the conditions that a current inner Worker gives Gardener's Worker.
func conditionsOf(inner *v1alpha1.Worker) []core.Condition {
	if stalledFor(inner, v1alpha1.ReasonAdoptionPending, v1alpha1.ReasonAdoptionRefused) {
		stalled := meta.FindStatusCondition(inner.Status.Conditions, v1alpha1.ConditionStalled)
		return []core.Condition{{Type: conditionManaged, Status: core.ConditionFalse, Reason: stalled.Reason, Message: stalled.Message}}
	}
	return []core.Condition{
		{Type: conditionManaged, Status: core.ConditionTrue, Reason: reasonManaged, Message: "The Furrow Worker of the same name runs the pools"},
		rollingUpdate(inner),
		everyNodeReady(inner),
	}
}

func rollingUpdate(inner *v1alpha1.Worker) core.Condition {
	update := meta.FindStatusCondition(inner.Status.Conditions, v1alpha1.ConditionRollingUpdate)
	if update == nil || update.Status != metav1.ConditionTrue {
		return core.Condition{Type: conditionRollingUpdate, Status: core.ConditionFalse, Reason: v1alpha1.ReasonNoRollingUpdate, Message: "No rolling update is under way"}
	}
	condition := core.Condition{Type: conditionRollingUpdate, Status: core.ConditionTrue, Reason: update.Reason, Message: update.Message}
	if update.Reason == v1alpha1.ReasonRolling {
		condition.Reason = reasonRolling
	}
	return condition
}

// everyNodeReady is false for a machine that has failed, and Progressing while machines are merely on their way.
func everyNodeReady(inner *v1alpha1.Worker) core.Condition {
	condition := func(status core.ConditionStatus, reason, message string, codes ...core.ErrorCode) core.Condition {
		return core.Condition{Type: core.ShootEveryNodeReady, Status: status, Reason: reason, Message: message, Codes: codes}
	}
	if f := cloudFailureOf(inner); f != nil {
		return condition(core.ConditionFalse, "MachinesFailed", f.message, f.codes...)
	}
	for _, pool := range inner.Status.Pools {
		for _, blocker := range pool.Blockers {
			if blocker.Reason == v1alpha1.BlockerProgressDeadlineExceeded || blocker.Reason == v1alpha1.BlockerNodeNotReady && pool.Ready < pool.Desired {
				return condition(core.ConditionFalse, string(blocker.Reason), describeBlocker(pool.Name, blocker))
			}
		}
	}
	for _, pool := range inner.Status.Pools {
		if pool.Ready < pool.Desired {
			return condition(core.ConditionProgressing, "MachinesPending", fmt.Sprintf("Pool %s has %d of %d machines ready", pool.Name, pool.Ready, pool.Desired))
		}
	}
	return condition(core.ConditionTrue, "EveryNodeReady", "Every pool has its machines ready")
}

func notManaged(cause error) core.Condition {
	return core.Condition{Type: conditionManaged, Status: core.ConditionFalse, Reason: reasonNotAdopted, Message: cause.Error()}
}
