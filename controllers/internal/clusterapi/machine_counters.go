package clusterapi

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
)

// annotationRecount, on a FurrowMachine, holds when the door last made Cluster API count the pool's Machines.
const annotationRecount = "clusterapi.furrow.dev/recount"

// recountInterval is the least time between two such writes for one pool.
const recountInterval = 5 * time.Second

// recount touches a FurrowMachine while the MachinePool's counters disagree with its Machines. The MachinePool's
// controller watches the former and not the latter, so it would miss a Machine that turns Ready for minutes.
func (r *machineReconciler) recount(ctx context.Context, scope mirrorScope, mirrors mirrorSet, machines []clusterv1.Machine) (recheck time.Duration, _ error) {
	if scope.mode != modeOn || scope.infra.Status.InfrastructureMachineKind == "" || countersAgree(scope.pool, machines) {
		return 0, nil
	}
	var first *infrav1.FurrowMachine
	for _, m := range mirrors {
		if m.infra != nil && (first == nil || m.name < first.Name) {
			first = m.infra
		}
	}
	if first == nil {
		return 0, nil
	}
	last, _ := time.Parse(time.RFC3339, first.Annotations[annotationRecount]) // Without one, it was long ago.
	if since := time.Since(last); since >= 0 && since < recountInterval {
		return recountInterval - since, nil
	}
	first = first.DeepCopy()
	err := r.edit(ctx, first, func() { annotate(first, annotationRecount, time.Now().UTC().Format(time.RFC3339)) })
	return recountInterval, client.IgnoreNotFound(err)
}

func countersAgree(pool *clusterv1.MachinePool, machines []clusterv1.Machine) bool {
	agrees := func(counter *int32, condition string) bool {
		left := ptr.Deref(counter, 0)
		for i := range machines {
			if meta.IsStatusConditionTrue(machines[i].Status.Conditions, condition) {
				left--
			}
		}
		return left == 0
	}
	return agrees(pool.Status.ReadyReplicas, clusterv1.MachineReadyCondition) &&
		agrees(pool.Status.AvailableReplicas, clusterv1.MachineAvailableCondition) &&
		agrees(pool.Status.UpToDateReplicas, clusterv1.MachineUpToDateCondition)
}
