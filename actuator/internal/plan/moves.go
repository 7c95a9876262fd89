package plan

import (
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
	// preserved is true if MCM would remove any other machine of the source before the victim.
	preserved bool
}

func (m *move) idle() bool   { return !m.raised && !m.Released }
func (m *move) alive() bool  { return m.victim != nil && !m.victim.Terminating() }
func (m *move) urgent() bool { return m.alive() && interrupted(*m.victim) }

// misdirected reports whether lowering the source would remove another machine than
// the one that has to go. Where machines change zones, any of the group will do.
func (m *move) misdirected() bool { return m.preserved && m.Cause != world.CauseZones }

// costsReady reports whether lowering the source removes a ready machine.
func (m *move) costsReady() bool {
	return !m.from.steady() || m.alive() && m.victim.Ready() || m.preserved && m.from.ready > 0 || m.from.current().Ready() >= m.from.size()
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
	m := &move{Move: world.Move{Machine: machine.Name, To: to.name(), Cause: cause}, from: from, to: to, victim: &machine, preserved: p.preserves(machine)}
	m.DeleteFirst = p.surgeLeft(nil) < 1
	if m.DeleteFirst && m.costsReady() && p.readyToSpare(nil) < 1 && !m.urgent() {
		return false
	}
	p.begin(m)
	if to.next.Zone != from.next.Zone && from.choice != nil && (cause == world.CauseInterruption || cause == world.CauseRebalance) {
		from.next.Displaced = true
	}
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
	world.CauseShrink:       "the pool is to have fewer machines",
	world.CauseZones:        "the pool's zones, bounds or fallbacks have changed",
	world.CauseOutdated:     "it was made before an edit that OnTrigger kept from rolling",
	world.CauseRoll:         "it is outdated, and its own type cannot be had",
}

func (p *pool) begin(m *move) {
	m.preserved = m.alive() && p.preserves(*m.victim)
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
