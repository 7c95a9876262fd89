package drain

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// obstacleRemedies each precede the command that ends any drain.
var obstacleRemedies = map[target.ObstacleKind]string{
	target.ShutBudget:     "relax the budget or get more of its pods Ready",
	target.SeveralBudgets: "delete one of the budgets or narrow its selector, so that only one selects the pod",
	target.Refused:        "remove the cause that the API server names",
	target.Finalizer:      "repair the controller that owns the finalizer or remove it from the pod",
	target.NotStopped:     "repair the node's kubelet or container runtime",
}

func terminating(machine world.Machine) v1alpha1.Blocker {
	since := cmp.Or(machine.DeletionTimestamp, &metav1.Time{})
	return v1alpha1.Blocker{Reason: v1alpha1.BlockerMachineTerminating, Machine: machine.Name, Since: *since, Message: "the machine is being drained and deleted"}
}

func (d *drain) forceIt() string { return "run: " + d.p.Command("force-drain", d.Name) }

// explain says what a deleted machine waits for.
func (d *drain) explain() {
	const ifGone = "bring the cluster back or, if it is gone for good, "
	blocker := terminating(d.Machine)
	switch {
	case d.owed.Pending: // Package leave has named that wait.
		return
	case d.NodeDeletionFailed():
		blocker.Reason, blocker.Remedy = v1alpha1.BlockerTargetUnreachable, ifGone+d.forceIt()
		blocker.Message = "the VM is gone, and its Node cannot be deleted. MCM says: " + d.LastWord()
	case d.CloudFailed():
		blocker = d.p.CloudBlocker(d.Machine)
	case d.step == world.StepDetachDisks && d.p.Target.Error != "":
		blocker.Message, blocker.Remedy = "MCM is detaching the node's disks, and cannot while the cluster that the nodes join is out", ifGone+d.forceIt()
	case d.step == world.StepDetachDisks:
		blocker.Message = "MCM is detaching the node's disks"
	case d.step <= world.StepDrain:
		if failure := cmp.Or(d.node.Error, d.node.ChangeError); d.visible && d.p.Target.Error != "" {
			d.p.Block(d.p.Unreachable())
		} else if failure != "" {
			d.p.Block(draft.NodeFailure(d.Machine, failure))
		}
		onlyHeld := len(d.left) > 0 && !slices.ContainsFunc(d.left, func(pod target.Pod) bool { return !pod.Held })
		if d.force.cause != "" && (!onlyHeld || d.force.method != target.DeleteUnlessHeld) {
			blocker = d.whyForced(blocker)
		} else {
			blocker = d.whyDraining(blocker)
		}
	}
	d.p.Block(blocker)
}

func (d *drain) whyForced(blocker v1alpha1.Blocker) v1alpha1.Blocker {
	blocker.Reason, blocker.Message = v1alpha1.BlockerDrainForced, "the remaining pods are being deleted: "+d.force.cause
	if last, stopping := lastToStop(d.left); stopping {
		blocker.Message, blocker.Until = fmt.Sprintf("%s; pod %s is in its grace period", blocker.Message, last.Name), new(record.Stamp(last.StopsBy))
	}
	return blocker
}

// whyDraining names what holds a drain that keeps to budgets.
func (d *drain) whyDraining(blocker v1alpha1.Blocker) v1alpha1.Blocker {
	// An obstacle to a pod that the guard holds is expected, and passes once its replacement is Ready.
	stuck := seq.Where(d.node.Pods, func(pod target.Pod) bool { return !pod.Held && pod.Obstacle.Kind != target.NoObstacle })
	held := slices.IndexFunc(d.left, func(pod target.Pod) bool { return pod.Held })
	last, stopping := lastToStop(d.node.Pods)
	switch {
	case len(stuck) > 0:
		return d.blocked(blocker, describeStuck(stuck), obstacleRemedies[stuck[0].Obstacle.Kind])
	case held >= 0: // The guard's own timeouts end this wait, and drain.timeout does not.
		blocker.Reason, blocker.Message = v1alpha1.BlockerWaitingForReplacement, fmt.Sprintf("pod %s stays until its replacement is Ready", d.left[held].Name)
	case stopping && d.p.Reached(d.due()):
		return d.blocked(blocker, fmt.Sprintf("pod %s is in its grace period until %s", last.Name, text.Time(last.StopsBy)), "wait")
	case stopping:
		blocker.Message, blocker.Remedy, blocker.Until = fmt.Sprintf("pod %s is in its grace period", last.Name), "wait, or "+d.forceIt(), new(record.Stamp(last.StopsBy))
	case d.step == world.StepDrain && d.StepFailed() && (!d.emptied() || d.p.Now.Sub(d.DeletionTimestamp.Time) > leaseLength):
		return d.blocked(blocker, "MCM says: "+d.LastWord(), "remove the cause that MCM names")
	case d.step == world.StepDrain && d.force.cause == "" && d.p.Reached(d.due()):
		return d.blocked(blocker, "MCM has not finished the drain, and names no cause", "read the driver's log")
	case d.emptied() && d.node.DisksAttached && d.LeaseEnd().After(d.p.Now):
		blocker.Message, blocker.Until = "the pods are gone, and their disks are being detached", new(record.Stamp(d.LeaseEnd()))
	}
	return blocker
}

// blocked names a drain that does not end by itself, and when it will be forced.
func (d *drain) blocked(blocker v1alpha1.Blocker, message, remedy string) v1alpha1.Blocker {
	blocker.Reason, blocker.Message, blocker.Remedy = v1alpha1.BlockerDrainBlocked, message, remedy+", or "+d.forceIt()
	switch forcedAt := d.forcedAt(); {
	case forcedAt == nil && d.p.Reached(d.due()):
		blocker.Message = fmt.Sprintf("drain.timeout of %s has passed, and drain.onTimeout is Wait: %s", d.timeout(), message)
	case forcedAt != nil && !d.p.Now.After(forcedAt.Time): // A pod outlasts that time if Furrow may not delete it.
		blocker.Until = forcedAt
	}
	return blocker
}

func describeStuck(stuck []target.Pod) string {
	message := fmt.Sprintf("pod %s %s", stuck[0].Name, stuck[0].Obstacle.Text)
	var others []string
	for _, pod := range stuck[1:] {
		others = append(others, pod.Name)
	}
	if len(others) == 0 {
		return message
	}
	return message + "; also held: " + text.Listed(others)
}

// lastToStop returns the running pod whose grace period ends last, if any has been deleted.
func lastToStop(pods []target.Pod) (last target.Pod, found bool) {
	for _, pod := range pods {
		if !pod.Stopped && pod.StopsBy.After(last.StopsBy) {
			last, found = pod, true
		}
	}
	return last, found
}
