package clusterapi

import (
	"context"
	"fmt"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

// finalize removes the Worker once no pool uses it, and then the control
// namespace. It needs no Cluster, which may be gone, and it reads uncached.
func (r *clusterReconciler) finalize(ctx context.Context, pass *clusterPass) error {
	name := controlNamespace(pass.infra)
	if len(validation.IsDNS1123Label(name)) > 0 {
		return nil
	}
	namespace, err := find[corev1.Namespace](ctx, r.uncached, "", name)
	if err != nil || namespace == nil || !claimed(namespace, pass.infra) {
		return err
	}
	if pass.worker, err = find[furrowv1.Worker](ctx, r.uncached, name, namespace.Labels[infrav1.LabelCluster]); err != nil {
		return err
	}
	if pass.worker != nil {
		return r.deleteWorker(ctx, pass)
	}

	// Deleting a namespace would end MCM before it has deleted the VMs.
	switch left, err := r.anyLeft(ctx, name, nil, "MachineDeployment", "Machine"); {
	case err != nil:
		return err
	case left:
		return problemf(clusterv1.DeletingReason, "namespace %s holds machines that no Worker owns: delete them, "+
			"or remove the finalizer %s to keep them", name, infrav1.Finalizer).polled()
	}
	if err := client.IgnoreNotFound(r.client.Delete(ctx, namespace, client.Preconditions{UID: &namespace.UID})); err != nil {
		return fmt.Errorf("deleting namespace %s: %w", name, err)
	}
	return nil
}

func (r *clusterReconciler) deleteWorker(ctx context.Context, pass *clusterPass) error {
	// The pools still need current Secrets, and a person may need to start or stop MCM.
	if pass.cluster != nil && workerKey(pass.cluster).Namespace == pass.worker.Namespace {
		if err := r.syncWorker(ctx, pass); err != nil && !isProblem(err) {
			return err
		}
	}
	if moving(pass.infra) {
		return problemf(clusterv1.DeletingReason, "remove the annotation %s to delete the machines", infrav1.AnnotationMove)
	}
	worker := pass.worker
	pools, err := r.entryOwners(ctx, pass.infra.Namespace, worker)
	if err != nil {
		return err
	}
	if len(pools) > 0 {
		return problemf(clusterv1.DeletingReason, "waiting for these FurrowMachinePools to be deleted: %s", strings.Join(pools, ", "))
	}
	if !deleting(worker) {
		// The precondition on the version keeps the Worker if a pool has applied its entry since the read.
		err := r.client.Delete(ctx, worker, client.Preconditions{UID: &worker.UID, ResourceVersion: &worker.ResourceVersion})
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting Worker %s/%s: %w", worker.Namespace, worker.Name, err)
		}
	}
	return problemf(clusterv1.DeletingReason, "waiting for Worker %s/%s to be deleted", worker.Namespace, worker.Name)
}

// entryOwners names the FurrowMachinePools that exist and own an entry of the Worker.
func (d door) entryOwners(ctx context.Context, namespace string, worker *furrowv1.Worker) (names []string, err error) {
	var pools infrav1.FurrowMachinePoolList
	if err := d.uncached.List(ctx, &pools, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("listing FurrowMachinePools: %w", err)
	}
	for i := range pools.Items {
		if len(entriesOf(worker, &pools.Items[i])) > 0 {
			names = append(names, pools.Items[i].Name)
		}
	}
	return names, nil
}

// anyLeft says, by uncached reads, whether a namespace holds an object of one of MCM's kinds with these labels.
func (d door) anyLeft(ctx context.Context, namespace string, labels client.MatchingLabels, kinds ...string) (bool, error) {
	for _, kind := range kinds {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(machinev1.SchemeGroupVersion.WithKind(kind + "List"))
		if err := d.uncached.List(ctx, &list, client.InNamespace(namespace), labels); err != nil {
			return false, fmt.Errorf("listing %ss: %w", kind, err)
		}
		if len(list.Items) > 0 {
			return true, nil
		}
	}
	return false, nil
}
