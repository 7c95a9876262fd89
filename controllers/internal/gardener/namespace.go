package gardener

import (
	"context"
	"fmt"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/internal/kube"
	"github.com/furrow-dev/furrow/internal/world"
)

// namespace is a Shoot's namespace in the seed. All its reads are uncached.
type namespace struct {
	name     string
	client   client.Writer
	uncached client.Reader
}

func (n namespace) list(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	if err := n.uncached.List(ctx, into, append(opts, client.InNamespace(n.name))...); err != nil {
		return fmt.Errorf("reading the namespace: %w", err)
	}
	return nil
}

func (n namespace) readDeployments(ctx context.Context) ([]machinev1.MachineDeployment, error) {
	var list machinev1.MachineDeploymentList
	err := n.list(ctx, &list)
	return list.Items, err
}

func (n namespace) readClasses(ctx context.Context) ([]machinev1.MachineClass, error) {
	var list machinev1.MachineClassList
	err := n.list(ctx, &list)
	return list.Items, err
}

// readMachineObjects reads the MachineDeployments, MachineSets and Machines. Of a Machine it reads only the metadata.
func (n namespace) readMachineObjects(ctx context.Context) (world.Objects, error) {
	objects, err := world.ReadParents(ctx, n.uncached, n.name)
	if err != nil {
		return objects, err
	}
	var machines metav1.PartialObjectMetadataList
	machines.SetGroupVersionKind(machinev1.SchemeGroupVersion.WithKind("MachineList"))
	err = n.list(ctx, &machines)
	for _, machine := range machines.Items {
		objects.Machines = append(objects.Machines, machinev1.Machine{ObjectMeta: machine.ObjectMeta})
	}
	return objects, err
}

func (n namespace) readSecrets(ctx context.Context, selector labels.Selector) ([]*metav1.PartialObjectMetadata, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	err := n.list(ctx, &list, client.MatchingLabelsSelector{Selector: selector})
	secrets := make([]*metav1.PartialObjectMetadata, len(list.Items))
	for i, item := range list.Items {
		secrets[i] = secretMetadata()
		secrets[i].ObjectMeta = item.ObjectMeta
	}
	return secrets, err
}

func secretMetadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
}

// remove deletes exactly the object that was read, and not a later one of the same name.
func (n namespace) remove(ctx context.Context, object client.Object) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	if err := n.client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s: %w", kube.Describe(object), err)
	}
	return nil
}
