package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// Adoption is the plan for objects that ask to be the Worker's and are not:
// hand-written, orphaned or restored. While there are any, nothing else is written.
type Adoption struct {
	// Stall says why the adoption waits. Without one, Writes carry it out.
	Stall  *Problem
	Writes []Write
}

// Adopt returns nil if there is nothing to adopt. Others names further objects that an earlier Worker left.
func Adopt(in Input, others ...string) *Adoption {
	groups := slices.DeleteFunc(slices.Clone(in.World.Foreign), func(g *world.Group) bool { return !metav1.HasLabel(g.MD.ObjectMeta, v1alpha1.LabelPool) })
	var classes []*machinev1.MachineClass
	for _, name := range slices.Sorted(maps.Keys(in.World.Classes)) {
		if class := in.World.Classes[name]; metav1.HasAnnotation(class.ObjectMeta, v1alpha1.AnnotationOwnerUID) && !world.Owns(in.Worker, class) {
			classes = append(classes, class)
		}
	}
	confirmed := in.Worker.Annotations[v1alpha1.AnnotationAdopt] == string(in.Worker.UID)
	if len(groups)+len(classes) == 0 && (len(others) == 0 || confirmed) {
		return nil
	}
	a := &adopter{planner: newPlanner(in), claimed: map[world.Key]string{}, classes: map[string]*machinev1.MachineClass{}}
	for _, g := range in.World.Groups {
		a.claimed[g.Progress.Key] = g.MD.Name
	}
	a.findOwnerTag(groups)
	var names []string
	for _, g := range groups {
		a.group(g)
		names = append(names, "MachineDeployment "+g.MD.Name)
	}
	for _, class := range classes {
		a.class(class)
		names = append(names, "MachineClass "+class.Name)
	}
	switch {
	case len(a.refusals) > 0 && confirmed:
		return &Adoption{Stall: &Problem{v1alpha1.ReasonAdoptionRefused, strings.Join(a.refusals[:min(len(a.refusals), 10)], "; ")}}
	case !confirmed:
		return &Adoption{Stall: &Problem{v1alpha1.ReasonAdoptionPending, a.pendingMessage(append(names, others...))}}
	default:
		return &Adoption{Writes: a.writes()}
	}
}

type adopter struct {
	*planner
	claimed     map[world.Key]string
	classes     map[string]*machinev1.MachineClass
	deployments []Write
	refusals    []string
	// tagSettled is false while the Worker may still take over the role tag of a class.
	tagSettled bool
}

func (a *adopter) pendingMessage(names []string) string {
	worker := a.Worker
	message := fmt.Sprintf("%s belong to no Worker here. Once all their Machines are in this namespace and no other MCM runs them, adopt them with: "+
		"kubectl annotate --overwrite -n %s workers.furrow.dev %s %s=%s", listed(names), worker.Namespace, worker.Name, v1alpha1.AnnotationAdopt, worker.UID)
	if len(a.refusals) > 0 {
		message += ". As things stand it would be refused: " + a.refusals[0]
	}
	return message
}

// writes claims the classes first: an MD that is ours must never meet a class that is not.
func (a *adopter) writes() (writes []Write) {
	for _, name := range slices.Sorted(maps.Keys(a.classes)) {
		if have, want := a.World.Classes[name], a.classes[name]; !sameClass(have, want) {
			writes = append(writes, Write{Before: have, After: want})
		}
	}
	return append(writes, a.deployments...)
}

func (a *adopter) class(have *machinev1.MachineClass) *machinev1.MachineClass {
	if a.classes[have.Name] == nil {
		a.classes[have.Name] = have.DeepCopy()
		world.Claim(a.Worker, &a.classes[have.Name].ObjectMeta)
	}
	return a.classes[have.Name]
}

func (a *adopter) group(seen *world.Group) {
	g := newGroup(seen)
	key := g.next.Key
	refusal := cmp.Or(a.checkIdentity(g), a.checkState(g))
	if refusal == "" { // The rest reads the class, which now is known to exist.
		refusal = cmp.Or(a.checkTags(a.World.Classes[g.class()]), a.checkScope(g), a.takeClasses(g))
	}
	if refusal != "" {
		a.refusals = append(a.refusals, fmt.Sprintf("MachineDeployment %s: %s", g.name(), refusal))
		return
	}
	a.claimed[key] = g.name()
	world.Claim(a.Worker, &g.md.ObjectMeta)
	g.md.Annotations[v1alpha1.AnnotationOwnerTag] = a.ownerTag
	// Its machines may have no status yet, and must not pass for ones that never worked.
	g.next.Unproven = false
	g.next.Store(&g.md.ObjectMeta)
	a.deployments = append(a.deployments, Write{Before: g.MD, After: g.md, Events: []Event{{
		Reason: "Adopted", Message: fmt.Sprintf("Adopted MachineDeployment %s into pool %s", g.name(), key.Pool),
	}}})
}

// place returns the spec's group for a key, or nil.
func (a *adopter) place(key world.Key) (*pool, *group) {
	if p := a.byName[key.Pool]; p != nil {
		if i := slices.IndexFunc(p.groups, func(g *group) bool { return g.choice != nil && g.next.Key == key }); i >= 0 {
			return p, p.groups[i]
		}
	}
	return nil, nil
}

