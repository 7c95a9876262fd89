package clusterapi

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	furrowClusterKind     = "FurrowCluster"
	furrowMachinePoolKind = "FurrowMachinePool"
	furrowMachineKind     = "FurrowMachine"
)

// bind checks that a pool's FurrowCluster serves the pool's Cluster and no other. If that Cluster has another
// infrastructure provider, Cluster API does not make it the FurrowCluster's owner. The door then does, since the garbage
// collector and clusterctl follow owners.
func (r *poolReconciler) bind(ctx context.Context, pass *poolPass) error {
	cluster, infra, name := pass.cluster, pass.infraCluster, pass.furrowClusterName()
	own := referent(cluster.Spec.InfrastructureRef, furrowClusterKind)
	switch {
	case name == "":
		return problemf(furrowv1.ReasonInvalidSpec,
			"set spec.furrowClusterName: the infrastructureRef of Cluster %s is not a FurrowCluster", cluster.Name)
	case own != "" && own != name:
		return problemf(furrowv1.ReasonInvalidSpec,
			"spec.furrowClusterName is %s, but Cluster %s has FurrowCluster %s: leave the field out", name, cluster.Name, own)
	case infra == nil:
		return problemf(infrav1.ReasonWaitingForFurrowCluster, "FurrowCluster %s does not exist", name)
	}
	switch owner, owned := servedCluster(infra); {
	case owned && owner.UID == cluster.UID:
		return nil
	case owned:
		return taken(name, owner.Name)
	case own != "" || deleting(infra):
		return waitingFor(infra)
	}
	if err := r.checkFree(ctx, cluster, infra); err != nil {
		return err
	}
	return r.edit(ctx, infra, func() {
		metav1.SetMetaDataLabel(&infra.ObjectMeta, clusterv1.ClusterNameLabel, cluster.Name)
		infra.OwnerReferences = append(infra.OwnerReferences, metav1.OwnerReference{
			APIVersion: clusterv1.GroupVersion.String(), Kind: clusterv1.ClusterKind, Name: cluster.Name, UID: cluster.UID,
		})
	})
}

// checkFree refuses a FurrowCluster that another Cluster refers to, and a second one for this Cluster.
func (r *poolReconciler) checkFree(ctx context.Context, cluster *clusterv1.Cluster, infra *infrav1.FurrowCluster) error {
	var clusters clusterv1.ClusterList
	if err := r.uncached.List(ctx, &clusters, client.InNamespace(infra.Namespace)); err != nil {
		return fmt.Errorf("listing Clusters: %w", err)
	}
	for _, other := range clusters.Items {
		if referent(other.Spec.InfrastructureRef, furrowClusterKind) == infra.Name {
			return taken(infra.Name, other.Name)
		}
	}
	var others infrav1.FurrowClusterList
	if err := r.uncached.List(ctx, &others, client.InNamespace(infra.Namespace)); err != nil {
		return fmt.Errorf("listing FurrowClusters: %w", err)
	}
	for i := range others.Items {
		other := &others.Items[i]
		if owner, owned := servedCluster(other); owned && owner.UID == cluster.UID && other.Name != infra.Name {
			return problemf(furrowv1.ReasonInvalidSpec,
				"spec.furrowClusterName is %s, but Cluster %s already has FurrowCluster %s, and can have only one", infra.Name, cluster.Name, other.Name)
		}
	}
	return nil
}

func taken(name, cluster string) error {
	return problemf(infrav1.ReasonFurrowClusterTaken, "FurrowCluster %s serves Cluster %s: give each Cluster one of its own", name, cluster)
}

// waitingFor returns a problem that says why a FurrowCluster has no Worker yet.
func waitingFor(infra *infrav1.FurrowCluster) error {
	ready := meta.FindStatusCondition(infra.Status.Conditions, furrowv1.ConditionReady)
	if ready == nil || ready.Status == metav1.ConditionTrue {
		return problemf(infrav1.ReasonWaitingForFurrowCluster, "FurrowCluster %s has no Worker yet", infra.Name)
	}
	return problemf(infrav1.ReasonWaitingForFurrowCluster, "FurrowCluster %s: %s", infra.Name, ready.Message)
}
