package sizing

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/budget"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/holds"
	"github.com/furrow-dev/furrow/actuator/internal/plan/moves"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/trial"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
)

// Resize brings the zones to their sizes. What one zone gives and another takes is moved within the budget. The rest is grown at once, or shrunk in steps.
func Resize(p *draft.Pool) {
	requestOwedSteps(p)
	SetSizes(p)
	DropRequests(p)
	for _, z := range p.Zones {
		// Pods wait for what was asked for, so it is not traded against another zone's surplus.
		for z.Request != nil && z.Has+retiringIn(p, z) < min(z.Size, *z.Request) {
			p.Resizing = true
			growZone(p, z)
		}
	}
	need, surplus := imbalance(p)
	first := seq.Where(p.Zones, func(z *draft.Zone) bool { return stepsDownFirst(p, z) })
	p.Resizing = p.Resizing || need+surplus > 0 || slices.ContainsFunc(p.Zones, func(z *draft.Zone) bool { return z.KeepsRequest })
	moved, byEdit := min(need, surplus), p.BrandNew() || p.Desired() < max(p.Spec.Minimum, p.Inherited)
	if grow(p, need-moved); byEdit {
		recordEnlargement(p)
	}
	shrinkToBounds(p, surplus-moved, first)
	if moved > 0 {
		moveBetweenZones(p, moved, first)
	}
	recordDisplacement(p)
	nameEvacuation(p)
	// A move for another cause may have served a new zone, and may yet be given up.
	changesZone := func(m *draft.Move) bool {
		return m.Cause == record.CauseZones || m.To != nil && m.To.Record.Zone != m.From.Record.Zone
	}
	if moved == 0 && !slices.ContainsFunc(p.Moves, changesZone) {
		for _, g := range p.Groups {
			g.Record.Joining = false
		}
	}
}

// imbalance returns how many machines the zones lack, and how many the groups have too many.
func imbalance(p *draft.Pool) (need, surplus int32) {
	for _, z := range p.Zones {
		need += max(z.Size-z.Has, 0)
	}
	for _, g := range p.Groups {
		surplus += g.Surplus
	}
	return need, surplus
}

func byNeed(a, b *draft.Zone) int { return cmp.Compare(b.Size-b.Has, a.Size-a.Has) }

func grow(p *draft.Pool, count int32) {
	for range count {
		growZone(p, slices.MinFunc(p.Zones, byNeed))
	}
}

func growZone(p *draft.Pool, z *draft.Zone) {
	z.Has++
	g := z.Groups[max(slices.IndexFunc(z.Groups, func(g *draft.Group) bool { return g.Open() && !p.Cooling(g) }), 0)]
	// An empty group that is about to learn its class must not start machines on the old one.
	knowsClass := !p.Checking || g.SetReplicas > 0 || g.OnWantedClass()
	if g.Open() && knowsClass && !g.Stepping() {
		g.Resize(1)
		g.Scaled, g.ScaledAtOnce = g.Scaled+1, true
		// A pool that only gets its size back needs no room. Beside another group's surge, it does.
		if !g.Moving() && budget.Of(p).OverSurge() && p.Any(func(other *draft.Group) bool { return other.SetReplicas > other.Desired() }) {
			g.HoldBack()
		}
	}
}

// shrinkToBounds removes count machines, from the first zones if there are any. A scale-down is held by nothing. But where another
// pool takes over, or a zone or fallback has been dropped, the machines are being replaced, however the edits were cut.
func shrinkToBounds(p *draft.Pool, count int32, first []*draft.Zone) {
	var successors []string
	var onAll, onRetiring, waitedFor []v1alpha1.Blocker
	if count > 0 && hostsPods(p) {
		successors, onRetiring = successorsOf(p), holds.OnReplacement(p)
		if onAll = successorHolds(p, successors); len(p.InSpec(successors)) > 0 {
			onAll = append(onAll, onRetiring...)
		}
	}
	// Once a hand-over waits, a machine that has yet to serve is the repair of one that did.
	handingOver := p.Any(func(g *draft.Group) bool { return g.Stored.Successors != nil })
	for _, g := range p.Groups {
		g.Record.Successors = successors
	}
	shrink(p, count, func(l loss) bool {
		switch {
		case len(first) > 0 && !slices.Contains(first, p.ZoneOf(l.g)):
		case len(onAll) > 0 && (l.standing > neverServed || handingOver):
			waitedFor = onAll
		case len(onRetiring) > 0 && l.g.Retiring && !l.g.Evacuated && l.disturbs():
			waitedFor = onRetiring
		default:
			return true
		}
		return false
	})
	p.Block(waitedFor...)
}