func (a *adopter) checkIdentity(g *group) string {
	key := g.next.Key
	if other, taken := a.claimed[key]; taken {
		return fmt.Sprintf("%s already serves pool %s in zone %q", other, key.Pool, key.Zone)
	}
	if _, place := a.place(key); place == nil && g.next.Leaving == nil {
		return fmt.Sprintf("the spec has no pool %s with zone %q and fallback %q, so its machines would be removed", key.Pool, key.Zone, key.Fallback)
	}
	return ""
}

func (a *adopter) checkState(g *group) string {
	wasOurs := metav1.HasAnnotation(g.MD.ObjectMeta, v1alpha1.AnnotationOwnerUID)
	midRoll := !g.steady()
	for machine := range g.Machines() {
		midRoll = midRoll || machine.Spec.Class.Name != g.class()
	}
	switch {
	case a.World.Classes[g.class()] == nil:
		return fmt.Sprintf("its class %s does not exist", g.class())
	case midRoll && !wasOurs:
		return "it is in mid-roll; let that finish first"
	case wasOurs && g.size() > 0 && len(g.live) == 0:
		return "it has no Machines, and MCM would delete its VMs as orphans; restore them and their MachineSets " +
			"without ownerReferences, or set its replicas to 0"
	default:
		return ""
	}
}

// ClusterOf returns what a class records of the cluster that its VMs belong to.
func ClusterOf(worker *v1alpha1.Worker) string {
	return strings.Join([]string{worker.Spec.Type, worker.Spec.Region, worker.Spec.ClusterID}, "/")
}

// checkTags refuses a class that would be rendered with other tags than its VMs have: the driver would lose sight of them.
func (a *adopter) checkTags(class *machinev1.MachineClass) string {
	for _, f := range []struct{ field, have, want string }{
		{"type/region/clusterID", class.Annotations[v1alpha1.AnnotationCluster], ClusterOf(a.Worker)},
		{"ownerTag", class.Annotations[v1alpha1.AnnotationOwnerTag], a.Worker.Spec.OwnerTag},
	} {
		if f.have != "" && f.want != "" && f.have != f.want {
			return fmt.Sprintf("%s is %q in class %s and %q in the Worker", f.field, f.have, class.Name, f.want)
		}
	}
	return ""
}

// takeClasses claims the group's classes, and settles which revision its template is on.
func (a *adopter) takeClasses(g *group) string {
	p, place := a.place(g.next.Key)
	current := a.World.Classes[g.class()]
	inputs, known := a.codec.Read(current.Annotations)
	if !known {
		inputs, known = a.codec.Read(g.MD.Annotations)
	}
	switch {
	case place == nil:
	case known && p.spec.Rollout.Mode == v1alpha1.RolloutOnTrigger:
		// Only a new trigger makes the class outdated, and that asks for a roll in so many words.
	case known && g.next.Wanted != p.revision && !inputs.Satisfies(place.choice.inputs, p.spec.Rollout.Mode):
		if refusal := differingInputs(inputs, place.choice.inputs); refusal != "" {
			return refusal
		}
	case !known:
		if refusal := a.differingClass(p, place, current); refusal != "" {
			return refusal
		}
		inputs, known = place.choice.inputs, true
		g.next.Inherited = &world.Inherited{Class: g.class(), Node: g.MD.Spec.Template.Spec.NodeTemplateSpec}
	}
	for _, name := range g.classesInUse() {
		if have := a.World.Classes[name]; have != nil {
			if key := world.KeyOf(cmp.Or(a.classes[name], have)); key.Pool != "" && key != g.next.Key {
				return fmt.Sprintf("it shares class %s with another pool or zone; give it a class of its own", name)
			}
			class := a.class(have)
			g.next.Label(&class.ObjectMeta)
			if _, rendered := a.codec.Read(have.Annotations); !rendered {
				class.Annotations[v1alpha1.AnnotationAdopted] = "true"
			}
		}
	}
	if known {
		a.codec.Write(a.class(current).Annotations, inputs)
	}
	return ""
}

func differingInputs(have, want revision.Inputs) string {
	var differences []string
	for _, change := range revision.Changes(have, want) {
		if top, _, _ := strings.Cut(change.Field, "."); top == "machineType" || top == "machineImage" || top == "volume" {
			differences = append(differences, fmt.Sprintf("%s is %q in its class and %q in the pool", change.Field, change.From, change.To))
		}
	}
	return strings.Join(differences, ", ")
}

// differingClass reads the class and the one that the pool would get in the same way, and compares the two.
func (a *adopter) differingClass(p *pool, place *group, class *machinev1.MachineClass) string {
	reader, able := a.Backend.(providers.ClassReader)
	if !able {
		return fmt.Sprintf("backend %s cannot read a class that it did not write", a.Backend.Type())
	}
	described, err := p.describe(place, place.name(), place.choice.inputs)
	if err != nil {
		return err.Error()
	}
	have, haveErr := reader.ReadClass(class.ProviderSpec.Raw)
	want, wantErr := reader.ReadClass(described.ProviderSpec)
	if err := cmp.Or(haveErr, wantErr); err != nil {
		return fmt.Sprintf("class %s: %v", class.Name, err)
	}
	var differences []string
	for _, f := range []struct{ field, have, want string }{
		{"machineType", have.MachineType, want.MachineType}, {"machineImage", have.Image, want.Image},
		{"volume", have.Volume, want.Volume}, {"zone", have.Zone, want.Zone},
	} {
		if f.have != f.want {
			differences = append(differences, fmt.Sprintf("%s is %q in class %s and %q in the pool", f.field, f.have, class.Name, f.want))
		}
	}
	return strings.Join(differences, ", ")
}
