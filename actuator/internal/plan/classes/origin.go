package classes

import (
	"cmp"
	"slices"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// A machine's origin is the inputs that its VM was made from. That is normally its class. Under
// OnTrigger a class is edited in place, so each of its Machines is first marked with its origin.

// unknownOrigin marks a Machine whose class was edited in place by format 1, which kept no origins.
const unknownOrigin = "unknown"

// OriginOf returns what a machine was made from. One of unknown origin passes for what its class says.
func OriginOf(p *draft.Pool, g *draft.Group, machine world.Machine) revision.Inputs {
	if origin, known := p.Codec.Read(machine.Annotations); known {
		return origin
	}
	return g.Classes[machine.Class()]
}

func hasOrigin(machine world.Machine) bool {
	return metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationRevision)
}

// madeOf returns the live machines of a class for which the driver has asked the cloud, oldest first. The others will be made from whatever the class says by then.
func madeOf(g *draft.Group, class string) []world.Machine {
	return seq.Where(g.Live, func(machine world.Machine) bool {
		return machine.Class() == class && machine.MayHaveVM()
	})
}

// hasMachinesFor reports whether a class has machines worth keeping for the asked inputs. If only some
// are, the rest are replaced one by one, unless the asked revision has yet to pass a canary.
func hasMachinesFor(p *draft.Pool, g *draft.Group, class string, asked revision.Inputs) bool {
	if !slices.ContainsFunc(g.Live, hasOrigin) || len(madeOf(g, class)) == 0 {
		return g.Classes[class].Satisfies(asked, v1alpha1.RolloutAutomatic)
	}
	first := slices.IndexFunc(madeOf(g, class), func(machine world.Machine) bool {
		return OriginOf(p, g, machine).Satisfies(asked, v1alpha1.RolloutAutomatic)
	})
	return first == 0 || first > 0 && p.Spec.Rollout.Canary == nil
}

// edit gives a class other inputs, one pass after its machines have been marked with theirs.
func edit(p *draft.Pool, g *draft.Group, class string, inputs revision.Inputs) {
	if !g.Classes[class].SameVM(inputs) && markOrigins(p, g, class) {
		g.MarkingOrigins = true
	} else {
		g.Classes[class] = inputs
	}
}

// markOrigins marks a class's machines with their origin, and reports whether any had no mark.
func markOrigins(p *draft.Pool, g *draft.Group, class string) bool {
	marks := map[string]string{v1alpha1.AnnotationRevision: unknownOrigin}
	if !editedWithoutMarks(p, g, class) {
		origin, stored := storedInputs(p, class)
		if !stored {
			origin = g.Classes[class]
		}
		p.Codec.Write(marks, origin)
	}
	unmarked := slices.DeleteFunc(madeOf(g, class), hasOrigin)
	for _, machine := range unmarked {
		for key, value := range marks {
			p.Machines.AnnotateConfirmed(machine, key, value)
		}
	}
	g.Record.Marked = world.WithClasses(slices.Clone(g.Record.Marked), class)
	return len(unmarked) > 0
}

func storedInputs(p *draft.Pool, class string) (revision.Inputs, bool) {
	return p.Codec.Read(cmp.Or(p.World.Classes[class], &machinev1.MachineClass{}).Annotations)
}

// editedWithoutMarks reports whether format 1 edited a class in place. Furrow names a class
// for its first revision, so such a class no longer has the revision that its name tells.
func editedWithoutMarks(p *draft.Pool, g *draft.Group, class string) bool {
	object := p.World.Classes[class]
	if _, intact := storedInputs(p, class); !intact || Adopted(object) || slices.Contains(g.Stored.Marked, class) || !strings.HasPrefix(class, g.Name()+"-") {
		return false
	}
	const mostCollisions = 3
	name := g.Name() + "-" + object.Annotations[v1alpha1.AnnotationRevision]
	for tries := 0; name != class && tries < mostCollisions; tries++ {
		name = nextName(g, name)
	}
	return name != class
}

// sortByOrigin finds the machines of the wanted class that were made from something else. It also
// puts each outdated class back to what its machines run, so that a halt has a good class to go to.
func sortByOrigin(p *draft.Pool, g *draft.Group, wanted revision.Inputs) {
	doubtful := !onTrigger(p) && editedWithoutMarks(p, g, g.WantedClass)
	if doubtful {
		markOrigins(p, g, g.WantedClass)
	}
	for _, set := range g.Sets {
		oldest := slices.IndexFunc(set.Live, world.Machine.Ready)
		if _, known := g.Classes[set.Class()]; known && set.Class() != g.WantedClass && oldest >= 0 {
			edit(p, g, set.Class(), OriginOf(p, g, set.Live[oldest]))
		}
	}
	for set, machine := range g.All() {
		switch {
		case onTrigger(p) || set == nil || set != g.WantedSet:
		case machine.Annotations[v1alpha1.AnnotationRevision] == unknownOrigin, doubtful && !hasOrigin(machine):
			p.OfUnknownOrigin += seq.OneIf(!machine.Terminating())
		case hasOrigin(machine), g.MarkingOrigins:
			origin := OriginOf(p, g, machine)
			if origin.Trigger = wanted.Trigger; !origin.SameVM(wanted) {
				g.Stragglers = append(g.Stragglers, machine.Name)
			}
		}
	}
}
