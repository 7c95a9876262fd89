package plan

import (
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// deadAfter is how long a draining node may be NotReady, as in MCM.
const deadAfter = 5 * time.Minute

// tendDrain ends a drain that must end, and says what a terminating machine waits for.
// MCM cannot: its settings never reach a terminating machine, and it stops watching the node.
func (p *pool) tendDrain(machine world.Machine, explain bool) {
	blocker := v1alpha1.Blocker{Reason: v1alpha1.BlockerMachineTerminating, Machine: machine.Name, Message: "the machine is being drained and deleted"}
	if machine.DeletionTimestamp == nil {
		p.block(blocker)
		return
	}
	blocker.Since = *machine.DeletionTimestamp
	var node target.Node
	if machine.Draining() {
		node, _ = p.node(machine, func(q *target.NodeQuery) {
			// MCM does not look at the label again while it waits for an eviction.
			q.State, q.Pods, q.DeletePods = true, explain, machine.Forced()
		})
	}
	cause := p.forceCause(machine, node)
	if cause != "" && !machine.Forced() {
		p.force(machine, cause)
	}
	switch {
	case machine.CloudFailed():
		p.block(p.cloudBlocker(machine))
	case !machine.Draining():
		p.block(blocker)
	case machine.Forced():
		blocker.Reason, blocker.Message = v1alpha1.BlockerDrainForced, "the remaining pods are being deleted"
		if cause != "" {
			blocker.Message += ": " + cause
		}
		p.block(blocker)
	default:
		p.explainDrain(machine, node, blocker)
	}
}

// forceCause returns why a drain may not go on by eviction, or nothing.
func (p *pool) forceCause(machine world.Machine, node target.Node) string {
	// The time is cut to seconds, and no drain gives up early.
	due := machine.DeletionTimestamp.Add(p.drainTimeout() + time.Second)
	taken, noticed := machine.Time(v1alpha1.AnnotationNoticeInterruption)
	dead := node.Exists && !node.Ready
	switch {
	case machine.Asks(v1alpha1.AnnotationForceDrain),
		p.Worker.DeletionTimestamp != nil && world.Asks(p.Worker.Annotations, v1alpha1.AnnotationForceDrain):
		return "the annotation " + v1alpha1.AnnotationForceDrain + " asks for it"
	case p.Worker.Spec.Hibernated:
		return "the Worker hibernates"
	case !machine.Draining():
		return ""
	case dead && (p.reached(node.Since.Add(min(deadAfter, p.drainTimeout()))) || noticed && p.reached(taken)):
		return "its node is dead"
	case node.PodsRead && !node.Exists && len(node.Pods) > 0:
		return "its node is gone"
	case p.policy.Drain.OnTimeout != v1alpha1.DrainWait && p.reached(due):
		return fmt.Sprintf("drain.timeout of %s has passed", p.drainTimeout())
	default:
		return ""
	}
}

func (p *pool) force(machine world.Machine, cause string) {
	write := p.edit(machine, func(m *machinev1.Machine) { metav1.SetMetaDataLabel(&m.ObjectMeta, world.LabelForceDeletion, "True") })
	write.Routine = false
	write.Events = append(write.Events, Event{
		Warning: true, Reason: "DrainForced", Message: fmt.Sprintf("Forcing the drain of machine %s: %s", machine.Name, cause),
	})
}

func (p *pool) explainDrain(machine world.Machine, node target.Node, blocker v1alpha1.Blocker) {
	blocked := blocker
	blocked.Reason = v1alpha1.BlockerDrainBlocked
	blocked.Remedy = "relax the budget, or run: " + p.command("force-drain", machine.Name)
	if !node.PodsRead {
		if p.hasTarget() && p.Target.Error != "" {
			p.block(p.unreachable())
		}
		if operation := machine.Status.LastOperation; operation.State == machinev1.MachineStateFailed {
			blocked.Message = "MCM says: " + operation.Description
			blocker = blocked
		}
		p.block(blocker)
		return
	}
	// An obstacle to a pod that the guard holds is expected, and passes once its replacement is Ready.
	stuck := slices.DeleteFunc(slices.Clone(node.Pods), func(pod target.Pod) bool { return pod.Held || pod.Obstacle == "" })
	held := slices.IndexFunc(node.Pods, func(pod target.Pod) bool { return pod.Held })
	switch {
	case len(stuck) > 0:
		blocked.Message = fmt.Sprintf("pod %s %s", stuck[0].Name, stuck[0].Obstacle)
		if len(stuck) > 1 {
			names := make([]string, 0, len(stuck))
			for _, pod := range stuck[1:] {
				names = append(names, pod.Name)
			}
			blocked.Message += "; also held: " + listed(names)
		}
		blocker = blocked
	case held >= 0:
		blocker.Reason = v1alpha1.BlockerWaitingForReplacement
		blocker.Message = fmt.Sprintf("pod %s stays until its replacement is Ready", node.Pods[held].Name)
	}
	p.block(blocker)
}
