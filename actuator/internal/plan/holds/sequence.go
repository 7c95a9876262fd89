package holds

import (
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/classes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/nodes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/sequence"
	"github.com/furrow-dev/furrow/internal/world"
)

// need is what a pool needs of its RolloutSequence.
type need int

const (
	needsNothing need = iota
	// needsOpening has new software for machines that it has yet to make. It replaces none, so it takes no turn.
	needsOpening
	needsTurn
)

// Chart sets a pool's Course, and keeps in its records what it has run.
func Chart(p *draft.Pool) {
	var ran record.Ran
	if p.Worker.Spec.RolloutSequence != "" {
		difference, wanted := max(classes.MachinesDiffer(p), classes.ClassesDiffer(p)), p.Inputs.VM()
		switch ran = recallRan(p); {
		case p.InRoll || difference != classes.Alike || ran.Last == wanted:
		// What a pool has gone back from is nothing to go back to.
		case ran.Before == wanted:
			ran = record.Ran{Last: wanted}
		default:
			ran = record.Ran{Last: wanted, Before: ran.Last}
		}
		p.Course = draft.Course{
			Changing: difference == classes.OtherSoftware || p.BrandNew() && !slices.ContainsFunc(leftByRemovedPools(p), func(g *draft.Group) bool {
				return g.Classes[g.StoredClass()].Software() == p.Inputs.Software()
			}),
			Returning: ran.Before == wanted || ran.Last == wanted && (difference != classes.Alike || p.InRoll && p.From == p.Revision),
		}
	}
	for _, g := range p.Groups {
		g.Record.Ran = ran
	}
}

// recallRan reads the record. A pool that has only just joined a sequence has none, and its classes stand in.
func recallRan(p *draft.Pool) record.Ran {
	if i := slices.IndexFunc(p.Groups, func(g *draft.Group) bool { return g.Record.Ran.Last != "" }); i >= 0 {
		return p.Groups[i].Record.Ran
	}
	if left, known := classes.Left(p); known {
		return record.Ran{Last: left.VM()}
	}
	return record.Ran{}
}

func needOf(p *draft.Pool) need {
	switch {
	case p.Worker.Spec.RolloutSequence == "" || p.Spec == nil || p.Halt != nil || p.Course.Returning || neverWorked(p):
		return needsNothing
	case p.InRoll:
		return needsTurn
	// A new pool is a scale-up, unless it takes the place of a removed one.
	case p.BrandNew() && len(leftByRemovedPools(p)) > 0:
		return needsTurn
	case p.Course.Changing && p.Any(func(g *draft.Group) bool { return g.Open() && !g.IsNew && g.StoredClass() != g.WantedClass }):
		return needsOpening
	default:
		return needsNothing
	}
}

// leftByRemovedPools returns the groups of removed pools that still serve.
func leftByRemovedPools(p *draft.Pool) (groups []*draft.Group) {
	for _, other := range p.Pools {
		if other.Spec == nil {
			groups = append(groups, seq.Where(other.Groups, func(g *draft.Group) bool { return g.Ready > 0 })...)
		}
	}
	return groups
}

// takingOver reports whether a pool has its MDs, and a removed pool that waits for it still has machines.
func takingOver(p *draft.Pool) bool {
	return !p.BrandNew() && slices.ContainsFunc(p.Pools, func(other *draft.Pool) bool {
		return other.Spec == nil && other.Any(func(g *draft.Group) bool {
			return !g.Empty() && g.Stored.Leaving != nil && slices.Contains(g.Stored.Leaving.After, p.Name)
		})
	})
}

// neverWorked reports whether a pool has never had a ready machine, and its machines have failed. Correcting that is a repair.
func neverWorked(p *draft.Pool) bool {
	if p.Any(func(g *draft.Group) bool { return !g.IsNew && (!g.Record.Unproven || g.Ready > 0) }) {
		return false
	}
	corrected := p.InRoll && classes.ClassesDiffer(p) == classes.Alike
	return corrected || p.Any(func(g *draft.Group) bool {
		return slices.ContainsFunc(g.Live, func(machine world.Machine) bool {
			return machine.CloudFailed() && !p.NoRoomFor(machine) || nodes.Overdue(p, g, machine)
		})
	})
}

