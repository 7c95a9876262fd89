package azure

import (
	"cmp"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/providers/internal/extension"
)

// The capability by which a CloudProfile says where accelerated networking works, and its values.
const (
	capabilityNetworking  = "azure-networking"
	networkingBasic       = "basic"
	networkingAccelerated = "accelerated"
)

// gardenerInfrastructure is the part of provider-azure's InfrastructureStatus that machines need.
type gardenerInfrastructure struct {
	Networks struct {
		VNet    virtualNetwork   `json:"vnet"`
		Subnets []gardenerSubnet `json:"subnets"`
		Layout  string           `json:"layout"`
	} `json:"networks"`
	ResourceGroup struct {
		Name string `json:"name"`
	} `json:"resourceGroup"`
	Identity subResource `json:"identity"`
	Zoned    bool        `json:"zoned"`
}

type gardenerSubnet struct {
	Name    string `json:"name"`
	Purpose string `json:"purpose"`
	Zone    string `json:"zone"`
}

// gardenerPoolConfig is provider-azure's WorkerConfig. It is read strictly, so that a field of a later release is refused by name.
type gardenerPoolConfig struct {
	metav1.TypeMeta `json:",inline"`

	NodeTemplate *extensionsv1alpha1.NodeTemplate `json:"nodeTemplate"`
	Diagnostics  *diagnosticsProfile              `json:"diagnosticsProfile"`
	Volume       struct {
		Caching            *string `json:"caching"`
		DiskControllerType *string `json:"diskControllerType"`
	} `json:"volume"`
	DataVolumes []struct {
		Name     string          `json:"name"`
		ImageRef gardenerImageID `json:"imageRef"`
	} `json:"dataVolumes"`
	CapacityReservation struct {
		GroupID *string `json:"capacityReservationGroupID"`
	} `json:"capacityReservation"`
}

// gardenerProfile is provider-azure's CloudProfileConfig.
type gardenerProfile struct {
	MachineImages []struct {
		Name     string `json:"name"`
		Versions []struct {
			Version string `json:"version"`
			// The image itself and Architecture are the older form, and count only without flavors.
			gardenerImageRef  `json:",inline"`
			Architecture      string          `json:"architecture"`
			CapabilityFlavors []gardenerImage `json:"capabilityFlavors"`
		} `json:"versions"`
	} `json:"machineImages"`
	MachineTypes []gardenerMachineType `json:"machineTypes"`
}

type gardenerMachineType struct {
	Name                  string `json:"name"`
	AcceleratedNetworking bool   `json:"acceleratedNetworking"`
}

// gardenerStatus is provider-azure's WorkerStatus.
type gardenerStatus struct {
	metav1.TypeMeta `json:",inline"`
	MachineImages   []gardenerImage `json:"machineImages,omitempty"`
	// ScaleSets keeps those of removed pools too, so that provider-azure deletes them once it is back.
	ScaleSets []gardenerScaleSet `json:"vmoDependencies,omitempty"`
}

// gardenerScaleSet is what provider-azure calls a VMO.
type gardenerScaleSet struct {
	PoolName string `json:"poolName"`
	ID       string `json:"id"`
	Name     string `json:"name"`
}

type gardenerImage = extension.Image[gardenerImageRef]

type gardenerImageRef struct {
	gardenerImageID       `json:",inline"`
	SkipAgreement         bool `json:"skipMarketplaceAgreement,omitempty"`
	AcceleratedNetworking bool `json:"acceleratedNetworking,omitempty"`
}

// gardenerImageID has one of its fields set.
type gardenerImageID struct {
	URN              string `json:"urn,omitempty"`
	CommunityGallery string `json:"communityGalleryImageID,omitempty"`
	SharedGallery    string `json:"sharedGalleryImageID,omitempty"`
	ID               string `json:"id,omitempty"`
}

func (id gardenerImageID) text() string {
	return cmp.Or(id.URN, id.CommunityGallery, id.SharedGallery, id.ID)
}

func (profile gardenerProfile) images() (images []gardenerImage) {
	for _, image := range profile.MachineImages {
		for _, version := range image.Versions {
			flavors := version.CapabilityFlavors
			if len(flavors) == 0 {
				capabilities := core.Capabilities{
					constants.ArchitectureName: {cmp.Or(version.Architecture, constants.ArchitectureAMD64)}, capabilityNetworking: {networkingBasic},
				}
				if version.AcceleratedNetworking {
					capabilities[capabilityNetworking] = []string{networkingBasic, networkingAccelerated}
				}
				flavors = []gardenerImage{{Listing: extension.Listing{Capabilities: capabilities}, Ref: version.gardenerImageRef}}
			}
			for _, flavor := range flavors {
				flavor.Name, flavor.Version = image.Name, version.Version
				images = append(images, flavor)
			}
		}
	}
	return images
}
