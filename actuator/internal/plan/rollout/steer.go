package rollout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/budget"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/holds"
	"github.com/furrow-dev/furrow/actuator/internal/plan/keep"
	"github.com/furrow-dev/furrow/actuator/internal/plan/leave"
	"github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec"
	"github.com/furrow-dev/furrow/actuator/internal/plan/moves"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/trial"
	"github.com/furrow-dev/furrow/actuator/internal/window"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// steering is one pool while its groups get their turns.
type steering struct {
	*draft.Pool
	ledger budget.Ledger
}

// Steer classifies a pool's groups, and gives each what its state calls for.
func Steer(p *draft.Pool) {
	s, order := steering{p, budget.Of(p)}, classify(p)
	if p.Mode() == draft.ModeActive && p.Any(func(g *draft.Group) bool { return competes(g) || len(g.Stragglers) > 0 }) {
		p.Block(p.Holds...)
	}
	unserved := seq.Count(order, contends)
	for _, g := range order {
		if !s.tendVacancy(g) && !s.awaitsLine(g) {
			s.steer(g, unserved)
		}
		unserved -= seq.OneIf(contends(g))
	}
	// What the fair shares have left over goes to the groups that are rolling.
	for _, g := range order {
		if g.State == draft.Rolling && g.Rolling() && g.Record.Padding == 0 {
			if share := s.ledger.ForRoll(g, 0); !share.None() {
				s.roll(g, share)
			}
		}
	}
}

// tendVacancy makes a step for a place that a set has left vacant, and reports whether it did. That comes before whatever the group's state calls for.
func (s steering) tendVacancy(g *draft.Group) bool {
	active := s.Mode() == draft.ModeActive
	return (active || s.Mode() == draft.ModeRemoved) && g.DropVacancy(s.Halt != nil) ||
		active && g.FillForward(func(set *world.Set) int32 { return s.ledger.Unborne(g, set) }, func() { s.advance(g) })
}

func (s steering) steer(g *draft.Group, unserved int32) {
	switch g.State {
	case draft.Frozen:
		if s.Mode() == draft.ModeDeleted {
			g.Withheld, g.Remove = g.IsNew, !g.IsNew
		}
	case draft.Hibernated:
		s.hibernate(g)
	case draft.Retiring:
		s.retire(g)
	case draft.Stepping:
		g.Step(s.mayStep(g))
	case draft.Refilling:
		s.refill(g)
	case draft.Steady:
		if g.Old() == 0 && g.WantedSet.Size() > 0 {
			s.advance(g)
		}
		g.Rest(s.ledger)
	case draft.Halted:
		s.retreat(g)
	case draft.Vacating:
		s.vacate(g)
	case draft.Parked:
		s.wait(g)
	case draft.Clearing:
		if !g.AwaitsDropped() {
			g.DropBarred(s.ledger, func() { s.advance(g) })
		}
	case draft.Pinned:
		s.pin(g)
	case draft.Guarded:
		s.guard(g)
	case draft.Picking:
		s.pick(g, s.ledger.ForRoll(g, unserved).Surge)
	case draft.Yielding:
		// MCM counts an unread Node as available, and would shed a serving machine for it.
		if len(g.Unconfirmed) > 0 {
			s.park(g, mcmspec.Stay)
		} else {
			s.park(g, mcmspec.GiveBack)
		}
		s.BlockCooling(g)
	case draft.Canary:
		s.stepCanary(g)
	case draft.Probing:
		s.probe(g, s.ledger.ForRoll(g, unserved).Surge)
	case draft.Rolling:
		s.rollOrWait(g, s.ledger.ForRoll(g, unserved))
	}
}

func (s steering) park(g *draft.Group, mode mcmspec.ParkMode) {
	if s.ledger.VacancyWaits(g) {
		mode = mcmspec.Stay
	}
	g.Park(mode, s.ledger, g.Moving())
}

