package plan

import (
	"maps"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/furrow-dev/furrow/actuator/internal/world"
)

// An abandoned revision can leave machines that run and take no pods. MCM counts those as available and
// empties its oldest set first, so a roll would remove serving machines and keep them. They go first.

// barredSet returns an outdated set that has such machines and none that serves, in a group where others do. It may be nil.
func (g *group) barredSet() *world.Set {
	for _, set := range g.Active() {
		barred := slices.ContainsFunc(set.Live, func(machine world.Machine) bool { return machine.Barred != "" })
		if barred && set != g.fresh && set.Ready() == 0 && g.readyOutside(g.fresh) > 0 {
			return set
		}
	}
	return nil
}

// mayHaveBarred reports whether a paused group has an outdated machine whose Node has yet to be read.
func (g *group) mayHaveBarred() bool {
	return g.MD.Spec.Paused && slices.ContainsFunc(g.unread, func(machine world.Machine) bool { return machine.Spec.Class.Name != g.wantedClass })
}

// shedBarred has MCM remove the machines of that set, and no others.
func (p *pool) shedBarred(g *group) {
	barred, best := g.barredSet(), g.bestOldSet()
	if g.readyOutside(best) == 0 {
		// On the class that works, MCM replaces the others within the budget. It goes back
		// only to a set that matches the template, and someone may have annotated that since.
		if wanted := g.md.Spec.Template.Annotations; !maps.Equal(best.Spec.Template.Annotations, wanted) {
			g.editSet(best).Spec.Template.Annotations = maps.Clone(wanted)
		}
		p.hold(g, retreat)
		return
	}
	// Going back would replace the other serving sets first, so Furrow empties the set itself.
	// A paused MD refills only its template's set, and only while that has machines.
	p.hold(g, stay)
	if g.fresh.Size() == 0 {
		p.advance(g)
	} else if barred.Size() < g.size() {
		g.use(barred)
	}
	if g.md.Spec.Paused {
		g.editSet(barred).Spec.Replicas = 0
	}
}

// editSet returns a copy of a set, which is written after the MD.
func (g *group) editSet(set *world.Set) *machinev1.MachineSet {
	after := set.DeepCopy()
	g.setEdit = &Write{Before: set.MachineSet, After: after}
	return after
}
