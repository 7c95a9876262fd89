package mcmspec

import (
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/internal/world"
)

// A set repairs itself from its own class, and a set that is alone gets every new replica. So where machines of an earlier
// revision cannot join, its sets are kept from creating any, and each place that they leave vacant moves to the wanted set.

// withdrawn reports whether a set must create no machine.
func (g *Group) withdrawn(set *world.Set) bool { return g.ForwardOnly && set.Class() != g.WantedClass }

// MayGoBack reports whether the group can leave its wanted class without needing a machine that cannot join.
func (g *Group) MayGoBack() bool {
	best := g.BestOldSet()
	return !g.ForwardOnly || best != nil && g.ReadyOutside(best) == 0 && min(best.Size(), seq.Len(best.Live)) >= g.Replicas()-g.Record.Padding
}

// FillForward makes the next write that moves a vacant place to the wanted set, and reports whether it made one.
// Waiting says how many of a set's places the budget does not bear yet. Advance puts the group on its wanted class.
func (g *Group) FillForward(waiting func(*world.Set) int32, advance func()) bool {
	i := slices.IndexFunc(g.Sets, func(set *world.Set) bool { return g.withdrawn(set) && vacant(set) })
	// A roll takes the vacant places first, and needs no help.
	if i < 0 || g.Busy() || !g.Observed() || g.WasRolling() && g.StoredClass() == g.WantedClass {
		return false
	}
	set := g.Sets[i]
	surplus := max(g.SetReplicas-g.Replicas()+g.Record.Padding, 0) // DropVacancy takes those places away, once the group is paused.
	places := set.Size() - seq.Len(set.Live) - max(waiting(set), surplus)
	switch {
	case places <= 0:
		return false
	case g.WantedSet.Size() == 0 && g.MayAdd():
		advance()
		g.Add(1)
		g.stepping = set.Name // The step takes the place out of the old set. Until then, nothing may take the new machine for a surplus.
	case g.WantedSet.Size() == 0:
		return false
	case !g.WasParked() || g.StoredClass() != g.WantedClass:
		advance()
		g.keepSets()
	case g.SetReplicas == g.Kept():
		g.editSet(set).Spec.Replicas -= places // A paused MD makes up for that in its current set.
	default:
		return false
	}
	return true
}
