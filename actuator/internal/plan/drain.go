package plan

import (
	"math"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// MCM's own drain lists a node's pods once, evicts them by name, and does not wait for those with a claim to stop.
// So Furrow empties the node first, while a lease on the Machine keeps MCM from its next step. An admission policy
// enforces the lease. If Furrow stops renewing it, because it is down or cannot reach the node, MCM drains by itself.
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
	step world.Step
	// visible is false where Furrow has no kubeconfig, or the machine no node.
	visible bool
	node    target.Node
	force   forcing
	// left are the pods that the drain still waits for.
	left []target.Pod
}

// emptied reports whether the node is known to have no pod left to wait for.
func (d *drain) emptied() bool { return d.node.PodsRead && len(d.left) == 0 }

// tendDrain empties a deleted machine's node, ends a drain that must end, and says what the machine waits for.
func (p *pool) tendDrain(machine world.Machine) {
	if machine.DeletionTimestamp == nil {
		p.block(terminating(machine))
		return
	}
	d := &drain{Machine: machine, step: machine.Step(), visible: p.hasTarget() && machine.Node() != ""}
	// Until the VM is gone, a pod that lands on the node would die with it.
	watched := d.step != world.StepNotBegun && d.step <= world.StepDeleteVM && !machine.CloudFailed()
	if watched {
		d.node, _ = p.node(machine, func(q *target.NodeQuery) { q.State, q.Pods = true, true })
	}
	if d.step <= world.StepDrain {
		d.force = p.forcing(d)
		d.left = slices.DeleteFunc(slices.Clone(d.node.Pods), func(pod target.Pod) bool { return !p.waitsFor(d, pod) })
		p.announceForce(d)
		p.handOver(d)
		p.keepMCMFromForcing(d)
	}
	if watched && d.visible {
		p.movePods(d)
	}
	p.forgetLostNode(d)
	p.explainDrain(d)
}

// waitsFor reports whether a pod still keeps the machine.
func (p *pool) waitsFor(d *drain, pod target.Pod) bool {
	if d.force.cause == "" {
		return !pod.Incidental
	}
	return !pod.Incidental && !pod.Stopped && (pod.StopsBy.IsZero() || !p.reached(pod.StopsBy.Add(target.StopMargin)))
}

// movePods orders the next step with the node's pods.
func (p *pool) movePods(d *drain) {
	order := &target.Drain{Since: d.DeletionTimestamp.Time, Method: d.force.method, MaxGrace: d.force.maxGrace}
	switch {
	case d.force.cause != "", d.step > world.StepDrain:
	case interrupted(d.Machine):
		order.Method = target.EvictAtOnce
		for _, pod := range p.outOfTime(d) {
			order.Urgent = append(order.Urgent, pod.Name)
		}
	case d.step == world.StepBeforeDrain:
		// Not beside MCM's own drain, which would then evict the successor of a StatefulSet's pod by its name.
		order.Method = target.Evict
	}
	p.change(d.Machine, func(c *target.Change) { c.Drain = order })
	// The kubelet soon undoes the fence that keeps pods off an emptied node, or those that ignore a cordon.
	fenced := d.emptied() || slices.ContainsFunc(d.left, func(pod target.Pod) bool { return pod.IgnoresCordon && pod.Obstacle.Kind == target.NoObstacle })
	if fenced || p.Now.Sub(d.DeletionTimestamp.Time) < eagerDrain {
		p.out.Query.Eager = true
	}
}

