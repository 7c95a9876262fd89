package plan

import (
	"cmp"
	"slices"
)

// passSizesOn gives the size of each removed pool to its successors, so that
// what an autoscaler had added is there before the old machines go.
func (w *planner) passSizesOn() {
	for _, removed := range w.pools {
		if removed.spec != nil || removed.desired() == 0 {
			continue
		}
		names := removed.successors()
		// After a second rename, the pool of the first one has this size, and passes it on.
		if slices.ContainsFunc(names, func(name string) bool { return w.byName[name] != nil && w.byName[name].spec == nil }) {
			continue
		}
		successors := those(w.inSpec(names), func(p *pool) bool { return p.mayInherit(removed) })
		share := removed.sizeAtRemoval()
		for heirs := removed.mostAlike(successors); share > 0; share-- {
			roomy := those(heirs, func(p *pool) bool { return p.inherited < p.spec.Maximum })
			if len(roomy) == 0 {
				break
			}
			// A minimum is filled first, since those machines come anyway.
			slices.MinFunc(roomy, func(a, b *pool) int {
				return cmp.Or(falseFirst(a.inherited >= a.spec.Minimum, b.inherited >= b.spec.Minimum), cmp.Compare(a.inherited, b.inherited))
			}).inherited++
		}
		// With no machine at all, nothing would show that a successor works, and no autoscaler would have a node to run on.
		anyMachine := slices.ContainsFunc(w.pools, func(p *pool) bool { return p.spec != nil && max(p.desired(), p.spec.Minimum, p.inherited) > 0 })
		if i := slices.IndexFunc(successors, func(p *pool) bool { return p.spec.Maximum > 0 }); i >= 0 && !anyMachine {
			successors[i].inherited = 1
		}
	}
}

// mayInherit reports whether a successor has yet to take a removed pool's size. Afterwards its size is the autoscaler's again.
func (p *pool) mayInherit(removed *pool) bool {
	since := removed.removedAt()
	return p.brandNew() || !p.created().Before(removed.created()) && (p.Now.Before(since.Add(removalDelay)) || !p.enlarged().After(since))
}

// mostAlike returns the pools of a removed pool's machine type whose labels best fit its Nodes.
func (p *pool) mostAlike(pools []*pool) []*pool {
	first := p.groups[max(slices.IndexFunc(p.groups, func(g *group) bool { return g.next.Fallback == "" }), 0)]
	likeness := func(other *pool) (score int) {
		for key, value := range other.spec.Labels.Strings() {
			if have, set := first.md.Spec.Template.Spec.NodeTemplateSpec.Labels[key]; set && have == value {
				score++
			} else {
				score--
			}
		}
		return score
	}
	pools = those(pools, func(other *pool) bool { return other.spec.MachineType == first.market().machineType })
	if len(pools) == 0 {
		return nil
	}
	best := likeness(slices.MaxFunc(pools, func(a, b *pool) int { return cmp.Compare(likeness(a), likeness(b)) }))
	return those(pools, func(other *pool) bool { return likeness(other) == best })
}
