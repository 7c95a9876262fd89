package cli

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/cli/workerfile"
)

const clientSideApply = "kubectl-client-side-apply"

func rolloutPath(pool, field string) fieldpath.Path {
	return fieldpath.MakePathOrDie("spec", "pools", fieldpath.KeyByFields("name", pool), "rollout", field)
}

// applierOf names a manager that has set a field by applying a file, and so will set it again.
func applierOf(worker *v1alpha1.Worker, path fieldpath.Path) string {
	for _, entry := range worker.ManagedFields {
		var owned fieldpath.Set
		applies := entry.Operation == metav1.ManagedFieldsOperationApply || entry.Manager == clientSideApply
		if applies && entry.FieldsV1 != nil && owned.FromJSON(entry.FieldsV1.GetRawReader()) == nil && owned.Has(path) {
			return entry.Manager
		}
	}
	return ""
}

// keepSwitches returns the file's Worker with the switches that a person has set in the cluster, and an apply leaves alone.
func keepSwitches(file *workerfile.File, stored *v1alpha1.Worker) *v1alpha1.Worker {
	worker := file.Worker.DeepCopy()
	keepPauses(worker, stored)
	survives := func(stated map[string]any, path fieldpath.Path, fields ...string) bool {
		_, found, _ := unstructured.NestedFieldNoCopy(stated, fields...)
		return !found && applierOf(stored, path) == ""
	}
	if survives(file.Stated.Object, fieldpath.MakePathOrDie("spec", "hibernated"), "spec", "hibernated") {
		worker.Spec.Hibernated = stored.Spec.Hibernated
	}
	if survives(file.Stated.Object, fieldpath.MakePathOrDie("spec", "suspend"), "spec", "suspend") {
		worker.Spec.Suspend = stored.Spec.Suspend
	}
	if survives(file.Stated.Object, fieldpath.MakePathOrDie("spec", "machineController", "stopped"), "spec", "machineController", "stopped") {
		worker.Spec.MachineController.Stopped = stored.Spec.MachineController.Stopped
	}
	// A client-side apply replaces the whole list of pools.
	if slices.ContainsFunc(stored.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == clientSideApply }) {
		return worker
	}
	statedPools, _, _ := unstructured.NestedSlice(file.Stated.Object, "spec", "pools")
	for i := range worker.Spec.Pools {
		pool := &worker.Spec.Pools[i]
		stated, _ := statedPools[i].(map[string]any)
		if at := slices.Index(poolNames(stored), pool.Name); at >= 0 {
			if survives(stated, rolloutPath(pool.Name, "paused"), "rollout", "paused") {
				pool.Rollout.Paused = stored.Spec.Pools[at].Rollout.Paused
			}
			if survives(stated, rolloutPath(pool.Name, "trigger"), "rollout", "trigger") {
				pool.Rollout.Trigger = stored.Spec.Pools[at].Rollout.Trigger
			}
		}
	}
	return worker
}
