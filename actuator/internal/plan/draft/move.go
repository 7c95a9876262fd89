package draft

import (
	"slices"

	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// Move is the one way in which Furrow replaces one machine. Its record is written on the source before the
// destination is touched, and dropped there before the destination drops its own. So whichever write is
// the last before a crash, the pool's size can be read off the MDs.
type Move struct {
	record.Move
	// To is nil if the destination's MD is gone.
	From, To *Group
	IsRaised bool
	// IsStored is true once the record is in the cluster, and LoweringStored once the lowering is.
	IsStored, LoweringStored bool
	// Victim is nil once the machine is gone.
	Victim *world.Machine
	// Preserved is true if MCM would remove any other machine of the source before the victim.
	Preserved bool
}

// MoveStep is how far a move has come. With a surge it is raised and then lowered, and without one the other way round.
type MoveStep int

// The steps of a move.
const (
	Recorded MoveStep = iota
	Raised
	Lowered
	Made
)

// Step returns how far the move has come.
func (m *Move) Step() MoveStep {
	switch {
	case m.IsRaised && m.IsLowered:
		return Made
	case m.IsRaised:
		return Raised
	case m.IsLowered:
		return Lowered
	default:
		return Recorded
	}
}

// Alive reports whether the machine has yet to be deleted.
func (m *Move) Alive() bool { return m.Victim != nil && !m.Victim.Terminating() }

// Missed reports whether MCM has answered the move's step down with another machine than the marked one, as it may among several sets.
func (m *Move) Missed() bool { return m.LoweringStored && m.Alive() && m.From.CaughtUp() }

// Urgent reports whether the cloud is taking the machine, so that the budget does not hold for it.
func (m *Move) Urgent() bool { return m.Alive() && m.Victim.Interrupted() }

// CostsReady reports whether lowering the source removes a ready machine.
func (m *Move) CostsReady() bool {
	if m.From.Defunct() {
		return false
	}
	return !m.From.OneSet() || m.Alive() && m.Victim.Ready() || m.Preserved && m.From.Ready > 0 || m.From.CurrentSet().Ready() >= m.From.Replicas()
}

// FillsGap reports whether the move makes up for a ready machine that a retiring group lacks. Its destination's roll may be waiting for that.
func (m *Move) FillsGap() bool { return m.From.Retiring && (m.IsLowered || !m.CostsReady()) }

// MoveOf returns the move that replaces a machine, or nil.
func (p *Pool) MoveOf(machine world.Machine) *Move { return p.moveOf[machine.Name] }

// Begin adds a move to the pool and to its groups.
func (p *Pool) Begin(m *Move) {
	m.Preserved = m.Alive() && p.Preserved(*m.Victim)
	p.Moves, m.From.Moves, p.moveOf[m.Machine] = append(p.Moves, m), append(m.From.Moves, m), m
	if m.To != nil && m.To != m.From {
		m.To.Moves = append(m.To.Moves, m)
	}
}

// End drops a move.
func (p *Pool) End(m *Move) {
	this := func(other *Move) bool { return other == m }
	p.Moves, m.From.Moves, p.Ended = slices.DeleteFunc(p.Moves, this), slices.DeleteFunc(m.From.Moves, this), append(p.Ended, m)
	if m.To != nil {
		m.To.Moves = slices.DeleteFunc(m.To.Moves, this)
	}
	delete(p.moveOf, m.Machine)
}

// ForgetMoves drops every move of a pool that is being emptied. The replicas of both steps simply count as the pool's.
func (p *Pool) ForgetMoves() {
	p.Moves = nil
	clear(p.moveOf)
	for _, g := range p.Groups {
		g.Moves = nil
	}
}
