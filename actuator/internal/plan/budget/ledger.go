// Package budget counts a pool's budget and hands it out, for rolls, moves, shrinks and zone changes alike.
//
// The budget is kept against what MCM can still do unasked, not against what it has done. Each group counts with the
// most machines that it may reach, and the fewest ready ones that it may leave. So a grant shows in the next answer at once.
package budget

import (
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
)

// Ledger is the budget of one pool, as planned so far.
type Ledger struct{ pool *draft.Pool }

// Of returns a pool's ledger.
func Of(p *draft.Pool) Ledger { return Ledger{p} }

// Allowance returns what the whole pool may use.
func (l Ledger) Allowance() mcmspec.Share {
	p := l.pool
	if p.Spec == nil {
		return mcmspec.Resolve(new(intstr.FromInt32(1)), p.Policy.MaxUnavailable, p.Desired())
	}
	return mcmspec.Resolve(p.Spec.MaxSurge, p.Spec.MaxUnavailable, max(p.Desired(), 1))
}

// HasSurge reports whether a new machine may ever come before the old one goes.
func (l Ledger) HasSurge() bool { return l.Allowance().Surge > 0 }

// Resting returns the share of a group between rolls.
func (l Ledger) Resting() mcmspec.Share {
	if l.HasSurge() {
		return mcmspec.Share{Surge: 1}
	}
	return mcmspec.Share{Unavailable: 1}
}

// SurgeFor returns the surge that the other groups leave to one.
func (l Ledger) SurgeFor(g *mcmspec.Group) int32 { return l.surgeLeft(g) }

// OverSurge reports whether the pool may reach more machines than it is allowed.
func (l Ledger) OverSurge() bool { return l.surgeLeft(nil) < 0 }

// Excess returns by how many machines the pool may go past its surge.
func (l Ledger) Excess() int32 { return max(-l.surgeLeft(nil), 0) }

// ExcessWillGo is false in a pool that is short of ready machines with none on its way. There the group with the excess stands in for the others, and keeps it.
func (l Ledger) ExcessWillGo() bool {
	return !l.OthersShort(nil) || l.pool.Any(func(g *draft.Group) bool {
		ordered := g.OneSet() && g.Replicas() > seq.Len(g.Live) && !g.HasVacancy()
		return ordered || g.Terminating > 0 || len(g.Unconfirmed) > 0 || g.ComingUp() || g.Stepping() || g.ProbesInVain()
	})
}

// ExcessBeside returns how many machines the other groups have past the pool's surge, if one can wait for those to go.
func (l Ledger) ExcessBeside(g *mcmspec.Group) int32 {
	return max(-l.surgeLeft(g), 0) * seq.OneIf(l.ExcessWillGo())
}

// VacancyWaits reports whether a group's vacant place has to wait for the other groups' excess. MCM would fill it in any roll, forward or back.
func (l Ledger) VacancyWaits(g *draft.Group) bool {
	return g.HasVacancy() && g.SetReplicas <= g.Desired() && l.ExcessBeside(g.Group) > 0
}

// SpentOnRetiring reports whether the ready machines that retiring groups lack leave no roll any budget. Only moves can end that.
func (l Ledger) SpentOnRetiring() bool {
	spare := l.Allowance().Unavailable - seq.OneIf(!l.HasSurge())
	for _, g := range l.pool.Groups {
		spare -= max(g.Desired()-g.Ready, 0) * seq.OneIf(g.Retiring)
	}
	return spare < 0
}

// OthersShort reports whether the pool lacks ready machines outside one group, or with nil anywhere.
func (l Ledger) OthersShort(g *mcmspec.Group) bool { return l.spare(g, trustRolling) < 0 }

// surgeLeft returns how many machines may still be added, leaving out the share of one group, which may be nil.
func (l Ledger) surgeLeft(except *mcmspec.Group) int32 {
	left := l.Allowance().Surge
	for _, g := range l.pool.Groups {
		if g.Group != except {
			left -= max(g.Most()+vacancies(g)-g.Desired(), 0)
		}
	}
	return left - seq.Count(l.pool.Moves, func(m *draft.Move) bool { return m.Step() == draft.Recorded && !m.DeleteFirst })
}

// vacancies returns the places that a group's lowered moves have freed, and keep for their new machines.
// It counts them and names none, since MCM may have taken any machine.
func vacancies(g *draft.Group) int32 {
	owed := seq.Count(g.Moves, func(m *draft.Move) bool { return m.From == g && m.Step() == draft.Lowered })
	if owed == 0 {
		return 0
	}
	return max(owed-g.Departing(), 0)
}

// trust says how the machines count whose Node has yet to be read.
type trust int

const (
	// trustNone leaves them all out. Whatever is newly granted rests on this.
	trustNone trust = iota
	// trustRolling counts those of a group that MCM is rolling. It has acted on them already, and they are read
	// before its next step. Taking back what was granted rests on this, or each new machine would stop the other groups.
	trustRolling
)

// readyToSpare returns how many more ready machines may be removed. One group, which may be nil, counts as whole, since its share covers its own gaps.
func (l Ledger) readyToSpare(except *mcmspec.Group) int32 { return l.spare(except, trustNone) }

func (l Ledger) spare(except *mcmspec.Group, unread trust) int32 {
	spare := l.Allowance().Unavailable
	for _, g := range l.pool.Groups {
		if g.Group != except {
			spare += min(readyAboveDesired(g, unread), 0)
		}
	}
	return spare - seq.Count(l.pool.Moves, func(m *draft.Move) bool { return m.Step() == draft.Recorded && m.DeleteFirst && m.CostsReady() })
}

// readyAboveDesired leaves out padding, whose machines are on trial and may be dropped at any time.
func readyAboveDesired(g *draft.Group, unread trust) int32 {
	reliable := g.Ready
	if len(g.Unconfirmed) > 0 && (unread == trustNone || !g.WasRolling()) {
		reliable -= seq.Len(g.Unconfirmed)
	}
	return min(g.FewestReady(), g.Replicas()-max(g.Record.Padding, 0), reliable) - g.Desired()
}
