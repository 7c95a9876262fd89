package plan

import (
	"fmt"
	"slices"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// A machine's origin is the inputs that its VM was made from. That is normally its class. Under
// OnTrigger a class is edited in place, so each of its Machines is first marked with its origin.

// unknownOrigin marks a Machine whose class was edited in place by a release that kept no origins.
const unknownOrigin = "unknown"

// originOf returns what a machine was made from. One of unknown origin passes for what its class says.
func (p *pool) originOf(g *group, machine world.Machine) revision.Inputs {
	if hasOrigin(machine) {
		if origin, known := p.codec.Read(machine.Annotations); known {
			return origin
		}
	}
	return g.classes[machine.Spec.Class.Name]
}

func hasOrigin(machine world.Machine) bool {
	return metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationRevision)
}

// madeOf returns the live machines of a class for which the driver has asked the cloud, oldest first.
// The others will be made from whatever the class says by then.
func (g *group) madeOf(class string) []world.Machine {
	return those(g.live, func(machine world.Machine) bool {
		return machine.Spec.Class.Name == class && (machine.Spec.ProviderID != "" || machine.Claimed() && !machine.CloudFailed())
	})
}

// hasMachinesFor reports whether a class has machines worth keeping for the asked inputs. If only some
// are, the rest are replaced one by one, unless the asked revision has yet to pass a canary.
func (p *pool) hasMachinesFor(g *group, class string, asked revision.Inputs) bool {
	if !slices.ContainsFunc(g.live, hasOrigin) || len(g.madeOf(class)) == 0 {
		return g.classes[class].Satisfies(asked, v1alpha1.RolloutAutomatic)
	}
	first := slices.IndexFunc(g.madeOf(class), func(machine world.Machine) bool {
		return p.originOf(g, machine).Satisfies(asked, v1alpha1.RolloutAutomatic)
	})
	return first == 0 || first > 0 && p.spec.Rollout.Canary == nil
}

// editClass gives a class other inputs, one pass after its machines have been marked with theirs.
func (p *pool) editClass(g *group, class string, inputs revision.Inputs) {
	if !g.classes[class].SameVM(inputs) && p.markOrigins(g, class) {
		g.marking = true
		return
	}
	g.classes[class] = inputs
}

// markOrigins marks a class's machines with their origin, and reports whether any had no mark.
func (p *pool) markOrigins(g *group, class string) bool {
	origin, stored := p.codec.Read(annotationsOf(p.World.Classes[class]))
	if !stored {
		origin = g.classes[class]
	}
	doubtful := p.editedWithoutMarks(g, class)
	unmarked := those(g.madeOf(class), func(machine world.Machine) bool { return !hasOrigin(machine) })
	for _, machine := range unmarked {
		p.edit(machine, func(m *machinev1.Machine) {
			metav1.SetMetaDataAnnotation(&m.ObjectMeta, v1alpha1.AnnotationRevision, unknownOrigin)
			if !doubtful {
				p.codec.Write(m.Annotations, origin)
			}
		}).Routine = false
	}
	g.next.Marked = withClass(slices.Clone(g.next.Marked), class)
	return len(unmarked) > 0
}

// editedWithoutMarks reports whether format 1 edited a class in place. Furrow names a class
// for its first revision, so such a class no longer has the revision that its name tells.
func (p *pool) editedWithoutMarks(g *group, class string) bool {
	object := p.World.Classes[class]
	if object == nil || adopted(object) || slices.Contains(g.Progress.Marked, class) || !strings.HasPrefix(class, g.name()+"-") {
		return false
	}
	if _, intact := p.codec.Read(object.Annotations); !intact {
		return false
	}
	// As in classOf, a name that was taken gave way to its digest.
	const mostCollisions = 4
	name := g.name() + "-" + object.Annotations[v1alpha1.AnnotationRevision]
	for range mostCollisions {
		if name == class {
			return false
		}
		name = g.name() + "-" + digest(5, name)
	}
	return true
}

// sortByOrigin finds the machines of the wanted class that were made from something else, and
// puts each outdated class back to what its machines run, so that a halt has a good class to go to.
func (p *pool) sortByOrigin(g *group, wanted revision.Inputs) {
	automatic := p.spec.Rollout.Mode != v1alpha1.RolloutOnTrigger
	doubtful := automatic && p.editedWithoutMarks(g, g.wantedClass)
	if doubtful {
		p.markOrigins(g, g.wantedClass)
	}
	for _, set := range g.Sets {
		oldest := slices.IndexFunc(set.Live, world.Machine.Ready)
		if _, known := g.classes[set.Class()]; known && set.Class() != g.wantedClass && oldest >= 0 {
			p.editClass(g, set.Class(), p.originOf(g, set.Live[oldest]))
		}
	}
	if !automatic || g.fresh == nil {
		return
	}
	for _, machine := range slices.Concat(g.fresh.Live, g.fresh.Terminating) {
		switch {
		case machine.Annotations[v1alpha1.AnnotationRevision] == unknownOrigin, doubtful && !hasOrigin(machine):
			tally(&p.ofUnknownOrigin, !machine.Terminating())
		case hasOrigin(machine), g.marking:
			origin := p.originOf(g, machine)
			if origin.Trigger = wanted.Trigger; !origin.SameVM(wanted) {
				g.stragglers = append(g.stragglers, machine.Name)
			}
		}
	}
}

// isStraggler reports whether a machine of the wanted class was made from an earlier content of that class.
func (g *group) isStraggler(machine world.Machine) bool {
	return slices.Contains(g.stragglers, machine.Name)
}

// originRemark says that machines may be outdated. Only a person can decide to roll them on suspicion.
func (p *pool) originRemark() []Problem {
	if p.ofUnknownOrigin == 0 {
		return nil
	}
	return []Problem{{v1alpha1.ConditionOriginUnknown, fmt.Sprintf(
		"%d of the pool's machines may be outdated: an earlier release edited their class under OnTrigger, and kept no record of what they run. "+
			"To replace them, run: %s", p.ofUnknownOrigin, p.command("restart", p.Worker.Name, "--pool", p.name))}}
}
