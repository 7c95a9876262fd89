package providers

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// GardenerTranslator is a backend that can stand in for the worker controller
// of Gardener's provider extension of the same type.
type GardenerTranslator interface {
	// TranslateGardener reads what only the provider extension understands.
	// Errors have paths in Gardener's Worker, and name whatever the backend
	// cannot honour. One of type field.ErrorTypeInternal is no fault of the
	// Shoot's owner.
	TranslateGardener(source GardenerSource) (GardenerTranslation, field.ErrorList)
}

// GardenerSource is Gardener's Worker with the content of its Cluster. It is read only.
type GardenerSource struct {
	Worker       *extensionsv1alpha1.Worker
	Shoot        *gardencorev1beta1.Shoot
	CloudProfile *gardencorev1beta1.CloudProfile
	// Pools are the Worker's pools, in their order, as far as they are the same on every cloud.
	Pools []v1alpha1.Pool
	// Stored holds, by name, the pools that Furrow has run before. Only their fields that roll are sure to be set.
	Stored map[string]v1alpha1.Pool
}

// GardenerTranslation is what a cloud adds to the translation of Gardener's Worker.
type GardenerTranslation struct {
	// ProviderConfig becomes spec.providerConfig of Furrow's Worker.
	ProviderConfig *runtime.RawExtension
	// Pools has one entry for each pool of the source, in the same order.
	Pools []GardenerPool
	// ProviderStatus becomes status.providerStatus of Gardener's Worker. It lists
	// the images in use, which keeps a version usable once the CloudProfile withdraws it.
	ProviderStatus *runtime.RawExtension
}

// GardenerPool is one pool, completed for a cloud.
type GardenerPool struct {
	// Pool is a copy of the source's, with its image ID, providerConfig and whatever else the cloud decides.
	Pool v1alpha1.Pool
	// NodeTemplate is the one in the pool's providerConfig. It overrides the pool's own, resource by resource.
	NodeTemplate *extensionsv1alpha1.NodeTemplate
	// RollsOn holds what the provider extension adds to Gardener's hash of the
	// pool. Any change to it replaces the pool's machines, so no release of a
	// backend may return something else for the same source.
	RollsOn []string
	// Outdates asks for a roll that RollsOn cannot tell, after a comparison with the stored pool.
	Outdates bool
	// Suffixes end the names of the pool's MachineDeployments, one for each zone, or one in a pool
	// without zones. Without them the zones are numbered: -z1, -z2.
	Suffixes []string
}
