package secrets

import (
	"context"
	"fmt"
	"maps"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// Fleet is what depends on a Worker's Secrets.
type Fleet struct {
	// HasMachines is true while the Worker may not change clusters.
	HasMachines bool
	// Classes are those of the machines that may have a VM. While there are any, the Worker may not change accounts.
	Classes []*machinev1.MachineClass
}

func (f Fleet) fingerprint() string {
	parts := []string{fmt.Sprint(f.HasMachines)}
	for _, class := range f.Classes {
		parts = append(parts, fmt.Sprint(class.Name, class.CredentialsSecretRef))
	}
	return strings.Join(parts, " ")
}

// keepsAccount reports whether MCM may have the credentials in source, which is nil for a Worker without any. In
// another account the driver finds no VM and takes each for gone, so that it runs on when its Machine is deleted.
func (k *Keeper) keepsAccount(ctx context.Context, found *Inspection, fleet Fleet, source, have *corev1.Secret) (bool, error) {
	locator, able := k.Backend.(providers.Locator)
	if !able || source != nil && k.Worker.Annotations[v1alpha1.AnnotationConfirmCredentials] == source.ResourceVersion {
		return true, nil
	}
	var want map[string][]byte
	if source != nil {
		want = source.Data
	}
	place := locator.LocateCredentials(want)
	for _, class := range fleet.Classes {
		data, err := k.credentialsOf(ctx, class, have)
		if err != nil {
			return false, err
		}
		if data == nil {
			continue
		}
		if differences := locator.LocateCredentials(data).Differences(place); len(differences) > 0 {
			k.reportOtherAccount(found, source, differences)
			// Unless the class reads the copy, planning the pools would point it there.
			if source == nil || !k.readsCopy(class) {
				found.lack()
			}
			return false, nil
		}
	}
	return true, nil
}

func (k *Keeper) readsCopy(class *machinev1.MachineClass) bool {
	return class.CredentialsSecretRef != nil && class.CredentialsSecretRef.Name == effect.CredentialsName(k.Worker)
}

// credentialsOf returns what a class's VMs were made with, or nil if that is not known.
func (k *Keeper) credentialsOf(ctx context.Context, class *machinev1.MachineClass, have *corev1.Secret) (map[string][]byte, error) {
	// A class that Furrow has written, and that reads something else now, was edited by hand.
	if written := class.Annotations[v1alpha1.AnnotationCluster] != ""; have != nil && k.isCopy(have) && (written || k.readsCopy(class)) {
		return merged(have), nil
	}
	var secrets []*corev1.Secret
	for _, ref := range []*corev1.SecretReference{class.SecretRef, class.CredentialsSecretRef} {
		if ref == nil {
			continue
		}
		if ref.Namespace != k.Worker.Namespace {
			return nil, nil // A Worker has no say over Secrets elsewhere.
		}
		secret, err := k.get(ctx, ref.Name)
		if secret == nil {
			return nil, err
		}
		secrets = append(secrets, secret)
	}
	return merged(secrets...), nil
}

// merged is how MCM joins a class's two Secrets: the later one wins.
func merged(secrets ...*corev1.Secret) map[string][]byte {
	data := map[string][]byte{}
	for _, secret := range secrets {
		maps.Copy(data, secret.Data)
	}
	return data
}

func (k *Keeper) reportOtherAccount(found *Inspection, source *corev1.Secret, differences []string) {
	if source == nil {
		found.report(v1alpha1.ReasonSecretMissing, "spec.secretRef must name a Secret with credentials for the account in which the VMs run")
		return
	}
	found.report(v1alpha1.ReasonSecretInvalid, "Secret %s, which spec.secretRef names, is for another account than the one in which the VMs run "+
		"(another %s), so the previous credentials stay in use. Correct it. To move, hibernate the Worker first. If these credentials do reach the VMs, "+
		"or the VMs are gone, confirm that with: kubectl annotate --overwrite -n %s workers.furrow.dev %s %s=%s",
		source.Name, strings.Join(differences, " and "), k.Worker.Namespace, k.Worker.Name, v1alpha1.AnnotationConfirmCredentials, source.ResourceVersion)
}
