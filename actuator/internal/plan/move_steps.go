package plan

import (
	"cmp"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

func (p *pool) advanceMoves() {
	for _, m := range slices.Clone(p.moves) {
		switch {
		case m.Released && !m.raised && (m.to == nil || !m.to.wanted()):
			p.redirect(m)
		case p.finished(m):
			p.end(m)
		case m.raised && !m.Released && p.hopeless(m) && p.mayWithdraw(m):
			p.withdraw(m)
		default:
			p.step(m)
		}
	}
}

// redirect finds another place for a machine that has gone first, and whose destination has gone too.
func (p *pool) redirect(m *move) {
	p.end(m)
	groups := those(p.groups, (*group).wanted)
	if len(groups) == 0 {
		return
	}
	room := func(g *group) int32 { return p.zoneOf(g).minimum - p.zoneOf(g).goal() }
	to := slices.MaxFunc(groups, func(a, b *group) int { return cmp.Compare(room(a), room(b)) })
	to = cmp.Or(p.firstUsable(p.zoneOf(to), nil), to)
	next := &move{Move: m.Move, from: m.from, to: to, sent: m.sent, victim: m.victim}
	next.To = to.name()
	p.begin(next)
}

func (p *pool) finished(m *move) bool {
	switch {
	case m.raised:
		// If MCM took another machine, the victim is still there, and is chosen again if it should be.
		return m.sent && (!m.alive() || m.from.caughtUp())
	case m.Released:
		return false
	case m.to == nil || !m.to.wanted():
		return true
	default:
		overdrawn := m.DeleteFirst && m.costsReady() && p.readyToSpare(nil) < 0 || !m.DeleteFirst && p.surgeLeft(nil) < 0
		held := m.misdirected() || len(p.moveHolds(m)) > 0
		return !m.alive() || held || p.stopped(m) || p.aboutToRoll(m.to) || m.to != m.from && p.cooling(m.to) || overdrawn && !m.urgent()
	}
}

// moveHolds returns what keeps a move from draining a serving machine. A move
// that the cloud or a person has asked for, machine by machine, has none.
func (p *pool) moveHolds(m *move) []v1alpha1.Blocker {
	switch m.Cause {
	case world.CauseInterruption, world.CauseRequested, world.CauseMaintenance, world.CauseRebalance, world.CauseNoCapacity:
		return nil
	default:
		if m.urgent() || !m.costsReady() || m.alive() && askedToLeave(*m.victim) != "" {
			return nil
		}
		return p.replacementHolds()
	}
}

// stopped reports whether the move would bring in a revision that has halted.
func (p *pool) stopped(m *move) bool {
	return p.halt != nil && (m.Cause == world.CauseZones || m.Cause == world.CauseRoll)
}

// hopeless reports whether the new machine will not come, and waiting for it serves nothing.
func (p *pool) hopeless(m *move) bool {
	if p.stopped(m) || (p.aboutToRoll(m.to) || m.misdirected() || !m.to.wanted()) && m.to.ready <= m.to.desired() {
		return true
	}
	if p.refused(m.to.failed, v1alpha1.BlockerNoCapacity, v1alpha1.BlockerQuotaExceeded) == nil {
		return false
	}
	returning := m.Cause == world.CauseZones && p.zoneOf(m.to).displaced()
	return m.Cause == world.CauseRebalance || returning || !m.to.wanted() || p.firstUsable(p.zoneOf(m.to), m.to) != nil
}

// mayWithdraw reports whether the destination can give its raise back, and lose no ready machine that the pool needs.
func (p *pool) mayWithdraw(m *move) bool {
	return m.to.resizable() && m.to.size() > 0 && (!m.to.steady() || m.to.ready < m.to.size() || p.readyToSpare(nil)+p.arrived() >= 1)
}

// withdraw undoes a move's raise. From one set MCM removes the machine that never
// came up. From two it may take any, so there the group's roll sheds it, as surge.
func (p *pool) withdraw(m *move) {
	if m.to.steady() {
		m.to.md.Spec.Replicas--
	} else {
		m.to.next.Padding++
	}
	m.raised = false
	if m.to == m.from {
		p.end(m)
	}
}

// step makes whichever of a move's two steps is due.
func (p *pool) step(m *move) {
	if !m.raised && (m.stored || m.to == m.from) && m.to.resizable() && !m.to.isNew {
		p.tryRaise(m)
	}
	if m.Released {
		if m.alive() {
			p.choose(*m.victim, m.Cause)
		}
		return
	}
	p.blockers = append(p.blockers, p.moveHolds(m)...)
	if m.misdirected() {
		p.blockPreserved(*m.victim, m.Cause)
	}
	// The mark goes ahead by a pass, so that MCM has seen it when it picks the machine.
	if !p.mayRelease(m) || m.alive() && !p.choose(*m.victim, m.Cause) {
		return
	}
	if m.costsReady() {
		m.from.ready = max(m.from.ready-1, 0)
	}
	m.from.md.Spec.Replicas = max(m.from.size()-1, 0)
	m.Released = true
}

// tryRaise orders a move's new machine if the budget bears it. That may cost
// more than one: at a new size, MCM stops waiting for terminating machines.
func (p *pool) tryRaise(m *move) {
	if m.DeleteFirst && !m.Released && !m.urgent() {
		return
	}
	before := p.surgeLeft(nil)
	m.to.md.Spec.Replicas++
	m.raised = true
	// After an overshoot, a paused group has a machine too many. That one fills the place that the move has freed.
	if surge := m.to.frozenSurge(); before < 0 && m.Released && !m.urgent() && surge > 0 {
		m.to.give(share{surge: surge - 1}, true)
		return
	}
	after := p.surgeLeft(nil)
	// A pool that is over its budget for good would wait in vain.
	if after < 0 && !m.urgent() && (after < before || p.surgeWillReturn(m)) {
		m.to.md.Spec.Replicas--
		m.raised = false
	}
}

// surgeWillReturn reports whether a machine is leaving, or soon will for another move.
func (p *pool) surgeWillReturn(except *move) bool {
	return slices.ContainsFunc(p.groups, func(g *group) bool { return g.leaving() > 0 }) || slices.ContainsFunc(p.moves, func(m *move) bool {
		return m != except && m.raised && !m.Released && (p.mayRelease(m) || slices.ContainsFunc(m.to.live, world.Machine.Starting))
	})
}

func (p *pool) mayRelease(m *move) bool {
	switch {
	case !m.from.resizable() && !m.from.deleting():
		return false
	case slices.ContainsFunc(m.from.marked, func(other world.Machine) bool { return p.moveOf[other.Name] == nil }):
		return false // MCM might take that one, until its mark is off.
	case m.misdirected(), len(p.moveHolds(m)) > 0:
		return false
	case m.urgent(), !m.costsReady():
		return true
	case !m.raised:
		return m.DeleteFirst
	default:
		return !p.checking && m.to.ready > m.to.desired() && p.readyToSpare(nil)+p.arrived() >= 1
	}
}
