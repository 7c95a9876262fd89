package moves

import (
	"fmt"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/budget"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/leave"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// Recall reads the moves that are under way from the groups' records.
func Recall(p *draft.Pool) {
	for _, from := range p.Groups {
		if len(from.Record.Moves) == 0 {
			continue
		}
		victims := map[string]*world.Machine{}
		for machine := range from.Machines() {
			victims[machine.Name] = &machine
		}
		for _, stored := range from.Record.Moves {
			m := &draft.Move{Move: stored, From: from, IsStored: true, LoweringStored: stored.IsLowered, Victim: victims[stored.Machine]}
			if i := slices.IndexFunc(p.Groups, func(g *draft.Group) bool { return g.Name() == stored.Destination && !g.IsNew }); i >= 0 {
				m.To, m.IsRaised = p.Groups[i], slices.Contains(p.Groups[i].Record.Arrivals, stored.Machine)
			}
			p.Begin(m)
		}
		creditLowerings(from)
		// A machine that MCM has been told to remove no longer counts as ready.
		from.Ready = min(from.Ready, seq.Count(from.Live, func(machine world.Machine) bool {
			return machine.Ready() && (p.MoveOf(machine) == nil || !p.MoveOf(machine).IsLowered)
		}))
	}
	for _, g := range p.Groups {
		noticeAutoscaler(g)
	}
}

// creditLowerings hands a step down to the move whose machine has gone for it.
func creditLowerings(g *draft.Group) {
	for _, missed := range g.Moves {
		if missed.From != g || !missed.Missed() {
			continue
		}
		if i := slices.IndexFunc(g.Moves, func(m *draft.Move) bool { return m.From == g && !m.IsLowered && !m.Alive() }); i >= 0 {
			g.Moves[i].IsLowered, g.Moves[i].LoweringStored = true, true
			missed.IsLowered, missed.LoweringStored = false, false
		}
	}
}

// Record puts a group's part in the moves into its record. An arrival outlives its move by one write, in case the write that drops the move fails.
func Record(p *draft.Pool, g *draft.Group) {
	g.Record.Moves, g.Record.Arrivals = nil, nil
	for _, m := range g.Moves {
		if m.From == g {
			g.Record.Moves = append(g.Record.Moves, m.Move)
		}
	}
	for _, m := range slices.Concat(g.Moves, seq.Where(p.Ended, func(m *draft.Move) bool { return m.From != g })) {
		if m.To == g && m.IsRaised {
			g.Record.Arrivals = append(g.Record.Arrivals, m.Machine)
		}
	}
	slices.Sort(g.Record.Arrivals)
	// A move that format 1 stored goes on without the count, so that an upgrade has nothing to write.
	stored := len(g.Stored.Arrivals)+len(g.Stored.Moves) > 0 && g.Stored.Replicas == 0
	g.Record.Replicas = g.Replicas() * seq.OneIf(len(g.Record.Arrivals)+len(g.Record.Moves) > 0 && !stored)
}

// Outcome is what has come of a try to start a move.
type Outcome int

// The outcomes.
const (
	Started Outcome = iota
	// NoRoom is a move that the budget does not bear now.
	NoRoom
	// Unread waits for the target to say whether the machine is protected, and Protected lets other machines go first. Both waits have been named.
	Unread
	Protected
)

// Start begins to replace a machine if the budget has room, new one first where it can.
func Start(p *draft.Pool, from, to *draft.Group, machine world.Machine, name record.Cause) Outcome {
	// The last arrival of an earlier move of this machine would pass for this one's.
	if p.Any(func(g *draft.Group) bool { return slices.Contains(g.Stored.Arrivals, machine.Name) }) {
		return NoRoom
	}
	m := &draft.Move{Move: record.Move{Machine: machine.Name, Destination: to.Name(), Cause: name}, From: from, To: to, Victim: &machine}
	if from.Own() < 1 {
		return NoRoom
	}
	if m.Preserved = p.Preserved(machine); !budget.Of(p).Admit(m) || m.DeleteFirst && name == causeReturn {
		return NoRoom
	}
	// A move holds a part of the budget, so none begins for a machine that could not go.
	switch leave.ProtectionOf(p, machine) {
	case leave.Unread:
		p.AwaitReading()
		p.AboutToMove = true
		return Unread
	case leave.Protected, leave.Unreadable:
		return Protected
	case leave.Unprotected:
	}
	p.Begin(m)
	where := ""
	if to != from {
		where = fmt.Sprintf(" with a %s %s machine in %s", to.Market().Capacity, to.Market().MachineType, to.Name())
	}
	if to != from && to.Choice.Rank > 0 && name != causeReturn {
		from.Event("UsingFallback", fmt.Sprintf("Pool %s falls back%s", p.Name, where))
	}
	from.Event("ReplacingMachine", fmt.Sprintf("Replacing machine %s%s: %s", machine.Name, where, describe(name).explanation))
	step(p, m)
	if name == causeInterruption || name == causeRebalance {
		from.Record.Displaced = from.Record.Displaced || to.Record.Zone != from.Record.Zone && !from.Retiring
		coolDown(p, from, p.Now, "")
	}
	return Started
}