// BySequence returns what the Worker's RolloutSequence holds the pool with, or nil. Closed is true if more than a turn is missing.
func BySequence(p *draft.Pool) (hold *v1alpha1.Blocker, closed bool) {
	needed := needOf(p)
	if needed == needsNothing {
		return nil, false
	}
	gate := sequence.GateFor(p.Sequence, p.Worker)
	if hold := gate.Closed(p.Name, p.Inputs.Software(), p.Course.Changing); hold != nil {
		return hold, true
	}
	if needed == needsTurn && !gate.HasTurn() {
		return gate.AwaitTurn(), false
	}
	return nil, false
}

// awaitSequence holds a roll. Until new software may roll, scale-ups get the old revision too.
func awaitSequence(p *draft.Pool) {
	switch hold, closed := BySequence(p); {
	// The software may yet halt elsewhere, so a hibernated pool keeps the old one until it wakes.
	case p.Mode() == draft.ModeHibernated:
		p.Unfit = p.Unfit || hold != nil || p.Course.Changing && needOf(p) != needsNothing
	case hold == nil:
	case closed || p.Course.Changing || p.BrandNew():
		p.Course.HaltedElsewhere = p.Course.Changing && sequence.GateFor(p.Sequence, p.Worker).Halt(p.Name, p.Inputs.Software()) != nil
		bar(p, *hold)
	default:
		p.Holds = append(p.Holds, *hold)
		p.Block(*hold)
	}
}

// SequenceState returns what a pool asks of its sequence. It is called once every pool has decided, so a Worker
// whose next pool goes on when this one has finished keeps its turn.
func SequenceState(p *draft.Pool) v1alpha1.SequenceState {
	hold, _ := BySequence(p)
	switch needed := needOf(p); {
	case p.Mode() == draft.ModeHibernated || p.Mode() == draft.ModeDeleted:
		return v1alpha1.SequenceSettled
	case p.Halt != nil:
		return v1alpha1.SequenceHalted
	case needed == needsNothing && p.InRoll:
		return v1alpha1.SequenceReturning
	case needed != needsTurn && takingOver(p):
		return v1alpha1.SequenceRolling
	case needed != needsTurn && hold == nil:
		return v1alpha1.SequenceSettled
	case needed != needsTurn || p.Worker.Spec.Suspend:
		return v1alpha1.SequenceHeld
	// A roll that has begun keeps its turn through a pause, or more clusters than the stage allows would be half rolled.
	case hold == nil && (begun(p) || !heldByItself(p)):
		return v1alpha1.SequenceRolling
	case heldByItself(p):
		return v1alpha1.SequenceHeld
	default:
		return v1alpha1.SequenceWaiting
	}
}

// heldByItself reports whether a pool's roll would wait even if it had a turn.
func heldByItself(p *draft.Pool) bool {
	// The earlier pools may have finished since the holds were found. A question to the target is answered within moments.
	passing := []v1alpha1.BlockerReason{v1alpha1.BlockerWaitingForSequence, v1alpha1.BlockerWaitingForPool}
	if p.Checking {
		passing = append(passing, v1alpha1.BlockerWaitingForControlPlane)
	}
	return p.Standstill != nil || p.Broken != nil || len(byOrder(p)) > 0 ||
		slices.ContainsFunc(p.Holds, func(hold v1alpha1.Blocker) bool { return !slices.Contains(passing, hold.Reason) })
}

// foreseenSequence is for a preview, which does not read the sequence.
func foreseenSequence(p *draft.Pool) []v1alpha1.Blocker {
	if needOf(p) == needsNothing {
		return nil
	}
	return []v1alpha1.Blocker{{
		Reason: v1alpha1.BlockerWaitingForSequence, Message: "the roll starts only when RolloutSequence " + string(p.Worker.Spec.RolloutSequence) + " lets it",
	}}
}
