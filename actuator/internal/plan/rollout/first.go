package rollout

import (
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/budget"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/trial"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
)

// probe starts a group's first new machines within some surge, and lets none replace an old one.
func (s steering) probe(g *draft.Group, surge int32) {
	if g.Line.ByName {
		surge = min(surge, g.Terminating+seq.Len(g.Line.Next)) // A protected machine gets no replacement yet.
	}
	switch size, count := g.Desired(), min(surge-g.Terminating, g.Desired()); {
	// Another group's vacant place may be waiting for this room.
	case g.ProbesInVain() && s.ledger.OverSurge():
		if s.park(g, mcmspec.Stay); g.Padded() {
			g.Unpad()
		} else {
			s.dropSurplus(g)
		}
	case g.WantedSet.Size() > 0:
		if s.pin(g); g.WantedSet.Ready() > 0 && !trial.Verified(s.Pool) {
			s.AwaitTarget(v1alpha1.Blocker{Reason: v1alpha1.BlockerMachineStarting, Message: "reading the first new node"})
		}
	case g.SetReplicas > size && (!s.ledger.OthersShort(g.Group) || g.Ready == 0 && len(g.Unconfirmed) == 0):
		// An earlier revision holds the surge, and stands in for no other group. The next pass parks the group while that machine terminates.
		s.advance(g)
		g.Shed()
	case g.Padded() && g.Stranded():
		g.Unpad()
	case g.MayProbe(size) && count > 0:
		s.advance(g)
		g.Probe(count)
	default:
		s.awaitBudget(g)
	}
}

// pickCanaryGroup returns the group that tries the wanted revision, or nil. One that has not begun gives way to one that needs to go first.
func pickCanaryGroup(p *draft.Pool, contenders []*draft.Group) *draft.Group {
	// While machines are missing, only a group that misses some may go on. Or else one in which an earlier revision holds the surge.
	needy := slices.IndexFunc(contenders, func(g *draft.Group) bool { return g.UnreadyOld() > 0 })
	if needy < 0 {
		needy = slices.IndexFunc(contenders, func(g *draft.Group) bool { return g.SetReplicas > g.Desired() })
	}
	picked := trial.CanaryGroup(p)
	// One with an earlier revision's surplus begins by shedding that, which it cannot while other groups are short.
	unstarted := picked != nil && picked.WantedSet.Size() == 0 && !picked.OnWantedClass() &&
		(picked.SetReplicas == picked.Desired() || picked.SetReplicas > picked.Desired() && budget.Of(p).OthersShort(picked.Group))
	if unstarted && (!slices.Contains(contenders, picked) || needy >= 0 && contenders[needy] != picked && picked.UnreadyOld() == 0) {
		picked.Record.Canary, picked = nil, nil
	}
	if picked == nil && len(contenders) > 0 {
		picked = contenders[max(needy, 0)]
		picked.Record.Canary = &record.Canary{Revision: p.Revision}
	}
	return picked
}

// crowdsCanary reports whether a group has to give back MCM's overshoot before the canary can get a machine. An emptied
// group waits for that. In the canary's own group, a roll would remove two machines, whichever of them is protected.
func crowdsCanary(p *draft.Pool, g, canary *draft.Group) bool {
	if g.SetReplicas <= g.Desired() || canary.WantedSet.Size() > 0 || !budget.Of(p).OverSurge() {
		return false
	}
	return canary.Vacated() || g == canary && g.Line.ByName && !budget.Of(p).HasSurge()
}

// stepCanary replaces exactly one machine: a probe of one, and then the removal of a recorded old one.
func (s steering) stepCanary(g *draft.Group) {
	size, started := g.Desired(), g.WantedSet.Size()
	switch {
	case started == 0 && !s.ledger.HasSurge():
		s.startCanaryWithoutSurge(g)
	case started == 0 || g.SetReplicas <= size || g.WantedSet.Ready() < started || !trial.Verified(s.Pool):
		s.probe(g, s.ledger.ForCanary(g))
	case g.UnreadyOld() > 0:
		s.advance(g)
		g.Shed() // The machine that goes is not ready, so no pod has to move.
	case s.ledger.OthersShort(g.Group):
		s.pin(g)
		s.blockBudget(g)
	case !trial.ChooseVictim(s.Pool, g):
		s.pin(g)
	case g.Padded():
		g.Unpad()
	default:
		s.advance(g)
		g.RemoveOneOld(size)
	}
}

// startCanaryWithoutSurge lets MCM remove one machine first. The group is parked once the new one exists.
func (s steering) startCanaryWithoutSurge(g *draft.Group) {
	switch one := (mcmspec.Share{Unavailable: 1}); {
	case g.SetReplicas < g.Desired():
		s.advance(g)
		g.Roll(one)
	// Where the unready machines are only a surplus, MCM removes a ready one too.
	case g.UnreadyOld() > 0 && (g.Ready < g.Desired() || s.ledger.SparesOne(g)), s.ledger.SparesOne(g) && trial.ChooseVictim(s.Pool, g):
		s.roll(g, one)
	// The machine that another group lacks may be waiting for an earlier revision's surplus to go.
	case g.SetReplicas > g.Desired() && !s.ledger.SparesOne(g):
		s.probe(g, 0)
	default:
		s.awaitBudget(g)
	}
}
