package plan

import (
	"cmp"
	"fmt"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Kubernetes deletes the pods that do not tolerate a NoExecute taint at once, whatever their
// PodDisruptionBudgets say. So such a taint never reaches a Node that may have pods: it comes with new machines.

func asNodeTaint(taint v1alpha1.Taint) corev1.Taint {
	return corev1.Taint{Key: taint.Key, Value: string(taint.Value), Effect: taint.Effect}
}

// noExecuteOf returns a pool's NoExecute taints, in the order of their keys.
func noExecuteOf(pool *v1alpha1.Pool) []v1alpha1.Taint {
	taints := those(pool.Taints, func(taint v1alpha1.Taint) bool { return taint.Effect == corev1.TaintEffectNoExecute })
	slices.SortFunc(taints, func(a, b v1alpha1.Taint) int { return cmp.Compare(a.Key, b.Key) })
	return taints
}

func hasTaint(taints []corev1.Taint, wanted corev1.Taint) bool {
	return slices.ContainsFunc(taints, func(taint corev1.Taint) bool { return taint.MatchTaint(&wanted) && taint.Value == wanted.Value })
}

// lacks returns those of some taints that the Nodes of a class do not have, where they may have pods.
func (g *group) lacks(class string, taints []v1alpha1.Taint) []v1alpha1.Taint {
	return those(taints, func(taint v1alpha1.Taint) bool {
		// MCM may not yet have copied to the set what the MD was given while nothing could be evicted.
		if template := &g.MD.Spec.Template.Spec; template.Class.Name == class && hasTaint(template.NodeTemplateSpec.Spec.Taints, asNodeTaint(taint)) {
			return false
		}
		return slices.ContainsFunc(g.Sets, func(set *world.Set) bool {
			return set.Class() == class && !hasTaint(set.Spec.Template.Spec.NodeTemplateSpec.Spec.Taints, asNodeTaint(taint)) &&
				slices.ContainsFunc(set.Live, world.Machine.MayHostPods)
		})
	})
}

// rolledTaints returns the NoExecute taints that are part of the pool's revision: those that a roll has to bring, or has brought.
func (p *pool) rolledTaints() []v1alpha1.Taint {
	return those(noExecuteOf(p.spec), func(taint v1alpha1.Taint) bool {
		return slices.ContainsFunc(p.groups, func(g *group) bool {
			return slices.ContainsFunc(g.seenClasses, func(class string) bool {
				return slices.Contains(g.classes[class].NoExecute, taint) ||
					p.spec.Rollout.Mode != v1alpha1.RolloutOnTrigger && len(g.lacks(class, []v1alpha1.Taint{taint})) > 0
			})
		})
	})
}

// undoesTaintRoll reports whether a group had better go back to an earlier class, since the taint for
// which it began to leave that class is no longer wanted. Past half-way, going on replaces fewer machines.
func (p *pool) undoesTaintRoll(g *group, current, earlier string) bool {
	withdrawn := slices.ContainsFunc(g.classes[current].NoExecute, func(taint v1alpha1.Taint) bool {
		return !slices.Contains(p.spec.Taints, taint) && !slices.Contains(g.classes[earlier].NoExecute, taint)
	})
	ready := func(class string) int32 { return g.SetFor(&g.md.Spec.Template, class).Ready() }
	return withdrawn && g.classes[current].SameVM(g.classes[earlier]) && ready(earlier) > 0 && ready(earlier) >= ready(current)
}

// withholdTaints takes out of a node template each NoExecute taint that would evict the pods of the
// wanted class's Nodes. Only OnTrigger leaves such a class wanted.
func (p *pool) withholdTaints(g *group, node *machinev1.NodeTemplateSpec) {
	for _, taint := range g.lacks(g.wantedClass, noExecuteOf(p.spec)) {
		alike := func(other corev1.Taint) bool { return other.Key == taint.Key && other.Effect == taint.Effect }
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, alike)
		if g.fresh != nil {
			node.Spec.Taints = append(node.Spec.Taints, those(g.fresh.Spec.Template.Spec.NodeTemplateSpec.Spec.Taints, alike)...)
		}
	}
}

// awaitsTrigger names the wait of a NoExecute taint that OnTrigger keeps from rolling, and reports whether there is one.
func (p *pool) awaitsTrigger() bool {
	if p.spec == nil || p.Worker.Spec.Hibernated {
		return false
	}
	for _, g := range p.groups {
		if withheld := g.lacks(g.wantedClass, noExecuteOf(p.spec)); len(withheld) > 0 && g.wanted() {
			p.block(v1alpha1.Blocker{
				Reason:  v1alpha1.BlockerWaitingForTrigger,
				Message: fmt.Sprintf("the NoExecute taint %s would delete pods against their budgets, so it comes only with a roll", withheld[0].Key),
				Remedy:  "remove the taint, or set a new rollout.trigger: " + p.command("restart", p.Worker.Name, "--pool", p.name),
			})
			return true
		}
	}
	return false
}
