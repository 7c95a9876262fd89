package sizing

import (
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/internal/world"
)

// RecallRequests reads the sizes that have been asked for, and the machines that are to go. Moves must have been recalled.
func RecallRequests(p *draft.Pool) {
	for _, z := range p.Zones {
		if size, found := z.Groups[0].RequestedSize(); found && p.Mode() == draft.ModeActive {
			z.Request = &size
		}
	}
	for _, g := range p.Groups {
		for _, stored := range g.Group.Removals() {
			r := &draft.Removal{Removal: stored, Victim: g.Find(stored.Machine)}
			r.State, g.Removals = stateOfRemoval(p, r), append(g.Removals, r)
		}
		// A machine that MCM has been told to remove no longer counts as ready.
		if len(g.Removals) > 0 || slices.ContainsFunc(g.Chosen, g.Doomed) {
			g.Ready = min(g.Ready, seq.Count(g.Live, func(machine world.Machine) bool { return machine.Ready() && !onItsWayOut(g, machine) }))
		}
	}
}

// HoldMinimum turns each removal that the pool would have to make up for into a replacement, which keeps to the budget. The sizes of removed pools must have been passed on.
func HoldMinimum(p *draft.Pool) {
	for _, g := range p.Groups {
		for _, r := range slices.Backward(g.RemovalsIn(draft.RemovalPending)) {
			if p.Mode() == draft.ModeActive && belowMinimum(p, g) {
				r.State = draft.RemovalMade
			}
		}
	}
}

// belowMinimum reports whether the pending removals leave the pool less than its minimum or what it inherits, or a group's zone less than its share.
// That includes a remainder that no other zone holds.
func belowMinimum(p *draft.Pool, g *draft.Group) bool {
	var total int32
	for _, other := range p.Groups {
		total += other.Staying()
	}
	z, even, remainder := p.ZoneOf(g), p.Spec.Minimum/seq.Len(p.Zones), p.Spec.Minimum%seq.Len(p.Zones)
	holders := seq.Count(p.Zones, func(other *draft.Zone) bool { return other != z && other.Aim()-other.StandIns() > even })
	return total-p.StandIns() < p.Spec.Minimum || total < p.Inherited || !g.Retiring && z.Staying()-z.StandIns() < even+seq.OneIf(holders < remainder)
}

func stateOfRemoval(p *draft.Pool, r *draft.Removal) draft.RemovalState {
	switch {
	// A pool that is being emptied has no size left to lower.
	case r.IsMade, p.Mode() != draft.ModeActive && p.Mode() != draft.ModeBroken:
		return draft.RemovalMade
	case r.Victim == nil || r.Victim.Terminating() || r.Victim.Interrupted() || p.MoveOf(*r.Victim) != nil:
		return draft.RemovalOvertaken
	default:
		return draft.RemovalPending
	}
}

// onItsWayOut reports whether the group has been lowered for a machine, and MCM has yet to delete it.
func onItsWayOut(g *draft.Group, machine world.Machine) bool {
	withdrawn := g.RemovalIs(machine, draft.RemovalPending) && g.OneSet() && seq.Len(g.Live) > g.MD.Spec.Replicas // A move has given its raise back with it.
	return g.Doomed(machine) || machine.Chosen() && (withdrawn || g.RemovalIs(machine, draft.RemovalMade) && (g.Stepping() || !g.CaughtUp()))
}

// requestOwedSteps turns the steps down of overtaken removals into a request for their zone, which an ordinary shrink
// then serves. The request may live on another MD, so a removal counts as made only once the request is stored.
func requestOwedSteps(p *draft.Pool) {
	for _, g := range p.Groups {
		z := p.ZoneOf(g)
		for _, r := range g.RemovalsIn(draft.RemovalOvertaken) {
			if len(z.Groups) == 0 || z.Groups[0].IsNew {
				r.State = draft.RemovalMade // The zone has left the spec, or has nowhere to keep a request.
			} else if _, stored := z.Groups[0].RequestedSize(); stored {
				r.State, z.KeepsRequest = draft.RemovalMade, true
			} else {
				z.Request, z.KeepsRequest = new(max(aimOf(p, z)-1, 0)), true
				z.Groups[0].RequestSize(*z.Request)
			}
		}
	}
}

// aimOf is the zone's Aim, with the machines of the fallbacks that the spec has dropped there.
func aimOf(p *draft.Pool, z *draft.Zone) int32 {
	if z.Request != nil {
		return *z.Request
	}
	return z.Staying() + retiringIn(p, z)
}

func retiringIn(p *draft.Pool, z *draft.Zone) (count int32) {
	for _, g := range p.Groups {
		if g.Retiring && g.Record.Zone == z.Name {
			count += g.Staying()
		}
	}
	return count
}

// KeepRemovalMarks leaves their marks on the machines that have been named to MCM, until MCM has deleted them.
func KeepRemovalMarks(p *draft.Pool) {
	for _, g := range p.Groups {
		for _, machine := range g.Chosen {
			if onItsWayOut(g, machine) {
				p.Machines.KeepChosen(machine)
			}
		}
	}
}

// DropRequests removes each request that the stored MDs fulfil, and all those of a pool that is not active.
func DropRequests(p *draft.Pool) {
	for _, g := range p.Groups {
		z := p.ZoneOf(g)
		applies := z.Request != nil && g == z.Groups[0]
		switch {
		// A zone that has what was asked for may still be due machines from others. Its request would count against those.
		case !applies || (z.Has == z.Size || z.Has+retiringIn(p, z) == *z.Request) && !z.KeepsRequest:
			g.DropSizeRequest()
		case p.Mode() != draft.ModeActive, stepsDownFirst(p, z):
		// The zone hands machines over to others. A request that stayed would count them twice, and a lower one not at all.
		case z.Size < min(*z.Request, z.Has):
			if !z.KeepsRequest {
				g.DropSizeRequest()
			}
		// A new zone gets the rest of the request. Left in it, that part would be counted again in the next pass.
		case z.Size < min(*z.Request, z.Maximum):
			g.RequestSize(z.Size)
		}
	}
}

// stepsDownFirst reports whether a zone has yet to shrink to its request, and has to hand machines over to other zones after that.
// The request counts those as the zone's own, so none may move before it is served.
func stepsDownFirst(p *draft.Pool, z *draft.Zone) bool {
	if z.Request == nil || *z.Request <= z.Size || *z.Request >= z.Has {
		return false
	}
	need, surplus := imbalance(p)
	return need > 0 && surplus > need
}
