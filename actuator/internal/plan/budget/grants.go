package budget

import (
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// ForRoll returns the share that a group may roll with, when so many groups, itself included, are yet to be served.
// With none, the group takes all that it can use.
func (l Ledger) ForRoll(g *draft.Group, unserved int32) mcmspec.Share {
	if l.VacancyWaits(g) {
		return mcmspec.Share{}
	}
	size := g.Desired()
	excess := max(g.SetReplicas-size, 0)
	var had mcmspec.Share
	if g.Rolling() {
		had = g.Share()
	}
	fair := func(free int32) int32 { return (max(free, 0) + max(unserved, 1) - 1) / max(unserved, 1) }
	inUse := max(g.Peak()-size, 0)
	useful := max(size-g.WantedSet.Size()+excess+g.Terminating, 1)
	surge := max(min(l.surgeLeft(g.Group), max(had.Surge, min(inUse+fair(l.surgeLeft(nil)), useful))), 0)
	// In a group with machines above its size, a surge of one starts nothing, and lets MCM shed them.
	shedding := min(excess, 1)

	spare := l.spare(g.Group, trustRolling)
	if spare < 0 || spare == 0 && !l.HasSurge() && g.UnreadyOld() > 0 {
		return l.forUnready(g, max(surge, shedding))
	}
	unavailable := min(had.Unavailable, spare)
	if max(surge, shedding) == 0 || unserved == 0 {
		missing := size - g.Floor()
		unavailable = max(unavailable, min(missing+fair(l.readyToSpare(nil)), l.readyToSpare(g.Group), g.Old()+missing))
	}
	if unavailable == 0 {
		surge = max(surge, shedding)
	}
	return mcmspec.Share{Surge: surge, Unavailable: unavailable}
}

// forUnready returns a share with which a group replaces only its unready machines, which MCM takes first. Other groups are short, or have used the budget up, so no ready one may go.
func (l Ledger) forUnready(g *draft.Group, surge int32) mcmspec.Share {
	switch {
	case g.Ready > g.Desired():
		return mcmspec.Share{} // Its extra ready machines cover for the others, and any share lets MCM remove them.
	case g.UnreadyOld() > 0 && g.Ready < g.Desired() && !l.HasSurge():
		return mcmspec.Share{Unavailable: 1}
	default:
		return mcmspec.Share{Surge: min(surge, g.UnreadyOld())}
	}
}

// Unborne returns how many of a set's vacant places have to wait for the group's terminating machines, or for what other groups have past
// the pool's surge. A repair does not wait for the machine that has failed, which is in the same set, as long as it only gives the pool its size back.
func (l Ledger) Unborne(g *draft.Group, set *world.Set) int32 {
	// A machine that the cloud takes is outside the budget, and its replacement is due at once.
	taken := seq.Count(set.Terminating, world.Machine.Interrupted)
	leaving := g.Terminating - taken
	rolledOut := func(machine world.Machine) bool {
		return record.Cause(machine.Annotations[v1alpha1.AnnotationLeaving]) == record.CauseRolling
	}
	sheds := func(set *world.Set) bool {
		return set.Size() == 0 && len(set.Live)+len(set.Terminating) > 0 || slices.ContainsFunc(set.Terminating, rolledOut)
	}
	usesSurge := func(other *draft.Group) bool {
		return other.SetReplicas > other.Desired() || other != g && slices.ContainsFunc(other.Sets, sheds)
	}
	if !l.pool.Any(usesSurge) {
		leaving -= seq.Len(set.Terminating) - taken + seq.Count(set.Live, world.Machine.DueForRepair)
	} else if taken == 0 {
		leaving += l.ExcessBeside(g.Group)
	}
	return max(min(leaving, g.SetReplicas+leaving-g.Desired()-max(l.surgeLeft(g.Group), 0)), 0)
}

// ForCanary returns the surge for one new machine, beside the group's terminating ones.
func (l Ledger) ForCanary(g *draft.Group) int32 { return min(l.surgeLeft(g.Group), g.Terminating+1) }

// SparesOne reports whether a group may remove a ready machine before its replacement has come.
func (l Ledger) SparesOne(g *draft.Group) bool { return l.readyToSpare(g.Group) >= 1 }

// ForShrink returns how many machines may leave at a time, and how many more may start to now.
func (l Ledger) ForShrink() (atATime, now int32) {
	atATime = max(l.Allowance().Unavailable, 1)
	now = atATime
	for _, g := range l.pool.Groups {
		now -= g.Departing()
	}
	return atATime, now
}

// RoomForMove reports whether a move of a ready machine could start now.
func (l Ledger) RoomForMove() bool { return l.surgeLeft(nil) >= 1 || l.readyToSpare(nil) >= 1 }

// Admit decides which of a new move's steps comes first, and reports whether the budget bears that one.
func (l Ledger) Admit(m *draft.Move) bool {
	// A raise would give a forward-only group a second set, and no mark could then name the machine. One that is not ready need not wait for that.
	splits := m.To == m.From && m.To.ForwardOnly && !m.To.OnWantedClass()
	m.DeleteFirst = l.surgeLeft(nil) < 1 || splits && !m.CostsReady()
	return !m.DeleteFirst || !m.CostsReady() || l.readyToSpare(nil) >= 1 || m.Urgent()
}

// Overdrawn reports whether the part of the budget that a recorded move counts on has gone since.
func (l Ledger) Overdrawn(m *draft.Move) bool {
	if m.DeleteFirst {
		return !m.Urgent() && m.CostsReady() && l.OthersShort(nil)
	}
	return !m.Urgent() && l.OverSurge()
}

// Raise orders a move's new machine if the budget bears it. That may cost more than one, since at a new size MCM stops waiting for
// terminating machines. In a pool that is over its surge with nothing leaving, no room will come, so a raise that adds no excess is made.
func (l Ledger) Raise(m *draft.Move, surgeWillReturn func() bool) {
	before := l.surgeLeft(nil)
	m.To.Resize(1)
	m.IsRaised = true
	if after := l.surgeLeft(nil); after < 0 && !m.Urgent() && (after < before || surgeWillReturn()) {
		m.To.Resize(-1)
		m.IsRaised = false
	}
}

// FillFromSurplus lets a machine that a paused group has past the pool's surge take the place that a move has freed, and reports whether there
// was one. MCM's overshoot or a lower maxSurge leaves those.
func (l Ledger) FillFromSurplus(m *draft.Move, g *draft.Group) bool {
	return m.Step() == draft.Lowered && m.LoweringStored && !m.Urgent() && m.From.CaughtUp() && l.OverSurge() && g.UseSurplus()
}

// Lower removes a move's old machine.
func (l Ledger) Lower(m *draft.Move) {
	if m.CostsReady() {
		m.From.Discount()
	}
	m.From.Resize(-1)
	m.IsLowered = true
}

// CoversMove reports whether a move may remove a ready machine. Only moves may use the room of the machines that have come for them.
func (l Ledger) CoversMove() bool {
	room := l.readyToSpare(nil)
	for _, g := range l.pool.Groups {
		room += max(readyAboveDesired(g, trustNone), 0)
	}
	return room >= 1
}

// ForNamed returns how many ready machines a group may give up whose roll names them. Its own new machines make room, also for what other groups lack.
func (l Ledger) ForNamed(g *draft.Group) int32 {
	return l.readyToSpare(g.Group) + g.Ready - seq.Len(g.Unconfirmed) - g.Desired()
}

// BearsCordon reports whether a machine's Node may be taken out of service ahead of its drain. Each decider judges
// its own machine as if that still served, so this counts the cordons of all, even of a shrink, which may yet be called off.
func (l Ledger) BearsCordon(leaver world.Machine, cause record.Cause) bool {
	room := l.Allowance().Unavailable - l.pool.Desired()
	for _, g := range l.pool.Groups {
		room += seq.Count(g.Live, func(machine world.Machine) bool {
			return machine.Name != leaver.Name && machine.Phase() == world.InService && !machine.Chosen() && !g.LoweredFor(machine) && !l.pool.Machines.Deletes(machine) &&
				l.pool.Departure(machine).Step == record.Staying
		})
	}
	return room >= 0 || cause == record.CauseShrink || cause == record.CauseRemoval // A pool that shrinks needs fewer machines.
}
