package plan

import (
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// MCM steers pods away from old Nodes only in a group that it is rolling. A pod that is evicted
// there would land on an old Node of a zone that waits, and be evicted again. So Furrow puts a
// soft taint into the node template of every outdated set, and MCM carries it to the Nodes and off again.

// repels reports whether the Nodes of one of a group's classes should repel new pods now.
func (p *pool) repels(g *group, class string) bool {
	if g.choice == nil {
		return g.total > 0
	}
	return class != g.wantedClass && g.old() > 0 && p.rolling && p.halt == nil && len(p.holds) == 0
}

func isRepelling(taint corev1.Taint) bool { return taint.Key == v1alpha1.TaintOutdated }

// withRepelling returns a node template with or without the taint. The given one may be shared with a cache.
func withRepelling(node machinev1.NodeTemplateSpec, repel bool) machinev1.NodeTemplateSpec {
	if slices.ContainsFunc(node.Spec.Taints, isRepelling) == repel {
		return node
	}
	node.Spec.Taints = those(node.Spec.Taints, func(taint corev1.Taint) bool { return !isRepelling(taint) })
	if repel {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: v1alpha1.TaintOutdated, Effect: corev1.TaintEffectPreferNoSchedule})
	}
	return node
}

// repelWrites sets the taint in the sets that the MD's template does not reach.
func (p *pool) repelWrites(g *group) (writes []Write) {
	if g.deleting() || g.remove {
		return nil
	}
	current := g.current()
	for _, set := range g.Active() {
		node, repel := set.Spec.Template.Spec.NodeTemplateSpec, p.repels(g, set.Class())
		if set != current && slices.ContainsFunc(node.Spec.Taints, isRepelling) != repel {
			after := set.DeepCopy()
			after.Spec.Template.Spec.NodeTemplateSpec = withRepelling(after.Spec.Template.Spec.NodeTemplateSpec, repel)
			writes = append(writes, Write{Before: set.MachineSet, After: after, Routine: true})
		}
	}
	return writes
}
