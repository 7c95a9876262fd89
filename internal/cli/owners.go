package cli

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/furrow-dev/furrow/api/v1alpha1"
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
