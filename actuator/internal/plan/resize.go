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
	enlarged := p.brandNew() || p.desired() < max(p.spec.Minimum, p.inherited)
	p.grow(need - moves)
	if enlarged {
		p.recordEnlargement()
	}
	p.shrinkToBounds(surplus - moves)
	p.moveBetweenZones(moves)
	p.recordDisplacement()
	if moves == 0 && !slices.ContainsFunc(p.moves, func(m *move) bool { return m.Cause == world.CauseZones }) {
		for _, g := range p.groups {
			g.next.Joining = false
		}
	}
}

// spreadSurplus takes a zone's surplus from the groups whose machines cost least to lose.
func (p *pool) spreadSurplus(z *zone) {
	if z.have <= z.target {
		return
	}
	for _, l := range p.cheapestIn(z)[:z.have-z.target] {
		l.g.surplus++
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
			g.scaled = scaling{by: g.scaled.by + 1, atOnce: true}
		}
	}
}

// shrinkToBounds removes count machines. A scale-down is held by nothing. But where another pool takes
// over, or a zone or fallback has been dropped, the machines are being replaced, however the edits were cut.
func (p *pool) shrinkToBounds(count int32) {
	var successors []string
	var holds, holdsOfDropped []v1alpha1.Blocker
	if count > 0 && p.hostsPods() {
		successors = p.successors()
		holds = p.successorHolds(successors)
		if len(p.inSpec(successors)) > 0 {
			holds = append(holds, p.replacementHolds()...)
		}
		holdsOfDropped = p.replacementHolds()
	}
	// Once a hand-over waits, a machine that has yet to serve is the repair of one that did.
	waiting := slices.ContainsFunc(p.groups, func(g *group) bool { return g.Progress.Successors != nil })
	for _, g := range p.groups {
		g.next.Successors = successors
	}
	var reasons []v1alpha1.Blocker
	p.shrink(count, func(l loss) bool {
		switch {
		case len(holds) > 0 && (l.standing > neverServed || waiting):
			reasons = holds
		case len(holdsOfDropped) > 0 && l.g.choice == nil && l.disturbs():
			reasons = holdsOfDropped
		default:
			return true
		}
		return false
	})
	p.blockers = append(p.blockers, reasons...)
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

// moveBetweenZones starts to replace count machines with machines of other zones or fallbacks, the cheapest first.
func (p *pool) moveBetweenZones(count int32) {
	if count == 0 {
		return
	}
	if holds := p.rollHolds(); len(holds) > 0 {
		p.blockers = append(p.blockers, holds...)
		return
	}
	holds, held := p.timeHolds(), false
	for _, from := range those(p.groups, func(g *group) bool { return g.surplus > 0 && g.resizable() }) {
		for _, l := range those(p.losses(from), func(l loss) bool { return l.standing != missing }) {
			if count == 0 || from.surplus == 0 {
				break
			}
			if len(holds) > 0 && (l.disturbs() || !from.steady()) {
				held = true
				continue
			}
			z, to := p.zoneWithRoom()
			if to == nil || l.dependsOnPods() && (p.surgeLeft(nil) < 1 && p.readyToSpare(nil) < 1 || !p.knowsPods()) {
				break
			}
			if !p.startMove(from, to, l.machine, world.CauseZones) {
				break
			}
			z.have++
			from.surplus--
			count--
		}
	}
	switch {
	case count == 0:
	case held:
		p.blockers = append(p.blockers, holds...)
	default:
		p.block(v1alpha1.Blocker{
			Reason:  v1alpha1.BlockerWaitingForBudget,
			Message: fmt.Sprintf("%d more to move between zones or fallbacks", count),
			Remedy:  "see the other blockers, or raise maxSurge",
		})
	}
}

// rollHolds returns what keeps any machine from changing zones during a roll, since it would arrive on the
// new revision. A pause and a window are not among them: those hold only the machines that serve.
func (p *pool) rollHolds() []v1alpha1.Blocker {
	switch {
	case p.halt != nil:
		return []v1alpha1.Blocker{p.haltBlocker()}
	case len(those(p.holds, isTimeHold)) < len(p.holds):
		return p.holds
	case p.soaking() || p.needsCanary() && slices.ContainsFunc(p.groups, func(g *group) bool { return g.wanted() && g.old() > 0 && g.surplus == 0 }):
		return slices.Concat(p.holds, []v1alpha1.Blocker{{Reason: v1alpha1.BlockerCanarySoaking, Message: "machines change zones once the canary has passed"}})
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

// removeEmptyGroups deletes the MDs that the spec no longer has, once nothing depends on them.
// Deleting one that has machines would drain them all at once.
func (p *pool) removeEmptyGroups() {
	for _, g := range p.groups {
		g.remove = g.choice == nil && g.MD.Spec.Replicas == 0 && g.desired() == 0 && g.Empty() && !g.moving() && g.next.Halt == nil
	}
}
