package moves

import (
	"cmp"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/budget"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/holds"
	"github.com/furrow-dev/furrow/actuator/internal/plan/leave"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/trial"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// Advance takes each move that is under way one step further, or ends it.
func Advance(p *draft.Pool) {
	for _, m := range slices.Clone(p.Moves) {
		switch {
		case m.Step() == draft.Lowered && !hasDestination(m):
			redirect(p, m)
		case finished(p, m):
			p.End(m)
		case m.To != nil && budget.Of(p).FillFromSurplus(m, m.To):
			m.IsRaised = true
		case budget.Of(p).FillFromSurplus(m, m.From):
			p.End(m) // The source has its size back. If it should be smaller, another move begins.
		case fillFromHeld(p, m):
		case m.Step() == draft.Raised && hopeless(p, m) && mayWithdraw(p, m):
			m.To.Withdraw()
			if m.IsRaised = false; m.To == m.From {
				p.End(m)
			}
		case m.Step() == draft.Raised && giveUpEmptied(p, m):
		default:
			step(p, m)
		}
	}
}

// fillFromHeld gives a freed place the new machine of a move that a hold keeps from going on, and reports
// whether it did. In a pool that a lower maxSurge has left with too many machines, ordering another would add to them.
func fillFromHeld(p *draft.Pool, m *draft.Move) bool {
	if m.Step() != draft.Lowered || !m.LoweringStored || m.Alive() || !budget.Of(p).OverSurge() {
		return false
	}
	i := slices.IndexFunc(p.Moves, func(other *draft.Move) bool {
		return other.Step() == draft.Raised && other.To == m.To && len(holdsOn(p, other)) > 0
	})
	if i >= 0 {
		m.IsRaised, p.Moves[i].IsRaised = true, false
	}
	return i >= 0
}

func hasDestination(m *draft.Move) bool { return m.To != nil && m.To.Open() }

// redirect finds another place for a machine that has gone first, and whose destination has gone too.
func redirect(p *draft.Pool, m *draft.Move) {
	open := seq.Where(p.Groups, (*draft.Group).Open)
	if len(open) == 0 {
		return // The move keeps the machine's place in the pool's size until a new zone has its MD.
	}
	p.End(m)
	need := func(g *draft.Group) int32 { return p.ZoneOf(g).Minimum - p.ZoneOf(g).AfterMoves() }
	to := slices.MaxFunc(open, func(a, b *draft.Group) int { return cmp.Compare(need(a), need(b)) })
	next := &draft.Move{Move: m.Move, From: m.From, To: cmp.Or(FirstUsable(p, p.ZoneOf(to), nil), to), LoweringStored: m.LoweringStored, Victim: m.Victim}
	next.Destination = next.To.Name()
	p.Begin(next)
}

// finished reports whether a move is done, or has made no step and had better be decided again.
func finished(p *draft.Pool, m *draft.Move) bool {
	switch m.Step() {
	case draft.Made:
		// If MCM took another machine, the victim is still there, and is chosen again if it should be.
		return m.LoweringStored && !m.Alive() || m.Missed()
	case draft.Recorded:
		return !hasDestination(m) || misdirected(m) || len(holdsOn(p, m)) > 0 || goesOtherwise(p, m) || halted(p, m) ||
			awaitsRoll(p, m) || emptiedInMidRoll(m) || m.To != m.From && p.Cooling(m.To) || budget.Of(p).Overdrawn(m) ||
			m.DeleteFirst && !m.Urgent() && needsPadding(m.From)
	default:
		return false
	}
}

// goesOtherwise reports whether a move's machine has gone or is going without the move: by an autoscaler's
// step down, or as an interrupted one that is simply deleted. A step of the move would then count it twice.
func goesOtherwise(p *draft.Pool, m *draft.Move) bool {
	return !m.Alive() || m.From.LoweredFor(*m.Victim) || m.Urgent() && !movesInterrupted(p, m.From, *m.Victim)
}

// misdirected reports whether lowering the source would remove another machine than the one that has to go. Where machines change zones, any of the group will do.
func misdirected(m *draft.Move) bool { return m.Preserved && m.Cause != record.CauseZones }

// holdsOn returns what keeps a move from draining a serving machine.
func holdsOn(p *draft.Pool, m *draft.Move) []v1alpha1.Blocker {
	if describe(m.Cause).overridesHolds || m.From.Evacuated || m.Urgent() || !m.CostsReady() || m.Alive() && AskedToLeave(*m.Victim) {
		return nil
	}
	return holds.OnReplacement(p)
}

// halted reports whether the move would bring in a revision that has halted.
func halted(p *draft.Pool, m *draft.Move) bool {
	return p.Halt != nil && (m.Cause == record.CauseZones || m.Cause == causeRoll)
}

// hopeless reports whether the new machine will not come, or is of no use, so that waiting for it serves nothing.
func hopeless(p *draft.Pool, m *draft.Move) bool {
	// Only the destination's roll replaces an outdated machine that takes no pods, or gives a stranded group a set to grow. The move parks that roll.
	barred := m.To.CurrentSet() == nil && slices.ContainsFunc(m.To.Live, world.Machine.TakesNoPods)
	if halted(p, m) || emptiedInMidRoll(m) || (awaitsRoll(p, m) || barred || m.To.Stranded() || misdirected(m) || !m.To.Open()) && m.To.Ready <= m.To.Desired() {
		return true
	}
	if !slices.ContainsFunc(m.To.Live, p.NoRoomFor) {
		return false
	}
	returning := m.Cause == record.CauseZones && p.ZoneOf(m.To).Displaced()
	return m.Cause == causeRebalance || m.Cause == causeReturn || returning || !m.To.Open() || FirstUsable(p, p.ZoneOf(m.To), m.To) != nil
}

// mayWithdraw reports whether the destination can give its raise back, and lose no ready machine that the pool needs.
func mayWithdraw(p *draft.Pool, m *draft.Move) bool {
	// Among several sets the replica only becomes padding, so a group that has some already can give it back too.
	able := m.To.Resizable() || m.To.Raisable() && !m.To.OneSet()
	return able && m.To.Replicas() > m.To.Record.Padding && (!m.To.OneSet() || m.To.Ready < m.To.Replicas() || budget.Of(p).CoversMove())
}

// step makes whichever of a move's two steps is due. Another group is raised only once the source's record is stored.
func step(p *draft.Pool, m *draft.Move) {
	raiseIsDue := !m.IsRaised && (m.Urgent() || (!m.DeleteFirst || m.IsLowered) && !isGivingOneUp(m.To))
	if raiseIsDue && (m.IsStored || m.To == m.From) && (m.To.Resizable() || m.FillsGap() && m.To.Raisable()) && !m.To.IsNew {
		budget.Of(p).Raise(m, func() bool { return surgeWillReturn(p, m) })
	}
	// A machine that another move has left as padding in this group fills the place.
	if raiseIsDue && m.Step() == draft.Lowered && m.To == m.From && m.To.SparesPadding() {
		m.To.Record.Padding, m.IsRaised = m.To.Record.Padding-1, true
	}
	if m.IsLowered {
		// The mark stays until MCM has answered. After that, it would make MCM take this machine where an unready one is meant.
		if m.Alive() && !m.Missed() {
			p.Machines.Choose(*m.Victim, m.Cause)
		}
		return
	}
	if m.Alive() {
		leave.ProtectionOf(p, *m.Victim) // The answer is then there when the new machine is.
	}
	if p.Block(holdsOn(p, m)...); misdirected(m) {
		p.BlockPreserved(*m.Victim, "it leaves after that: "+describe(m.Cause).explanation)
	}
	switch {
	case mayLower(p, m):
		lower(p, m)
	case waitsForItsSource(p, m):
		m.From.Withdraw()
		m.IsLowered = true
	case m.Alive() && m.Victim.Chosen() && m.IsRaised && m.To != nil && m.To.Ready > m.To.Desired() && len(p.Target.Nodes) == 0 && len(holdsOn(p, m)) == 0:
		// A new manager has read no Node yet. If that took the mark off, one that keeps dying would never get further.
		p.Machines.KeepChosen(*m.Victim)
	}
}

// lower removes a move's old machine, once that has made the steps before its drain and MCM has had a pass to see its mark.
func lower(p *draft.Pool, m *draft.Move) {
	switch {
	case !m.Alive() || leave.Cleared(p, *m.Victim, m.Cause) && p.Machines.Choose(*m.Victim, m.Cause):
		budget.Of(p).Lower(m)
	case m.IsRaised && m.Victim.Ready() && p.Departure(*m.Victim).UnderWay():
		m.From.Discount() // Its Node is cordoned, so no other decider may count on it.
	}
}

// waitsForItsSource reports whether a move lacks budget for its source's unready machines, which only that group's roll
// replaces, and the move parks the roll. The move then leaves its step down to the roll, which sheds an unready machine.
// So it does if the source cannot be lowered, since it needs its padding to keep MCM from finishing the roll.
func waitsForItsSource(p *draft.Pool, m *draft.Move) bool {
	from := m.From
	if m.Step() != draft.Raised || m.Alive() && m.Cause != record.CauseZones || m.To == from || m.To.Ready <= m.To.Desired() ||
		len(holdsOn(p, m)) > 0 || !from.Open() || from.OneSet() {
		return false
	}
	return needsPadding(from) || from.Resizable() && from.Ready < from.Desired() && !budget.Of(p).CoversMove()
}

// needsPadding reports whether a group cannot be lowered until its roll has gone on, which any move parks.
func needsPadding(g *draft.Group) bool { return g.Padded() && !g.Stepping() && !g.SparesPadding() }

// isGivingOneUp reports whether a group has been lowered for a machine that MCM has yet to delete. A raise now
// would either cancel the lowering, so that the machine stays, or make MCM delete it and create another at once.
func isGivingOneUp(g *draft.Group) bool {
	return slices.ContainsFunc(g.Live, g.LoweredFor) || slices.ContainsFunc(g.Moves, func(m *draft.Move) bool {
		return m.From == g && m.IsLowered && m.Alive() && !m.Missed()
	})
}

// surgeWillReturn reports whether a machine is departing, or soon will for a roll or another move.
func surgeWillReturn(p *draft.Pool, except *draft.Move) bool {
	sheds := func(g *draft.Group) bool {
		// A group that Furrow has paused for a probe, a canary or a named machine goes on by itself too.
		hasSurplus := g.Open() && g.Old() > 0 && g.SetReplicas > g.Desired() && !g.Moving()
		goesOn := hasSurplus && p.Halt == nil && len(p.Holds) == 0
		heldByPerson := !g.Evacuated && len(holds.ByPerson(p)) > 0
		retiresWithSurplus := g.Retiring && g.SetReplicas > g.Desired()
		if (goesOn || retiresWithSurplus && !heldByPerson && p.Spec != nil) && g.BarredSet() != nil {
			return true // Machines that take no pods stand in for nothing, and are dropped whatever the other groups lack.
		}
		// A pool that is not short can wait for a hold to end, though not for a canary that a move may keep from starting.
		if (retiresWithSurplus && heldByPerson || hasSurplus && (!trial.NeedsCanary(p) || cmp.Or(trial.CanaryGroup(p), g) == g)) && !budget.Of(p).OthersShort(nil) {
			return true
		}
		return (g.WasRolling() && g.SetReplicas > g.Replicas() || goesOn && (g.OnWantedClass() || g.ComingUp())) && budget.Of(p).ExcessWillGo()
	}
	return p.Any(func(g *draft.Group) bool { return g.Departing() > 0 || sheds(g) }) || slices.ContainsFunc(p.Moves, func(m *draft.Move) bool {
		ordered := m.To != nil && m.To.Replicas()-seq.OneIf(m.To == except.To) > seq.Len(m.To.Live)
		leaving := m.Alive() && p.Departure(*m.Victim).UnderWay()
		if m == except || m.Step() != draft.Raised {
			return false
		}
		// One whose new machine is ready may only be waiting for the target to confirm that.
		return ordered || leaving || len(m.To.Unconfirmed) > 0 || mayLower(p, m) || p.Awaiting && m.To.Ready > m.To.Desired() ||
			slices.ContainsFunc(m.To.Live, world.Machine.Starting)
	})
}

func mayLower(p *draft.Pool, m *draft.Move) bool {
	switch {
	case !m.From.Resizable() && !m.From.Deleting():
		return false
	case slices.ContainsFunc(m.From.Chosen, func(other world.Machine) bool { return p.MoveOf(other) == nil }):
		return false // MCM might take that other machine, until its mark is off.
	case misdirected(m), len(holdsOn(p, m)) > 0:
		return false
	case m.Urgent():
		return len(m.From.Active()) <= 1 // Among several sets, MCM might take a machine that the cloud is not taking.
	case !m.CostsReady():
		return true
	case !m.IsRaised:
		return m.DeleteFirst
	default:
		return !p.Checking && m.To.Ready > m.To.Desired() && budget.Of(p).CoversMove() && arrivalsServe(p, m)
	}
}
