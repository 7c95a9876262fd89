package leave

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/budget"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// step is one thing that a marked node waits for.
type step struct {
	reason v1alpha1.BlockerReason
	// await names what the node still waits for, and the Events of the step's end.
	await func(p *draft.Pool, machine world.Machine, node target.Node, since time.Time) (waits []v1alpha1.Blocker, events []effect.Event)
}

// steps run side by side, from when the Node has its marks. A new step before a drain is an entry here, and a setting in Drain.HasSteps.
var steps = []step{{v1alpha1.BlockerWaitingForHook, awaitHooks}, {v1alpha1.BlockerDeregistering, awaitLoadBalancers}}

// Cleared reports whether a machine may be deleted now, and otherwise takes it one step further and names its wait.
// The caller must have found room in the budget, and must ask again in each pass: a departure that nobody asks for is taken back.
func Cleared(p *draft.Pool, machine world.Machine, cause record.Cause) bool {
	if exempt(p, machine) {
		return true
	}
	protection, d := ProtectionOf(p, machine), p.Departure(machine)
	switch {
	case protection == Protected:
		return false
	case protection == Unreadable:
		if d.UnderWay() {
			p.Machines.KeepChosen(machine)
		}
		return false
	// A mark proves that an earlier pass has read the node. Without that, a manager that keeps dying would never get further.
	case protection == Unread && !machine.Chosen() && !d.UnderWay():
		p.Machines.KeepChosen(machine)
		awaitReading(p, machine)
		return false
	case d.Step == record.Staying && !hasSteps(p, machine):
		return true
	}
	p.Machines.KeepChosen(machine)
	switch {
	// Another machine may have failed since the departure was recorded, and before the Node is cordoned.
	case d.UnderWay() && (d.Step != record.Marking || budget.Of(p).BearsCordon(machine, cause)):
		return prepare(p, machine)
	case d.Step == record.Recalling: // Tend ends that first.
	case machine.Phase() == world.Unconfirmed: // Once cordoned, its Node would pass for one that has never taken pods.
		awaitReading(p, machine)
	case !budget.Of(p).BearsCordon(machine, cause):
		p.Block(v1alpha1.Blocker{
			Reason: v1alpha1.BlockerWaitingForBudget, Machine: machine.Name, Remedy: "see the other blockers, or raise maxUnavailable",
			Message: "to leave once the machines that are leaving now have gone",
		})
	default:
		begin(p, machine, cause)
	}
	return false
}

func hasSteps(p *draft.Pool, machine world.Machine) bool {
	return p.Policy.Drain.HasSteps() && p.HasTarget() && machine.Node() != ""
}

func begin(p *draft.Pool, machine world.Machine, cause record.Cause) {
	d := p.Departure(machine)
	d.Step, d.Cause = record.Marking, cause
	p.SetDeparture(machine, d, effect.Event{Reason: "NodeLeaving", Message: fmt.Sprintf(
		"Cordoning node %s of machine %s, and taking it out of load balancers, ahead of its drain", machine.Node(), machine.Name)})
	p.Block(marking(machine))
}

func marking(machine world.Machine) v1alpha1.Blocker {
	return v1alpha1.Blocker{Reason: v1alpha1.BlockerNextStep, Machine: machine.Name, Message: "marking node " + machine.Node() + " as leaving"}
}

// prepare follows a departure that is under way, and reports whether all its steps are made.
func prepare(p *draft.Pool, machine world.Machine) bool {
	d := p.Departure(machine)
	if d.Step == record.Prepared || !p.HasTarget() {
		return true
	}
	marks := target.Departure{Attempt: d.Recalls + 1}
	for _, hook := range p.Policy.Drain.Hooks {
		marks.Hooks = append(marks.Hooks, hook.Name)
	}
	node, shown := order(p, machine, marks, marking(machine))
	if !shown {
		return false
	}
	if d.Step == record.Marking {
		// The time is cut to seconds, and no delay may end early.
		d.Step, d.Marked = record.Preparing, record.Stamp(p.Now.Add(time.Second))
		p.SetDeparture(machine, d)
	}
	var events []effect.Event
	made := true
	for _, step := range steps {
		waits, told := step.await(p, machine, node, d.Marked.Time)
		for _, wait := range waits {
			wait.Reason, wait.Machine, wait.Since = step.reason, machine.Name, d.Marked
			p.Block(wait)
		}
		made, events = made && len(waits) == 0, append(events, told...)
	}
	if made {
		d.Step, d.Cleared = record.Prepared, record.Stamp(p.Now)
		p.SetDeparture(machine, d, events...)
	}
	return made
}

