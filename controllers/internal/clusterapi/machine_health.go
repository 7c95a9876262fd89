package clusterapi

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/furrow-dev/furrow/internal/kube"
)

// condemned says whether a MachineHealthCheck has called for a Machine's remediation. It deletes nothing itself, and
// neither does the MachinePool's controller.
//
// A Machine that has yet to find its Node is spared. Either the door is late with the provider ID and the machine is well,
// or the machine is starting, and replacing it would hide the missed deadline that halts a bad roll.
func condemned(machine *clusterv1.Machine) bool {
	check := meta.FindStatusCondition(machine.Status.Conditions, clusterv1.MachineHealthCheckSucceededCondition)
	return awaitsRemediation(machine) && machine.Status.NodeRef.IsDefined() && !annotated(machine, clusterv1.MachineSkipRemediationAnnotation) &&
		check != nil && check.Status == metav1.ConditionFalse && check.Reason != clusterv1.MachineHealthCheckNodeStartupTimeoutReason
}

func recovered(machine *clusterv1.Machine) bool {
	return awaitsRemediation(machine) && meta.IsStatusConditionTrue(machine.Status.Conditions, clusterv1.MachineHealthCheckSucceededCondition)
}

func awaitsRemediation(machine *clusterv1.Machine) bool {
	return meta.IsStatusConditionFalse(machine.Status.Conditions, clusterv1.MachineOwnerRemediatedCondition)
}

// acquit removes the call for remediation, which a MachineHealthCheck leaves to the owner. If it stayed, the next failed
// check would replace the machine even while the MachineHealthCheck allows no remediation.
func (r *machineReconciler) acquit(ctx context.Context, machine *clusterv1.Machine) error {
	before := machine.DeepCopy()
	meta.RemoveStatusCondition(&machine.Status.Conditions, clusterv1.MachineOwnerRemediatedCondition)
	if old := machine.GetV1Beta1Conditions(); len(old) > 0 {
		machine.SetV1Beta1Conditions(slices.DeleteFunc(old, func(c clusterv1.Condition) bool { //nolint:staticcheck // Cluster API still writes these.
			return c.Type == clusterv1.MachineOwnerRemediatedV1Beta1Condition
		}))
	}
	return r.client.Status().Patch(ctx, machine, kube.LockedPatch(before))
}
