package gardener

import (
	"context"
	"fmt"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/kube"
	"github.com/furrow-dev/furrow/internal/world"
)

// mcmFinalizers are what MCM puts on a class that Machines use, and on the Secrets that a class names.
var mcmFinalizers = []string{world.FinalizerManager, world.FinalizerSecret}

var (
	// classSecrets selects the Secrets of all classes.
	classSecrets = labels.SelectorFromSet(labels.Set{constants.GardenerPurpose: constants.GardenPurposeMachineClass})
	// genericSecrets selects those of the generic actuator. They fall out of use, since adoption points each class at Furrow's own copy.
	genericSecrets, _ = labels.Parse(classSecrets.String() + ",!" + v1alpha1.LabelWorker) // The text is made of valid constants.
)

// sweep deletes the machine objects that no inner Worker has deleted, as the
// generic actuator would: a Shoot that was never adopted must not leave VMs behind.
func (n namespace) sweep(ctx context.Context, worker *extensionsv1alpha1.Worker) error {
	if err := n.sweepMachines(ctx); err != nil {
		return err
	}
	classes, err := n.readClasses(ctx)
	if err != nil {
		return err
	}
	for i := range classes {
		if err := n.discard(ctx, &classes[i]); err != nil {
			return err
		}
	}
	if err := n.labelCopies(ctx, worker.Name); err != nil {
		return err
	}
	return n.removeUnusedSecrets(ctx, classSecrets, worker.Spec.SecretRef.Name)
}

func (n namespace) sweepMachines(ctx context.Context) error {
	objects, err := n.readMachineObjects(ctx)
	left := slices.Concat(pointers(objects.Deployments), pointers(objects.Sets), pointers(objects.Machines))
	if err != nil || len(left) == 0 {
		return err
	}
	// The generic actuator skips the drains too, since gardenlet has emptied the Shoot by now.
	for i := range objects.Machines {
		if err := kube.Edit(ctx, n.client, &objects.Machines[i], func(machine *machinev1.Machine) {
			metav1.SetMetaDataLabel(&machine.ObjectMeta, world.LabelForceDeletion, "True")
		}, fieldOwner); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	for _, object := range left {
		if err := n.remove(ctx, object); err != nil {
			return err
		}
	}
	return waiting(fmt.Sprintf("Deleting the machines: %d are left", len(objects.Machines)))
}

// removeUnusedSecrets deletes the selected Secrets that no class names. It also takes
// MCM's finalizer off the Shoot's credentials, if no class names them any more.
func (n namespace) removeUnusedSecrets(ctx context.Context, selector labels.Selector, credentialsName string) error {
	secrets, err := n.readSecrets(ctx, selector)
	if err != nil {
		return err
	}
	classes, err := n.readClasses(ctx)
	if err != nil {
		return err
	}
	for _, secret := range secrets {
		if usesSecret(classes, secret.Name) {
			continue
		}
		if err := n.discard(ctx, secret); err != nil {
			return err
		}
	}
	if usesSecret(classes, credentialsName) {
		return nil
	}
	credentials := secretMetadata()
	if err := n.uncached.Get(ctx, client.ObjectKey{Namespace: n.name, Name: credentialsName}, credentials); err != nil {
		return client.IgnoreNotFound(err)
	}
	return n.dropMCMFinalizers(ctx, credentials)
}

func usesSecret(classes []machinev1.MachineClass, name string) bool {
	return slices.ContainsFunc(classes, func(class machinev1.MachineClass) bool {
		return class.SecretRef != nil && class.SecretRef.Name == name || class.CredentialsSecretRef != nil && class.CredentialsSecretRef.Name == name
	})
}

// labelCopies marks all of Furrow's Secrets as class Secrets. gardenlet takes
// MCM's finalizer only off those, and any other Secret would keep the namespace from being deleted.
func (n namespace) labelCopies(ctx context.Context, worker string) error {
	secrets, err := n.readSecrets(ctx, labels.SelectorFromSet(labels.Set{v1alpha1.LabelWorker: worker}))
	if err != nil {
		return err
	}
	for _, secret := range secrets {
		if err := kube.Edit(ctx, n.client, secret, func(s *metav1.PartialObjectMetadata) {
			s.Labels[constants.GardenerPurpose] = constants.GardenPurposeMachineClass
		}, fieldOwner); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// discard deletes a class or Secret that nothing uses, without waiting for MCM to remove its finalizer, since MCM may be stopped.
func (n namespace) discard(ctx context.Context, object client.Object) error {
	if err := n.dropMCMFinalizers(ctx, object); err != nil {
		return err
	}
	return n.remove(ctx, object)
}

func (n namespace) dropMCMFinalizers(ctx context.Context, object client.Object) error {
	return client.IgnoreNotFound(kube.Edit(ctx, n.client, object, func(o client.Object) {
		for _, name := range mcmFinalizers {
			controllerutil.RemoveFinalizer(o, name)
		}
	}, fieldOwner))
}

// pointers returns the items of a list as objects.
func pointers[T any, P interface {
	*T
	client.Object
}](items []T) []client.Object {
	all := make([]client.Object, len(items))
	for i := range items {
		all[i] = P(&items[i])
	}
	return all
}
