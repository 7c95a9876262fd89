// Package classes decides which class each group should be on, and so which machines are outdated. It also renders the classes.
package classes

import (
	"maps"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// Learn finds the inputs of the classes that a pool's groups use, and from them the pool's wanted revision.
func Learn(p *draft.Pool) {
	for _, g := range p.Groups {
		learn(p, g)
	}
	if p.Spec == nil {
		return
	}
	p.Inputs = revision.Of(p.Spec)
	for _, g := range p.Groups {
		// Clearing the trigger rolls nothing, so the last one stays part of the revision.
		if p.Spec.Rollout.Trigger == "" {
			p.Inputs.Trigger = max(p.Inputs.Trigger, g.Classes[g.Class()].Trigger)
		}
	}
	p.Inputs.NoExecute = rolledTaints(p)
	p.Revision = p.Inputs.Revision()
}

// learn also reads the MD, and MCM's copy of its annotations on each set. So a class that was edited or deleted by hand neither looks outdated nor is lost.
func learn(p *draft.Pool, g *draft.Group) {
	read := func(class string, from metav1.Object) {
		if _, known := g.Classes[class]; !known && class != "" {
			if inputs, intact := p.Codec.Read(from.GetAnnotations()); intact {
				g.Classes[class] = inputs
			}
		}
	}
	read(g.Stored.Class, g.MD)
	for _, name := range g.ClassesInUse() {
		if class := p.World.Classes[name]; belongsTo(p, g, class) {
			read(name, class)
		}
	}
	for _, set := range g.Sets {
		if _, known := g.Classes[set.Class()]; !known {
			if copied, err := record.Of(set); err == nil && copied.Class == set.Class() {
				read(set.Class(), set)
			}
		}
	}
}

func belongsTo(p *draft.Pool, g *draft.Group, class *machinev1.MachineClass) bool {
	return class != nil && world.Owns(p.Worker, class) && record.KeyOf(class) == g.Record.Key
}

// Choose sets a group's wanted class. One that it already uses wins, so that a revert keeps the machines that were never replaced.
func Choose(p *draft.Pool, g *draft.Group) {
	wanted := p.Inputs
	if g.Choice != nil {
		wanted = g.Choice.Inputs
	} else if have, known := g.Classes[g.Class()]; known && g.Record.Fallback != "" {
		wanted = wanted.As(have.MachineType, have.CapacityType)
	}
	g.WantedClass = keep(p, g, wanted)
	if g.WantedClass == "" {
		g.WantedClass = named(p, g, wanted)
	}
	g.WantedSet, g.ForwardOnly = g.SetOf(g.WantedClass), p.Spec.Rollout.ForwardOnly && g.Open()
	sortByOrigin(p, g, wanted)
}

// keep returns a class whose machines need no roll, or nothing. With OnTrigger it edits that class, which is how a change reaches new machines.
func keep(p *draft.Pool, g *draft.Group, wanted revision.Inputs) (kept string) {
	asked := wanted
	if p.Spec.Rollout.Trigger == "" {
		asked.Trigger = ""
	}
	for _, name := range append(g.ClassesInUse(), g.Stored.Class) {
		if mayKeep(p, g, name, asked) && (kept == "" || undoesTaintRoll(p, g, kept, name) || undoesTriggeredRoll(p, g, kept, name, wanted)) {
			kept = name
		}
	}
	if _, unusable := p.UnusableUserData[wanted.UserData()]; kept != "" && !unusable {
		wanted.Trigger, wanted.NoExecute = g.Classes[kept].Trigger, g.Classes[kept].NoExecute
		edit(p, g, kept, wanted)
	}
	return kept
}

// undoesTriggeredRoll reports whether a group in mid-roll is asked for what an earlier class's machines still are.
// With the trigger cleared either class may stay, and keeping the current one would replace those machines with their like.
func undoesTriggeredRoll(p *draft.Pool, g *draft.Group, current, earlier string, wanted revision.Inputs) bool {
	wanted.Trigger = ""
	fits := func(class string) bool { return g.Classes[class].Satisfies(wanted, v1alpha1.RolloutAutomatic) }
	return onTrigger(p) && p.Spec.Rollout.Trigger == "" && !fits(current) && fits(earlier) && g.SetOf(earlier).Ready() > 0
}

func mayKeep(p *draft.Pool, g *draft.Group, class string, asked revision.Inputs) bool {
	have, known := g.Classes[class]
	if onTrigger(p) {
		return known && have.Satisfies(asked, v1alpha1.RolloutOnTrigger)
	}
	return known && len(Lacking(g, class, NoExecuteOf(p.Spec))) == 0 && hasMachinesFor(p, g, class, asked)
}

func onTrigger(p *draft.Pool) bool { return p.Spec.Rollout.Mode == v1alpha1.RolloutOnTrigger }

// named returns the group's class for exactly these inputs, which may be a new one.
func named(p *draft.Pool, g *draft.Group, inputs revision.Inputs) string {
	for _, name := range slices.Sorted(maps.Keys(g.Classes)) {
		if g.Classes[name].Equal(inputs) && len(Lacking(g, name, inputs.NoExecute)) == 0 && hasMachinesFor(p, g, name, inputs) {
			return name
		}
	}
	for name := g.Name() + "-" + inputs.Revision(); ; name = nextName(g, name) {
		_, known := g.Classes[name]
		if class := p.World.Classes[name]; !known && (class == nil || belongsTo(p, g, class) && !Adopted(class)) {
			g.Classes[name] = inputs
			return name
		}
	}
}

// nextName is tried when a class's name is taken.
func nextName(g *draft.Group, taken string) string { return g.Name() + "-" + text.Digest(5, taken) }

// Adopted reports whether Furrow did not render a class, and so keeps its providerSpec.
func Adopted(class *machinev1.MachineClass) bool {
	return class != nil && class.Annotations[v1alpha1.AnnotationAdopted] != ""
}

// LastGood returns the class that a group goes back to, or nothing. A group that has no past of its own borrows the pool's.
func LastGood(p *draft.Pool, g *draft.Group) string {
	if roll := g.Record.Roll; roll != nil && roll.Class != "" && roll.Class != g.WantedClass {
		return roll.Class
	}
	for _, other := range p.Groups {
		var class string
		if set := other.BestOldSet(); set.Ready() > 0 {
			class = set.Class()
		} else if roll := other.Record.Roll; roll != nil && roll.Class != other.WantedClass {
			class = roll.Class
		}
		inputs, known := other.Classes[class]
		if _, unusable := p.UnusableUserData[inputs.UserData()]; known && !unusable && other != g && other.Record.Fallback == "" {
			if g.Choice.Rank > 0 {
				inputs = inputs.As(g.Choice.Inputs.MachineType, g.Choice.Inputs.CapacityType)
			}
			return named(p, g, inputs)
		}
	}
	return ""
}
