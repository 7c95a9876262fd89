package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// resize brings the zones to their targets. What one zone gives and another
// takes is moved within the budget; the rest is grown at once, or shrunk in steps.
func (p *pool) resize() {
	p.splitBounds() // Moves have begun or ended since, and a remainder goes with them.
	p.setTargets()
	var need, surplus int32
	for _, g := range p.groups {
		if g.choice == nil {
			g.surplus = g.goal()
			surplus += g.surplus
		}
	}
	for _, z := range p.zones {
		need += max(z.target-z.have, 0)
		surplus += max(z.have-z.target, 0)
		p.spreadSurplus(z)
	}
	p.resizing = need+surplus > 0
	moves := min(need, surplus)
	p.grow(need - moves)
	p.shrink(surplus - moves)
	p.moveBetweenZones(moves)
	if moves == 0 && !slices.ContainsFunc(p.moves, func(m *move) bool { return m.Cause == world.CauseZones }) {
		for _, g := range p.groups {
			g.next.Joining = false
		}
	}
}

// spreadSurplus takes a zone's surplus from its missing machines first, then from its last fallback.
func (p *pool) spreadSurplus(z *zone) {
	left := z.have - z.target
	for _, onlyMissing := range []bool{true, false} {
		for _, g := range slices.Backward(z.groups) {
			can := g.goal() - g.surplus
			if onlyMissing {
				can -= g.ready
			}
			taken := max(min(can, left), 0)
			g.surplus += taken
			left -= taken
		}
	}
}

func (p *pool) neediest() *zone {
	return slices.MaxFunc(p.zones, func(a, b *zone) int { return cmp.Compare(a.target-a.have, b.target-b.have) })
}

func (p *pool) grow(count int32) {
	for ; count > 0; count-- {
		z := p.neediest()
		z.have++
		i := max(slices.IndexFunc(z.groups, func(g *group) bool { return g.wanted() && !p.cooling(g) }), 0)
		// An empty group that is about to learn its class must not start machines on the old one.
		if g := z.groups[i]; g.wanted() && (!p.checking || g.total > 0 || g.class() == g.wantedClass) {
			g.md.Spec.Replicas++
		}
	}
}

// shrink lowers the groups that have a surplus, by count in all.
func (p *pool) shrink(count int32) {
	if count == 0 {
		return
	}
	step := max(p.budget().unavailable, 1)
	for _, g := range p.groups {
		step -= g.leaving()
	}
	lower := func(g *group, by int32) {
		g.md.Spec.Replicas -= by
		g.surplus -= by
		count -= by
	}
	// MCM removes the machines that never served first, and those need no drain.
	for _, g := range p.groups {
		if g.steady() && g.lowerable() {
			hosts := those(g.live, world.Machine.MayHostPods)
			lower(g, max(min(g.size()-world.Count(hosts), g.surplus, count), 0))
		}
	}
	for ; count > 0 && step > 0; step-- {
		whole := p.readyToSpare(nil) >= 0
		able := those(p.groups, func(g *group) bool {
			return g.surplus > 0 && g.lowerable() && (whole || g.steady() && g.ready < g.size())
		})
		if len(able) == 0 {
			break
		}
		lower(slices.MaxFunc(able, func(a, b *group) int { return cmp.Compare(a.surplus, b.surplus) }), 1)
	}
	if count > 0 {
		p.block(v1alpha1.Blocker{
			Reason:  v1alpha1.BlockerWaitingForBudget,
			Message: fmt.Sprintf("%d more to remove, %d at a time, while the rest are ready", count, max(p.budget().unavailable, 1)),
			Remedy:  "see the other blockers, or raise maxUnavailable",
		})
	}
}

// frozenSurge returns what a paused group keeps above its size.
func (g *group) frozenSurge() int32 {
	if g.steady() || g.size() == 0 {
		return 0
	}
	return shareOf(g.md).surge
}

// resizable reports whether a change of replicas adds or removes just that many machines.
func (g *group) resizable() bool {
	return !g.deleting() && g.next.Padding == 0 && (g.steady() || g.md.Spec.Paused && g.MD.Spec.Paused)
}

func (g *group) lowerable() bool { return g.resizable() && g.size() > 0 && !g.moving() }

func (p *pool) moveBetweenZones(count int32) {
	if count == 0 {
		return
	}
	if holds := p.zoneHolds(); len(holds) > 0 {
		p.blockers = append(p.blockers, holds...)
		return
	}
	for _, from := range p.groups {
		for _, machine := range worstFirst(from.live) {
			if count == 0 || from.surplus == 0 || !from.resizable() {
				break
			}
			if p.moveOf[machine.Name] != nil {
				continue
			}
			z, to := p.zoneWithRoom()
			if to == nil || !p.startMove(from, to, machine, world.CauseZones) {
				break
			}
			z.have++
			from.surplus--
			count--
		}
	}
	if count > 0 {
		p.block(v1alpha1.Blocker{
			Reason:  v1alpha1.BlockerWaitingForBudget,
			Message: fmt.Sprintf("%d more to move between zones or fallbacks", count),
			Remedy:  "see the other blockers, or raise maxSurge",
		})
	}
}

// zoneHolds returns what keeps machines from changing zones. During a roll they
// would arrive on the new revision, so whatever holds the roll holds them too.
func (p *pool) zoneHolds() []v1alpha1.Blocker {
	switch {
	case p.halt != nil:
		return []v1alpha1.Blocker{p.haltBlocker()}
	case len(p.holds) > 0:
		return p.holds
	case p.spec.Rollout.Paused:
		return []v1alpha1.Blocker{p.pausedBlocker()}
	case p.soaking() || p.needsCanary() && slices.ContainsFunc(p.groups, func(g *group) bool { return g.wanted() && g.old() > 0 && g.surplus == 0 }):
		return []v1alpha1.Blocker{{Reason: v1alpha1.BlockerCanarySoaking, Message: "machines change zones once the canary has passed"}}
	default:
		return nil
	}
}

// zoneWithRoom returns the neediest zone that can take a machine, and its group that does.
func (p *pool) zoneWithRoom() (*zone, *group) {
	zones := slices.Clone(p.zones)
	slices.SortStableFunc(zones, func(a, b *zone) int { return cmp.Compare(b.target-b.have, a.target-a.have) })
	for _, z := range zones {
		if z.target <= z.have {
			break
		}
		if to := p.firstUsable(z, nil); to != nil {
			return z, to
		}
		p.blockCooling(z.groups[0])
	}
	return nil, nil
}

// worstFirst orders machines for removal: unready before ready, then oldest first.
func worstFirst(machines []world.Machine) []world.Machine {
	return append(those(machines, func(machine world.Machine) bool { return !machine.Ready() }), those(machines, world.Machine.Ready)...)
}

// removeEmptyGroups deletes the MDs that the spec no longer has, once nothing depends on them.
// Deleting one that has machines would drain them all at once.
func (p *pool) removeEmptyGroups() {
	for _, g := range p.groups {
		g.remove = g.choice == nil && g.MD.Spec.Replicas == 0 && g.desired() == 0 && g.Empty() && !g.moving() && g.next.Halt == nil
	}
}
