package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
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
	blocker := v1alpha1.Blocker{Reason: v1alpha1.BlockerMachineTerminating, Machine: machine.Name, Message: "the machine is being drained and deleted"}
	if machine.DeletionTimestamp != nil {
		blocker.Since = *machine.DeletionTimestamp
	}
	return blocker
}

// explainDrain says what a deleted machine waits for.
func (p *pool) explainDrain(d *drain) {
	blocker := terminating(d.Machine)
	switch {
	case d.nodeDeletionFailed():
		blocker.Reason = v1alpha1.BlockerTargetUnreachable
		blocker.Message = "the VM is gone, and its Node cannot be deleted. MCM says: " + d.Status.LastOperation.Description
		blocker.Remedy = "bring the cluster back or, if it is gone for good, run: " + p.command("force-drain", d.Name)
		p.block(blocker)
		return
	case d.CloudFailed():
		p.block(p.cloudBlocker(d.Machine))
		return
	case d.step == world.StepDetachDisks:
		blocker.Message = "MCM is detaching the node's disks"
		if p.Target.Error != "" {
			blocker.Message += ", and cannot while the cluster that the nodes join is out"
			blocker.Remedy = "bring the cluster back or, if it is gone for good, run: " + p.command("force-drain", d.Name)
		}
		p.block(blocker)
		return
	case d.step > world.StepDrain:
		p.block(blocker)
		return
	}
	failure := cmp.Or(d.node.Error, d.node.ChangeError)
	if d.visible && p.Target.Error != "" {
		p.block(p.unreachable())
	} else if failure != "" {
		p.block(nodeFailure(d.Machine, failure))
	}
	onlyHeld := len(d.left) > 0 && !slices.ContainsFunc(d.left, func(pod target.Pod) bool { return !pod.Held })
	if d.force.cause != "" && (!onlyHeld || d.force.method != target.DeleteUnlessHeld) {
		blocker.Reason, blocker.Message = v1alpha1.BlockerDrainForced, "the remaining pods are being deleted: "+d.force.cause
		if last, stopping := lastToStop(d.left); stopping {
			blocker.Message += fmt.Sprintf("; pod %s is in its grace period", last.Name)
			blocker.Until = new(stamp(last.StopsBy))
		}
		p.block(blocker)
		return
	}
	p.block(p.whyDraining(d, blocker))
}

// whyDraining names what holds a drain that keeps to budgets.
func (p *pool) whyDraining(d *drain, blocker v1alpha1.Blocker) v1alpha1.Blocker {
	forceIt := "run: " + p.command("force-drain", d.Name)
	// An obstacle to a pod that the guard holds is expected, and passes once its replacement is Ready.
	stuck := slices.DeleteFunc(slices.Clone(d.node.Pods), func(pod target.Pod) bool { return pod.Held || pod.Obstacle.Kind == target.NoObstacle })
	held := slices.IndexFunc(d.left, func(pod target.Pod) bool { return pod.Held })
	last, stopping := lastToStop(d.node.Pods)
	operation := d.Status.LastOperation
	switch {
	case len(stuck) > 0:
		blocker.Reason, blocker.Message = v1alpha1.BlockerDrainBlocked, describeStuck(stuck)
		blocker.Remedy = obstacleRemedies[stuck[0].Obstacle.Kind] + ", or " + forceIt
	case held >= 0:
		blocker.Reason = v1alpha1.BlockerWaitingForReplacement
		blocker.Message = fmt.Sprintf("pod %s stays until its replacement is Ready", d.left[held].Name)
		return blocker // The guard's own timeouts end this wait, and drain.timeout does not.
	case stopping && p.reached(p.drainDue(d)):
		blocker.Reason, blocker.Remedy = v1alpha1.BlockerDrainBlocked, "wait, or "+forceIt
		blocker.Message = fmt.Sprintf("pod %s is in its grace period until %s", last.Name, last.StopsBy.UTC().Format(time.RFC3339))
	case stopping:
		blocker.Message, blocker.Remedy = fmt.Sprintf("pod %s is in its grace period", last.Name), "wait, or "+forceIt
		blocker.Until = new(stamp(last.StopsBy))
		return blocker
	case d.step == world.StepDrain && operation.State == machinev1.MachineStateFailed && (!d.emptied() || p.Now.Sub(d.DeletionTimestamp.Time) > leaseLength):
		blocker.Reason, blocker.Message = v1alpha1.BlockerDrainBlocked, "MCM says: "+operation.Description
		blocker.Remedy = "remove the cause that MCM names, or " + forceIt
	case d.step == world.StepDrain && d.force.cause == "" && p.reached(p.drainDue(d)):
		blocker.Reason, blocker.Message = v1alpha1.BlockerDrainBlocked, "MCM has not finished the drain, and names no cause"
		blocker.Remedy = "read the driver's log, or " + forceIt
	case d.emptied() && d.node.DisksAttached && d.LeaseEnd().After(p.Now):
		blocker.Message, blocker.Until = "the pods are gone, and their disks are being detached", new(stamp(d.LeaseEnd()))
		return blocker
	default:
		return blocker
	}
	if blocker.Until = p.forcedAt(d); blocker.Until == nil && p.reached(p.drainDue(d)) {
		blocker.Message = fmt.Sprintf("drain.timeout of %s has passed, and drain.onTimeout is Wait: %s", p.drainTimeout(), blocker.Message)
	}
	return blocker
}

func describeStuck(stuck []target.Pod) string {
	message := fmt.Sprintf("pod %s %s", stuck[0].Name, stuck[0].Obstacle.Text)
	if len(stuck) == 1 {
		return message
	}
	names := make([]string, 0, len(stuck))
	for _, pod := range stuck[1:] {
		names = append(names, pod.Name)
	}
	return message + "; also held: " + listed(names)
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

// nodeFailure names an error that concerns one node, in a cluster that otherwise answers.
func nodeFailure(machine world.Machine, failure string) v1alpha1.Blocker {
	return v1alpha1.Blocker{
		Reason: v1alpha1.BlockerTargetUnreachable, Machine: machine.Name, Message: "the cluster that the nodes join gave an error when " + failure,
		Remedy: "remove the cause; the kubeconfig that kubeconfigSecretRef names needs the rights of config/target-rbac",
	}
}
