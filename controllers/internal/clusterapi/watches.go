package clusterapi

import (
	"context"
	"slices"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// list reads one namespace from the cache. The items are the cache's own, and must not be changed.
func (d door) list(ctx context.Context, namespace string, list client.ObjectList) {
	if namespace == "" {
		return
	}
	if err := d.client.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Cannot find the objects that an event concerns")
	}
}

func requestsFor[T any, P interface {
	*T
	client.Object
}](items []T, concerned func(P) bool) (requests []reconcile.Request) {
	for i := range items {
		if item := P(&items[i]); concerned(item) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(item)})
		}
	}
	return requests
}

func (d door) clusters(ctx context.Context, namespace string, concerned func(*infrav1.FurrowCluster) bool) []reconcile.Request {
	var list infrav1.FurrowClusterList
	d.list(ctx, namespace, &list)
	return requestsFor(list.Items, concerned)
}

func (d door) pools(ctx context.Context, namespace string, concerned func(*infrav1.FurrowMachinePool) bool) []reconcile.Request {
	var list infrav1.FurrowMachinePoolList
	d.list(ctx, namespace, &list)
	return requestsFor(list.Items, concerned)
}

func clusterName(object metav1.Object) string { return object.GetLabels()[clusterv1.ClusterNameLabel] }

func ownedBy(object, owner metav1.Object) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() })
}

func (d door) clustersOfCluster(ctx context.Context, cluster client.Object) []reconcile.Request {
	return d.clusters(ctx, cluster.GetNamespace(), func(c *infrav1.FurrowCluster) bool { return ownedBy(c, cluster) })
}

// clustersOfOrigin finds the FurrowCluster of an object that the door has put into a control namespace.
func (d door) clustersOfOrigin(ctx context.Context, object client.Object) []reconcile.Request {
	return d.clusters(ctx, object.GetLabels()[infrav1.LabelNamespace], func(c *infrav1.FurrowCluster) bool {
		return controlNamespace(c) == object.GetNamespace()
	})
}

func (d door) deletingClusters(ctx context.Context, pool client.Object) []reconcile.Request {
	return d.clusters(ctx, pool.GetNamespace(), func(c *infrav1.FurrowCluster) bool { return deleting(c) })
}

func (d door) clustersOfSecret(ctx context.Context, secret client.Object) []reconcile.Request {
	return append(d.clustersOfOrigin(ctx, secret), d.clusters(ctx, secret.GetNamespace(), func(c *infrav1.FurrowCluster) bool {
		owner, _ := servedCluster(c)
		return secret.GetName() == kubeconfigSource(owner.Name) || c.Spec.SecretRef != nil && secret.GetName() == string(c.Spec.SecretRef.Name)
	})...)
}

func (d door) poolsOfMachinePool(ctx context.Context, pool client.Object) []reconcile.Request {
	return d.pools(ctx, pool.GetNamespace(), func(p *infrav1.FurrowMachinePool) bool { return ownedBy(p, pool) })
}

func (d door) poolsOfMachinePools(ctx context.Context, namespace string, concerned func(*clusterv1.MachinePool) bool) (requests []reconcile.Request) {
	var machinePools clusterv1.MachinePoolList
	d.list(ctx, namespace, &machinePools)
	for i := range machinePools.Items {
		if pool := &machinePools.Items[i]; concerned(pool) {
			requests = append(requests, d.poolsOfMachinePool(ctx, pool)...)
		}
	}
	return requests
}

func (d door) poolsOfCluster(ctx context.Context, cluster client.Object) []reconcile.Request {
	return d.pools(ctx, cluster.GetNamespace(), func(p *infrav1.FurrowMachinePool) bool { return clusterName(p) == cluster.GetName() })
}

func (d door) poolsOfFurrowCluster(ctx context.Context, infra client.Object) []reconcile.Request {
	return d.pools(ctx, infra.GetNamespace(), func(p *infrav1.FurrowMachinePool) bool {
		return string(p.Spec.FurrowClusterName) == infra.GetName() || clusterName(p) == clusterName(infra) ||
			clusterName(infra) == "" && !p.Status.Ready
	})
}

func (d door) poolsOfOrigin(ctx context.Context, object client.Object) []reconcile.Request {
	origin := object.GetLabels()
	return d.pools(ctx, origin[infrav1.LabelNamespace], func(p *infrav1.FurrowMachinePool) bool {
		return clusterName(p) == origin[infrav1.LabelCluster] || p.Status.ControlNamespace == object.GetNamespace()
	})
}

// poolsOfSecret finds the pools that a Secret concerns. It also goes by the Cluster's label, since no MachinePool names
// earlier bootstrap data any more.
func (d door) poolsOfSecret(ctx context.Context, secret client.Object) []reconcile.Request {
	return append(d.poolsOfOrigin(ctx, secret), d.poolsOfMachinePools(ctx, secret.GetNamespace(), func(pool *clusterv1.MachinePool) bool {
		return bootstrapSource(pool) == secret.GetName() || pool.Spec.ClusterName == clusterName(secret)
	})...)
}

// poolsOfMachine finds the FurrowMachinePool of a Machine. If the Machine's group is not in the cache, it returns all
// pools of that Worker.
func (d door) poolsOfMachine(ctx context.Context, machine client.Object) (requests []reconcile.Request) {
	if !strings.HasPrefix(machine.GetNamespace(), controlNamespacePrefix) {
		return nil
	}
	parents, _ := world.ReadParents(ctx, d.client, machine.GetNamespace()) // After an error, no group is found.
	group := parents.DeploymentOf(machine.(*machinev1.Machine))
	var workers furrowv1.WorkerList
	d.list(ctx, machine.GetNamespace(), &workers)
	for i := range workers.Items {
		worker := &workers.Items[i]
		requests = append(requests, d.pools(ctx, worker.Labels[infrav1.LabelNamespace], func(p *infrav1.FurrowMachinePool) bool {
			if group == nil {
				return p.Status.ControlNamespace == worker.Namespace
			}
			return string(p.UID) == worker.Annotations[annotationEntryOwnerPrefix+group.Labels[furrowv1.LabelPool]]
		})...)
	}
	return requests
}

// nodeMayHaveChanged filters out the heartbeats that MCM copies from a Node to its Machine.
func nodeMayHaveChanged(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*machinev1.Machine), e.ObjectNew.(*machinev1.Machine)
	return before.Labels[machinev1.NodeLabelKey] != after.Labels[machinev1.NodeLabelKey] ||
		before.Status.CurrentStatus.Phase != after.Status.CurrentStatus.Phase ||
		len(before.Status.Conditions) != len(after.Status.Conditions)
}
