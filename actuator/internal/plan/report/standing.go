// Package report says where a pool stands: whether it is done, its counts, what a roll changes, and what it waits for.
package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/classes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/holds"
	"github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// Standing is where a pool stands once its writes have succeeded.
type Standing struct {
	// Done is true when the pool is fully in place.
	Done bool
	// Roll is the reason of a true RollingUpdate condition, and empty outside a roll.
	Roll string
	// Stall is set while the pool needs a person.
	Stall *effect.Problem
	// Remarks are what a person should know though it delays nothing. Each becomes a condition named like its reason.
	Remarks []effect.Problem
}

// Stand returns a rendered pool's standing, and names the waits that no decider has. Pending says that the pool has writes.
func Stand(p *draft.Pool, pending bool) Standing {
	s := Standing{Stall: cmp.Or(p.Broken, p.Stall), Remarks: slices.Concat(originRemark(p), holds.OldKubelet(p), waitingPodsRemark(p), templateRemark(p))}
	if p.Broken != nil {
		p.Block(brokenBlocker(p.Broken))
	}
	switch {
	case !p.InRoll:
		s.Done = !awaitsTrigger(p) && inPlace(p) && (p.Standstill == nil || !pending)
	case p.Halt != nil:
		p.Block(holds.ByHalt(p))
		s.Roll, s.Stall = v1alpha1.ReasonHalted, cmp.Or(p.Broken, &effect.Problem{Reason: v1alpha1.ReasonHalted, Message: p.Halt.Blocker.Message})
	case p.Spec.Rollout.Paused:
		p.Block(holds.ByPause(p))
		s.Roll = v1alpha1.ReasonPaused
	case slices.ContainsFunc(p.Blockers, func(b v1alpha1.Blocker) bool { return b.Reason == v1alpha1.BlockerWaitingForWindow }):
		s.Roll = v1alpha1.ReasonWaitingForWindow
	case slices.ContainsFunc(p.Blockers, func(b v1alpha1.Blocker) bool { return b.Reason == v1alpha1.BlockerWaitingForSequence }):
		s.Roll = v1alpha1.ReasonWaitingForSequence
	default:
		s.Roll = v1alpha1.ReasonRolling
	}
	if p.Standstill != nil && !s.Done {
		p.Block(*p.Standstill)
	}
	if p.Target.Error != "" && p.Any(func(g *draft.Group) bool { return len(g.Live) > 0 }) {
		p.Block(p.Unreachable()) // What status says of the Nodes is as old as the outage.
	}
	if !s.Done && !slices.ContainsFunc(p.Blockers, explains) {
		blockOnMCM(p)
	}
	return s
}

// explains reports whether a blocker says what a pool is waiting for just now, and not only what comes after that.
func explains(blocker v1alpha1.Blocker) bool {
	return blocker.Reason.Delays() && blocker.Reason != v1alpha1.BlockerWaitingForBudget && blocker.Reason != v1alpha1.BlockerEvacuating
}

// inPlace is the meaning of done. It trusts no counter of MCM's, only the sets and the machines.
func inPlace(p *draft.Pool) bool {
	switch p.Mode() {
	case draft.ModeDeleted, draft.ModeBroken:
		return false
	case draft.ModeHibernated:
		return len(p.Kept) == 0 && !p.Any(func(g *draft.Group) bool { return !g.Empty() || g.SetReplicas > 0 || g.MD.Spec.Replicas > 0 })
	default:
		return !p.Resizing && !p.AboutToMove && len(p.Moves) == 0 && !p.Any(func(g *draft.Group) bool { return !groupInPlace(g) })
	}
}

func groupInPlace(g *draft.Group) bool {
	settled := g.Open() && !g.IsNew && g.WantedSet != nil && g.OnWantedClass() && g.Record.Padding == 0 && g.Observed() && !g.SpecChanges && !g.MarkingOrigins && !g.Unchecked
	return settled && g.SetReplicas == g.Replicas() && g.WantedSet.Ready() == g.Replicas() && seq.Len(g.Live) == g.Replicas() && len(g.Strays) == 0 &&
		!g.AnyMachine(func(machine world.Machine) bool {
			return !machine.Ready() || machine.Asks(v1alpha1.AnnotationRemove) || g.LoweredFor(machine) ||
				record.DepartureOf(machine).Step != record.Staying || !mcmspec.SameOnNodes(machine.NodeTemplate(), g.NodeTemplate())
		})
}

// blockOnMCM names the wait that is left when no machine shows one.
func blockOnMCM(p *draft.Pool) {
	if p.Awaiting {
		p.AwaitTarget(v1alpha1.Blocker{Reason: v1alpha1.BlockerNextStep, Message: "reading the nodes that leave next"})
		return
	}
	var names []string
	for _, g := range p.Groups {
		if waitsItsTurn := g.Open() && !g.OnWantedClass() && g.OneSet() && g.CaughtUp(); !groupInPlace(g) && !waitsItsTurn {
			names = append(names, g.Name())
		}
	}
	switch {
	case len(names) > 0:
	case slices.ContainsFunc(p.Blockers, func(b v1alpha1.Blocker) bool { return b.Reason.Delays() }):
		return
	case p.Mode() == draft.ModeDeleted:
		names = []string{"the deletion of the pool"}
	default:
		p.AwaitTarget(v1alpha1.Blocker{Reason: v1alpha1.BlockerMachineStarting, Message: "checking the last new nodes"})
		return
	}
	p.Block(p.AwaitMCM(v1alpha1.Blocker{Reason: v1alpha1.BlockerNextStep, Message: "MCM is making the next step in " + text.Listed(names)}, "MCM has yet to act on "+text.Listed(names)))
}

func brokenBlocker(broken *effect.Problem) v1alpha1.Blocker {
	if broken.Reason == v1alpha1.ReasonRecordUnreadable {
		return v1alpha1.Blocker{
			Reason: v1alpha1.BlockerRecordUnreadable, Message: broken.Message,
			Remedy: "run the release that wrote it, or restore it from a backup; removing it goes on, and forgets that group's halt and replacements",
		}
	}
	return v1alpha1.Blocker{Reason: v1alpha1.BlockerInvalidSpec, Message: broken.Message, Remedy: "correct the Worker"}
}

// awaitsTrigger names the wait of a NoExecute taint that OnTrigger keeps from rolling, and reports whether there is one.
func awaitsTrigger(p *draft.Pool) bool {
	for _, g := range seq.Where(p.Groups, (*draft.Group).Open) {
		if withheld := classes.Lacking(g, g.WantedClass, classes.NoExecuteOf(p.Spec)); len(withheld) > 0 && !p.Worker.Spec.Hibernated {
			p.Block(v1alpha1.Blocker{
				Reason: v1alpha1.BlockerWaitingForTrigger, Remedy: "remove the taint, or set a new rollout.trigger: " + p.PoolCommand("restart"),
				Message: fmt.Sprintf("the NoExecute taint %s would delete pods against their budgets, so it comes only with a roll", withheld[0].Key),
			})
			return true
		}
	}
	return false
}

// originRemark says that machines may be outdated. Only a person can decide to roll them on suspicion.
func originRemark(p *draft.Pool) []effect.Problem {
	if p.OfUnknownOrigin == 0 {
		return nil
	}
	return []effect.Problem{{Reason: v1alpha1.ConditionOriginUnknown, Message: fmt.Sprintf(
		"%d of the pool's machines may be outdated: an earlier release edited their class under OnTrigger, and kept no record of what they run. "+
			"To replace them, run: %s", p.OfUnknownOrigin, p.PoolCommand("restart"))}}
}
