package mcmspec

import (
	"github.com/furrow-dev/furrow/internal/world"
)

// In a plain roll MCM chooses which machine goes, and when. Where Furrow has to name each one, the MD stays paused,
// and its replicas are what its sets have between them. The difference from the group's size is kept as padding.
// MCM then adds a machine only for Add and removes one only for TakeOut, so nothing moves while the manager is down.

// MayAdd reports whether Add would start just the machines that it is asked for.
func (g *Group) MayAdd() bool {
	if !g.Observed() || g.Replicas() != g.MD.Spec.Replicas {
		return false
	}
	if g.WantedSet.Size() == 0 {
		return (g.WantedSet == nil || g.WantedSet.DeletionTimestamp == nil) && (len(g.Active()) > 1 || g.SetReplicas == g.Replicas())
	}
	return g.WasParked() && g.StoredClass() == g.WantedClass && g.SetReplicas == g.Kept()
}

// Add starts some machines of the wanted class, which the group must be on.
func (g *Group) Add(count int32) {
	if g.WantedSet.Size() == 0 {
		// A paused MD gives all its replicas to a set that is alone, so the wanted one has to begin as a surge.
		g.give(Share{Surge: max(g.SetReplicas+count-g.Replicas(), 0)}, true)
		g.seed = count
		g.hideSeed()
		return
	}
	g.level(count)
}

// hideSeed keeps MCM from finishing the roll before the next pass has padded the group, if the new set begins with all the replicas.
// A manager that is slower than a boot would otherwise lose the old machine, and padding that came in that instant would start a third.
func (g *Group) hideSeed() {
	if g.seed >= g.Replicas() {
		g.stepping = seeding
	}
}

// Seeding reports whether the group is in that step.
func (g *Group) Seeding() bool { return g.stepping == seeding }

// MayTakeOut reports whether TakeOut would remove just the chosen machine.
func (g *Group) MayTakeOut() bool {
	return g.MayStep() || g.atRest() && len(g.Active()) == 1 && g.SetReplicas == g.Replicas()
}

// TakeOut removes a machine that was chosen in an earlier pass. The group keeps its size.
func (g *Group) TakeOut(machine world.Machine) {
	if g.level(-1); len(g.Active()) > 1 {
		g.stepping = machine.Name
		g.keepSets()
	}
}

// level pauses the MD, with the replicas that its sets have and some more or fewer.
func (g *Group) level(change int32) {
	by := g.SetReplicas + change - g.Replicas()
	g.md.Spec.Replicas += by
	g.Record.Padding += by
	g.give(Share{}, true)
}