// order has a Node's marks set or taken off, and reports whether they were seen so. Until then it names the wait.
func order(p *draft.Pool, machine world.Machine, marks target.Departure, wait v1alpha1.Blocker) (_ target.Node, shown bool) {
	node := p.AskNode(machine, target.NodeQuery{State: true})
	if node.Shows(marks) {
		return node, true
	}
	// The Machine must have the step on record before its Node is changed.
	if stored := record.DepartureOf(machine); stored.Step == p.Departure(machine).Step {
		p.ChangeNode(machine, func(c *target.Change) { c.Departure = &marks })
	}
	switch failure := cmp.Or(node.Error, node.ChangeError); {
	case failure != "":
		p.Block(draft.NodeFailure(machine, failure))
	case node.State == target.NodeUnread && p.Target.Error == "" && p.Departure(machine).Step == record.Preparing:
		awaitReading(p, machine)
	default:
		p.AwaitTarget(wait)
	}
	return node, false
}

// awaitReading waits for the answer about a machine's Node, and meanwhile repeats what status says of its steps.
func awaitReading(p *draft.Pool, machine world.Machine) {
	p.AwaitReading()
	for i := range p.Worker.Status.Pools {
		p.Block(seq.Where(p.Worker.Status.Pools[i].Blockers, func(shown v1alpha1.Blocker) bool {
			return shown.Machine == machine.Name &&
				(shown.Reason == v1alpha1.BlockerProtected || slices.ContainsFunc(steps, func(s step) bool { return s.reason == shown.Reason }))
		})...)
	}
}

func awaitHooks(p *draft.Pool, machine world.Machine, node target.Node, since time.Time) (waits []v1alpha1.Blocker, events []effect.Event) {
	for _, hook := range p.Policy.Drain.Hooks {
		key, timeout := v1alpha1.AnnotationHookPrefix+hook.Name, hook.Timeout.Or(v1alpha1.DefaultHookTimeout)
		answer, end := node.Annotations[key], since.Add(timeout)
		wait := v1alpha1.Blocker{
			Message: fmt.Sprintf("the drain of node %s waits for hook %s", machine.Node(), hook.Name),
			Remedy:  fmt.Sprintf("wait for its owner, or run: kubectl annotate --overwrite node %s %s=%s", machine.Node(), key, v1alpha1.HookDone),
		}
		if answer != v1alpha1.HookRequested {
			wait.Message += fmt.Sprintf(", which says %q and not %q", text.ShortenValue(answer), v1alpha1.HookDone)
		}
		switch continues := hook.OnTimeout == v1alpha1.HookContinue; {
		case strings.EqualFold(answer, v1alpha1.HookDone):
			continue
		case continues && p.Reached(end):
			events = append(events, effect.Event{Warning: true, Reason: "HookTimedOut", Message: fmt.Sprintf(
				"Draining node %s without the answer of hook %s: its timeout of %s has passed, and its onTimeout is Continue", machine.Node(), hook.Name, timeout)})
			continue
		case continues:
			wait.Until = new(record.Stamp(end))
		case p.Reached(end):
			wait.Message += fmt.Sprintf("; its timeout of %s has passed, and its onTimeout is Wait", timeout)
		}
		waits = append(waits, wait)
	}
	return waits, events
}

func awaitLoadBalancers(p *draft.Pool, machine world.Machine, _ target.Node, since time.Time) ([]v1alpha1.Blocker, []effect.Event) {
	delay := p.Policy.Drain.DeregistrationDelay.Or(0)
	if end := since.Add(delay); delay > 0 && !p.Reached(end) {
		return []v1alpha1.Blocker{{
			Until: new(record.Stamp(end)), Remedy: "wait, or shorten drain.deregistrationDelay",
			Message: fmt.Sprintf("node %s is leaving the load balancers, and is drained at %s", machine.Node(), text.Time(end)),
		}}, nil
	}
	return nil, nil
}
