package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// A move is the one way in which Furrow replaces one machine. Its record is
// written on the source before the destination is touched, and dropped there
// before the destination drops its own. So whichever write is the last before a
// crash, the pool's size can be read off the MDs.
type move struct {
	world.Move
	// to is nil if the destination's MD is gone.
	from, to *group
	raised   bool
	// stored is true once the record is in the cluster, and sent once its release is.
	stored, sent bool
	// victim is nil once the machine is gone.
	victim *world.Machine
}

func (m *move) idle() bool   { return !m.raised && !m.Released }
func (m *move) alive() bool  { return m.victim != nil && !m.victim.Terminating() }
func (m *move) urgent() bool { return m.alive() && interrupted(*m.victim) }

// costsReady reports whether lowering the source removes a ready machine.
func (m *move) costsReady() bool {
	return !m.from.steady() || m.alive() && m.victim.Ready() || m.from.current().Ready() >= m.from.size()
}

func (p *pool) linkMoves() {
	for _, from := range p.groups {
		victims := map[string]*world.Machine{}
		if len(from.next.Moves) > 0 {
			for machine := range from.Machines() {
				victims[machine.Name] = &machine
			}
		}
		for _, record := range from.next.Moves {
			m := &move{Move: record, from: from, stored: true, sent: record.Released, victim: victims[record.Machine]}
			if i := slices.IndexFunc(p.groups, func(g *group) bool { return g.name() == record.To && !g.isNew }); i >= 0 {
				m.to = p.groups[i]
				m.raised = slices.Contains(m.to.next.Arrivals, record.Machine)
			}
			p.begin(m)
		}
		p.discountVictims(from)
	}
}

// discountVictims stops counting machines as ready that MCM has been told to remove.
func (p *pool) discountVictims(g *group) {
	var staying int32
	for _, machine := range g.live {
		m := p.moveOf[machine.Name]
		tally(&staying, machine.Ready() && (m == nil || !m.Released))
	}
	g.ready = min(g.ready, staying)
}

// recordsOf returns what a group stores of the moves. An arrival outlives its
// move by one write, in case the write that drops the move fails.
func (p *pool) recordsOf(g *group) (moves []world.Move, arrivals []string) {
	for _, m := range g.moves {
		if m.from == g {
			moves = append(moves, m.Move)
		}
		if m.to == g && m.raised {
			arrivals = append(arrivals, m.Machine)
		}
	}
	for _, m := range p.ended {
		if m.to == g && m.raised && m.from != g {
			arrivals = append(arrivals, m.Machine)
		}
	}
	slices.Sort(arrivals)
	return moves, arrivals
}

func (g *group) moving() bool { return len(g.moves) > 0 }

// startMove begins to replace a machine if the budget has room, new one first where it can.
func (p *pool) startMove(from, to *group, machine world.Machine, cause world.Cause) bool {
	// The last arrival of an earlier move of this machine would pass for this one's.
	if slices.ContainsFunc(p.groups, func(g *group) bool { return slices.Contains(g.Progress.Arrivals, machine.Name) }) {
		return false
	}
	// A machine that has come for another one is not the group's to give until that one has gone.
	own := from.desired()
	for _, m := range from.moves {
		if m.from == from && (!m.Released || !m.raised) {
			own--
		}
	}
	if own < 1 {
		return false
	}
	m := &move{Move: world.Move{Machine: machine.Name, To: to.name(), Cause: cause}, from: from, to: to, victim: &machine}
	m.DeleteFirst = p.surgeLeft(nil) < 1
	if m.DeleteFirst && m.costsReady() && p.readyToSpare(nil) < 1 && !m.urgent() {
		return false
	}
	p.begin(m)
	where := ""
	if to != from {
		market := to.market()
		where = fmt.Sprintf(" with a %s %s machine in %s", market.capacity, market.machineType, to.name())
	}
	if to.choice.rank > 0 && to != from {
		from.note("UsingFallback", fmt.Sprintf("Pool %s falls back%s", p.name, where))
	}
	from.note("ReplacingMachine", fmt.Sprintf("Replacing machine %s%s: %s", machine.Name, where, explanations[cause]))
	p.step(m)
	return true
}

var explanations = map[world.Cause]string{
	world.CauseInterruption: "the cloud is taking it",
	world.CauseRequested:    "it has the annotation " + v1alpha1.AnnotationReplace,
	world.CauseMaintenance:  "the cloud has scheduled maintenance for it",
	world.CauseRebalance:    "the cloud hints that it is at risk",
	world.CauseExpired:      "it is older than expireAfter",
	world.CauseNoCapacity:   "the cloud has no capacity for it",
	world.CauseZones:        "the pool's zones, bounds or fallbacks have changed",
	world.CauseRoll:         "it is outdated, and its own type cannot be had",
}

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

func (p *pool) begin(m *move) {
	p.moves, m.from.moves, p.moveOf[m.Machine] = append(p.moves, m), append(m.from.moves, m), m
	if m.to != nil && m.to != m.from {
		m.to.moves = append(m.to.moves, m)
	}
}

func (p *pool) end(m *move) {
	this := func(other *move) bool { return other == m }
	p.moves, m.from.moves = slices.DeleteFunc(p.moves, this), slices.DeleteFunc(m.from.moves, this)
	if m.to != nil {
		m.to.moves = slices.DeleteFunc(m.to.moves, this)
	}
	delete(p.moveOf, m.Machine)
	p.ended = append(p.ended, m)
}

// dropMoves forgets every move, where the whole pool is being emptied.
func (p *pool) dropMoves() {
	p.moves = nil
	clear(p.moveOf)
	for _, g := range p.groups {
		g.moves = nil
	}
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
		return !m.alive() || p.stopped(m) || p.aboutToRoll(m.to) || m.to != m.from && p.cooling(m.to) || overdrawn && !m.urgent()
	}
}

// stopped reports whether the move would bring in a revision that has halted.
func (p *pool) stopped(m *move) bool {
	return p.halt != nil && (m.Cause == world.CauseZones || m.Cause == world.CauseRoll)
}

// hopeless reports whether the new machine will not come, and waiting for it serves nothing.
func (p *pool) hopeless(m *move) bool {
	if p.stopped(m) || p.aboutToRoll(m.to) && m.to.ready <= m.to.desired() {
		return true
	}
	if p.refused(m.to.failed, v1alpha1.BlockerNoCapacity, v1alpha1.BlockerQuotaExceeded) == nil {
		return false
	}
	return m.Cause == world.CauseRebalance || !m.to.wanted() || p.firstUsable(p.zoneOf(m.to), m.to) != nil
}

// mayWithdraw reports whether the destination can give its raise back, and lose no ready machine that the pool needs.
func (p *pool) mayWithdraw(m *move) bool {
	return m.to.resizable() && m.to.size() > 0 && (!m.to.steady() || m.to.ready < m.to.size() || p.readyToSpare(nil) >= 1)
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
		return m != except && m.raised && !m.Released && slices.ContainsFunc(m.to.live, world.Machine.Starting)
	})
}

func (p *pool) mayRelease(m *move) bool {
	switch {
	case !m.from.resizable() && !m.from.deleting():
		return false
	case slices.ContainsFunc(m.from.marked, func(other world.Machine) bool { return p.moveOf[other.Name] == nil }):
		return false // MCM might take that one, until its mark is off.
	case m.urgent(), !m.costsReady():
		return true
	case !m.raised:
		return m.DeleteFirst
	default:
		return !p.checking && m.to.ready > m.to.desired() && p.readyToSpare(nil) >= 1
	}
}
