package workerfile

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// fluxManager takes over the fields of every manager whose name starts with kubectl, to undo edits by hand.
const fluxManager = "kustomize-controller"

// Applied is a stored Worker after an apply.
type Applied struct {
	Worker *v1alpha1.Worker
	// Conflicts are the fields that the apply takes from another manager, which it does only by force.
	Conflicts []string
}

// Apply merges the file into the stored Worker with the libraries that kubectl and the
// API server use. It needs no right to write, which a dry run of the apply would.
func (f *File) Apply(stored *unstructured.Unstructured, applier Applier) (Applied, error) {
	var applied Applied
	stated := &unstructured.Unstructured{Object: map[string]any{"spec": runtime.DeepCopyJSONValue(f.Stated.Object["spec"])}}
	stated.SetGroupVersionKind(workerKind)
	stated.SetNamespace(stored.GetNamespace())
	stated.SetName(stored.GetName())
	stated.SetLabels(f.Worker.Labels)
	stated.SetAnnotations(f.Worker.Annotations)
	unstructured.RemoveNestedField(stated.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)

	var merged *unstructured.Unstructured
	r, err := loadRules()
	switch {
	case err != nil:
	case applier.ServerSide:
		merged, applied.Conflicts, err = mergeOnServer(stored.DeepCopy(), stated, applier.FieldManager)
	default:
		merged, err = mergeOnClient(stored, stated)
	}
	if err != nil {
		return applied, err
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(merged.Object, r.structure)
	defaulting.Default(merged.Object, r.structure)
	applied.Worker, err = Typed(merged)
	return applied, err
}

// Typed decodes a stored Worker.
func Typed(object *unstructured.Unstructured) (*v1alpha1.Worker, error) {
	worker := &v1alpha1.Worker{}
	return worker, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, worker)
}

// mergeOnClient removes what the last apply had and this one lacks, and replaces every list whole, the pools too.
func mergeOnClient(stored, stated *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	// kubectl always sends its copy of the file. Without any annotation, the patch would remove those of others too.
	annotations := map[string]string{corev1.LastAppliedConfigAnnotation: stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation]}
	maps.Copy(annotations, stated.GetAnnotations())
	stated.SetAnnotations(annotations)
	current, currentErr := json.Marshal(stored)
	wanted, wantedErr := json.Marshal(stated)
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), wanted, current)
	if err := errors.Join(currentErr, wantedErr, err); err != nil {
		return nil, err
	}
	if current, err = jsonpatch.MergePatch(current, patch); err != nil {
		return nil, err
	}
	merged := &unstructured.Unstructured{}
	if err := merged.UnmarshalJSON(current); err != nil {
		return nil, err
	}
	// If the last file was kubectl's own output, the patch removes these too. The server keeps them.
	merged.Object["status"] = stored.Object["status"]
	merged.SetUID(stored.GetUID())
	return merged, nil
}

// mergeOnServer removes what the manager had and the file lacks, unless another manager has it too.
func mergeOnServer(stored, stated *unstructured.Unstructured, manager string) (_ *unstructured.Unstructured, conflicts []string, _ error) {
	fields, err := loadFieldManager()
	if err != nil {
		return nil, nil, err
	}
	_, err = fields.Apply(stored.DeepCopy(), stated.DeepCopy(), manager, false)
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsConflict(err) {
		for _, cause := range status.ErrStatus.Details.Causes {
			conflicts = append(conflicts, strings.TrimPrefix(cause.Field, "."))
		}
	}
	if err := inherit(stored, manager); err != nil {
		return nil, nil, err
	}
	merged, err := fields.Apply(stored, stated, manager, true)
	if err != nil {
		return nil, nil, err
	}
	slices.Sort(conflicts)
	return merged.(*unstructured.Unstructured), slices.Compact(conflicts), nil
}

// inherit gives a manager the fields that its tool takes over before it applies. kubectl does so with those of client-side applies.
func inherit(stored *unstructured.Unstructured, manager string) error {
	entries, from := stored.GetManagedFields(), sets.New[string]()
	for i, entry := range entries {
		if appliesOnClient(entry) || manager == fluxManager && strings.HasPrefix(entry.Manager, "kubectl") {
			entries[i].Operation = metav1.ManagedFieldsOperationUpdate
			from.Insert(entry.Manager)
		}
	}
	stored.SetManagedFields(entries)
	return csaupgrade.UpgradeManagedFields(stored, from, manager)
}

var loadFieldManager = sync.OnceValues(func() (*managedfields.FieldManager, error) {
	r, err := loadRules()
	if err != nil {
		return nil, err
	}
	model := r.structure.ToKubeOpenAPI()
	model.AddExtension("x-kubernetes-group-version-kind", []any{
		map[string]any{"group": workerKind.Group, "version": workerKind.Version, "kind": workerKind.Kind},
	})
	// A CRD does not describe metadata. Untyped, its labels and annotations merge by key, as on the server.
	var untyped spec.Schema
	untyped.AddExtension("x-kubernetes-preserve-unknown-fields", true)
	model.SetProperty("metadata", untyped)
	types, err := managedfields.NewTypeConverter(map[string]*spec.Schema{workerKind.Kind: model}, false)
	if err != nil {
		return nil, err
	}
	// The Worker has one version, so this scheme converts nothing and defaults nothing.
	scheme := runtime.NewScheme()
	scheme.AddKnownTypeWithName(workerKind, &unstructured.Unstructured{})
	return managedfields.NewDefaultCRDFieldManager(types, scheme, scheme, scheme, workerKind, workerKind.GroupVersion(), "", nil)
})
