package nodes

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// credentialsRetry replaces MCM's wait of 3 or 10 minutes after the cloud refused the credentials.
const credentialsRetry = 20 * time.Second

// Tend looks after a machine that is not terminating, and names what it waits for.
func Tend(p *draft.Pool, g *draft.Group, machine world.Machine) {
	tendGate(p, g, machine)
	reportCordon(p, machine)
	if machine.Starting() {
		p.Block(WhyStarting(p, g, machine))
	} else if !machine.Ready() && (len(p.Outages) == 0 || !g.Outage.Holds() || !machine.Dark() || g.Evacuated) {
		p.Block(unhealthy(machine))
	}
}

// reportCordon names a machine that stays after a hint, and whose Node takes no pod. An agent such as
// aws-node-termination-handler cordons for every hint, also for one that Furrow ignores or declines.
func reportCordon(p *draft.Pool, machine world.Machine) {
	hinted := metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationNoticeRebalance)
	if hinted && machine.Ready() && !p.Machines.Chosen(machine) && p.MoveOf(machine) == nil && p.AskNode(machine, target.NodeQuery{}).Cordoned {
		p.Block(v1alpha1.Blocker{
			Reason: v1alpha1.BlockerNodeNotInService, Machine: machine.Name,
			Message: fmt.Sprintf("node %s takes no ordinary pod: it is cordoned, and its machine stays in spite of a rebalance hint", machine.Node()),
			Remedy:  fmt.Sprintf("kubectl uncordon %s, or set interruption.rebalance to Replace", machine.Node()),
		})
	}
}

// TendRefusal follows up the cloud's refusal of a machine.
func TendRefusal(p *draft.Pool, machine world.Machine) {
	retryCredentials(p, machine)
	p.Machines.RememberRefusal(machine, p.Refusal(machine) == v1alpha1.BlockerNoCapacity)
}

// retryCredentials makes MCM try a refused machine again soon, so that new credentials take effect.
func retryCredentials(p *draft.Pool, machine world.Machine) {
	if p.Refusal(machine) != v1alpha1.BlockerCredentialsRefused {
		return
	}
	last, _ := machine.Time(v1alpha1.AnnotationRetriedAt)
	if p.Reached(record.Latest(last, machine.Status.LastOperation.LastUpdateTime.Time).Add(credentialsRetry)) {
		p.Machines.Annotate(machine, v1alpha1.AnnotationRetriedAt, text.Time(p.Now))
		p.Machines.Wake(machine)
	}
}

// WhyStarting says what a new machine waits for.
func WhyStarting(p *draft.Pool, g *draft.Group, machine world.Machine) v1alpha1.Blocker {
	blocker, gated := gateBlocker(p, g, machine)
	switch ready := machine.NodeReady(); {
	case machine.CloudFailed():
		return p.CloudBlocker(machine)
	case machine.Phase() == world.Barred:
		blocker.Reason, blocker.Message = v1alpha1.BlockerNodeNotInService, fmt.Sprintf("node %s takes no ordinary pod: it %s", machine.Node(), machine.Sighting.Barred)
		blocker.Remedy = "check what should clear that, such as the cloud controller manager or the network plugin; if a taint is meant to stay, add it to the pool's taints"
	case gated:
	case g.Record.GatedSince != nil && machine.HasVM() && p.Target.Error != "":
		blocker = p.Unreachable()
	case !machine.Claimed():
		blocker = p.AwaitMCM(v1alpha1.Blocker{Reason: v1alpha1.BlockerMachineStarting, Since: machine.CreationTimestamp, Message: "the machine has been ordered"},
			"MCM's driver has not picked the machine up")
	case !machine.HasVM():
		blocker.Reason, blocker.Message = v1alpha1.BlockerMachineStarting, "the cloud is creating the VM"
	case ready == nil:
		blocker.Reason, blocker.Message = v1alpha1.BlockerNodeNotJoined, fmt.Sprintf("the VM exists, and node %s has not joined", machine.Node())
		blocker.Remedy = "if this lasts, read the VM's boot log, and check the image, the user data and the network"
	case ready.Status != corev1.ConditionTrue:
		blocker = unhealthy(machine)
	default:
		blocker.Reason = v1alpha1.BlockerMachineStarting
		blocker.Message = fmt.Sprintf("node %s is Ready, and MCM waits for its other conditions or for the taint %s to go", machine.Node(), v1alpha1.TaintStartupGate)
	}
	blocker.Machine, blocker.Since = machine.Name, machine.CreationTimestamp
	return withDeadline(p, g, machine, blocker)
}

func unhealthy(machine world.Machine) v1alpha1.Blocker {
	blocker := v1alpha1.Blocker{
		Reason: v1alpha1.BlockerNodeNotReady, Machine: machine.Name, Since: machine.PhaseSince(),
		Message: fmt.Sprintf("node %s is not healthy", machine.Node()), Remedy: "repair the node, or wait for MCM to replace it after healthTimeout",
	}
	if ready := machine.NodeReady(); ready != nil && ready.Status != corev1.ConditionTrue && ready.Message != "" {
		blocker.Message += ": " + ready.Message
	}
	return blocker
}
