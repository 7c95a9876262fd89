package clusterapi

import (
	"context"
	"fmt"
	"maps"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

func (r *machineReconciler) setup(mgr manager.Manager) error {
	enqueue := handler.TypedEnqueueRequestsFromMapFunc[client.Object, mirrorKey]
	err := builder.TypedControllerManagedBy[mirrorKey](mgr).Named("furrowmachine").
		WithOptions(controller.TypedOptions[mirrorKey]{
			MaxConcurrentReconciles: controllerOptions().MaxConcurrentReconciles,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[mirrorKey](100*time.Millisecond, slowPoll),
		}).
		Watches(&infrav1.FurrowMachine{}, enqueue(mirrorsByLabel)).
		Watches(&clusterv1.Machine{}, enqueue(mirrorsByLabel)).
		Watches(&clusterv1.MachinePool{}, enqueue(mirrorsOfMachinePool)).
		Watches(&infrav1.FurrowMachinePool{}, enqueue(mirrorsOfPool)).
		Watches(&clusterv1.Cluster{}, enqueue(r.mirrorsOfCluster), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&machinev1.Machine{}, enqueue(r.mirrorsOfSource), builder.WithPredicates(predicate.Funcs{UpdateFunc: mirrorMayHaveChanged})).
		Complete(r)
	if err != nil {
		return fmt.Errorf("setting up the FurrowMachine controller: %w", err)
	}
	return nil
}

func mirrorsByLabel(_ context.Context, object client.Object) []mirrorKey {
	key := mirrorKeyOf(object)
	if machine, isMachine := object.(*clusterv1.Machine); key.cluster == "" || key.pool == "" || isMachine && !isMirror(machine) {
		return nil
	}
	return []mirrorKey{key}
}

func mirrorsOfMachinePool(_ context.Context, pool client.Object) []mirrorKey {
	return []mirrorKey{{pool.GetNamespace(), pool.(*clusterv1.MachinePool).Spec.ClusterName, poolLabel(pool.GetName())}}
}

// mirrorsOfPool also covers a move, which shows in the pool's Paused condition.
func mirrorsOfPool(_ context.Context, infra client.Object) (keys []mirrorKey) {
	for _, owner := range owners(infra, "MachinePool") {
		keys = append(keys, mirrorKey{infra.GetNamespace(), clusterName(infra), poolLabel(owner.Name)})
	}
	return keys
}

// mirrorsOfCluster goes by the Machines too, whose pool may have vanished during a pause.
func (d door) mirrorsOfCluster(ctx context.Context, cluster client.Object) (keys []mirrorKey) {
	var pools clusterv1.MachinePoolList
	d.list(ctx, cluster.GetNamespace(), &pools)
	for i := range pools.Items {
		if pool := &pools.Items[i]; pool.Spec.ClusterName == cluster.GetName() {
			keys = append(keys, mirrorsOfMachinePool(ctx, pool)...)
		}
	}
	var machines clusterv1.MachineList
	d.list(ctx, cluster.GetNamespace(), &machines)
	for i := range machines.Items {
		if machine := &machines.Items[i]; clusterName(machine) == cluster.GetName() {
			keys = append(keys, mirrorsByLabel(ctx, machine)...)
		}
	}
	return keys
}

func (d door) mirrorsOfSource(ctx context.Context, machine client.Object) (keys []mirrorKey) {
	for _, request := range d.poolsOfMachine(ctx, machine) {
		if infra, _ := find[infrav1.FurrowMachinePool](ctx, d.client, request.Namespace, request.Name); infra != nil {
			keys = append(keys, mirrorsOfPool(ctx, infra)...)
		}
	}
	return keys
}

// mirrorMayHaveChanged filters out the heartbeats that MCM copies from a Node to its Machine.
func mirrorMayHaveChanged(e event.UpdateEvent) bool {
	before, after := world.Machine{Machine: e.ObjectOld.(*machinev1.Machine)}, world.Machine{Machine: e.ObjectNew.(*machinev1.Machine)}
	return machineReady(before) != machineReady(after) || !maps.Equal(before.Labels, after.Labels) || !maps.Equal(before.Annotations, after.Annotations)
}
