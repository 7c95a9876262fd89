package plan

import (
	"cmp"
	"fmt"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// MCM calls a machine Running once its Node is Ready, whatever taints keep pods off it. So a new machine
// is in service only once Furrow has seen its Node take ordinary pods. That is marked on the Machine, and
// holds from then on. Until the Node has been read, the machine is neither free to remove nor to be relied on.

// awaitsService reports whether a machine runs, and Furrow has yet to see its Node in service.
func (w *planner) awaitsService(checks *world.NodeChecks, machine world.Machine) bool {
	return w.hasTarget() && checks != nil && machine.Phase() == machinev1.MachineRunning && !machine.Terminating() && machine.Node() != "" &&
		machine.CreationTimestamp.After(checks.After.Time) && !metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationNodeChecked)
}

// withService returns a group as Furrow sees it, and those of its new machines whose Node has not been read.
func (w *planner) withService(seen *world.Group) (_ *world.Group, unread []world.Machine) {
	barred := map[string]string{}
	for machine := range seen.Machines() {
		if !w.awaitsService(seen.Progress.Nodes, machine) {
			continue
		}
		if node := w.Target.Nodes[machine.Node()]; node.State == target.NodeUnread {
			unread = append(unread, machine)
		} else if why := whyBarred(machine, node); why != "" {
			barred[machine.Name] = why
		}
	}
	if len(barred) > 0 {
		seen = seen.WithBarred(barred)
	}
	return seen, those(unread, world.Machine.Ready)
}

// whyBarred continues a sentence about a node with what keeps ordinary pods off it, or returns nothing.
func whyBarred(machine world.Machine, node target.Node) string {
	foreign := slices.IndexFunc(node.Taints, func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule &&
			!slices.ContainsFunc(machine.Spec.NodeTemplateSpec.Spec.Taints, func(own corev1.Taint) bool { return own.MatchTaint(&taint) })
	})
	switch {
	case node.State == target.NodeAbsent:
		return "does not exist"
	case node.State == target.NodeNotReady:
		return "is not Ready"
	case node.Cordoned:
		return "is cordoned"
	case node.Ailment != "":
		return "has the condition " + string(node.Ailment)
	case foreign >= 0:
		return "has the taint " + node.Taints[foreign].ToString() + ", which is not the pool's"
	default:
		return ""
	}
}

func barredBlocker(machine world.Machine) v1alpha1.Blocker {
	return v1alpha1.Blocker{
		Reason: v1alpha1.BlockerNodeNotInService, Message: fmt.Sprintf("node %s takes no ordinary pod: it %s", machine.Node(), machine.Barred),
		Remedy: "check what should clear that, such as the cloud controller manager or the network plugin; if a taint is meant to stay, add it to the pool's taints",
	}
}

func (g *group) isUnread(machine world.Machine) bool {
	return slices.ContainsFunc(g.unread, func(other world.Machine) bool { return other.Machine == machine.Machine })
}

// unconfirmed returns how many ready machines nothing may yet rely on. In a group that MCM is rolling
// there are none: MCM has acted on them already, and they are read before its next step.
func (g *group) unconfirmed() int32 {
	if !g.MD.Spec.Paused && g.total > g.Current().Size() {
		return 0
	}
	return world.Count(g.unread)
}

// outOfService reports whether MCM would remove an old machine for a new one that takes no pods, or might take none.
func (p *pool) outOfService(g *group) bool {
	return slices.ContainsFunc(g.fresh.Members(), func(machine world.Machine) bool { return machine.Barred != "" }) ||
		slices.ContainsFunc(g.unread, func(machine world.Machine) bool {
			return cmp.Or(p.Target.Error, p.Target.Nodes[machine.Node()].Error) != ""
		})
}

// beginChecks starts the checks of a group's new Nodes. A settled group of format 1 is left as it was stored.
func (p *pool) beginChecks(g *group) {
	if !p.hasTarget() || g.next.Nodes != nil || !g.isNew && !g.specChanges && g.Observed() && !slices.ContainsFunc(g.live, world.Machine.Starting) {
		return
	}
	g.next.Nodes = &world.NodeChecks{}
	for _, machine := range g.live {
		if !machine.Starting() && machine.CreationTimestamp.After(g.next.Nodes.After.Time) {
			g.next.Nodes.After = machine.CreationTimestamp
		}
	}
}
