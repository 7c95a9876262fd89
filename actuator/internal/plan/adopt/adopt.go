// Package adopt plans for objects that ask to be the Worker's and are not: hand-written, orphaned or restored.
package adopt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/classes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// Adoption is that plan. While there is one, nothing else is written.
type Adoption struct {
	// Stall says why the adoption waits. Without one, Writes carry it out.
	Stall  *effect.Problem
	Writes []effect.Write
}

type adopter struct {
	*draft.Pass
	claimed  map[record.Key]string
	classes  map[string]*machinev1.MachineClass
	ofGroups []effect.Write
	refusals []string
	// tagSettled is false while the Worker may still take over the role tag of a class.
	tagSettled bool
}

// Plan returns nil if there is nothing to adopt. Others names further objects that an earlier Worker left. Gather builds the Worker's own pools.
func Plan(in draft.Input, others []string, gather func(draft.Input) *draft.Pass) *Adoption {
	groups := seq.Where(in.World.Foreign, func(g *world.Group) bool { return metav1.HasLabel(g.MD.ObjectMeta, v1alpha1.LabelPool) })
	leftClasses := seq.Where(slices.Sorted(maps.Keys(in.World.Classes)), func(name string) bool {
		return metav1.HasAnnotation(in.World.Classes[name].ObjectMeta, v1alpha1.AnnotationOwnerUID) && !world.Owns(in.Worker, in.World.Classes[name])
	})
	confirmed := in.Worker.Annotations[v1alpha1.AnnotationAdopt] == string(in.Worker.UID)
	if len(groups)+len(leftClasses) == 0 && (len(others) == 0 || confirmed) {
		return nil
	}
	a := &adopter{Pass: gather(in), claimed: map[record.Key]string{}, classes: map[string]*machinev1.MachineClass{}}
	for _, g := range in.World.Groups {
		a.claimed[g.Stored.Key] = g.MD.Name
	}
	a.findOwnerTag(groups)
	var names []string
	for _, g := range groups {
		a.group(draft.NewGroup(mcmspec.Observe(g)))
		names = append(names, "MachineDeployment "+g.MD.Name)
	}
	for _, name := range leftClasses {
		a.class(name)
		names = append(names, "MachineClass "+name)
	}
	switch {
	case !confirmed:
		return &Adoption{Stall: &effect.Problem{Reason: v1alpha1.ReasonAdoptionPending, Message: a.pendingMessage(append(names, others...))}}
	case len(a.refusals) > 0:
		return &Adoption{Stall: &effect.Problem{Reason: v1alpha1.ReasonAdoptionRefused, Message: strings.Join(a.refusals[:min(len(a.refusals), 10)], "; ")}}
	default:
		return &Adoption{Writes: a.writes()}
	}
}

func (a *adopter) pendingMessage(names []string) string {
	message := fmt.Sprintf("%s belong to no Worker here. Once all their Machines are in this namespace and no other MCM runs them, adopt them with: "+
		"kubectl annotate --overwrite -n %s workers.furrow.dev %s %s=%s", text.Listed(names), a.Worker.Namespace, a.Worker.Name, v1alpha1.AnnotationAdopt, a.Worker.UID)
	if len(a.refusals) > 0 {
		message += ". As things stand it would be refused: " + a.refusals[0]
	}
	return message
}

// writes claims the classes first, since an MD that is ours must never meet a class that is not.
func (a *adopter) writes() (writes []effect.Write) {
	for _, name := range slices.Sorted(maps.Keys(a.classes)) {
		if have, want := a.World.Classes[name], a.classes[name]; !classes.Same(have, want) {
			writes = append(writes, effect.Write{Before: have, After: want})
		}
	}
	return append(writes, a.ofGroups...)
}

// class returns the claimed copy of a class that exists.
func (a *adopter) class(name string) *machinev1.MachineClass {
	if a.classes[name] == nil {
		a.classes[name] = a.World.Classes[name].DeepCopy()
		world.Claim(a.Worker, &a.classes[name].ObjectMeta)
	}
	return a.classes[name]
}

func (a *adopter) group(g *draft.Group) {
	refusal := cmp.Or(a.checkIdentity(g), a.checkState(g))
	if refusal == "" { // The rest reads the class, which now is known to exist.
		refusal = cmp.Or(a.checkTags(a.World.Classes[g.Class()]), a.checkScope(g), a.takeClasses(g))
	}
	if refusal != "" {
		a.refusals = append(a.refusals, fmt.Sprintf("MachineDeployment %s: %s", g.Name(), refusal))
		return
	}
	// Its machines may have no status yet, and must not pass for ones that never worked.
	a.claimed[g.Record.Key], g.Record.Unproven = g.Name(), false
	g.Event("Adopted", fmt.Sprintf("Adopted MachineDeployment %s into pool %s", g.Name(), g.Record.Pool))
	a.ofGroups = append(a.ofGroups, g.Adopt(a.Worker, a.OwnerTag))
}

// place returns the spec's group for a key, or nil.
func (a *adopter) place(key record.Key) *draft.Group {
	groups := cmp.Or(a.Named(key.Pool), &draft.Pool{}).Groups
	if i := slices.IndexFunc(groups, func(g *draft.Group) bool { return !g.Retiring && g.Record.Key == key }); i >= 0 {
		return groups[i]
	}
	return nil
}

// takeClasses claims the group's classes, and settles which revision its template is on.
func (a *adopter) takeClasses(g *draft.Group) string {
	p, place, current := a.Named(g.Record.Pool), a.place(g.Record.Key), a.World.Classes[g.Class()]
	inputs, known := a.Codec.Read(current.Annotations)
	if !known {
		inputs, known = a.Codec.Read(g.MD.Annotations)
	}
	var refusal string
	switch {
	case place == nil:
	case !known:
		refusal, inputs, known = a.differingClass(p, place, current), place.Choice.Inputs, true
		g.Record.Inherited = &record.Inherited{Class: g.Class(), Node: g.StoredNodeTemplate()}
	// Under OnTrigger only a new trigger makes the class outdated, and that asks for a roll in so many words.
	case p.Spec.Rollout.Mode != v1alpha1.RolloutOnTrigger && g.Record.Wanted != p.Revision:
		refusal = differingInputs(inputs, place.Choice.Inputs)
	}
	if refusal != "" {
		return refusal
	}
	for _, name := range seq.Where(g.ClassesInUse(), func(name string) bool { return a.World.Classes[name] != nil }) {
		if key := record.KeyOf(cmp.Or(a.classes[name], a.World.Classes[name])); key.Pool != "" && key != g.Record.Key {
			return fmt.Sprintf("it shares class %s with another pool or zone; give it a class of its own", name)
		}
		g.Record.Label(&a.class(name).ObjectMeta)
		if _, rendered := a.Codec.Read(a.World.Classes[name].Annotations); !rendered {
			a.class(name).Annotations[v1alpha1.AnnotationAdopted] = "true"
		}
	}
	if known {
		a.Codec.Write(a.class(current.Name).Annotations, inputs)
	}
	return ""
}
