package clustermove

import (
	"context"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

// concurrentCopies bounds the requests for a Worker that has thousands of Machines.
const concurrentCopies = 10

var machineKind = machinev1.SchemeGroupVersion.WithKind("Machine")

// cargo is some objects of a control namespace that must come along.
type cargo struct {
	kind schema.GroupVersionKind
	// label picks the objects. Without one, all are copied.
	label string
}

// manifest lists all that the destination's Furrow could not make again. The MachineDeployments come last, so that one
// that exists proves that its Machines do.
var manifest = []cargo{
	// The classes of older machines need their user data, and earlier bootstrap data lets a halted roll return.
	{corev1.SchemeGroupVersion.WithKind("Secret"), furrowv1.LabelCopy},
	{corev1.SchemeGroupVersion.WithKind("Secret"), infrav1.LabelCluster},
	{appsv1.SchemeGroupVersion.WithKind("ControllerRevision"), furrowv1.LabelHistory},
	{kind: machinev1.SchemeGroupVersion.WithKind("MachineClass")},
	{kind: machineKind},
	{kind: machinev1.SchemeGroupVersion.WithKind("MachineSet")},
	{kind: machinev1.SchemeGroupVersion.WithKind("MachineDeployment")},
}

// copyNamespace copies each kind in full before the next, and counts the Machines. The objects are unstructured, so that
// they keep the fields of an MCM that is newer than this program.
func (m *Move) copyNamespace(ctx context.Context, from, to string) (machines int, _ error) {
	for _, c := range manifest {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(c.kind.GroupVersion().WithKind(c.kind.Kind + "List"))
		var options []client.ListOption
		if c.label != "" {
			options = append(options, client.HasLabels{c.label})
		}
		if err := m.Source.list(ctx, from, &list, options...); err != nil {
			return 0, err
		}
		if c.kind == machineKind {
			machines = len(list.Items)
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(concurrentCopies)
		for _, original := range list.Items {
			group.Go(func() error { return m.copyObject(ctx, &original, to) })
		}
		if err := group.Wait(); err != nil {
			return 0, err
		}
	}
	return machines, nil
}

// copyObject also completes a copy that an earlier run has begun.
func (m *Move) copyObject(ctx context.Context, original *unstructured.Unstructured, namespace string) error {
	object := relocated(original, namespace)
	err := m.Destination.client.Create(ctx, object)
	if apierrors.IsAlreadyExists(err) {
		err = m.Destination.client.Get(ctx, client.ObjectKeyFromObject(object), object)
	}
	// Without its status MCM would take a Machine for new: a kept one would wait to join, and a drain would start over. The
	// other kinds' status is only a count, which MCM makes again.
	if status, found := original.Object["status"]; err == nil && found && original.GroupVersionKind() == machineKind {
		object.Object["status"] = status
		err = m.Destination.client.Status().Update(ctx, object)
	}
	if err != nil {
		return m.Destination.failed("copying", original, err)
	}
	// MCM may have stopped in the middle of a deletion. The copy has its finalizer, so the next MCM carries on with it.
	if deleting(original) {
		return m.Destination.delete(ctx, object)
	}
	return nil
}

// relocated returns an object as it is to be created in another control namespace. It has no owners, since their UIDs are
// the source's, and Kubernetes would delete it. MCM finds them again by their selectors.
func relocated(original *unstructured.Unstructured, namespace string) *unstructured.Unstructured {
	object := original.DeepCopy()
	delete(object.Object, "metadata")
	delete(object.Object, "status")
	object.SetNamespace(namespace)
	object.SetName(original.GetName())
	object.SetLabels(original.GetLabels())
	object.SetAnnotations(original.GetAnnotations())
	object.SetFinalizers(original.GetFinalizers())
	// A class's two references are the only fields that name the namespace.
	for _, field := range []string{"secretRef", "credentialsSecretRef"} {
		if old, _, _ := unstructured.NestedString(object.Object, field, "namespace"); old == original.GetNamespace() {
			_ = unstructured.SetNestedField(object.Object, namespace, field, "namespace") // The path exists.
		}
	}
	return object
}
