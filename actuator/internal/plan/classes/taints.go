package classes

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// Kubernetes deletes the pods that do not tolerate a NoExecute taint at once, whatever their
// PodDisruptionBudgets say. So such a taint never reaches a Node that may have pods: it comes with new machines.

func asNodeTaint(taint v1alpha1.Taint) corev1.Taint {
	return corev1.Taint{Key: taint.Key, Value: string(taint.Value), Effect: taint.Effect}
}

// NoExecuteOf returns a pool's NoExecute taints, in the order of their keys.
func NoExecuteOf(pool *v1alpha1.Pool) []v1alpha1.Taint {
	taints := seq.Where(pool.Taints, func(taint v1alpha1.Taint) bool { return taint.Effect == corev1.TaintEffectNoExecute })
	slices.SortFunc(taints, func(a, b v1alpha1.Taint) int { return cmp.Compare(a.Key, b.Key) })
	return taints
}

// Lacking returns those of some taints that the Nodes of a class do not have, where they may have pods.
func Lacking(g *draft.Group, class string, taints []v1alpha1.Taint) []v1alpha1.Taint {
	return seq.Where(taints, func(taint v1alpha1.Taint) bool {
		// MCM may not yet have copied to the set what the MD was given while nothing could be evicted.
		given := g.StoredClass() == class && mcmspec.HasTaint(g.StoredNodeTemplate().Spec.Taints, asNodeTaint(taint))
		return !given && slices.ContainsFunc(g.Sets, func(set *world.Set) bool {
			return set.Class() == class && !mcmspec.HasTaint(set.NodeTemplate().Spec.Taints, asNodeTaint(taint)) && slices.ContainsFunc(set.Live, world.Machine.MayHostPods)
		})
	})
}

// noExecuteOfClass adds to the taints that came by a class's roll those of the pool that its Nodes have had from the start.
func noExecuteOfClass(p *draft.Pool, g *draft.Group, class string) []v1alpha1.Taint {
	taints := slices.Clone(g.Classes[class].NoExecute)
	for _, taint := range NoExecuteOf(p.Spec) {
		listed := slices.ContainsFunc(taints, func(have v1alpha1.Taint) bool { return have.Key == taint.Key })
		if !listed && len(Lacking(g, class, []v1alpha1.Taint{taint})) == 0 {
			taints = append(taints, taint)
		}
	}
	return NoExecuteOf(&v1alpha1.Pool{PoolSettings: v1alpha1.PoolSettings{Taints: taints}})
}

// rolledTaints returns the NoExecute taints that are part of the pool's revision: those that a roll has to bring, or has brought.
func rolledTaints(p *draft.Pool) []v1alpha1.Taint {
	return seq.Where(NoExecuteOf(p.Spec), func(taint v1alpha1.Taint) bool {
		return p.Any(func(g *draft.Group) bool {
			return slices.ContainsFunc(g.SeenClasses, func(class string) bool {
				return slices.Contains(g.Classes[class].NoExecute, taint) || !onTrigger(p) && len(Lacking(g, class, []v1alpha1.Taint{taint})) > 0
			})
		})
	})
}

// undoesTaintRoll reports whether a group had better go back to an earlier class, since the taint for
// which it began to leave that class is no longer wanted. Past half-way, going on replaces fewer machines.
func undoesTaintRoll(p *draft.Pool, g *draft.Group, current, earlier string) bool {
	withdrawn := slices.ContainsFunc(g.Classes[current].NoExecute, func(taint v1alpha1.Taint) bool {
		return !slices.Contains(p.Spec.Taints, taint) && !slices.Contains(g.Classes[earlier].NoExecute, taint)
	})
	return withdrawn && g.Classes[current].SameVM(g.Classes[earlier]) && g.SetOf(earlier).Ready() >= max(g.SetOf(current).Ready(), 1)
}

// taintsFor returns the pool's taints for the wanted class's Nodes, less those that would evict their pods. Only OnTrigger leaves such a class wanted.
func taintsFor(p *draft.Pool, g *draft.Group) (taints []corev1.Taint) {
	withheld := Lacking(g, g.WantedClass, NoExecuteOf(p.Spec))
	for _, taint := range p.Spec.Taints {
		if wanted := asNodeTaint(taint); !slices.Contains(withheld, taint) {
			taints = append(taints, wanted)
		} else if g.WantedSet != nil {
			// The taint keeps the value that it has.
			taints = append(taints, seq.Where(g.WantedSet.NodeTemplate().Spec.Taints, func(have corev1.Taint) bool { return have.MatchTaint(&wanted) })...)
		}
	}
	return taints
}
