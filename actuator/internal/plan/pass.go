package plan

import (
	"cmp"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/keep"
	"github.com/furrow-dev/furrow/actuator/internal/plan/leave"
	"github.com/furrow-dev/furrow/actuator/internal/plan/outage"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/actuator/internal/plan/classes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/drain"
	"github.com/furrow-dev/furrow/actuator/internal/plan/holds"
	"github.com/furrow-dev/furrow/actuator/internal/plan/moves"
	"github.com/furrow-dev/furrow/actuator/internal/plan/nodes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/report"
	"github.com/furrow-dev/furrow/actuator/internal/plan/rollout"
	"github.com/furrow-dev/furrow/actuator/internal/plan/sizing"
	"github.com/furrow-dev/furrow/actuator/internal/plan/trial"
	"github.com/furrow-dev/furrow/actuator/internal/plan/validate"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// Make plans one pass. For a Worker that is being deleted, it removes every machine.
func Make(in Input) *Plan {
	w, out := survey(in), &Plan{}
	for _, p := range w.Pools {
		decide(p)
	}
	for _, p := range w.Pools {
		tendMachines(p)
		out.Pools = append(out.Pools, finish(p))
	}
	out.Cleanup, out.Secrets = classes.Unused(w)
	out.Cleanup = append(out.Cleanup, keep.Orphans(w)...)
	for _, pool := range out.Pools {
		for _, data := range pool.UserData {
			out.Secrets = append(out.Secrets, data.Name)
		}
	}
	if out.Query, out.Unapplied, out.Recheck = w.Query, w.Unapplied, w.Recheck; in.Standstill != nil {
		out.Cleanup = nil
		out.Query.OnlyRead()
	}
	out.marksNode = out.Query.RaisesShield(in.Target) || out.Query.MarksDeparture()
	return out
}

// gather sorts the Worker's MDs into pools, and gives each pool its wanted revision and the groups that its spec asks for.
func gather(in Input) *draft.Pass {
	w, found, faults := draft.NewPass(in), map[string][]*world.Group{}, validate.ByPool(in.Worker, append(validate.Worker(in.Worker, in.Backend), Moved(in)...))
	for _, g := range in.World.Groups {
		found[g.Stored.Pool] = append(found[g.Stored.Pool], nodes.WithSightings(w, g))
	}
	add := func(name string, spec *v1alpha1.Pool, faults field.ErrorList) {
		p := draft.NewPool(w, name, spec, found[name])
		if len(faults) > 0 {
			p.Break(v1alpha1.ReasonInvalidSpec, faults.ToAggregate().Error())
		}
		if classes.Learn(p); spec != nil {
			p.Match()
		}
		w.Pools = append(w.Pools, p)
		delete(found, name)
	}
	for i := range in.Worker.Spec.Pools {
		add(in.Worker.Spec.Pools[i].Name, &in.Worker.Spec.Pools[i], faults[i])
	}
	for name := range found {
		add(name, nil, faults[validate.WorkerWide])
	}
	slices.SortFunc(w.Pools, func(a, b *draft.Pool) int { return cmp.Compare(a.Name, b.Name) })
	return w
}

// survey works out what the pools need to know of each other, before any of them decides.
func survey(in Input) *draft.Pass {
	w := gather(in)
	outage.Survey(w)
	for _, p := range w.Pools {
		moves.Recall(p)
		if sizing.RecallRequests(p); p.Spec == nil {
			continue
		}
		for _, g := range p.Groups {
			classes.Choose(p, g)
			moves.RecordCooldown(p, g)
		}
		p.InRoll = !w.Worker.Spec.Hibernated && w.Worker.DeletionTimestamp == nil && p.Any(func(g *draft.Group) bool { return g.HasOutdated() || g.Record.Roll != nil })
		trial.Recall(p)
		holds.Chart(p)
	}
	sizing.PassSizesOn(w)
	for _, p := range w.Pools {
		sizing.HoldMinimum(p)
	}
	return w
}

// decide plans a pool's groups. In an active pool, the order of the steps is the order in which they get the budget.
func decide(p *draft.Pool) {
	sizing.SplitBounds(p)
	switch p.Mode() {
	case draft.ModeDeleted, draft.ModeBroken:
		rollout.Steer(p)
	case draft.ModeHibernated:
		p.ForgetMoves()
		sizing.DropRequests(p)
		if rollout.Steer(p); p.Spec != nil {
			holds.Find(p)
			rollout.SwitchEmpty(p)
		}
	case draft.ModeRemoved:
		sizing.DropRequests(p)
		sizing.KeepRemovalMarks(p)
		sizing.EmptyRemoved(p)
		rollout.Steer(p)
		sizing.RemoveEmpty(p)
	case draft.ModeActive:
		trial.Judge(p)
		holds.Find(p)
		rollout.SwitchEmpty(p)
		sizing.KeepMarks(p)
		moves.Advance(p)
		moves.ReplaceInterrupted(p)
		sizing.Resize(p)
		sizing.RemoveNamed(p)
		sizing.Failover(p)
		moves.GrantWishes(p)
		rollout.Steer(p)
		rollout.End(p)
		sizing.RemoveEmpty(p)
	}
}

// tendMachines looks after each machine by itself, and names what it waits for.
func tendMachines(p *draft.Pool) {
	for _, g := range p.Groups {
		nodes.TrackGate(p, g)
		nodes.Shield(p, g)
		nodes.LearnResources(p, g)
		moves.AwaitAutoscaler(p, g)
		p.Block(g.FrozenSets()...)
		for set, machine := range g.All() {
			nodes.TendRefusal(p, machine)
			leave.Tend(p, g, set, machine)
			if drain.Tend(p, g, machine); !machine.Terminating() {
				nodes.Tend(p, g, machine)
			}
		}
	}
	keep.Failures(p)
	keep.Preserved(p)
	keep.Tend(p)
	for _, machine := range seq.Where(p.Kept, world.Machine.Terminating) {
		drain.Tend(p, nil, machine)
	}
}

// finish renders a pool's decisions, and says where it stands.
func finish(p *draft.Pool) Pool {
	out := Pool{States: map[string]draft.State{}}
	out.UserData, out.Writes = render(p)
	if out.Standing = report.Stand(p, len(out.Writes) > 0); p.Standstill != nil {
		out.UserData, out.Writes = nil, nil
	}
	out.Status, out.Groups = report.Status(p), report.Groups(p)
	out.Status.Sequence, out.Progress = report.Sequence(p, out.Status.Counts), report.ProgressOf(p, out.Standing, out.Status.Counts)
	for _, g := range p.Groups {
		out.States[g.Name()] = g.State
	}
	return out
}
