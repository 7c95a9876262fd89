package mcmspec

import (
	"maps"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/internal/world"
)

// ParkMode says what becomes of the new machines of a group that may not go on.
type ParkMode int

const (
	// Stay keeps every machine, and the class.
	Stay ParkMode = iota
	// Retreat goes back to the old class, and drops new machines only if no ready one is needed.
	Retreat
	// GiveBack also drops what is above the group's size, to free the surge. It
	// needs a running manager to pause the MD before the dropped machine is gone.
	GiveBack
)

// Around is what parking a group depends on in the rest of its pool.
type Around interface {
	// Resting returns the share of a group that does not roll.
	Resting() Share
	// SurgeFor returns the surge that the other groups leave to one.
	SurgeFor(*Group) int32
	// OthersShort reports whether the other groups have fewer ready machines than the budget allows.
	OthersShort(*Group) bool
	// OverSurge reports whether the pool may reach more machines than the budget allows.
	OverSurge() bool
	// ExcessBeside returns how many machines the other groups have past the pool's surge, if one can wait for those to go.
	ExcessBeside(*Group) int32
}

// Park keeps a group from starting another replacement, while scaling and repair go on. Moving says that a move is changing its size.
func (g *Group) Park(mode ParkMode, pool Around, moving bool) {
	if !g.MayGoBack() {
		mode = Stay
	}
	if _, ours := g.Classes[g.Class()]; !ours {
		mode = max(mode, Retreat) // A class that was put in by hand must not make machines.
	}
	had, size, starting := g.Share(), g.Replicas()-g.Record.Padding, g.aboutToStart()
	// MCM has removed machines first. Pausing would create the missing ones beside those that
	// terminate. With one unavailable and no pause, it removes no more before they are ready.
	owesMachines := !g.md.Spec.Paused && had.Unavailable > 0 && g.SetReplicas < size && !g.resized(g.Replicas())
	if g.md.Spec.Paused && (g.CurrentSet().Size() == 0 || g.Class() != g.StoredClass()) {
		had.Surge = min(had.Surge, max(g.SetReplicas-g.Replicas(), 0)) // No set must now fill a surge that was given for another.
	}
	// MCM grows only the current set, and only if that has machines. Back on such a set, it would refill a stranded group at once.
	refillWaits := g.Stranded() && (g.Terminating > 0 || pool.ExcessBeside(g) > 0)
	if mode != Stay || g.CurrentSet().Size() == 0 && !owesMachines && !refillWaits {
		g.UseBestSet()
	}
	current := g.CurrentSet()
	othersReady := g.ReadyOutside(current)
	standsIn := g.Ready > size && pool.OthersShort(g)
	// Sets that differ only by a foreign annotation on the template leave no way back.
	noWayBack := g.Open() && current == g.WantedSet && g.BestOldSet() != nil
	backwards := !standsIn && !noWayBack && (mode == GiveBack || mode == Retreat && current.Size() > 0)
	// With a foreign annotation on the template, MCM would go back to a new set of the old class. So the old set gets the annotation first.
	if backwards && current == nil && g.md.Spec.Paused && g.setEdit == nil && g.bestSet().Size() > 0 && g.bestSet().Class() == g.Class() {
		backwards = !g.OpenWayBack()
	}
	// Where the template has no set, MCM replaces the unready machines, which takes room.
	dropsUnready := mode == GiveBack && othersReady < g.SetReplicas-current.Size() && (current.Size() > 0 || !pool.OverSurge())
	switch {
	case g.OneSet():
		g.Rest(pool)
	// With its current set short, the surge by which MCM sheds would start a machine too.
	case backwards && g.SetReplicas > size && othersReady == 0 && current.Size() < size:
		g.Roll(Share{Unavailable: 1})
	case backwards && g.SetReplicas > size && (mode == GiveBack || othersReady == 0 || current.Ready() >= size):
		g.Shed()
	case backwards && (othersReady == 0 || dropsUnready), owesMachines:
		g.Roll(Share{Unavailable: 1})
	case !g.md.Spec.Paused:
		g.give(Share{Surge: max(g.SetReplicas+starting-size, 0)}, true)
	default:
		g.give(had, true)
	}
	// The group may come to stand in for others in the instant that one of its machines turns ready.
	if (standsIn || othersReady > 0 && pool.OthersShort(g)) && g.Open() && !moving {
		g.Pad()
	}
}

// UseBestSet puts the template on the class that has served best, with the node template that its machines have.
func (g *Group) UseBestSet() { g.use(g.bestSet()) }

func (g *Group) bestSet() *world.Set {
	// Going back to a set in which nothing serves would replace the machines that do.
	if best := g.BestOldSet(); best != nil && (best.Ready() > 0 || g.WantedSet.Ready() == 0) {
		return best
	}
	return g.WantedSet
}

