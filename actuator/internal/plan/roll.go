package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// roll chooses which groups MCM may roll now, and with what share of the pool's budget.
func (p *pool) roll() {
	var waiting []*group
	for _, g := range p.groups {
		switch {
		case g.deleting() || g.withheld:
		case g.next.Padding < 0:
			p.refill(g)
		case g.choice == nil:
			holds := p.timeHolds()
			if p.retire(g, len(holds) > 0); g.ready > 0 {
				p.blockers = append(p.blockers, holds...)
			}
		case g.old() == 0:
			p.conclude(g)
		case p.halt != nil:
			p.hold(g, retreat)
		case g.size() == 0:
			p.rest(g) // MCM removes its machines, and none needs replacing.
		default:
			waiting = append(waiting, g)
		}
	}
	if len(waiting) > 0 || slices.ContainsFunc(p.groups, func(g *group) bool { return len(g.stragglers) > 0 }) {
		p.blockers = append(p.blockers, p.holds...)
	}
	if len(waiting) > 0 {
		p.shareBudget(p.eligible(waiting))
	}
}

// eligible holds the groups that may not roll now, and returns the rest, those under way first.
func (p *pool) eligible(waiting []*group) (groups []*group) {
	for _, g := range waiting {
		switch {
		case p.neverWorked(g):
			p.vacate(g)
		case len(p.holds) > 0, g.moving(), g.changingSize(), g.growsInMidRoll(), g.mayHaveBarred(), p.keepsUnready(g):
			p.hold(g, stay)
			// MCM finishes even a paused roll once the new set has all the replicas.
			if len(p.timeHolds()) > 0 && !g.moving() && g.class() == g.wantedClass {
				g.pad()
			}
		case g.barredSet() != nil:
			p.shedBarred(g)
		case p.outOfService(g):
			p.pin(g)
		default:
			groups = append(groups, g)
		}
	}
	// A zone that is sold out would sit on the surge, so it lets the others go first.
	othersWait := slices.ContainsFunc(groups, func(g *group) bool { return !p.cooling(g) && !g.running() })
	groups = slices.DeleteFunc(groups, func(g *group) bool {
		refused := p.refused(g.fresh.Members(), v1alpha1.BlockerNoCapacity) != nil
		yields := p.cooling(g) && (othersWait && (refused || !g.running()) || p.rollsIntoFallback(g))
		if yields {
			p.hold(g, shed)
			p.blockCooling(g)
		}
		return yields
	})
	order := func(g *group) int {
		return slices.Index([]bool{g.running(), g.fresh.Size() > 0 && !p.cooling(g), !p.cooling(g), true}, true)
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(order(a), order(b)) })
	return groups
}

// changingSize reports whether a group has to reach its size before it begins to
// roll. MCM would otherwise fill the whole surge, beside the terminating machines.
func (g *group) changingSize() bool {
	growing := g.total < g.size() && g.total > 0 && g.terminating > 0 && g.resized(g.size())
	return g.steady() && (g.surplus > 0 || g.total > g.size() || growing)
}

// growsInMidRoll reports whether this plan raises the size of a group that MCM is rolling. At a new
// size MCM fills the whole surge, beside the terminating machines, so the group is paused for that step.
func (g *group) growsInMidRoll() bool {
	return !g.MD.Spec.Paused && g.size() > g.MD.Spec.Replicas && g.terminating > 0 && len(g.Active()) > 1
}

// neverWorked reports whether a group has only outdated machines that never
// served. They cost nothing to drop, so a mistake is not slow to correct. A
// restored machine looks new for a moment, so an old group needs a failure as proof.
func (p *pool) neverWorked(g *group) bool {
	serves := func(machine world.Machine) bool {
		return !machine.Starting() || !g.next.Unproven && machine.MayHostPods()
	}
	return g.fresh.Size() == 0 && g.next.Padding == 0 && !p.spec.Rollout.Paused && !p.unfit && !g.moving() &&
		!slices.ContainsFunc(g.live, serves) && (g.next.Unproven || p.anyFailed(g, g.live))
}

// anyFailed reports whether one of some machines has shown that it will not come up.
func (p *pool) anyFailed(g *group, machines []world.Machine) bool {
	return slices.ContainsFunc(machines, func(machine world.Machine) bool { return machine.CloudFailed() || p.overdue(g, machine) })
}

// shareBudget spreads the budget over the groups, and then tops up those that run with what is left.
func (p *pool) shareBudget(groups []*group) {
	if p.needsCanary() {
		p.tryCanary(groups)
		return
	}
	probing := p.needsProbe()
	for i, g := range groups {
		offer := p.offer(g, int32(len(groups)-i)) //nolint:gosec // A pool has few groups.
		switch {
		case probing:
			p.probe(g, offer.surge)
		case !p.verified() && !p.reverting() && g.fresh.Size() > 0:
			p.probe(g, 0) // Without a surge, the first new machine takes an old one's place. No second one goes unverified.
		case offer == share{} && g.class() == g.wantedClass && p.readyToSpare(g) < 0:
			p.pin(g)
			p.blockBudget(g)
		case offer == share{}:
			p.awaitBudget(g)
		default:
			p.run(g, offer)
		}
	}
	for _, g := range groups {
		onTrial := !p.verified() && !p.reverting() && g.fresh.Size() > 0
		if probing || onTrial || !g.running() || g.next.Padding != 0 {
			continue
		}
		if offer := p.offer(g, 0); offer != (share{}) {
			p.run(g, offer)
		}
	}
}

