// Package extension holds what the backends share in standing in for Gardener's provider extensions.
package extension

import (
	"encoding/json"
	"errors"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/providers"
)

// InfrastructurePath is where Gardener's Worker holds the status of the Shoot's infrastructure.
var InfrastructurePath = field.NewPath("spec", "infrastructureProviderStatus")

// Documents are the three that a provider extension, or its operator, writes for a Worker.
type Documents[I, P, S any] struct {
	// Infrastructure is the Worker's spec.infrastructureProviderStatus.
	Infrastructure I
	// Profile is the CloudProfile's spec.providerConfig.
	Profile P
	// Status is the Worker's status.providerStatus.
	Status S
}

// Read decodes the documents; one that is absent stays zero. They say much that
// is no concern of a worker controller, so unknown fields are allowed.
func Read[I, P, S any](source providers.GardenerSource) (docs Documents[I, P, S], errs field.ErrorList) {
	read := func(raw *runtime.RawExtension, into any, path *field.Path) {
		if raw == nil || len(raw.Raw) == 0 {
			return
		}
		if err := json.Unmarshal(raw.Raw, into); err != nil {
			errs = append(errs, field.InternalError(path, err))
		}
	}
	read(source.Worker.Spec.InfrastructureProviderStatus, &docs.Infrastructure, InfrastructurePath)
	read(source.CloudProfile.Spec.ProviderConfig, &docs.Profile, field.NewPath("cloudProfile", "spec", "providerConfig"))
	read(source.Worker.Status.ProviderStatus, &docs.Status, field.NewPath("status", "providerStatus"))
	return docs, errs
}

// Raw encodes one of a backend's own plain types, which cannot fail.
func Raw[T any](value T) *runtime.RawExtension {
	raw, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return &runtime.RawExtension{Raw: raw}
}

// ImageNotFound is the error for a pool whose image cannot be resolved. Detail follows the image's name.
func ImageNotFound(poolPath *field.Path, pool extensionsv1alpha1.WorkerPool, detail string) *field.Error {
	return field.Invalid(poolPath.Child("machineImage"), field.OmitValueType{}, fmt.Sprintf(
		"neither the CloudProfile nor the Worker's status has the image %q in version %q%s", pool.MachineImage.Name, pool.MachineImage.Version, detail))
}

// StatusType returns the type of a provider extension's WorkerStatus, which it reads again if the pools are handed back.
func StatusType(cloud string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: cloud + ".provider.extensions.gardener.cloud/v1alpha1", Kind: "WorkerStatus"}
}

// Lacks is the error for an infrastructure status without something that machines need.
func Lacks(what string) *field.Error {
	return field.InternalError(InfrastructurePath, errors.New("it has no "+what))
}

// StoredConfig reads the providerConfig that Furrow last ran a pool with, and reports whether there was one.
func StoredConfig[T any](source providers.GardenerSource, pool string) (config T, found bool) {
	raw := source.Stored[pool].ProviderConfig
	found = raw != nil && json.Unmarshal(raw.Raw, &config) == nil
	return config, found
}
