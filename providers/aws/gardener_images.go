package aws

import (
	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/providers/internal/extension"
)

// gardenerProfile is provider-aws's CloudProfileConfig.
type gardenerProfile struct {
	MachineImages []struct {
		Name     string `json:"name"`
		Versions []struct {
			Version string `json:"version"`
			// Regions is the older form, and counts only without flavors.
			Regions           []gardenerRegion `json:"regions"`
			CapabilityFlavors []gardenerFlavor `json:"capabilityFlavors"`
		} `json:"versions"`
	} `json:"machineImages"`
}

type gardenerFlavor struct {
	Regions      []gardenerRegion  `json:"regions"`
	Capabilities core.Capabilities `json:"capabilities"`
}

type gardenerRegion struct {
	Name         string `json:"name"`
	AMI          string `json:"ami"`
	Architecture string `json:"architecture"`
}

// gardenerStatus is provider-aws's WorkerStatus.
type gardenerStatus struct {
	metav1.TypeMeta `json:",inline"`
	MachineImages   []gardenerImage `json:"machineImages,omitempty"`
}

type gardenerImage = extension.Image[gardenerAMI]

type gardenerAMI struct {
	AMI string `json:"ami"`
}

// imagesIn returns the CloudProfile's images in a region.
func (profile gardenerProfile) imagesIn(name string) (images []gardenerImage) {
	for _, image := range profile.MachineImages {
		for _, version := range image.Versions {
			flavors := version.CapabilityFlavors
			if len(flavors) == 0 {
				flavors = []gardenerFlavor{{Regions: version.Regions}}
			}
			for _, flavor := range flavors {
				for _, region := range flavor.Regions {
					if region.Name == name {
						listing := extension.Listing{Name: image.Name, Version: version.Version, Architecture: region.Architecture, Capabilities: flavor.Capabilities}
						images = append(images, gardenerImage{Listing: listing, Ref: gardenerAMI{region.AMI}})
					}
				}
			}
		}
	}
	return images
}
