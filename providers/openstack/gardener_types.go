package openstack

import (
	"cmp"
	"slices"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/providers/internal/extension"
)

// gardenerInfrastructure is the part of provider-openstack's InfrastructureStatus that machines need.
type gardenerInfrastructure struct {
	Networks struct {
		ID      string             `json:"id"`
		Subnets []gardenerResource `json:"subnets"`
	} `json:"networks"`
	Node struct {
		KeyName string `json:"keyName"`
	} `json:"node"`
	SecurityGroups []gardenerResource `json:"securityGroups"`
}

type gardenerResource struct {
	Purpose string `json:"purpose"`
	ID      string `json:"id"`
	Name    string `json:"name"`
}

// gardenerPoolConfig is provider-openstack's WorkerConfig. It is read strictly, so that a field of a later release is refused by name.
type gardenerPoolConfig struct {
	metav1.TypeMeta `json:",inline"`

	NodeTemplate *extensionsv1alpha1.NodeTemplate `json:"nodeTemplate"`
	ServerGroup  struct {
		Policy string `json:"policy"`
	} `json:"serverGroup"`
	MachineLabels []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
		Rolls bool   `json:"triggerRollingOnUpdate"`
	} `json:"machineLabels"`
	AdditionalSecurityGroups []string `json:"additionalSecurityGroups"`
}

// gardenerProfile is provider-openstack's CloudProfileConfig.
type gardenerProfile struct {
	MachineImages []struct {
		Name     string `json:"name"`
		Versions []struct {
			Version string `json:"version"`
			// The flavor's own fields are the older form, and count only without flavors.
			gardenerFlavor    `json:",inline"`
			CapabilityFlavors []gardenerFlavor `json:"capabilityFlavors"`
		} `json:"versions"`
	} `json:"machineImages"`
	RootDiskAvailabilityZone *string `json:"rootDiskAvailabilityZone"`
}

// gardenerFlavor has an ID in some regions, and a name for the others.
type gardenerFlavor struct {
	Image        string            `json:"image"`
	Regions      []gardenerRegion  `json:"regions"`
	Capabilities core.Capabilities `json:"capabilities"`
}

type gardenerRegion struct {
	Name         string `json:"name"`
	ID           string `json:"id"`
	Architecture string `json:"architecture"`
}

// gardenerStatus is provider-openstack's WorkerStatus.
type gardenerStatus struct {
	metav1.TypeMeta `json:",inline"`
	MachineImages   []gardenerImage `json:"machineImages,omitempty"`
	// ServerGroups keeps those of removed pools too, so that provider-openstack deletes them once it is back.
	ServerGroups []gardenerServerGroup `json:"serverGroupDependencies,omitempty"`
}

type gardenerServerGroup struct {
	PoolName string `json:"poolName"`
	ID       string `json:"id"`
	Name     string `json:"name"`
}

type gardenerImage = extension.Image[gardenerImageRef]

// gardenerImageRef has one of its fields set.
type gardenerImageRef struct {
	Image string `json:"image,omitempty"`
	ID    string `json:"id,omitempty"`
}

// imagesIn returns the CloudProfile's images in a region.
func (profile gardenerProfile) imagesIn(region string) (images []gardenerImage) {
	for _, image := range profile.MachineImages {
		for _, version := range image.Versions {
			flavors := version.CapabilityFlavors
			if len(flavors) == 0 {
				flavors = byArchitecture(version.gardenerFlavor)
			}
			for _, flavor := range flavors {
				ref := gardenerImageRef{Image: flavor.Image}
				if i := slices.IndexFunc(flavor.Regions, func(r gardenerRegion) bool { return r.Name == region && r.ID != "" }); i >= 0 {
					ref = gardenerImageRef{ID: flavor.Regions[i].ID}
				}
				if ref != (gardenerImageRef{}) {
					images = append(images, gardenerImage{Listing: extension.Listing{Name: image.Name, Version: version.Version, Capabilities: flavor.Capabilities}, Ref: ref})
				}
			}
		}
	}
	return images
}

// byArchitecture makes flavors of the older form, in which each region says its architecture.
func byArchitecture(older gardenerFlavor) (flavors []gardenerFlavor) {
	for _, architecture := range []string{constants.ArchitectureAMD64, constants.ArchitectureARM64} {
		regions := slices.DeleteFunc(slices.Clone(older.Regions), func(r gardenerRegion) bool {
			return cmp.Or(r.Architecture, constants.ArchitectureAMD64) != architecture
		})
		if len(regions) > 0 || len(older.Regions) == 0 && architecture == constants.ArchitectureAMD64 {
			flavors = append(flavors, gardenerFlavor{older.Image, regions, core.Capabilities{constants.ArchitectureName: {architecture}}})
		}
	}
	return flavors
}
