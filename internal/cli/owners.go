package cli

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
)

const clientSideApply = "kubectl-client-side-apply"

// fileAppliers apply files without a server-side apply.
var fileAppliers = []string{clientSideApply, "argocd-controller", "helm", "helm-controller"}

// poolPath returns the path of a pool, or of a field within it.
func poolPath(pool string, fields ...string) fieldpath.Path {
	path := fieldpath.MakePathOrDie("spec", "pools", fieldpath.KeyByFields("name", pool))
	for _, field := range fields {
		path = append(path, fieldpath.FieldNameElement(field))
	}
	return path
}

// applierOf names a manager that has set a field, or a part of it, by applying a file, and so will set it again.
func applierOf(object metav1.Object, path fieldpath.Path) string {
	for _, entry := range object.GetManagedFields() {
		var owned fieldpath.Set
		applies := entry.Operation == metav1.ManagedFieldsOperationApply || slices.Contains(fileAppliers, entry.Manager)
		if applies && entry.FieldsV1 != nil && owned.FromJSON(entry.FieldsV1.GetRawReader()) == nil && ownsPartOf(&owned, path) {
			return entry.Manager
		}
	}
	return ""
}

func ownsPartOf(owned *fieldpath.Set, path fieldpath.Path) bool {
	below := owned
	for _, step := range path {
		below = below.WithPrefix(step)
	}
	return owned.Has(path) || !below.Empty()
}

// doorOf names the front door that writes a Worker, and the object in which its pools are edited. Both are empty if there is none.
func doorOf(worker *v1alpha1.Worker, pool string) (door, source string) {
	switch cluster := worker.Labels[infrav1.LabelCluster]; {
	case cluster != "":
		return "Cluster API", fmt.Sprintf("MachinePool %s of Cluster %s/%s, or its FurrowMachinePool", pool, worker.Labels[infrav1.LabelNamespace], cluster)
	case worker.Annotations[translate.AnnotationLink] != "":
		return "Gardener", fmt.Sprintf("worker %s in spec.provider.workers of the Shoot that namespace %s serves", pool, worker.Namespace)
	default:
		return "", ""
	}
}