// handOver holds the lease while there are pods to wait for, and then lets MCM go on.
func (p *pool) handOver(d *drain) {
	end := d.LeaseEnd()
	failing := p.Target.Error != "" || d.node.Error != "" || d.node.ChangeError != ""
	switch {
	case !d.Claimed():
	// With this label MCM deletes pods without grace and detaches their disks, so it comes when nothing is left to lose.
	case d.force.cause != "" && (!d.visible || d.force.method == target.Abandon || d.emptied() || failing && p.reached(end)):
		if !d.Forced() {
			p.edit(d.Machine, func(m *machinev1.Machine) {
				metav1.SetMetaDataLabel(&m.ObjectMeta, world.LabelForceDeletion, "True")
			}).Routine = false
		}
		p.releaseLease(d)
	case !d.visible:
		p.releaseLease(d)
	case end.IsZero(), failing:
	case d.emptied():
		// Disks get what is left of the lease to detach. MCM's drain would wait about as long.
		if !d.node.DisksAttached || interrupted(d.Machine) {
			p.releaseLease(d)
		}
	case d.node.PodsRead, p.reached(end.Add(-world.FirstLease / 2)):
		p.renewLease(d)
	}
}

func (p *pool) renewLease(d *drain) {
	want := p.Now.Add(leaseLength)
	for _, pod := range d.left {
		// A pod that is stopping keeps its grace period even if the manager goes down now.
		if stopped := pod.StopsBy.Add(target.StopMargin); !pod.Stopped && stopped.After(want) {
			want = stopped
		}
	}
	if limit := p.Now.Add(longestLease); want.After(limit) {
		want = limit
	}
	if want.Sub(d.LeaseEnd()) > renewalStep {
		p.setLease(d, want.UTC().Format(time.RFC3339))
	}
}

func (p *pool) releaseLease(d *drain) {
	// MCM at its drain without a lease has not been held back, so no policy is installed.
	unenforced := d.step == world.StepDrain && !metav1.HasAnnotation(d.ObjectMeta, v1alpha1.AnnotationDrainLease)
	if !unenforced && d.LeaseEnd().After(p.Now) {
		p.setLease(d, world.LeaseReleased)
	}
}

func (p *pool) setLease(d *drain, value string) {
	p.edit(d.Machine, func(m *machinev1.Machine) {
		metav1.SetMetaDataAnnotation(&m.ObjectMeta, v1alpha1.AnnotationDrainLease, value)
	})
}

// keepMCMFromForcing corrects what would make MCM force a drain unasked. It updates neither the settings nor the
// conditions of a deleted Machine, and those of a machine in an old set may be older still.
func (p *pool) keepMCMFromForcing(d *drain) {
	if p.policy.Drain.OnTimeout != v1alpha1.DrainForce && givesUp(d.Spec.MachineConfiguration) {
		p.edit(d.Machine, func(m *machinev1.Machine) {
			if m.Spec.MachineConfiguration == nil {
				m.Spec.MachineConfiguration = &machinev1.MachineConfiguration{}
			}
			m.Spec.MachineDrainTimeout, m.Spec.MaxEvictRetries = &metav1.Duration{Duration: endlessDrain}, new(int32(math.MaxInt32))
		})
	}
	// A machine gets one write in a pass. That one brings the next pass.
	if d.node.State != target.NodeReady || p.edits[d.Name] != nil {
		return
	}
	after, stale := d.DeepCopy(), false
	for i := range after.Status.Conditions {
		condition := &after.Status.Conditions[i]
		switch {
		case condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue:
			*condition, stale = corev1.NodeCondition{Type: condition.Type, Status: corev1.ConditionTrue, LastTransitionTime: stamp(d.node.Since)}, true
		case condition.Type == target.ConditionReadonlyFilesystem && condition.Status != corev1.ConditionFalse && d.node.ReadOnlySince.IsZero():
			*condition, stale = corev1.NodeCondition{Type: condition.Type, Status: corev1.ConditionFalse, LastTransitionTime: stamp(p.Now)}, true
		}
	}
	if stale {
		p.edits[d.Name] = &Write{Before: d.Machine.Machine, After: after, Status: true}
	}
}

// givesUp reports whether MCM would end a drain by itself. An unset value stands for MCM's own two hours.
func givesUp(config *machinev1.MachineConfiguration) bool {
	return config == nil || config.MachineDrainTimeout == nil || config.MachineDrainTimeout.Duration < endlessDrain ||
		config.MaxEvictRetries == nil || *config.MaxEvictRetries < math.MaxInt32-1 // A retry of credentials may take one off.
}
