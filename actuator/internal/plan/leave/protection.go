// Package leave takes a machine through the steps before its drain: its protection, the load balancers, and the hooks.
// Every decider asks Cleared before it has MCM delete a machine, so the steps hold for every cause of leaving.
package leave

import (
	"fmt"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// Protection is whether an annotation keeps a machine from leaving.
type Protection int

// What is known of a machine's protection.
const (
	Unprotected Protection = iota
	// Unread has been asked of the target, which has yet to answer.
	Unread
	// Unreadable got an error for an answer, and so may be protected.
	Unreadable
	Protected
)

// Withholds reports whether other machines should go first. The wait has been named.
func (p Protection) Withholds() bool { return p == Unreadable || p == Protected }

// exempt reports whether a machine goes straight to its drain. No step can save what runs on a node that is
// dead or that the cloud is taking, an autoscaler has emptied its node already, and the rest is what a person has asked for.
func exempt(p *draft.Pool, machine world.Machine) bool {
	if !machine.Terminating() && !machine.Ready() || machine.Dark() || p.Mode() == draft.ModeDeleted || p.Worker.Spec.Hibernated {
		return true
	}
	return len(machine.Annotations) > 0 && (machine.Interrupted() || machine.MarkedByAutoscaler() || machine.Kept() ||
		machine.Annotations[v1alpha1.AnnotationRemove] == v1alpha1.RemoveDrained || machine.Asks(v1alpha1.AnnotationForceDrain))
}

// ProtectionOf asks whether a machine that is due to leave is protected. It starts the clock of one that is, and names the wait.
func ProtectionOf(p *draft.Pool, machine world.Machine) Protection {
	p.NoteDue(machine)
	keys, d := p.Policy.Protection.Keys(), p.Departure(machine)
	if len(keys) == 0 || d.Overruled || exempt(p, machine) {
		return Unprotected
	}
	node := p.AskNode(machine, target.NodeQuery{Protection: keys})
	by := protectorOf(p, machine, node)
	if by.Found() && !d.WasProtected() {
		d.ProtectedSince = record.Stamp(p.Now)
		p.SetDeparture(machine, d, announce(machine, by))
	}
	end := protectionEnd(p, machine, d)
	switch onRecord := d.WasProtected(); {
	case onRecord && p.Reached(end):
		overrule(p, machine, by)
		return Unprotected
	case by.Found():
		p.Block(v1alpha1.Blocker{
			Reason: v1alpha1.BlockerProtected, Machine: machine.Name, Since: d.ProtectedSince, Until: new(record.Stamp(end)),
			Message: fmt.Sprintf("%s has the annotation %s, so the machine stays until %s at most", by, by.Key, text.Time(end)),
			Remedy:  "wait, or run: " + unprotect(by),
		})
		return Protected
	case !p.HasTarget() || machine.Node() == "" || !node.Protection.At.IsZero():
		return Unprotected
	case p.Target.Error != "":
		p.Awaiting = true
		p.Block(p.Unreachable())
		return Unreadable
	case node.Error != "":
		p.Block(draft.NodeFailure(machine, node.Error))
		return Unreadable
	case seemsProtected(machine, d):
		awaitReading(p, machine)
		return Protected
	default:
		return Unread
	}
}

// seemsProtected stands in for the answer that a new manager has yet to get, so that a restart changes no choice.
func seemsProtected(machine world.Machine, d record.Departure) bool {
	return d.WasProtected() && d.Cleared.IsZero() && !d.UnderWay() && !machine.Chosen()
}

// GoesLast reports whether a machine is protected by what is known already, for a choice among many. It asks nothing, and starts no clock.
func GoesLast(p *draft.Pool, machine world.Machine, node target.Node) bool {
	d := p.Departure(machine)
	if d.WasProtected() {
		if node = p.Target.Nodes[machine.Node()]; d.Overruled || !p.Now.Before(protectionEnd(p, machine, d)) {
			return false
		}
	}
	unread := p.HasTarget() && node.Protection.At.IsZero()
	return (protectorOf(p, machine, node).Found() || unread && seemsProtected(machine, d)) && p.Policy.Protection.Limit() > 0 && !exempt(p, machine)
}

func protectorOf(p *draft.Pool, machine world.Machine, node target.Node) target.Protector {
	if by := target.ProtectorIn("machine", machine.Namespace, machine.Name, machine.Annotations, p.Policy.Protection.Keys()); by.Found() {
		return by
	}
	return node.Protection.By
}

// protectionEnd leaves a machine that has a maintenance notice the time for its drain, since the cloud will not wait.
func protectionEnd(p *draft.Pool, machine world.Machine, d record.Departure) time.Time {
	end := d.ProtectedSince.Add(p.Policy.Protection.Limit())
	if at, noticed := machine.Time(v1alpha1.AnnotationNoticeMaintenance); noticed {
		if last := at.Add(-p.Policy.Drain.Timeout.Or(v1alpha1.DefaultDrainTimeout)); last.Before(end) {
			return last
		}
	}
	return end
}

func announce(machine world.Machine, by target.Protector) effect.Event {
	if !by.Legible() {
		return effect.Event{Warning: true, Reason: "ProtectionUnreadable", Message: fmt.Sprintf(
			`Machine %s is due to leave, and stays: %s has %s=%q, which is neither "true" nor "false", and so protects`, machine.Name, by, by.Key, by.Value)}
	}
	return effect.Event{Reason: "MachineProtected", Message: fmt.Sprintf("Machine %s is due to leave, and stays: %s has the annotation %s", machine.Name, by, by.Key)}
}

// overrule records, once, that a machine leaves though something still protects it.
func overrule(p *draft.Pool, machine world.Machine, by target.Protector) {
	if d := p.Departure(machine); by.Found() {
		d.Overruled = true
		p.SetDeparture(machine, d, effect.Event{Warning: true, Reason: "ProtectionEnded", Message: fmt.Sprintf(
			"Machine %s leaves though %s has the annotation %s: protection.maxTime has passed, or the cloud's maintenance is near", machine.Name, by, by.Key)})
	}
}

func unprotect(by target.Protector) string {
	kind := map[string]string{"pod": "-n " + by.Namespace + " pod", "node": "node", "machine": "-n " + by.Namespace + " machines.machine.sapcloud.io"}[by.Kind]
	return fmt.Sprintf("kubectl annotate %s %s %s-", kind, by.Name, by.Key)
}
