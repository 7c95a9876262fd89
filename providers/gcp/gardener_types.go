package gcp

import (
	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/providers/internal/extension"
)

// gardenerInfrastructure is the part of provider-gcp's InfrastructureStatus that machines need.
type gardenerInfrastructure struct {
	Networks struct {
		Subnets []struct {
			Name    string `json:"name"`
			Purpose string `json:"purpose"`
		} `json:"subnets"`
		IPFamilies []core.IPFamily `json:"ipfamilies"`
	} `json:"networks"`
	ServiceAccountEmail string `json:"serviceAccountEmail"`
}

// gardenerNetworks is the part of a Shoot's InfrastructureConfig that machines need.
type gardenerNetworks struct {
	Networks struct {
		SubnetWorkers struct {
			PodSecondaryRangeName string `json:"podSecondaryRangeName"`
		} `json:"subnetWorkers"`
	} `json:"networks"`
}

// gardenerPoolConfig is provider-gcp's WorkerConfig. It is read strictly, so that a field of a later release is refused by name.
type gardenerPoolConfig struct {
	metav1.TypeMeta `json:",inline"`

	NodeTemplate *extensionsv1alpha1.NodeTemplate `json:"nodeTemplate"`
	GPU          *gpuConfig                       `json:"gpu"`
	Volume       *struct {
		Interface  string          `json:"interface"`
		Encryption *diskEncryption `json:"encryption"`
	} `json:"volume"`
	BootVolume  *volumeOptions `json:"bootVolume"`
	DataVolumes []struct {
		volumeOptions `json:",inline"`
		Name          string  `json:"name"`
		SourceImage   *string `json:"sourceImage"`
	} `json:"dataVolumes"`
	MinCPUPlatform *string         `json:"minCpuPlatform"`
	ServiceAccount *serviceAccount `json:"serviceAccount"`
	Features       struct {
		NestedVirtualization *bool `json:"enableNestedVirtualization"`
	} `json:"advancedMachineFeatures"`
}

// gardenerProfile is provider-gcp's CloudProfileConfig.
type gardenerProfile struct {
	MachineImages []struct {
		Name     string `json:"name"`
		Versions []struct {
			Version string `json:"version"`
			// Image and Architecture are the older form, and count only without flavors.
			Image             string          `json:"image"`
			Architecture      string          `json:"architecture"`
			CapabilityFlavors []gardenerImage `json:"capabilityFlavors"`
		} `json:"versions"`
	} `json:"machineImages"`
}

// gardenerStatus is provider-gcp's WorkerStatus.
type gardenerStatus struct {
	metav1.TypeMeta `json:",inline"`
	MachineImages   []gardenerImage `json:"machineImages,omitempty"`
}

type gardenerImage = extension.Image[gardenerImageRef]

type gardenerImageRef struct {
	Image string `json:"image"`
}

func (profile gardenerProfile) images() (images []gardenerImage) {
	for _, image := range profile.MachineImages {
		for _, version := range image.Versions {
			flavors := version.CapabilityFlavors
			if len(flavors) == 0 && version.Image != "" {
				flavors = []gardenerImage{{Listing: extension.Listing{Architecture: version.Architecture}, Ref: gardenerImageRef{version.Image}}}
			}
			for _, flavor := range flavors {
				flavor.Name, flavor.Version = image.Name, version.Version
				images = append(images, flavor)
			}
		}
	}
	return images
}