// wait parks a group for a hold, a move or a change of size.
func (s steering) wait(g *draft.Group) {
	// A move cannot resize a padded group. The padding goes unless it keeps MCM from finishing the roll,
	// or its machine is needed: a single set gets no surge, and so loses that machine.
	spared := len(g.Active()) > 1 || g.Ready <= g.Replicas()-g.Record.Padding || s.ledger.CoversMove()
	if g.Moving() && g.SparesPadding() && spared {
		g.Unpad()
	}
	// Another group's canary may be waiting for this one's gaps.
	if len(s.Holds) == 0 && !g.Moving() && trial.Soaking(s.Pool) && s.ledger.OthersShort(nil) {
		s.parkWhole(g)
	} else {
		s.park(g, mcmspec.Stay)
	}
	// MCM finishes the roll once the new set has all the replicas, as it may after a move has lowered them. A person's
	// hold must keep it from that, and so must any hold while other groups are short, new machines that take no pods, and old ones that have steps to make.
	held := len(holds.ByPerson(s.Pool)) > 0 || len(s.Holds) > 0 && s.ledger.OthersShort(g.Group)
	toBeResized := slices.ContainsFunc(g.Moves, func(m *draft.Move) bool { return m.From == g && !m.IsLowered || m.To == g && !m.IsRaised })
	barred := slices.ContainsFunc(g.CurrentSet().Members(), world.Machine.TakesNoPods)
	// The moves that fill other groups' gaps can raise a padded group, and must not cost the machine that stands in meanwhile.
	standsIn := g.Moving() && s.ledger.OthersShort(g.Group) && !slices.ContainsFunc(g.Moves, func(m *draft.Move) bool { return !m.FillsGap() })
	if !g.Moving() && held || standsIn || !toBeResized && leave.Careful(s.Pool, g) || barred {
		g.Pad()
	}
}

// retreat takes a halted group back to its last good class, if it may go back, once the machine that halted it is out of harm's way.
func (s steering) retreat(g *draft.Group) {
	switch {
	case keep.Culprit(s.Pool, g):
		s.park(g, mcmspec.Stay)
		g.Pad()
	case !g.MayGoBack():
		s.standStill(g)
	// A new machine that serves is held like any other.
	case g.WantedSet.Ready() > 0 && g.Old() > 0 && len(holds.ByPerson(s.Pool)) > 0:
		g.UseBestSet()
		if s.park(g, mcmspec.Stay); !g.Moving() {
			g.Pad()
		}
	case g.Old() > 0:
		s.park(g, mcmspec.Retreat)
	default:
		s.vacate(g)
	}
}

// pin parks a group on the wanted class, with its old machines.
func (s steering) pin(g *draft.Group) {
	s.advance(g)
	if s.park(g, mcmspec.Stay); g.OnWantedClass() {
		g.Pad()
	}
}

func (s steering) rollOrWait(g *draft.Group, share mcmspec.Share) {
	switch {
	case !share.None():
		s.roll(g, share)
	case g.OnWantedClass() && s.ledger.OthersShort(g.Group):
		s.pin(g)
		s.blockBudget(g)
	default:
		s.awaitBudget(g)
	}
}

// roll lets MCM replace the group's machines. A group of one that must lose its machine first is vacated instead.
func (s steering) roll(g *draft.Group, share mcmspec.Share) {
	if share = g.LimitRoll(share); share.None() {
		s.vacate(g)
		return
	}
	s.advance(g)
	g.Roll(share)
}

// awaitBudget parks a group until it can have a share.
func (s steering) awaitBudget(g *draft.Group) {
	// A move or a group that stands in keeps its surge until the pool is whole, and nothing but a roll replaces a machine that takes no pods.
	surgeStays := len(s.Moves) > 0 || g.Ready == 0 && s.Any(s.standsIn)
	// That roll goes on while only such machines are left beside the new ones, also after a pause.
	halfWay := g.Ready == g.WantedSet.Size() && g.ReadyOutside(g.WantedSet) == 0 && s.Any(s.standsIn)
	if (surgeStays && g.OneSet() || halfWay) && g.Ready < g.Desired() && s.ledger.OthersShort(nil) && slices.ContainsFunc(g.Live, world.Machine.TakesNoPods) {
		s.roll(g, mcmspec.Share{Unavailable: 1})
		return
	}
	s.parkWhole(g)
	s.blockBudget(g)
}