// moveBetweenZones starts to replace count machines with machines of other zones or fallbacks, the cheapest first. It takes none from the zones that shrink first.
func moveBetweenZones(p *draft.Pool, count int32, shrinking []*draft.Zone) {
	if onAll := rollHolds(p); len(onAll) > 0 {
		p.Block(onAll...)
		return
	}
	onServing, forCanary, held := holds.ByPerson(p), canaryHolds(p), false
	for _, from := range seq.Where(p.Groups, func(g *draft.Group) bool {
		return g.Surplus > 0 && g.Resizable() && !slices.Contains(shrinking, p.ZoneOf(g))
	}) {
		for _, l := range seq.Where(lossesOf(p, from), func(l loss) bool { return l.standing != missing }) {
			if count == 0 || from.Surplus == 0 {
				break
			}
			if len(onServing) > 0 && !from.Evacuated && (l.disturbs() || !from.OneSet()) {
				held = true
				continue
			}
			// The canary may be waiting for the budget that a machine out of service has used up.
			fillsGap := from.Retiring && from.OneSet() && l.standing < serving || from.Defunct()
			if len(forCanary) > 0 && !fillsGap {
				continue
			}
			z, to := zoneWithRoom(p, fillsGap && budget.Of(p).SpentOnRetiring())
			// The pods are read only once the budget has room, so that the choice rests on a recent answer.
			if to == nil || l.dependsOnPods() && (!budget.Of(p).RoomForMove() || !knowsPods(p)) {
				break
			}
			if outcome := moves.Start(p, from, to, l.machine, record.CauseZones); outcome == moves.Started {
				z.Has, from.Surplus, count = z.Has+1, from.Surplus-1, count-1
			} else if outcome != moves.Protected {
				break
			}
		}
	}
	switch {
	case count == 0:
	case len(forCanary) > 0:
		p.Block(forCanary...)
	case held:
		p.Block(onServing...)
	default:
		p.Block(v1alpha1.Blocker{
			Reason: v1alpha1.BlockerWaitingForBudget, Message: fmt.Sprintf("%d more to move between zones or fallbacks", count), Remedy: "see the other blockers, or raise maxSurge",
		})
	}
}

// rollHolds returns what keeps any machine from changing zones during a roll, since it would arrive on the
// new revision. A pause and a window are not among them: those hold only the machines that serve.
func rollHolds(p *draft.Pool) []v1alpha1.Blocker {
	switch {
	case p.Halt != nil:
		return []v1alpha1.Blocker{holds.ByHalt(p)}
	case seq.Count(p.Holds, holds.IsByPerson) < seq.Len(p.Holds):
		return p.Holds
	default:
		return nil
	}
}

// canaryHolds keeps serving machines from changing zones until the canary has passed.
func canaryHolds(p *draft.Pool) []v1alpha1.Blocker {
	if trial.Soaking(p) || trial.NeedsCanary(p) && p.Any(func(g *draft.Group) bool { return g.Open() && g.Old() > 0 && g.Surplus == 0 }) {
		return slices.Concat(p.Holds, []v1alpha1.Blocker{{Reason: v1alpha1.BlockerCanarySoaking, Message: "machines change zones once the canary has passed"}})
	}
	return nil
}

// zoneWithRoom returns the neediest zone that can take a machine, and its group that does. With rollsWait, no group would finish its roll before the move.
func zoneWithRoom(p *draft.Pool, rollsWait bool) (*draft.Zone, *draft.Group) {
	needy := seq.Where(p.Zones, func(z *draft.Zone) bool { return z.Has < z.Size })
	slices.SortStableFunc(needy, byNeed)
	for _, z := range needy {
		if to := moves.FirstUsable(p, z, nil); to != nil {
			return z, to
		}
		if to := moves.Refuge(p, z); to != nil && rollsWait {
			return z, to
		}
		if p.BlockCooling(z.Groups[0]); z.Groups[0].Outage == draft.Down && len(p.Outages) == 0 {
			p.Block(p.OutageOf(z.Groups[0], fmt.Sprintf("zone %s is down, so no machine moves there", z.Name)))
		}
	}
	return nil, nil
}

// RemoveEmpty deletes the MDs that the spec no longer has, once nothing depends on them. Deleting one that has machines would drain them all at once.
func RemoveEmpty(p *draft.Pool) {
	for _, g := range p.Groups {
		g.Remove = g.Retiring && g.MD.Spec.Replicas == 0 && g.Desired() == 0 && g.Empty() && !g.Moving() && g.Record.Halt == nil
	}
}
