package sim

import (
	"encoding/json"
	"maps"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/extension"
)

var _ providers.GardenerTranslator = Backend{}

// gardenerPoolConfig is the providerConfig of a Shoot's pool.
type gardenerPoolConfig struct {
	metav1.TypeMeta `json:",inline"`
	Config          `json:",inline"`
	NodeTemplate    *extensionsv1alpha1.NodeTemplate `json:"nodeTemplate,omitempty"`
}

// gardenerProfile is the providerConfig of a CloudProfile, in the format of Gardener's provider-local.
type gardenerProfile struct {
	MachineImages []struct {
		Name     string          `json:"name"`
		Versions []gardenerImage `json:"versions"`
	} `json:"machineImages"`
}

// gardenerStatus is the providerStatus of Gardener's Worker.
type gardenerStatus struct {
	MachineImages []gardenerImage `json:"machineImages,omitempty"`
}

type gardenerImage struct {
	Name    string `json:"name,omitempty"`
	Version string `json:"version"`
	Image   string `json:"image,omitempty"`
}

// TranslateGardener implements providers.GardenerTranslator. The infrastructure
// status may hold tags for all VMs. Without a providerConfig in the
// CloudProfile, every image exists.
func (Backend) TranslateGardener(source providers.GardenerSource) (providers.GardenerTranslation, field.ErrorList) {
	given, errs := extension.Read[Config, gardenerProfile, gardenerStatus](source)
	if len(errs) > 0 {
		return providers.GardenerTranslation{}, errs
	}
	var (
		pools  []providers.GardenerPool
		status gardenerStatus
	)
	for i, from := range source.Worker.Spec.Pools {
		path := field.NewPath("spec", "pools").Index(i)
		pool, poolErrs := gardenerPool(from, *source.Pools[i].DeepCopy(), path)
		errs = append(errs, poolErrs...)

		image, found := findGardenerImage(from.MachineImage, given.Profile, given.Status)
		if !found && source.CloudProfile.Spec.ProviderConfig != nil {
			errs = append(errs, extension.ImageNotFound(path, from, ""))
		}
		if !slices.Contains(status.MachineImages, image) {
			status.MachineImages = append(status.MachineImages, image)
		}
		pool.Pool.MachineImage.ID = image.Image
		pools = append(pools, pool)
	}
	return providers.GardenerTranslation{
		ProviderConfig: extension.Raw(given.Infrastructure), Pools: pools, ProviderStatus: extension.Raw(status),
	}, errs
}

func gardenerPool(from extensionsv1alpha1.WorkerPool, pool v1alpha1.Pool, path *field.Path) (providers.GardenerPool, field.ErrorList) {
	config, errs := providers.DecodeConfig[gardenerPoolConfig](from.ProviderConfig, path.Child("providerConfig"))
	rollsOn := extension.VolumeInputs(from)
	if len(config.Tags) > 0 {
		tags, _ := json.Marshal(config.Tags) // A map of strings always encodes.
		rollsOn = append(rollsOn, string(tags))
	}
	tags := map[string]string{}
	maps.Copy(tags, from.Labels)
	maps.Copy(tags, config.Tags)
	pool.ProviderConfig = extension.Raw(Config{Tags: tags})
	return providers.GardenerPool{Pool: pool, NodeTemplate: config.NodeTemplate, RollsOn: rollsOn}, errs
}

func findGardenerImage(wanted extensionsv1alpha1.MachineImage, profile gardenerProfile, status gardenerStatus) (gardenerImage, bool) {
	var known []gardenerImage
	for _, image := range profile.MachineImages {
		for _, version := range image.Versions {
			known = append(known, gardenerImage{Name: image.Name, Version: version.Version, Image: version.Image})
		}
	}
	for _, image := range append(known, status.MachineImages...) {
		if image.Name == wanted.Name && image.Version == wanted.Version {
			return image, true
		}
	}
	return gardenerImage{Name: wanted.Name, Version: wanted.Version}, false
}
