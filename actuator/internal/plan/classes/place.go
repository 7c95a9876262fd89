package classes

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers"
)

// Moved refuses each key of the Worker's providerConfig that would send the driver to
// another place than where VMs run. It would take them for gone, and leave them running.
func Moved(in draft.Input) (errs field.ErrorList) {
	want := placeOf(in)
	if len(want) == 0 {
		return nil
	}
	for _, g := range in.World.Groups {
		for _, name := range withVMs(g) {
			have := recordedPlace(in.Backend.(providers.Locator), in.World.Classes[name])
			for _, key := range have.Differences(want) {
				errs = append(errs, field.Forbidden(field.NewPath("spec", "providerConfig", key), fmt.Sprintf(
					"VMs run in %q, and the driver would lose sight of them: set it back. To move, hibernate the Worker first", have.Value(key))))
			}
			if len(errs) > 0 {
				return errs
			}
		}
	}
	return nil
}

// placeOf returns where the Worker's providerConfig puts VMs, if it has a say in that.
func placeOf(in draft.Input) providers.Place {
	if locator, able := in.Backend.(providers.Locator); able {
		return locator.LocateWorker(in.Worker).Place
	}
	return nil
}

func withVMs(g *world.Group) (names []string) {
	for machine := range g.Machines() {
		if machine.MayHaveVM() {
			names = world.WithClasses(names, machine.Class())
		}
	}
	return names
}

// recordedPlace prefers the record to the providerSpec, where a hand edit is to be undone.
func recordedPlace(locator providers.Locator, class *machinev1.MachineClass) (place providers.Place) {
	if class == nil || json.Unmarshal([]byte(class.Annotations[v1alpha1.AnnotationPlace]), &place) == nil || Adopted(class) {
		return place
	}
	scope, _ := locator.LocateClass(class.ProviderSpec.Raw) // A class that cannot be read finds no VM, and is rendered again.
	return scope.Place
}

func recordPlace(w *draft.Pass, class *machinev1.MachineClass) {
	if place := placeOf(w.Input); len(place) > 0 {
		encoded, _ := json.Marshal(place) // It holds only strings.
		class.Annotations[v1alpha1.AnnotationPlace] = string(encoded)
	}
}

// ScopeDifferences says, by field, how a class looks for other VMs than the Worker's. It leaves out the role tag.
func ScopeDifferences(class string, have, want providers.Scope) string {
	fields := []Field{{"clusterID", have.ClusterID, want.ClusterID}, {"region", have.Region, want.Region}}
	for _, key := range have.Place.Differences(want.Place) {
		fields = append(fields, Field{"providerConfig." + key, have.Place.Value(key), want.Place.Value(key)})
	}
	return Differences("class "+class, "Worker", fields...)
}

// Field is one setting as a class has it, and as it is wanted.
type Field struct{ Name, Have, Want string }

// Differences spells out the fields that differ between a class and a part of the spec, or returns nothing.
func Differences(class, spec string, fields ...Field) string {
	var differences []string
	for _, f := range fields {
		if f.Have != f.Want {
			differences = append(differences, fmt.Sprintf("%s is %q in %s and %q in the %s", f.Name, f.Have, class, f.Want, spec))
		}
	}
	return strings.Join(differences, ", ")
}

// losesVMs reports whether an adopted class, if it were rendered, would no longer find its VMs.
func losesVMs(p *draft.Pool, g *draft.Group, class *machinev1.MachineClass, described providers.Class) bool {
	locator, able := p.Backend.(providers.Locator)
	if !able || !Adopted(class) || !slices.Contains(withVMs(g.Group.Group), class.Name) {
		return false
	}
	have, haveErr := locator.LocateClass(class.ProviderSpec.Raw)
	want, wantErr := locator.LocateClass(described.ProviderSpec)
	return haveErr == nil && wantErr == nil && (have.OwnerTag != want.OwnerTag || ScopeDifferences(class.Name, have, want) != "")
}
