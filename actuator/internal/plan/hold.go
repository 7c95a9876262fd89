package plan

import (
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/world"
)

// holdMode says what becomes of the new machines of a group that may not go on.
type holdMode int

const (
	// stay keeps every machine, and the class.
	stay holdMode = iota
	// retreat goes back to the old class, and drops new machines only if no ready one is needed.
	retreat
	// shed also drops what is above the group's size, to give the surge back. It
	// needs a running manager to pause the MD before the dropped machine is gone.
	shed
)

// restingShare is the strategy of an MD between rolls.
func (p *pool) restingShare() share {
	if p.budget().surge == 0 {
		return share{unavailable: 1}
	}
	return share{surge: 1}
}

// rest leaves a group with one set to MCM. While the set is short, its share
// still decides whether a new machine waits for a terminating one.
func (p *pool) rest(g *group) {
	if g.total < g.size() && g.terminating > 0 && g.next.Padding == 0 {
		g.release(shareOf(g.md))
	} else {
		g.release(p.restingShare())
	}
}

// release unpauses the MD. A change of replicas makes MCM scale two sets in
// proportion, so padding first turns back into surge, which keeps their sum.
func (g *group) release(s share) {
	switch {
	case g.next.Padding > 0:
		g.unpad()
	case !g.md.Spec.Paused || g.steady() || !g.resized(g.size()):
		g.give(s, false)
	}
}

func (g *group) unpad() {
	padding := min(g.next.Padding, g.size())
	g.give(share{surge: shareOf(g.md).surge + padding}, true)
	g.md.Spec.Replicas -= padding
	g.next.Padding = 0
}

// awaitBudget holds a group until it can have a share. If an abandoned revision has left it machines that never
// come up, it goes back to the class that works: those gaps may be what keeps the budget from coming free.
func (p *pool) awaitBudget(g *group) {
	best, mode := g.bestOldSet(), stay
	if g.fresh.Size() == 0 && best.Ready() > 0 && g.readyOutside(best) == 0 &&
		slices.ContainsFunc(g.Active(), func(set *world.Set) bool { return set != best && p.anyFailed(g, set.Live) }) {
		mode = retreat
	}
	p.hold(g, mode)
	p.blockBudget(g)
}

// hold keeps a group from starting another replacement, while scaling and repair go on.
func (p *pool) hold(g *group, mode holdMode) {
	if _, ours := g.classes[g.class()]; !ours {
		mode = max(mode, retreat)
	}
	had, size := shareOf(g.md), g.size()-g.next.Padding
	// Pausing would create the missing machines beside the terminating ones. With
	// a share of one, MCM removes no more before those are ready.
	owesMachines := !g.md.Spec.Paused && had.unavailable > 0 && g.total < size && !g.resized(g.size())
	starting := g.aboutToStart()
	if g.md.Spec.Paused && g.current().Size() == 0 {
		// No set could grow so far, and none must now fill a surge that was given for another.
		had.surge = min(had.surge, max(g.total-g.size(), 0))
	}

	// MCM grows only the template's set, and only if that has machines.
	if mode != stay || g.current().Size() == 0 && !owesMachines {
		best := g.bestOldSet()
		// A group that leaves has no way back to keep open, only machines to keep ready.
		if best == nil || g.choice == nil && best.Ready() == 0 && g.fresh.Ready() > 0 {
			best = g.fresh
		}
		g.use(best)
	}
	current := g.current()
	othersReady := g.readyOutside(current)
	needed := g.ready > size && p.readyToSpare(g) < 0 // They stand in for another group's.
	// Sets that differ only by a foreign annotation of the template leave no way back.
	noWayBack := g.wanted() && current == g.fresh && g.bestOldSet() != nil
	backwards := !needed && !noWayBack && (mode == shed || mode == retreat && current.Size() > 0)
	// Where the template has no set, MCM replaces the unready machines, which takes room.
	shedsUnready := mode == shed && othersReady < g.total-current.Size() && (current.Size() > 0 || p.surgeLeft(nil) >= 0)
	switch {
	case g.steady():
		p.rest(g)
	case backwards && g.total > size && (mode == shed || othersReady == 0 || current.Ready() >= size):
		g.release(share{surge: 1})
	case backwards && (othersReady == 0 || shedsUnready), owesMachines:
		g.release(share{unavailable: 1})
	case !g.md.Spec.Paused:
		g.give(share{surge: max(g.total+starting-size, 0)}, true)
	default:
		g.give(had, true)
	}
	if needed && g.wanted() && !g.moving() {
		g.pad()
	}
}

// pad counts a paused group's surge as replicas. Once the template's set has all the replicas, MCM would drop the others.
func (g *group) pad() {
	if surge, current := shareOf(g.md).surge, g.current().Size(); g.md.Spec.Paused && g.total > current && current >= g.size() {
		g.md.Spec.Replicas += surge
		g.next.Padding += surge
		g.give(share{}, true)
	}
}

// aboutToStart returns how many machines MCM may add at any moment. Pausing
// with less room would make it remove one, perhaps a ready one, to compensate.
func (g *group) aboutToStart() int32 {
	current := g.current()
	if g.md.Spec.Paused || current.Size() == 0 {
		return 0
	}
	return max(min(g.size()+shareOf(g.md).surge-g.total-g.terminating, g.size()-current.Size()), 0)
}

// use puts the template on a set's class, with the node template that its machines have.
func (g *group) use(set *world.Set) {
	if set.Size() > 0 && set.Class() != g.class() {
		g.md.Spec.Template.Spec.Class.Name = set.Class()
		g.md.Spec.Template.Spec.NodeTemplateSpec = *set.Spec.Template.Spec.NodeTemplateSpec.DeepCopy()
	}
}
