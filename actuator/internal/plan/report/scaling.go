package report

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/size"
)

// autoscaled reports whether anything is likely to size the pool.
func autoscaled(p *draft.Pool) bool {
	return p.Mode() == draft.ModeActive && p.Spec.Maximum > 0 && (p.Spec.Maximum > p.Spec.Minimum || p.Worker.Spec.ManagesAutoscaler())
}

// waitingPodsRemark names the pods that would run in the pool, while it cannot grow.
func waitingPodsRemark(p *draft.Pool) []effect.Problem {
	if !autoscaled(p) || !p.HasTarget() {
		return nil
	}
	mayGrow := seq.Where(p.Zones, func(z *draft.Zone) bool { return z.AfterMoves() < z.Maximum })
	var cause string
	switch {
	// A pod that waits for a machine on its way needs no remark.
	case len(mayGrow) == 0 && p.Whole():
		cause = fmt.Sprintf("the pool is at its maximum of %d: raise that", p.Spec.Maximum)
	case slices.ContainsFunc(p.Zones, func(z *draft.Zone) bool { return soldOut(p, z) }) && !slices.ContainsFunc(mayGrow, func(z *draft.Zone) bool { return !soldOut(p, z) }):
		cause = "every zone in which the pool may grow is sold out: wait, or add a fallback or another zone"
	default:
		return nil
	}
	if p.Query.Unscheduled = true; !p.Target.UnscheduledRead {
		return lastRemark(p, v1alpha1.ConditionPodsWaiting)
	}
	var names []string
	for _, pod := range p.Target.Unscheduled {
		if slices.ContainsFunc(p.Zones, func(z *draft.Zone) bool { return pod.Fits(size.NextNode(z.Groups[0].MD, p.World)) }) {
			names = append(names, pod.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []effect.Problem{{Reason: v1alpha1.ConditionPodsWaiting, Message: fmt.Sprintf("pods wait for a node (%s), and %s", text.Listed(names), cause)}}
}

func soldOut(p *draft.Pool, z *draft.Zone) bool {
	return !slices.ContainsFunc(z.Groups, func(g *draft.Group) bool { return !p.Cooling(g) || p.Cooldown(g).Refusal == "" })
}

// lastRemark repeats what status says, for a remark that cannot be checked now.
func lastRemark(p *draft.Pool, kind string) []effect.Problem {
	for _, pool := range p.Worker.Status.Pools {
		if shown := meta.FindStatusCondition(pool.Conditions, kind); shown != nil && pool.Name == p.Name {
			return []effect.Problem{{Reason: kind, Message: shown.Message}}
		}
	}
	return nil
}

// templateRemark says that no autoscaler can grow an empty zone, since it cannot tell what would fit a node there.
func templateRemark(p *draft.Pool) []effect.Problem {
	if !autoscaled(p) || !slices.ContainsFunc(p.Zones, func(z *draft.Zone) bool { return z.AfterMoves() == 0 && z.Maximum > 0 }) {
		return nil
	}
	_, known := size.Resources(p.Spec, p.World)
	// Gardener's autoscaler reads only the class, where what is not stated stands as zero.
	if stated := p.Spec.NodeTemplate; !p.Worker.Spec.ManagesAutoscaler() {
		known = stated != nil && !stated.Capacity.Cpu().IsZero() && !stated.Capacity.Memory().IsZero()
	} else if !known && p.Desired() > 0 {
		return nil // The Node of another zone is about to tell.
	}
	if known {
		return nil
	}
	return []effect.Problem{{Reason: v1alpha1.ConditionNodeTemplateMissing, Message: fmt.Sprintf(
		"no autoscaler can grow an empty zone, since the resources of a %s node are not known: give the pool a nodeTemplate with cpu and memory", p.Spec.MachineType)}}
}
