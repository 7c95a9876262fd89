package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// Moved refuses each key of the Worker's providerConfig that would send the driver to
// another place than where VMs run. It would take them for gone, and leave them running.
func Moved(in Input) (errs field.ErrorList) {
	locator, able := in.Backend.(providers.Locator)
	if !able {
		return nil
	}
	want := locator.LocateWorker(in.Worker).Place
	if len(want) == 0 {
		return nil
	}
	for _, g := range in.World.Groups {
		for _, name := range classesWithVMs(g) {
			have := recordedPlace(locator, in.World.Classes[name])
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

func classesWithVMs(g *world.Group) (names []string) {
	for machine := range g.Machines() {
		if machine.MayHaveVM() {
			names = withClass(names, machine.Spec.Class.Name)
		}
	}
	return names
}

// recordedPlace prefers the record to the providerSpec, where a hand edit is to be undone.
func recordedPlace(locator providers.Locator, class *machinev1.MachineClass) (place providers.Place) {
	if class == nil || json.Unmarshal([]byte(class.Annotations[v1alpha1.AnnotationPlace]), &place) == nil || adopted(class) {
		return place
	}
	scope, _ := locator.LocateClass(class.ProviderSpec.Raw) // A class that cannot be read finds no VM, and is rendered again.
	return scope.Place
}

// recordPlace notes on a class where the Worker's providerConfig puts VMs, if it has a say in that.
func (w *planner) recordPlace(class *machinev1.MachineClass) {
	if locator, able := w.Backend.(providers.Locator); able {
		if place := locator.LocateWorker(w.Worker).Place; len(place) > 0 {
			encoded, _ := json.Marshal(place) // It holds only strings.
			class.Annotations[v1alpha1.AnnotationPlace] = string(encoded)
		}
	}
}

// scopeDifferences says, by field, how a class looks for other VMs than the Worker's. It leaves out the role tag.
func scopeDifferences(class string, have, want providers.Scope) string {
	var differences []string
	differ := func(field, have, want string) {
		if have != want {
			differences = append(differences, fmt.Sprintf("%s is %q in class %s and %q in the Worker", field, have, class, want))
		}
	}
	differ("clusterID", have.ClusterID, want.ClusterID)
	differ("region", have.Region, want.Region)
	for _, key := range have.Place.Differences(want.Place) {
		differ("providerConfig."+key, have.Place.Value(key), want.Place.Value(key))
	}
	return strings.Join(differences, ", ")
}

// findOwnerTag settles the role tag if the Worker has one, or an earlier Worker recorded one on the groups.
func (a *adopter) findOwnerTag(groups []*world.Group) {
	a.tagSettled = a.Worker.Spec.OwnerTag != "" || len(a.World.Groups) > 0
	for _, g := range groups {
		if tag := g.MD.Annotations[v1alpha1.AnnotationOwnerTag]; tag != "" && !a.tagSettled {
			a.ownerTag, a.tagSettled = tag, true
		}
	}
}

// checkScope reads the tags of a group's classes, and takes over the role tag if the Worker has none yet.
func (a *adopter) checkScope(g *group) string {
	for _, name := range g.classesInUse() {
		class := a.World.Classes[name]
		if class == nil {
			continue
		}
		tag := class.Annotations[v1alpha1.AnnotationOwnerTag]
		if locator, able := a.Backend.(providers.Locator); able {
			have, err := locator.LocateClass(class.ProviderSpec.Raw)
			if err != nil {
				return fmt.Sprintf("class %s: %v", name, err)
			}
			if refusal := scopeDifferences(name, have, locator.LocateWorker(a.Worker)); refusal != "" {
				return refusal
			}
			if !adopted(class) { // An earlier Worker has settled that one's role tag.
				tag = have.OwnerTag
			}
		}
		if refusal := a.takeOwnerTag(class, tag); refusal != "" {
			return refusal
		}
	}
	return ""
}

func (a *adopter) takeOwnerTag(class *machinev1.MachineClass, tag string) string {
	_, hasInputs := a.codec.Read(class.Annotations)
	switch {
	case tag == "" || tag == a.ownerTag:
		a.tagSettled = a.tagSettled || tag != ""
	case a.Worker.Spec.OwnerTag != "":
		return fmt.Sprintf("ownerTag is %q in class %s and %q in the Worker", tag, class.Name, a.ownerTag)
	case !a.tagSettled:
		a.ownerTag, a.tagSettled = tag, true
	case hasInputs && !adopted(class):
		// Furrow would render it again, with a tag that its VMs lack. A hand-written class stays as it is.
		return fmt.Sprintf("ownerTag is %q in class %s, and the Worker's other VMs have %q", tag, class.Name, a.ownerTag)
	}
	return ""
}

// losesVMs reports whether an adopted class, if it were rendered, would no longer find its VMs.
func (p *pool) losesVMs(g *group, class *machinev1.MachineClass, described providers.Class) bool {
	locator, able := p.Backend.(providers.Locator)
	if !able || !adopted(class) || !slices.Contains(classesWithVMs(g.Group), class.Name) {
		return false
	}
	have, haveErr := locator.LocateClass(class.ProviderSpec.Raw)
	want, wantErr := locator.LocateClass(described.ProviderSpec)
	return haveErr == nil && wantErr == nil && (have.OwnerTag != want.OwnerTag || scopeDifferences(class.Name, have, want) != "")
}