func (g *Group) use(set *world.Set) {
	if set.Size() > 0 && set.Class() != g.Class() {
		g.SetClass(set.Class())
		g.SetNodeTemplate(*set.Spec.Template.Spec.NodeTemplateSpec.DeepCopy())
	}
}

// BarredSet returns an outdated set whose machines run and take no pods, in a group where others serve. It may be nil.
// MCM counts those as available and empties its oldest set first, so a roll would remove serving machines and keep them.
func (g *Group) BarredSet() *world.Set {
	for _, set := range g.Sets {
		// A foreign annotation on the template may have outdated a set of the wanted class. The wanted set would refill its places at once.
		wanted := !g.Retiring && g.WantedSet.Size() > 0 && set.Class() == g.WantedClass
		if !wanted && set.Size() > 0 && set.Ready() == 0 && slices.ContainsFunc(set.Live, world.Machine.TakesNoPods) && g.ReadyOutside(g.WantedSet) > 0 {
			return set
		}
	}
	return nil
}

// AwaitsDropped reports whether the machines that DropBarred has removed still terminate. With the template on any other set, MCM would replace them at once.
func (g *Group) AwaitsDropped() bool {
	// It goes by the class, since a foreign annotation on the template leaves no set current.
	dropped := func(set *world.Set) bool {
		return set.Class() == g.Class() && set.Size() == 0 && len(set.Live)+len(set.Terminating) > 0
	}
	return g.md.Spec.Paused && g.CurrentSet().Size() == 0 && slices.ContainsFunc(g.Sets, dropped) &&
		(g.WantedSet.Size() > 0 || g.Retiring) && g.SetReplicas < g.Replicas()
}

// DropBarred has MCM remove the machines of BarredSet, and no others. Advance puts the group on its wanted class, and is nil for a retiring one.
func (g *Group) DropBarred(pool Around, advance func()) {
	barred, best := g.BarredSet(), g.BestOldSet()
	if g.ReadyOutside(best) == 0 && g.MayGoBack() {
		// On the class that works, MCM replaces the others within the budget.
		g.match(best)
		g.Park(Retreat, pool, false)
		return
	}
	// Going back would replace the other serving sets first, so Furrow empties the set itself.
	// A paused MD refills only its current set, and only while that has machines.
	if g.Park(Stay, pool, false); g.WantedSet.Size() == 0 && !g.Retiring {
		advance()
	} else if barred.Size() < g.Replicas() {
		g.use(barred)
	}
	if g.md.Spec.Paused {
		g.editSet(barred).Spec.Replicas = 0
	}
}

// KeepOnlySet spares a group with one set the roll that a foreign annotation on its template asks for, and reports whether there is one.
func (g *Group) KeepOnlySet() bool {
	active := g.Active()
	return len(active) == 1 && active[0].Class() == g.Class() && g.match(active[0])
}

// OpenWayBack lets a group go back to its best set though its template has a foreign annotation, and reports whether that took a write.
func (g *Group) OpenWayBack() bool {
	best := g.bestSet()
	return best.Size() > 0 && g.match(best)
}

// WayBackStalls reports whether MCM would not get back to the best set. It waits for that set's unready machines, which may never come.
func (g *Group) WayBackStalls() bool {
	best, surplus := g.bestSet(), g.SetReplicas-g.Replicas()
	deletesFirst := surplus <= 0 || g.ReadyOutside(best) == 0 && best.Size() < g.Replicas()
	waits := len(g.Active()) > 1 && best.Size()-best.Ready() >= max(surplus, 0)+seq.OneIf(deletesFirst)
	// Of two sets with the same template MCM takes the older, so the way back may lead to an empty one.
	return !g.Padded() && (waits || best.Size() > 0 && g.SetOf(best.Class()).Size() == 0)
}

// match gives a set the template's annotations, and reports whether it lacked them. MCM takes only a set that matches for the current one.
func (g *Group) match(set *world.Set) bool {
	wanted := g.md.Spec.Template.Annotations
	differs := !maps.Equal(set.Spec.Template.Annotations, wanted)
	if differs {
		g.editSet(set).Spec.Template.Annotations = maps.Clone(wanted)
	}
	return differs
}

func (g *Group) editSet(set *world.Set) *machinev1.MachineSet {
	after := set.DeepCopy()
	g.setEdit = &effect.Write{Before: set.MachineSet, After: after}
	return after
}

// Freeze returns the write that stops the stored MD's roll and changes nothing else. It ignores whatever has been planned.
func (g *Group) Freeze() effect.Write {
	stored := Observe(g.Group)
	stored.give(Share{Surge: max(stored.SetReplicas+stored.aboutToStart()-stored.Replicas(), 0)}, true)
	return effect.Write{Before: g.MD, After: stored.md}
}
