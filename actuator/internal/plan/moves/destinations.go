package moves

import (
	"cmp"
	"slices"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/actuator/internal/plan/trial"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
)

// destination returns the group that a wish's new machine goes to, or nil if the machine stays.
func destination(p *draft.Pool, w wish) *draft.Group {
	switch w.cause {
	case causeNoCapacity, causeRoll:
		return FirstUsable(p, p.ZoneOf(w.g), w.g)
	case causeReturn:
		return wayBack(p, w.g)
	case causeRebalance:
		to := elsewhere(p, w.g)
		// A group that is only busy now may be free soon, and the hint can wait for that.
		if to == nil && !p.Any(func(g *draft.Group) bool {
			return g.Open() && (!p.Cooling(g) && !usable(p, g) || p.ZoneOf(g).Request != nil)
		}) {
			declineHint(p, w.machine, true, "no other type or zone is free")
		}
		return to
	default:
		return cmp.Or(FirstUsable(p, p.ZoneOf(w.g), nil), w.g)
	}
}

func usable(p *draft.Pool, g *draft.Group) bool {
	return g.Open() && !p.Cooling(g) && g.Outage != draft.Down && g.OneSet() && g.Resizable() && !aboutToRoll(p, g)
}

// aboutToRoll reports whether a new machine in the group would be outdated at once, and hold up its roll.
func aboutToRoll(p *draft.Pool, g *draft.Group) bool {
	onTrial := trial.Soaking(p) && trial.CanaryGroup(p).WantedSet.Size() > 0
	// No canary can begin while a dropped zone lacks ready machines, and only a move gives it those.
	awaitsMove := trial.NeedsCanary(p) && p.Any(func(other *draft.Group) bool {
		return other.Retiring && other.Ready < other.Desired() || slices.ContainsFunc(other.Moves, func(m *draft.Move) bool { return m.From.Retiring && !m.CostsReady() })
	})
	return !g.OnWantedClass() && p.Halt == nil && len(p.Holds) == 0 && !onTrial && !awaitsMove
}

// FirstUsable returns a zone's best group that can take a machine now, or nil. With unlike, it passes over that group's market.
func FirstUsable(p *draft.Pool, z *draft.Zone, unlike *draft.Group) *draft.Group {
	for _, g := range z.Groups {
		if usable(p, g) && (unlike == nil || g.Market() != unlike.Market()) {
			return g
		}
	}
	return nil
}

// Refuge returns a zone's best group that can take a machine though its roll is not done, or nil. That is for when the roll waits for the move.
func Refuge(p *draft.Pool, z *draft.Zone) *draft.Group {
	for _, g := range z.Groups {
		if g.Open() && !p.Cooling(g) && g.Outage != draft.Down && g.Raisable() && (g.OneSet() || g.CurrentSet().Size() > 0) {
			return g
		}
	}
	return nil
}

// awaitsRoll reports whether a move had better let its destination roll first.
func awaitsRoll(p *draft.Pool, m *draft.Move) bool { return aboutToRoll(p, m.To) && !m.FillsGap() }

// elsewhere finds another market for a machine: a fallback, else the other zone with the most room.
// Past a zone's maximum, the machine would have to be replaced again.
func elsewhere(p *draft.Pool, from *draft.Group) *draft.Group {
	home := p.ZoneOf(from)
	// While the zone has another market, even a busy one, its minimum would bring the machine back.
	if slices.ContainsFunc(home.Groups, func(g *draft.Group) bool { return g.Market() != from.Market() && !p.Cooling(g) }) {
		return FirstUsable(p, home, from)
	}
	// A request names a zone's size, so a machine that moved out or in before it is served would change the pool's.
	if home.Request != nil {
		return nil
	}
	zones := seq.Where(p.Zones, func(z *draft.Zone) bool { return z.Request == nil })
	// A zone below its minimum counts on the machines of a dropped one. If they went elsewhere, it would grow, and the pool with it.
	if needy := seq.Where(zones, func(z *draft.Zone) bool { return z.AfterMoves() < z.Minimum }); from.Retiring && len(needy) > 0 {
		zones = needy
	}
	slices.SortStableFunc(zones, func(a, b *draft.Zone) int { return cmp.Compare(a.AfterMoves()-a.Maximum, b.AfterMoves()-b.Maximum) })
	for _, z := range zones {
		if to := FirstUsable(p, z, from); to != nil && z.AfterMoves() < z.Maximum {
			return to
		}
	}
	return nil
}

// RollsIntoFallback reports whether a sold-out group's outdated machines are better replaced by a fallback's.
// A canary has to try the first choice, and MCM cannot be told which of two sets to shrink.
func RollsIntoFallback(p *draft.Pool, g *draft.Group) bool {
	if g.Old() == 0 || g.WantedSet.Ready() > 0 || !p.Cooling(g) || trial.NeedsCanary(p) {
		return false
	}
	to := FirstUsable(p, p.ZoneOf(g), g)
	return to != nil && to.OnWantedClass()
}

// RecordCooldown begins or extends the time for which a group's market is avoided, after a notice or a refusal.
func RecordCooldown(p *draft.Pool, g *draft.Group) {
	p.ShareCooldown(g)
	for machine := range g.Machines() {
		if at, noticed := machine.Time(v1alpha1.AnnotationNoticeInterruption); noticed {
			coolDown(p, g, at, "")
		}
		if at, hinted := machine.Time(v1alpha1.AnnotationNoticeRebalance); hinted && p.Spec.Interruption.Rebalance != v1alpha1.RebalanceIgnore {
			coolDown(p, g, at, "")
		}
	}
	set := g.CurrentSet()
	if g.Classes[g.Class()].MachineType != g.Market().MachineType {
		set = g.WantedSet // What an outdated type is refused says nothing of the wanted one.
	}
	if i := slices.IndexFunc(set.Members(), p.NoRoomFor); i >= 0 && !p.Cooling(g) {
		coolDown(p, g, p.Now, text.Shorten(set.Live[i].LastWord()))
	}
}

func cooldown(p *draft.Pool) time.Duration {
	return p.Spec.Interruption.Cooldown.Or(v1alpha1.DefaultCooldown)
}

func coolDown(p *draft.Pool, g *draft.Group, from time.Time, refusal string) {
	if until := record.Stamp(from.Add(cooldown(p) + time.Second)); until.After(p.Now) && until.After(p.Cooldown(g).Until.Time) {
		g.Record.Avoid = &record.Avoid{Until: until, Refusal: refusal, MachineType: g.Market().MachineType, CapacityType: g.Market().Capacity}
		p.ShareCooldown(g)
	}
}
