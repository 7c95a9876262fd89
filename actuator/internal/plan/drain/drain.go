// Package drain takes a machine out of service: it empties the node, ends a drain that must end, and says what the machine waits for.
//
// MCM's own drain lists a node's pods once, evicts them by name, and does not wait for those with a claim to stop.
// So Furrow empties the node first, while a lease on the Machine keeps MCM from its next step. An admission policy
// enforces the lease. If Furrow stops renewing it, because it is down or cannot reach the node, MCM drains by itself.
package drain

import (
	"cmp"
	"slices"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/plan/leave"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

const (
	// leaseLength outlasts a restart of the manager.
	leaseLength = 3 * time.Minute
	// longestLease bounds a lease that covers a stopping pod's grace period.
	longestLease = time.Hour
	// renewalStep is the least by which a renewal extends a lease, which limits the writes.
	renewalStep = time.Minute
	// eagerDrain is how long a drain is looked at every second. Most have ended by then.
	eagerDrain = time.Minute
)

// drain is one deleted machine, as this pass sees it.
type drain struct {
	world.Machine
	p *draft.Pool
	// g is nil for a kept machine.
	g    *draft.Group
	step world.Step
	// visible is false where Furrow has no kubeconfig, or the machine no node.
	visible bool
	node    target.Node
	owed    leave.Owed
	force   forcing
	// left are the pods that the drain still waits for.
	left []target.Pod
}

// Tend does what a machine's way out calls for, which for one that stays is to take off the marks that it no longer needs.
func Tend(p *draft.Pool, g *draft.Group, machine world.Machine) {
	if deadline, noticed := machine.Time(v1alpha1.AnnotationNoticeInterruption); noticed {
		p.ChangeNode(machine, func(c *target.Change) { c.Deadline = deadline }) // This tells the drain guard when the cloud takes the node.
	}
	switch {
	case machine.DeletionTimestamp != nil:
		d := &drain{Machine: machine, p: p, g: g, step: machine.Step(), visible: p.HasTarget() && machine.Node() != ""}
		d.tend()
	case machine.Terminating():
		p.Block(terminating(machine))
	case p.Broken != nil:
	case p.Worker.Spec.Hibernated:
		// With every node leaving, no budget can be kept. MCM then leaves no grace period, so Furrow deletes the pods itself where it can.
		if !p.HasTarget() && !machine.Forced() {
			p.Machines.Force(machine)
			p.Machines.AnnotateConfirmed(machine, v1alpha1.AnnotationLeaving, string(record.CauseHibernation))
		}
	case !p.Machines.Chosen(machine) && p.Mode() != draft.ModeDeleted:
		p.Machines.Unchoose(machine)
	}
}

// tend makes the steps of a drain in their order. MCM waits for as long as handOver renews the lease, which it does while pods are left.
func (d *drain) tend() {
	// Until the VM is gone, a pod that lands on the node would die with it.
	watched := d.step != world.StepNotBegun && d.step <= world.StepDeleteVM && !d.CloudFailed()
	if watched {
		d.node = d.p.AskNode(d.Machine, target.NodeQuery{State: true, Pods: true})
	}
	if d.owed.Cleared = d.p.Departure(d.Machine).Cleared.Time; d.step <= world.StepBeforeDrain && d.Claimed() && !d.LeaseEnd().IsZero() {
		d.owed = leave.CatchUp(d.p, d.g, d.Machine, d.node)
	}
	if d.step <= world.StepDrain {
		d.force = d.forcing()
		d.left = seq.Where(d.node.Pods, d.waitsFor)
		d.announceForce()
		d.handOver()
		d.keepMCMFromForcing()
	}
	if watched && d.visible {
		d.movePods()
	}
	d.forgetLostNode()
	d.explain()
}

// emptied reports whether the node is known to have no pod left to wait for.
func (d *drain) emptied() bool { return d.node.PodsRead && len(d.left) == 0 }

// waitsFor reports whether a pod still keeps the machine.
func (d *drain) waitsFor(pod target.Pod) bool {
	return !pod.Incidental && (d.force.cause == "" || !pod.Stopped && (pod.StopsBy.IsZero() || !d.p.Reached(pod.StopsBy.Add(target.StopMargin))))
}

// movePods cordons the node, and orders the next step with its pods.
func (d *drain) movePods() {
	order := &target.Drain{Since: d.DeletionTimestamp.Time, Method: d.force.method, MaxGrace: d.force.maxGrace, UnlessProtected: d.owed.Watched}
	switch {
	case d.owed.Pending:
		order.Method = target.Watch
	case d.force.cause != "", d.step > world.StepDrain:
	case d.Interrupted():
		order.Method = target.EvictAtOnce
		for _, pod := range d.outOfTime() {
			order.Urgent = append(order.Urgent, pod.Name)
		}
	case d.step == world.StepBeforeDrain:
		order.Method = target.Evict // Beside MCM's own drain, that one would evict the successor of a StatefulSet's pod by its name.
	}
	d.p.ChangeNode(d.Machine, func(c *target.Change) { c.Drain = order })
	// The kubelet soon undoes the fence that keeps pods off an emptied node, or those that ignore a cordon.
	fenced := d.emptied() || slices.ContainsFunc(d.left, func(pod target.Pod) bool { return pod.IgnoresCordon && pod.Obstacle.Kind == target.NoObstacle })
	d.p.Query.Eager = d.p.Query.Eager || fenced || d.p.Now.Sub(d.DeletionTimestamp.Time) < eagerDrain
}

// handOver keeps the lease while there are pods to wait for, and then lets MCM go on.
func (d *drain) handOver() {
	end, failing := d.LeaseEnd(), cmp.Or(d.p.Target.Error, d.node.Error, d.node.ChangeError) != ""
	switch {
	case !d.Claimed():
	case d.owed.Pending:
		d.renewLease()
		d.p.Reached(d.p.Now.Add(renewalStep + time.Second)) // Nothing else may bring the pass that renews it again.
	case d.force.cause != "" && (!d.visible || d.force.method == target.Abandon || d.emptied() || failing && d.p.Reached(end)):
		d.p.Machines.Force(d.Machine) // MCM is told to force only now, when nothing is left to lose.
		d.releaseLease()
	case !d.visible:
		d.releaseLease()
	case end.IsZero(), failing:
	case d.emptied():
		// Disks get what is left of the lease to detach. MCM's drain would wait about as long.
		if !d.node.DisksAttached || d.Interrupted() {
			d.releaseLease()
		}
	case d.node.PodsRead, d.p.Reached(end.Add(-world.FirstLease / 2)):
		d.renewLease()
	}
}

func (d *drain) renewLease() {
	length := leaseLength
	// A pod that is stopping keeps its grace period even if the manager goes down now.
	if last, stopping := lastToStop(d.left); stopping {
		length = min(max(length, last.StopsBy.Add(target.StopMargin).Sub(d.p.Now)), longestLease)
	}
	if want := d.p.Now.Add(length); want.Sub(d.LeaseEnd()) > renewalStep {
		d.p.Machines.Annotate(d.Machine, v1alpha1.AnnotationDrainLease, text.Time(want))
	}
}

func (d *drain) releaseLease() {
	// MCM at its drain without a lease has not been held back, so no policy is installed.
	unenforced := d.step == world.StepDrain && !metav1.HasAnnotation(d.ObjectMeta, v1alpha1.AnnotationDrainLease)
	if !unenforced && d.LeaseEnd().After(d.p.Now) {
		d.p.Machines.Annotate(d.Machine, v1alpha1.AnnotationDrainLease, world.LeaseReleased)
	}
}

// keepMCMFromForcing corrects what would make MCM force a drain unasked.
func (d *drain) keepMCMFromForcing() {
	if d.p.Policy.Drain.OnTimeout != v1alpha1.DrainForce {
		d.p.Machines.KeepDraining(d.Machine)
	}
	if d.node.State == target.NodeReady {
		d.p.Machines.RefreshConditions(d.Machine, d.node, d.p.Now)
	}
}

// forgetLostNode lets a machine go whose cluster is gone for good. An ordinary drain's cluster is most likely out only for a while.
func (d *drain) forgetLostNode() {
	stuck := d.NodeDeletionFailed() || d.step == world.StepDetachDisks && d.p.Target.Error != ""
	switch {
	case d.Node() == "":
		if d.p.Target.GivenUp && d.step == world.StepDetachDisks {
			d.p.Machines.SkipToVM(d.Machine)
		}
	case d.p.Target.GivenUp, stuck && (d.askedToForce() || d.p.Mode() == draft.ModeDeleted && d.p.Reached(d.due())):
		d.p.Machines.ForgetNode(d.Machine, effect.Event{
			Warning: true, Reason: "NodeLeftBehind", Message: "Deleting machine " + d.Name + " without its Node " + d.Node() + ", which MCM cannot reach",
		})
	}
}