// offer returns the share that a group may have, when so many groups, itself
// included, are yet to be served. With none, it takes all that it can use.
func (p *pool) offer(g *group, unserved int32) share {
	size := g.desired()
	excess := max(g.total-size, 0)
	var had share
	if g.running() {
		had = shareOf(g.md)
	}
	fair := func(free int32) int32 { return (max(free, 0) + max(unserved, 1) - 1) / max(unserved, 1) }
	held := max(g.peak(g.md)-size, 0)
	useful := max(size-g.fresh.Size()+excess+g.terminating, 1)
	offer := share{surge: max(min(p.surgeLeft(g), max(had.surge, min(held+fair(p.surgeLeft(nil)), useful))), 0)}

	spare := p.readyToSpare(g)
	if spare < 0 {
		// Other groups are short, so no ready machine may go. MCM takes the unready ones first.
		gaps := g.gaps()
		if g.ready > size {
			return share{} // It would take those above the group's size too.
		}
		if gaps > 0 && p.budget().surge == 0 {
			return share{unavailable: 1}
		}
		return share{surge: min(max(offer.surge, min(excess, 1)), gaps)}
	}
	// With machines above its size, a surge of one starts nothing, and lets the group shed them.
	shedding := min(excess, 1)
	offer.unavailable = min(had.unavailable, spare)
	if max(offer.surge, shedding) == 0 || unserved == 0 {
		missing := size - g.floor(g.md)
		offer.unavailable = max(offer.unavailable, min(missing+fair(p.readyToSpare(nil)), spare, g.old()+missing))
	}
	if offer.unavailable == 0 {
		offer.surge = max(offer.surge, shedding)
	}
	return offer
}

// run lets MCM roll the group.
func (p *pool) run(g *group, s share) {
	// If every set reaches zero at once, MCM creates all the machines without waiting for the old ones to go.
	if g.fresh.Size() == 0 && s.surge <= g.terminating+max(g.total-g.size(), 0) {
		s.unavailable = min(s.unavailable, g.size()-1)
		if s == (share{}) {
			p.vacate(g)
			return
		}
	}
	p.advance(g)
	g.release(s)
}

// advance puts the group's template on the wanted class, and remembers the way back.
func (p *pool) advance(g *group) {
	switching := g.class() != g.wantedClass
	if p.rolling && !g.isNew && (switching || g.next.Roll == nil && g.old() > 0) {
		roll := cmp.Or(g.next.Roll, &world.Roll{})
		roll.Since = stamp(p.Now)
		_, ours := g.classes[g.class()]
		failed := g.next.Unproven && !g.Empty()
		if ours && switching && !failed && g.steady() && (roll.Class == "" || g.ready > 0) {
			roll.Class, roll.Node = g.class(), withRepelling(g.md.Spec.Template.Spec.NodeTemplateSpec, false)
		}
		g.next.Roll = roll
		if g.old() > 0 {
			g.note("RollingGroup", fmt.Sprintf("Rolling %s to revision %s", g.name(), g.classes[g.wantedClass].Revision()))
		}
	}
	g.md.Spec.Template.Spec.Class.Name = g.wantedClass
}

// conclude looks after a group that has no outdated machine left to replace.
func (p *pool) conclude(g *group) {
	switch {
	case g.fresh.Size() == 0:
	case p.halt != nil && g.ready == 0 && !g.moving() && p.lastGoodClass(g) != "" && !slices.ContainsFunc(g.live, world.Machine.MayHostPods):
		p.vacate(g)
		return
	default:
		p.advance(g)
	}
	p.rest(g)
}

// endRoll drops the roll's records once the whole pool is on the wanted revision.
func (p *pool) endRoll() {
	if !p.rolling || p.halt != nil || p.checking || p.soaking() {
		return
	}
	for _, g := range p.groups {
		behind := g.old() > 0 || len(g.unread) > 0 || g.wanted() && (g.isNew || g.MD.Spec.Template.Spec.Class.Name != g.wantedClass || g.fresh == nil || g.fresh.Ready() < g.desired())
		g.each(func(set *world.Set, machine world.Machine) { behind = behind || g.outdated(set, machine) })
		if behind {
			return
		}
	}
	p.rolling = false
	for _, g := range p.groups {
		g.next.Roll, g.next.Canary, g.next.Shelved, g.next.Verified, g.next.From = nil, nil, nil, "", ""
	}
}
