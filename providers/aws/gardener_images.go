package aws

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/providers"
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

// gardenerStatus is provider-aws's WorkerStatus, which it reads again if the pools are handed back.
type gardenerStatus struct {
	metav1.TypeMeta `json:",inline"`
	MachineImages   []gardenerImage `json:"machineImages,omitempty"`
}

// gardenerImage has capabilities if the CloudProfile defines any, and else an architecture.
type gardenerImage struct {
	Name         string            `json:"name"`
	Version      string            `json:"version"`
	AMI          string            `json:"ami"`
	Architecture string            `json:"architecture,omitempty"`
	Capabilities core.Capabilities `json:"capabilities,omitempty"`
}

func (image gardenerImage) capabilities() core.Capabilities {
	if len(image.Capabilities) > 0 {
		return image.Capabilities
	}
	return core.Capabilities{constants.ArchitectureName: {cmp.Or(image.Architecture, constants.ArchitectureAMD64)}}
}

// gardenerImages resolves the images of one Worker.
type gardenerImages struct {
	source  providers.GardenerSource
	profile gardenerProfile
	// known are those in the Worker's status, and used those found so far.
	known, used []gardenerImage
}

// find returns a pool's AMI: the CloudProfile's best for the machine type, or else the one that was in use.
func (g *gardenerImages) find(pool extensionsv1alpha1.WorkerPool, path *field.Path) (string, field.ErrorList) {
	machineTypes := g.source.CloudProfile.Spec.MachineTypes
	i := slices.IndexFunc(machineTypes, func(t core.MachineType) bool { return t.Name == pool.MachineType })
	if i < 0 {
		return "", field.ErrorList{field.Invalid(path.Child("machineType"), pool.MachineType, "the CloudProfile does not have it")}
	}
	architecture := ptr.Deref(pool.Architecture, constants.ArchitectureAMD64)
	machine := core.Capabilities{constants.ArchitectureName: {architecture}}
	maps.Copy(machine, machineTypes[i].Capabilities)

	for _, images := range [][]gardenerImage{g.offered(), g.known} {
		fitting := slices.DeleteFunc(slices.Clone(images), func(image gardenerImage) bool {
			return image.Name != pool.MachineImage.Name || image.Version != pool.MachineImage.Version || !g.compatible(image.capabilities(), machine)
		})
		if best := g.preferred(fitting); len(best) == 1 {
			g.use(best[0], architecture)
			return best[0].AMI, nil
		}
	}
	detail := fmt.Sprintf(" as exactly one AMI for %s in %s", pool.MachineType, g.source.Worker.Spec.Region)
	return "", field.ErrorList{extension.ImageNotFound(path, pool, detail)}
}

// offered returns the CloudProfile's images in the Worker's region.
func (g *gardenerImages) offered() (images []gardenerImage) {
	for _, image := range g.profile.MachineImages {
		for _, version := range image.Versions {
			flavors := version.CapabilityFlavors
			if len(flavors) == 0 {
				flavors = []gardenerFlavor{{Regions: version.Regions}}
			}
			for _, flavor := range flavors {
				for _, region := range flavor.Regions {
					if region.Name == g.source.Worker.Spec.Region {
						images = append(images, gardenerImage{image.Name, version.Version, region.AMI, region.Architecture, flavor.Capabilities})
					}
				}
			}
		}
	}
	return images
}

// definitions returns the capabilities that count, the most important first, each with its values by preference.
func (g *gardenerImages) definitions() []core.CapabilityDefinition {
	if defined := g.source.CloudProfile.Spec.MachineCapabilities; len(defined) > 0 {
		return defined
	}
	return []core.CapabilityDefinition{{Name: constants.ArchitectureName, Values: []string{constants.ArchitectureAMD64, constants.ArchitectureARM64}}}
}

// compatible is true if both share a value of every capability. One that is not stated has all its values.
func (g *gardenerImages) compatible(a, b core.Capabilities) bool {
	a, b = core.GetCapabilitiesWithAppliedDefaults(a, g.definitions()), core.GetCapabilitiesWithAppliedDefaults(b, g.definitions())
	for name, values := range a {
		if !slices.ContainsFunc(values, func(value string) bool { return slices.Contains(b[name], value) }) {
			return false
		}
	}
	return true
}

// preferred narrows images down to those with each preferred value in turn, as long as one has it.
func (g *gardenerImages) preferred(images []gardenerImage) []gardenerImage {
	for _, definition := range g.definitions() {
		for _, value := range definition.Values {
			having := slices.DeleteFunc(slices.Clone(images), func(image gardenerImage) bool {
				return !slices.Contains(core.GetCapabilitiesWithAppliedDefaults(image.capabilities(), g.definitions())[definition.Name], value)
			})
			if len(having) > 0 {
				images = having
			}
		}
	}
	return slices.CompactFunc(images, sameImage)
}

func sameImage(a, b gardenerImage) bool {
	return a.Name == b.Name && a.Version == b.Version && a.AMI == b.AMI
}

func (g *gardenerImages) use(image gardenerImage, architecture string) {
	if len(g.source.CloudProfile.Spec.MachineCapabilities) > 0 {
		image.Architecture, image.Capabilities = "", image.capabilities()
	} else {
		image.Architecture, image.Capabilities = architecture, nil
	}
	if !slices.ContainsFunc(g.used, func(other gardenerImage) bool { return sameImage(image, other) }) {
		g.used = append(g.used, image)
	}
}

func (g *gardenerImages) status() gardenerStatus {
	return gardenerStatus{
		TypeMeta:      metav1.TypeMeta{APIVersion: "aws.provider.extensions.gardener.cloud/v1alpha1", Kind: "WorkerStatus"},
		MachineImages: g.used,
	}
}
