package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// leave empties a removed pool, once the pools that were added with it are ready.
func (p *pool) leave() {
	after := p.successors()
	p.dropMoves() // Both steps' replicas simply count as the pool's now.
	var surplus int32
	for _, g := range p.groups {
		g.next.Leaving = &world.Leaving{After: after}
		g.next.Halt, g.next.Roll, g.next.Canary, g.next.Verified = nil, nil, nil, ""
		g.next.Padding = max(g.next.Padding, 0)
		g.surplus = g.goal()
		surplus += g.surplus
	}
	waits := false
	for _, name := range after {
		if other := p.byName[name]; other != nil && other.spec != nil && !other.whole() && surplus > 0 {
			waits = true
			p.block(v1alpha1.Blocker{
				Reason:  v1alpha1.BlockerWaitingForPool,
				Message: fmt.Sprintf("this removed pool keeps its machines until pool %s is ready", name),
				Remedy:  "see that pool's blockers, or put this pool back",
			})
		}
	}
	if !waits {
		p.shrink(surplus)
	}
	for _, g := range p.groups {
		if g.next.Padding > 0 {
			g.unpad()
		} else {
			p.hold(g, shed)
		}
	}
	p.removeEmptyGroups()
}

// successors names the pools that a removed pool waits for: those on record, and those that are new now.
func (p *pool) successors() (names []string) {
	for _, g := range p.groups {
		names = append(names, cmp.Or(g.Progress.Leaving, &world.Leaving{}).After...)
	}
	for _, other := range p.pools {
		if other.brandNew() {
			names = append(names, other.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (p *pool) brandNew() bool {
	return p.spec != nil && !slices.ContainsFunc(p.groups, func(g *group) bool { return !g.isNew })
}

// awaitedByRemovedPools reports whether a removed pool has yet to record that it
// waits for this new one. Once this pool has MDs, nothing tells that it was new.
func (p *pool) awaitedByRemovedPools() bool {
	return p.brandNew() && !p.Worker.Spec.Hibernated && slices.ContainsFunc(p.pools, func(other *pool) bool {
		return other.spec == nil && other.desired() > 0 && slices.ContainsFunc(other.groups, func(g *group) bool {
			return !g.deleting() && !slices.Contains(cmp.Or(g.Progress.Leaving, &world.Leaving{}).After, p.name)
		})
	})
}

// sizeBeforeRename returns the size of the pool that this new one succeeds, so
// that what an autoscaler had added is there before the old machines go. It
// takes one new pool and one removed pool of the same machine type for a rename.
func (p *pool) sizeBeforeRename() int32 {
	if !p.brandNew() {
		return 0
	}
	var added, removed []*pool
	for _, other := range p.pools {
		if other.brandNew() {
			added = append(added, other)
		} else if other.spec == nil && other.groups[0].market().machineType == p.spec.MachineType {
			removed = append(removed, other)
		}
	}
	if len(added) != 1 || len(removed) != 1 {
		return 0
	}
	return removed[0].desired()
}
