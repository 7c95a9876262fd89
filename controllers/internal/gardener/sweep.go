package gardener

import (
	"context"
	"fmt"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// mcmFinalizers are what MCM puts on a class that Machines use, and on the Secrets that a class names.
var mcmFinalizers = []string{"machine.sapcloud.io/machine-controller-manager", "machine.sapcloud.io/machine-controller"}

var classSecrets = client.MatchingLabels{constants.GardenerPurpose: constants.GardenPurposeMachineClass}

// sweep deletes the machine objects that no inner Worker has deleted, as the
// generic actuator would: a Shoot that was never adopted must not leave VMs behind.
func (p *pass) sweep(ctx context.Context) error {
	if p.stranger {
		return failuref("a Furrow Worker %s exists that was not made for Gardener's: delete it", p.worker.Name)
	}
	if err := p.sweepMachines(ctx); err != nil {
		return err
	}
	classes, err := p.readClasses(ctx)
	if err != nil {
		return err
	}
	for i := range classes {
		if err := p.discard(ctx, &classes[i]); err != nil {
			return err
		}
	}
	if err := p.labelCopies(ctx); err != nil {
		return err
	}
	return p.removeUnusedClassSecrets(ctx)
}

func (p *pass) sweepMachines(ctx context.Context) error {
	deployments, err := p.readDeployments(ctx)
	if err != nil {
		return err
	}
	f, err := p.readFleet(ctx)
	if err != nil || len(deployments)+len(f.sets)+len(f.machines) == 0 {
		return err
	}
	for i := range f.machines {
		if err := patch(ctx, p.client, &f.machines[i], func(machine *metav1.PartialObjectMetadata) {
			metav1.SetMetaDataLabel(&machine.ObjectMeta, "force-deletion", "True")
		}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	for _, object := range slices.Concat(pointers(deployments), pointers(f.sets), pointers(f.machines)) {
		if err := remove(ctx, p.client, object); err != nil {
			return err
		}
	}
	return waiting(fmt.Sprintf("Deleting the machines: %d are left", len(f.machines)))
}

// removeUnusedClassSecrets removes what the generic actuator has left: adoption
// points its classes at Furrow's copies. While there is an inner Worker, those
// copies are the actuator's to remove.
func (p *pass) removeUnusedClassSecrets(ctx context.Context) error {
	secrets, err := p.readSecrets(ctx, classSecrets)
	if err != nil {
		return err
	}
	classes, err := p.readClasses(ctx)
	if err != nil {
		return err
	}
	for _, secret := range secrets {
		if p.inner != nil && secret.Labels[v1alpha1.LabelWorker] != "" || usesSecret(classes, secret.Name) {
			continue
		}
		if err := p.discard(ctx, secret); err != nil {
			return err
		}
	}
	if usesSecret(classes, p.worker.Spec.SecretRef.Name) {
		return nil
	}
	credentials := secretMetadata()
	if err := p.live.Get(ctx, client.ObjectKey{Namespace: p.worker.Namespace, Name: p.worker.Spec.SecretRef.Name}, credentials); err != nil {
		return client.IgnoreNotFound(err)
	}
	return p.dropMCMFinalizers(ctx, credentials)
}

func usesSecret(classes []machinev1.MachineClass, name string) bool {
	return slices.ContainsFunc(classes, func(class machinev1.MachineClass) bool {
		return class.SecretRef != nil && class.SecretRef.Name == name || class.CredentialsSecretRef != nil && class.CredentialsSecretRef.Name == name
	})
}

// labelCopies marks all of Furrow's Secrets as class Secrets. gardenlet takes
// MCM's finalizer only off those, and any other would hold the namespace for ever.
func (p *pass) labelCopies(ctx context.Context) error {
	if p.stranger {
		return nil
	}
	secrets, err := p.readSecrets(ctx, client.MatchingLabels{v1alpha1.LabelWorker: p.worker.Name})
	if err != nil {
		return err
	}
	for _, secret := range secrets {
		if err := patch(ctx, p.client, secret, func(s *metav1.PartialObjectMetadata) {
			s.Labels[constants.GardenerPurpose] = constants.GardenPurposeMachineClass
		}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// discard deletes a class or Secret that nothing uses, without waiting for MCM to notice: it may be at zero.
func (p *pass) discard(ctx context.Context, object client.Object) error {
	if err := p.dropMCMFinalizers(ctx, object); err != nil {
		return err
	}
	return remove(ctx, p.client, object)
}

func (p *pass) dropMCMFinalizers(ctx context.Context, object client.Object) error {
	return client.IgnoreNotFound(patch(ctx, p.client, object, func(o client.Object) {
		for _, name := range mcmFinalizers {
			controllerutil.RemoveFinalizer(o, name)
		}
	}))
}

func (p *pass) readSecrets(ctx context.Context, selector client.MatchingLabels) ([]*metav1.PartialObjectMetadata, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	err := p.list(ctx, &list, selector)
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
