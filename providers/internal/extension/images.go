package extension

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/providers"
)

// Listing is what every cloud says of an image. In a Worker's status it has capabilities if the CloudProfile defines any, and else an architecture.
type Listing struct {
	Name         string            `json:"name"`
	Version      string            `json:"version"`
	Architecture string            `json:"architecture,omitempty"`
	Capabilities core.Capabilities `json:"capabilities,omitempty"`
}

func (l Listing) capabilities() core.Capabilities {
	if len(l.Capabilities) > 0 {
		return l.Capabilities
	}
	return core.Capabilities{constants.ArchitectureName: {cmp.Or(l.Architecture, constants.ArchitectureAMD64)}}
}

// Image is a listing with the cloud's own reference, R. In JSON the fields of both stand side by side.
type Image[R comparable] struct {
	Listing
	Ref R
}

// MarshalJSON implements json.Marshaler.
func (image Image[R]) MarshalJSON() ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(Raw(image.Listing).Raw, &fields), json.Unmarshal(Raw(image.Ref).Raw, &fields)); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// UnmarshalJSON implements json.Unmarshaler.
func (image *Image[R]) UnmarshalJSON(raw []byte) error {
	return errors.Join(json.Unmarshal(raw, &image.Listing), json.Unmarshal(raw, &image.Ref))
}

func sameImage[R comparable](a, b Image[R]) bool {
	return a.Name == b.Name && a.Version == b.Version && a.Ref == b.Ref
}

// Images resolves the images of one Worker.
type Images[R comparable] struct {
	Source providers.GardenerSource
	// Offered are the CloudProfile's in the Worker's region, and Known those in the Worker's status.
	Offered, Known []Image[R]
	// Used are those found so far, as the Worker's status lists them.
	Used []Image[R]
}

// MachineType returns the CloudProfile's entry for a pool, or an empty one.
func MachineType(source providers.GardenerSource, pool extensionsv1alpha1.WorkerPool) core.MachineType {
	types := source.CloudProfile.Spec.MachineTypes
	if i := slices.IndexFunc(types, func(t core.MachineType) bool { return t.Name == pool.MachineType }); i >= 0 {
		return types[i]
	}
	return core.MachineType{}
}

// Find returns a pool's image: the CloudProfile's best for the machine type, or else the one that was in use.
func (g *Images[R]) Find(pool extensionsv1alpha1.WorkerPool, path *field.Path) (Image[R], field.ErrorList) {
	machineType := MachineType(g.Source, pool)
	if machineType.Name == "" {
		return Image[R]{}, field.ErrorList{field.Invalid(path.Child("machineType"), pool.MachineType, "the CloudProfile does not have it")}
	}
	architecture := ptr.Deref(pool.Architecture, constants.ArchitectureAMD64)
	machine := core.Capabilities{constants.ArchitectureName: {architecture}}
	maps.Copy(machine, machineType.Capabilities)

	for _, images := range [][]Image[R]{g.Offered, g.Known} {
		fitting := slices.DeleteFunc(slices.Clone(images), func(image Image[R]) bool {
			return image.Name != pool.MachineImage.Name || image.Version != pool.MachineImage.Version || !g.compatible(image.capabilities(), machine)
		})
		if best := g.preferred(fitting); len(best) == 1 {
			g.use(best[0], architecture)
			return best[0], nil
		}
	}
	detail := fmt.Sprintf(" as exactly one image for %s in %s", pool.MachineType, g.Source.Worker.Spec.Region)
	return Image[R]{}, field.ErrorList{ImageNotFound(path, pool, detail)}
}

// definitions returns the capabilities that count, the most important first, each with its values by preference.
func (g *Images[R]) definitions() []core.CapabilityDefinition {
	if defined := g.Source.CloudProfile.Spec.MachineCapabilities; len(defined) > 0 {
		return defined
	}
	return []core.CapabilityDefinition{{Name: constants.ArchitectureName, Values: []string{constants.ArchitectureAMD64, constants.ArchitectureARM64}}}
}

// compatible is true if both share a value of every capability. One that is not stated has all its values.
func (g *Images[R]) compatible(a, b core.Capabilities) bool {
	a, b = core.GetCapabilitiesWithAppliedDefaults(a, g.definitions()), core.GetCapabilitiesWithAppliedDefaults(b, g.definitions())
	for name, values := range a {
		if !slices.ContainsFunc(values, func(value string) bool { return slices.Contains(b[name], value) }) {
			return false
		}
	}
	return true
}

// preferred narrows images down to those with each preferred value in turn, as long as one has it.
func (g *Images[R]) preferred(images []Image[R]) []Image[R] {
	for _, definition := range g.definitions() {
		for _, value := range definition.Values {
			having := slices.DeleteFunc(slices.Clone(images), func(image Image[R]) bool {
				return !slices.Contains(core.GetCapabilitiesWithAppliedDefaults(image.capabilities(), g.definitions())[definition.Name], value)
			})
			if len(having) > 0 {
				images = having
			}
		}
	}
	return slices.CompactFunc(images, sameImage)
}

func (g *Images[R]) use(image Image[R], architecture string) {
	if len(g.Source.CloudProfile.Spec.MachineCapabilities) > 0 {
		image.Architecture, image.Capabilities = "", image.capabilities()
	} else {
		image.Architecture, image.Capabilities = architecture, nil
	}
	if !slices.ContainsFunc(g.Used, func(other Image[R]) bool {
		return sameImage(image, other) && maps.EqualFunc(image.capabilities(), other.capabilities(), slices.Equal)
	}) {
		g.Used = append(g.Used, image)
	}
}