// parkWhole parks a group. If an abandoned revision has left it machines that never come up, it goes
// back to the class that works: those gaps may be what keeps the budget from coming free.
func (s steering) parkWhole(g *draft.Group) {
	best, mode := g.BestOldSet(), mcmspec.Stay
	if g.WantedSet.Size() == 0 && best.Ready() > 0 && g.ReadyOutside(best) == 0 &&
		slices.ContainsFunc(g.Active(), func(set *world.Set) bool { return set != best && anyFailed(s.Pool, g, set.Live) }) {
		if mode = mcmspec.Retreat; g.MayGoBack() {
			g.OpenWayBack()
		}
	}
	s.park(g, mode)
}

// blockBudget names a group's wait for its turn, where that is not plain from another group's machines.
func (s steering) blockBudget(g *draft.Group) {
	blocker := v1alpha1.Blocker{Reason: v1alpha1.BlockerWaitingForBudget}
	switch {
	case s.Any(func(other *draft.Group) bool {
		return other != g && (other.Rolling() || other.WantedSet.Size() > 0 && other.Old() > 0)
	}):
		return
	case s.ledger.OthersShort(g.Group) || !s.ledger.HasSurge():
		blocker.Message, blocker.Remedy = "the roll waits, since removing a machine would leave the pool with too few ready", "see the other blockers, or raise maxUnavailable"
	default:
		blocker.Message, blocker.Remedy = "the roll waits for the pool's surge to be free", "see the other blockers, or raise maxSurge"
	}
	s.Block(blocker)
}

// advance puts the group on the wanted class, and remembers the way back.
func (s steering) advance(g *draft.Group) {
	if s.InRoll && !g.IsNew && (!g.OnWantedClass() || g.Record.Roll == nil && g.Old() > 0) {
		roll := cmp.Or(g.Record.Roll, &record.Roll{})
		g.Record.Roll, roll.Since = roll, record.Stamp(s.Now)
		_, ours := g.Classes[g.Class()]
		neverServed := g.Record.Unproven && !g.Empty()
		if ours && !g.OnWantedClass() && !neverServed && g.OneSet() && (roll.Class == "" || g.Ready > 0) {
			roll.Class, roll.Node = g.Class(), mcmspec.WithRepelling(g.NodeTemplate(), false)
		}
		if g.Old() > 0 {
			g.Event("RollingGroup", fmt.Sprintf("Rolling %s to revision %s", g.Name(), g.Classes[g.WantedClass].Revision()))
		}
	}
	g.SetClass(g.WantedClass)
}

// retire looks after the sets of a group that the spec no longer has. What an unfinished roll has added above its size goes, unless serving machines are held.
func (s steering) retire(g *draft.Group) {
	held := s.KeepsRetiring
	if s.Spec != nil {
		byPerson := holds.ByPerson(s.Pool)
		if held = len(byPerson) > 0 && !g.Evacuated; held && g.Ready > 0 {
			s.Block(byPerson...)
		}
		// MCM counts an unread Node as available, and would remove a serving machine for it.
		held = held || !g.OneSet() && len(g.Unconfirmed) > 0
	}
	// A padded group cannot be lowered, as a removed pool's is for a machine that has been named.
	lowers := s.Spec == nil && g.Surplus > 0 && slices.ContainsFunc(g.Live, moves.AskedToLeave)
	switch {
	case lowers && g.Padded():
		g.Unpad()
	case held && g.Padded(): // Without its padding, MCM would finish the roll.
	case held:
		if s.park(g, mcmspec.Stay); !lowers && !g.Moving() {
			g.Pad()
		}
	// A removed pool shrinks, for which a group with several sets must be paused. MCM could not drop its unready machines anyway if it counts them as available.
	case s.Spec == nil && !g.Padded():
		g.UseBestSet()
		s.park(g, mcmspec.Stay)
	case s.Spec != nil && (g.AwaitsDropped() || g.KeepOnlySet()):
	case s.Spec != nil && g.BarredSet() != nil:
		g.DropBarred(s.ledger, nil)
	case g.Padded() && s.Spec == nil:
		g.Unpad()
	// MCM counts barred machines as available, so it would keep them until the others join. A move can lower only a paused group.
	case g.Ready == 0 && !g.Padded() && !g.OneSet() && slices.ContainsFunc(g.Live, world.Machine.TakesNoPods):
		s.park(g, mcmspec.Stay)
	// Back on its old set, the group would lose the new machine that stands in for other groups.
	case s.standsIn(g):
		s.keepStandIns(g)
	// With no set to go back to, MCM would shed the surplus by rolling on.
	case g.OpenWayBack():
		s.park(g, mcmspec.Stay)
	case g.WayBackStalls():
		s.park(g, mcmspec.Stay)
		s.dropSurplus(g)
	default:
		s.park(g, mcmspec.GiveBack)
	}
}

