package adopt

import (
	"fmt"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan/classes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers"
)

// Each check returns why a group cannot be adopted, or nothing.

func (a *adopter) checkIdentity(g *draft.Group) string {
	key := g.Record.Key
	if other, taken := a.claimed[key]; taken {
		return fmt.Sprintf("%s already serves pool %s in zone %q", other, key.Pool, key.Zone)
	}
	if a.place(key) == nil && g.Record.Leaving == nil {
		return fmt.Sprintf("the spec has no pool %s with zone %q and fallback %q, so its machines would be removed", key.Pool, key.Zone, key.Fallback)
	}
	return ""
}

func (a *adopter) checkState(g *draft.Group) string {
	switch wasOurs := metav1.HasAnnotation(g.MD.ObjectMeta, v1alpha1.AnnotationOwnerUID); {
	case a.World.Classes[g.Class()] == nil:
		return fmt.Sprintf("its class %s does not exist", g.Class())
	case !wasOurs && (!g.OneSet() || g.AnyMachine(func(machine world.Machine) bool { return machine.Class() != g.Class() })):
		return "it is in mid-roll; let that finish first"
	case wasOurs && g.Replicas() > 0 && len(g.Live) == 0:
		return "it has no Machines, and MCM would delete its VMs as orphans; restore them and their MachineSets without ownerReferences, or set its replicas to 0"
	default:
		return ""
	}
}

// checkTags refuses a class that would be rendered with other tags than its VMs have, since the driver would lose sight of them.
func (a *adopter) checkTags(class *machinev1.MachineClass) string {
	for _, f := range []classes.Field{
		{Name: "type/region/clusterID", Have: class.Annotations[v1alpha1.AnnotationCluster], Want: world.ClusterOf(a.Worker)},
		{Name: "ownerTag", Have: class.Annotations[v1alpha1.AnnotationOwnerTag], Want: a.Worker.Spec.OwnerTag},
	} {
		if f.Have != "" && f.Want != "" && f.Have != f.Want {
			return classes.Differences("class "+class.Name, "Worker", f)
		}
	}
	return ""
}

// findOwnerTag settles the role tag if the Worker has one, or an earlier Worker recorded one on the groups.
func (a *adopter) findOwnerTag(groups []*world.Group) {
	a.tagSettled = a.Worker.Spec.OwnerTag != "" || len(a.World.Groups) > 0
	for _, g := range groups {
		if tag := g.MD.Annotations[v1alpha1.AnnotationOwnerTag]; tag != "" && !a.tagSettled {
			a.OwnerTag, a.tagSettled = tag, true
		}
	}
}

// checkScope reads the tags of a group's classes, and takes over the role tag if the Worker has none yet.
func (a *adopter) checkScope(g *draft.Group) string {
	for _, name := range seq.Where(g.ClassesInUse(), func(name string) bool { return a.World.Classes[name] != nil }) {
		class := a.World.Classes[name]
		tag := class.Annotations[v1alpha1.AnnotationOwnerTag]
		if locator, able := a.Backend.(providers.Locator); able {
			have, err := locator.LocateClass(class.ProviderSpec.Raw)
			if err != nil {
				return fmt.Sprintf("class %s: %v", name, err)
			}
			if refusal := classes.ScopeDifferences(name, have, locator.LocateWorker(a.Worker)); refusal != "" {
				return refusal
			}
			if !classes.Adopted(class) { // An earlier Worker has settled the role tag of an adopted class.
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
	switch _, hasInputs := a.Codec.Read(class.Annotations); {
	case tag == "" || tag == a.OwnerTag:
		a.tagSettled = a.tagSettled || tag != ""
	case a.Worker.Spec.OwnerTag != "":
		return fmt.Sprintf("ownerTag is %q in class %s and %q in the Worker", tag, class.Name, a.OwnerTag)
	case !a.tagSettled:
		a.OwnerTag, a.tagSettled = tag, true
	case hasInputs && !classes.Adopted(class):
		// Furrow would render the class again, with a tag that its VMs lack. A hand-written class stays as it is.
		return fmt.Sprintf("ownerTag is %q in class %s, and the Worker's other VMs have %q", tag, class.Name, a.OwnerTag)
	}
	return ""
}

func differingInputs(have, want revision.Inputs) string {
	var fields []classes.Field
	for _, change := range revision.Changes(have, want) {
		if top, _, _ := strings.Cut(change.Field, "."); top == "machineType" || top == "machineImage" || top == "volume" {
			fields = append(fields, classes.Field{Name: change.Field, Have: change.From, Want: change.To})
		}
	}
	return classes.Differences("its class", "pool", fields...)
}

// differingClass compares a class with the one that the pool would get.
func (a *adopter) differingClass(p *draft.Pool, place *draft.Group, class *machinev1.MachineClass) string {
	described, err := classes.Describe(p, place, place.Name(), place.Choice.Inputs)
	if err == nil {
		err = providers.CompareClass(a.Backend, class.Name, class.ProviderSpec.Raw, described)
	}
	if err != nil {
		return err.Error()
	}
	return ""
}
