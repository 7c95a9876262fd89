package clusterapi

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

// emptyDoomedCluster removes all machines of a deleted Cluster at once, by hibernating its Worker. Cluster API deletes the
// pools before the Worker, and with every node leaving, a PodDisruptionBudget would never allow an eviction. Cluster API
// skips the drains of its own Machines then too. The annotation cuts long grace periods short, and lets the VMs go
// even if the control plane is broken.
func (r *poolReconciler) emptyDoomedCluster(ctx context.Context, pass *poolPass) error {
	if pass.cluster == nil || !deleting(pass.cluster) || workerKey(pass.cluster) != client.ObjectKeyFromObject(pass.worker) ||
		pass.worker.Spec.Hibernated && metav1.HasAnnotation(pass.worker.ObjectMeta, furrowv1.AnnotationForceDrain) {
		return nil
	}
	worker := pass.worker.DeepCopy()
	worker.Spec.Hibernated = true
	metav1.SetMetaDataAnnotation(&worker.ObjectMeta, furrowv1.AnnotationForceDrain, "true")
	if err := r.client.Patch(ctx, worker, client.MergeFrom(pass.worker)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("removing the machines of Worker %s/%s: %w", worker.Namespace, worker.Name, err)
	}
	*pass.worker = *worker
	return nil
}
