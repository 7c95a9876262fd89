package rollout

import (
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/holds"
	"github.com/furrow-dev/furrow/actuator/internal/plan/leave"
	"github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/trial"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// pick rolls a group in which Furrow names each machine. It starts new ones within some surge, but none for a protected
// machine, and takes out an old one once the budget bears that and it has made its steps.
func (s steering) pick(g *draft.Group, surge int32) {
	size, next := g.Desired(), g.Line.Next
	// Another decider is about to remove a machine here, and needs the group to stand still.
	if g.WasRolling() || slices.ContainsFunc(g.Live, func(machine world.Machine) bool { return s.claimedByOthers(g, machine) }) {
		s.standStill(g)
		return
	}
	count := min(size+surge-g.SetReplicas-g.Terminating, seq.Len(next)-max(g.SetReplicas-size, 0), size-g.WantedSet.Size())
	adds := count > 0 && g.MayAdd()
	switch taken, leaving := s.takeOut(g, next, !adds); {
	case taken:
	case adds:
		s.advance(g)
		g.Add(count)
	default:
		if s.standStill(g); !leaving && len(next) > 0 && g.SetReplicas <= size {
			s.blockBudget(g)
		}
	}
}

func (s steering) claimedByOthers(g *draft.Group, machine world.Machine) bool {
	return s.Machines.Deletes(machine) || s.Machines.Chosen(machine) && !g.Doomed(machine)
}

// takeOut leads as many of some machines through their steps as the budget bears. With mayRemove, it removes the first that has made them.
func (s steering) takeOut(g *draft.Group, machines []world.Machine, mayRemove bool) (taken, leaving bool) {
	var first *world.Machine
	room := s.ledger.ForNamed(g)
	if s.Checking {
		s.AwaitReading()
	}
	for _, machine := range machines {
		if room -= seq.OneIf(machine.Ready()); machine.Ready() && (room < 0 || s.Checking) {
			break
		}
		cleared := leave.Cleared(s.Pool, machine, record.CauseRolling)
		if cleared && first == nil {
			first = &machine
		} else if !s.Departure(machine).UnderWay() {
			continue
		}
		if leaving = true; machine.Ready() {
			g.Discount()
		}
	}
	if first == nil {
		return false, leaving
	}
	// MCM might take any machine that still has a mark.
	rivals := slices.ContainsFunc(g.Chosen, func(other world.Machine) bool {
		return !slices.ContainsFunc(machines, func(m world.Machine) bool { return m.Name == other.Name })
	})
	if !s.Machines.Choose(*first, record.CauseRolling) || rivals || !mayRemove || !g.MayTakeOut() {
		return false, true
	}
	s.advance(g)
	g.TakeOut(*first)
	return true, true
}

// standStill keeps MCM from replacing any machine of a group.
func (s steering) standStill(g *draft.Group) {
	if g.WantedSet.Size() > 0 {
		s.pin(g)
	} else {
		s.park(g, mcmspec.Stay)
	}
}

// guard keeps a group whose outdated machines are all protected. A new machine that came for one of them
// before its protection began would sit on the surge, so it goes again if another group could use that.
func (s steering) guard(g *draft.Group) {
	members := g.WantedSet.Members()
	othersWait := s.Any(func(other *draft.Group) bool { return contends(other) && other.SetReplicas <= other.Desired() })
	if othersWait && len(members) > 0 && g.SetReplicas > g.Desired() && g.WasParked() && !trial.Soaking(s.Pool) && s.Target.Error == "" &&
		!slices.ContainsFunc(g.Live, func(machine world.Machine) bool { return s.claimedByOthers(g, machine) }) {
		newest := members[len(members)-1:]
		if i := slices.IndexFunc(members, func(machine world.Machine) bool { return !machine.Ready() }); i >= 0 {
			newest = members[i : i+1]
		}
		if !s.Preserved(newest[0]) {
			if taken, _ := s.takeOut(g, newest, true); taken {
				return
			}
		}
	}
	s.standStill(g)
}

// awaitsLine reports whether a group has to know what is protected before it starts anything.
// Nothing is changed meanwhile, so that the first pass of a new manager undoes no step.
func (s steering) awaitsLine(g *draft.Group) bool {
	begins := g.State == draft.Rolling || (g.State == draft.Probing || g.State == draft.Canary) && g.WantedSet.Size() == 0
	if !g.Line.Unread || g.WasRolling() || !begins && (g.State != draft.Picking || len(g.Line.Next) > 0) {
		return false
	}
	s.AwaitReading()
	return true
}

// mayStep reports whether a group's step may go on. One that is for a roll must still be unheld, and within the budget.
func (s steering) mayStep(g *draft.Group) bool {
	victim, unheld := g.Find(g.SteppingFor()), s.Mode() == draft.ModeActive && (len(s.Holds) == 0 || s.Checking && len(holds.ByPerson(s.Pool)) == 0) && s.Halt == nil
	switch {
	case g.Seeding():
		return unheld && g.Open()
	case victim == nil || victim.Annotations[v1alpha1.AnnotationLeaving] != string(record.CauseRolling):
		return true
	default:
		return unheld && (!victim.Ready() || s.ledger.ForNamed(g) >= 0)
	}
}
