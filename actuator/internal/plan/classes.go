package plan

import (
	"maps"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// learnClasses finds the inputs of the classes that a group uses. The MD, and
// MCM's copy of its annotations on each set, have them too, so a class that was
// edited or deleted by hand neither looks outdated nor is lost.
func (p *pool) learnClasses(g *group) {
	learn := func(class string, from metav1.Object) {
		if _, known := g.classes[class]; !known && class != "" {
			if inputs, ok := p.codec.Read(from.GetAnnotations()); ok {
				g.classes[class] = inputs
			}
		}
	}
	learn(g.Progress.Class, g.MD)
	for _, name := range g.classesInUse() {
		if class := p.World.Classes[name]; class != nil && world.Owns(p.Worker, class) && world.KeyOf(class) == g.next.Key {
			learn(name, class)
		}
	}
	for _, set := range g.Sets {
		if _, known := g.classes[set.Class()]; known {
			continue
		}
		if copied, err := world.ProgressOf(set); err == nil && copied.Class == set.Class() {
			learn(set.Class(), set)
		}
	}
}

// classesOf names the classes of an MD, its sets and its machines, and the one that it could go back to.
func classesOf(seen *world.Group) []string {
	names := withClass(nil, seen.MD.Spec.Template.Spec.Class.Name)
	for _, set := range seen.Sets {
		names = withClass(names, set.Class())
	}
	for machine := range seen.Machines() {
		names = withClass(names, machine.Spec.Class.Name)
	}
	if roll := seen.Progress.Roll; roll != nil {
		names = withClass(names, roll.Class)
	}
	return names
}

func withClass(names []string, name string) []string {
	if name == "" || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// classesInUse names the classes that the group needs or could go back to, the template's first.
func (g *group) classesInUse() []string {
	names := withClass(nil, g.class())
	for _, name := range g.seenClasses {
		names = withClass(names, name)
	}
	if roll := g.next.Roll; roll != nil {
		names = withClass(names, roll.Class)
	}
	return names
}

// chooseClass finds the class that a group should be on. One that it already
// uses wins, so that a revert keeps the machines that were never replaced.
func (p *pool) chooseClass(g *group) {
	if p.spec == nil {
		return
	}
	wanted := p.inputs
	if g.choice != nil {
		wanted = g.choice.inputs
	} else if have, known := g.classes[g.class()]; known && g.next.Fallback != "" {
		wanted = wanted.As(have.MachineType, have.CapacityType)
	}
	g.wantedClass = p.classFor(g, wanted)
	g.fresh = g.SetFor(&g.md.Spec.Template, g.wantedClass)
	p.sortByOrigin(g, wanted)
}

func (g *group) hasMachineOf(class string) bool {
	for machine := range g.Machines() {
		if machine.Spec.Class.Name == class {
			return true
		}
	}
	return false
}

// classFor returns the class for the wanted inputs: one that the group can keep, or else a new one.
func (p *pool) classFor(g *group, wanted revision.Inputs) string {
	asked := wanted
	if p.spec.Rollout.Trigger == "" {
		asked.Trigger = ""
	}
	var kept string
	for _, name := range append(g.classesInUse(), g.Progress.Class) {
		if p.mayKeep(g, name, asked) && (kept == "" || p.undoesTaintRoll(g, kept, name)) {
			kept = name
		}
	}
	if kept == "" {
		return p.classOf(g, wanted)
	}
	wanted.Trigger, wanted.NoExecute = g.classes[kept].Trigger, g.classes[kept].NoExecute
	// With OnTrigger this is how a change reaches new machines.
	if _, unusable := p.UnusableUserData[wanted.UserData()]; !unusable {
		p.editClass(g, kept, wanted)
	}
	return kept
}

// mayKeep reports whether the group can stay on a class, so that the class's machines need no roll.
func (p *pool) mayKeep(g *group, class string, asked revision.Inputs) bool {
	have, known := g.classes[class]
	switch {
	case !known:
		return false
	case p.spec.Rollout.Mode == v1alpha1.RolloutOnTrigger:
		return have.Satisfies(asked, v1alpha1.RolloutOnTrigger)
	case len(g.lacks(class, noExecuteOf(p.spec))) > 0:
		return false
	default:
		return p.hasMachinesFor(g, class, asked)
	}
}

// classOf names the group's class for exactly these inputs.
func (p *pool) classOf(g *group, inputs revision.Inputs) string {
	for _, name := range slices.Sorted(maps.Keys(g.classes)) {
		if g.classes[name].Equal(inputs) && len(g.lacks(name, inputs.NoExecute)) == 0 && p.hasMachinesFor(g, name, inputs) {
			return name
		}
	}
	name := g.name() + "-" + inputs.Revision()
	for !p.classNameFree(g, name) {
		name = g.name() + "-" + digest(5, name)
	}
	g.classes[name] = inputs
	return name
}

func (p *pool) classNameFree(g *group, name string) bool {
	_, known := g.classes[name]
	class := p.World.Classes[name]
	return !known && (class == nil || world.Owns(p.Worker, class) && world.KeyOf(class) == g.next.Key && !adopted(class))
}

func adopted(class *machinev1.MachineClass) bool {
	return class != nil && class.Annotations[v1alpha1.AnnotationAdopted] != ""
}

// collectClasses removes our classes that nothing needs, and lists the Secrets of the rest.
func (w *planner) collectClasses() {
	needed := map[string]bool{}
	need := func(names ...string) {
		for _, name := range names {
			needed[name] = true
		}
	}
	for _, foreign := range w.World.Foreign {
		need(classesOf(foreign)...)
	}
	for _, p := range w.pools {
		for _, g := range p.groups {
			need(g.classesInUse()...)
			if g.Unreadable != nil {
				need(w.classesLabelled(g.next.Key)...) // The record may name one as the way back.
			}
		}
	}
	for _, machine := range w.World.Loose {
		need(machine.Spec.Class.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(w.World.Classes)) {
		class := w.World.Classes[name]
		if class.SecretRef != nil {
			w.out.Secrets = append(w.out.Secrets, class.SecretRef.Name)
		}
		if world.Owns(w.Worker, class) && !needed[name] && class.DeletionTimestamp == nil {
			w.out.Cleanup = append(w.out.Cleanup, Write{Before: class})
		}
	}
	for _, p := range w.out.Pools {
		for _, data := range p.UserData {
			w.out.Secrets = append(w.out.Secrets, data.Name)
		}
	}
}

// classesLabelled names the classes that carry a group's labels.
func (w *planner) classesLabelled(key world.Key) (names []string) {
	for name, class := range w.World.Classes {
		if world.KeyOf(class) == key {
			names = append(names, name)
		}
	}
	return names
}
