package draft

import (
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// Removal takes one named machine away, and its zone's size down by one. The step and its record land in one write, so it is made once.
type Removal struct {
	record.Removal
	// Victim is nil once the machine is gone.
	Victim *world.Machine
	State  RemovalState
}

// RemovalState is how far a removal has come.
type RemovalState int

const (
	// RemovalPending has yet to lower the machine's group.
	RemovalPending RemovalState = iota
	// RemovalOvertaken has lost its machine to a roll, a repair or a move, which replaces it. The step down is still owed.
	RemovalOvertaken
	// RemovalMade has lowered the size, or has found it at its minimum. A machine that is still there after that is replaced.
	RemovalMade
)

// RemovalsIn returns the group's removals that are in a state.
func (g *Group) RemovalsIn(state RemovalState) []*Removal {
	return seq.Where(g.Removals, func(r *Removal) bool { return r.State == state })
}

// RemovalIs reports whether a machine has a removal in a state.
func (g *Group) RemovalIs(machine world.Machine, state RemovalState) bool {
	return seq.Count(g.Removals, func(r *Removal) bool { return r.Machine == machine.Name && r.State == state }) > 0
}

// Staying returns the group's size once its moves and its pending removals are made.
func (g *Group) Staying() int32 { return max(g.AfterMoves()-seq.Len(g.RemovalsIn(RemovalPending)), 0) }

// Staying returns the zone's size once its moves and its pending removals are made.
func (z *Zone) Staying() (size int32) {
	for _, g := range z.Groups {
		size += g.Staying()
	}
	return size
}

// Aim returns the size that the zone should have, before the pool's bounds have their say.
func (z *Zone) Aim() int32 {
	if z.Request != nil {
		return *z.Request
	}
	return z.Staying()
}