// standsIn reports whether a group has ready machines above its size that make up for what other groups lack.
func (s steering) standsIn(g *draft.Group) bool {
	return g.Ready > g.Desired() && s.ledger.OthersShort(g.Group)
}

// keepStandIns keeps the machines that a retiring group has above its size. A move cannot lower a padded group, so the padding goes once the moves' new machines make up for it.
func (s steering) keepStandIns(g *draft.Group) {
	switch s.park(g, mcmspec.GiveBack); {
	case !g.Moving() || !s.ledger.CoversMove():
		g.Pad()
	case g.Padded():
		g.Unpad()
	}
}

// dropSurplus removes a machine that has never served from a paused group that is above its size, so that a move can have the surge.
func (s steering) dropSurplus(g *draft.Group) {
	i := slices.IndexFunc(g.Live, func(machine world.Machine) bool { return machine.Starting() && !s.Preserved(machine) })
	if i < 0 || g.SetReplicas <= g.Replicas() || g.Moving() || slices.ContainsFunc(g.Live, func(machine world.Machine) bool { return s.claimedByOthers(g, machine) }) {
		return
	}
	if s.Machines.Choose(g.Live[i], record.CauseShrink) && len(g.Chosen) == 1 && g.MayStep() {
		g.StepOut(g.Live[i])
	}
}

// hibernate removes every machine at once, and forgets all steps but a halt.
func (s steering) hibernate(g *draft.Group) {
	g.Scaled, g.ScaledAtOnce, g.Record.Slept = -g.Replicas(), true, cmp.Or(g.Record.Slept, max(g.Desired(), 0))
	g.Clear(s.ledger.Resting())
	g.Record.EndTrial()
	g.Record.Displaced, g.Record.Successors, g.Record.Joining, g.Record.StandIns = false, nil, false, 0
	if g.Remove = g.Retiring && g.Empty(); s.Halt == nil {
		g.Record.Roll = nil
	}
}

// Repels reports whether the Nodes of one of a group's classes are due to leave, and so should repel new pods.
func Repels(p *draft.Pool, g *draft.Group, class string) bool {
	if g.Retiring {
		return g.SetReplicas > 0
	}
	return class != g.WantedClass && g.Old() > 0 && p.InRoll && p.Halt == nil && len(p.Holds) == 0
}

// End drops the roll's records once the whole pool is on the wanted revision.
func End(p *draft.Pool) {
	behind := func(g *draft.Group) bool {
		return g.HasOutdated() || len(g.Unconfirmed) > 0 ||
			g.Open() && (g.IsNew || g.StoredClass() != g.WantedClass || g.WantedSet == nil || g.WantedSet.Ready() < g.Desired())
	}
	// A roll may also end before its first step, if something else takes the outdated machines. Its canary has been picked by then.
	if p.Halt != nil || p.InRoll && (p.Checking || trial.Soaking(p) || p.Any(behind)) {
		return
	}
	p.InRoll = false
	for _, g := range p.Groups {
		g.Record.EndTrial()
		g.Record.Roll, g.Record.From = nil, ""
	}
}

// Freeze returns the writes that stop a broken pool's roll for a pause, a window or a sequence, which cannot wait until the pool is corrected.
func Freeze(p *draft.Pool) (writes []effect.Write) {
	bySequence, _ := holds.BySequence(p)
	for _, g := range p.Groups {
		if g.IsNew || g.Deleting() || g.Unreadable != nil || !g.WasRolling() {
			continue
		}
		if _, faults := window.Parse(p.Policy.Windows, nil); len(holds.ByPerson(p)) > 0 || len(faults) > 0 || bySequence != nil {
			writes = append(writes, g.Freeze())
		}
	}
	if p.InRoll {
		p.Block(holds.ByPerson(p)...)
	}
	return writes
}
