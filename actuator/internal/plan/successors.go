package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// No edit says that one pool takes over from another. So a pool that gives up
// machines takes the pools that an edit has added or enlarged for its successors.
const (
	// handOverTime is how long after an edit has enlarged a pool, another's shrinking counts as part of the same change.
	handOverTime = time.Hour
	// removalDelay is how long a removed pool waits for a successor to be added.
	removalDelay = 30 * time.Second
	// sameEdit is how far apart the MDs of one edit may have been created.
	sameEdit = 5 * time.Second
)

func (p *pool) brandNew() bool {
	return p.spec != nil && !slices.ContainsFunc(p.groups, func(g *group) bool { return !g.isNew })
}

// created returns when the pool got its first MD.
func (p *pool) created() time.Time {
	first := p.Now
	for _, g := range p.groups {
		if at := g.MD.CreationTimestamp.Time; !g.isNew && at.Before(first) {
			first = at
		}
	}
	return first
}

// enlarged returns when an edit last added or enlarged the pool while another served, or zero.
func (p *pool) enlarged() (at time.Time) {
	if p.brandNew() || p.spec != nil && p.desired() < p.spec.Minimum {
		return p.Now
	}
	for _, g := range p.groups {
		at = latest(at, g.next.Enlarged.Time)
	}
	return at
}

// recordEnlargement notes on the groups that an edit adds or raises that other pools may count on them.
func (p *pool) recordEnlargement() {
	othersServe := slices.ContainsFunc(p.pools, func(other *pool) bool { return other != p && other.hostsPods() })
	for _, g := range p.groups {
		if othersServe && (g.isNew || g.scaled.by > 0) {
			g.next.Enlarged = stamp(p.Now)
		}
	}
}

func (p *pool) hostsPods() bool {
	return slices.ContainsFunc(p.groups, func(g *group) bool { return slices.ContainsFunc(g.live, world.Machine.MayHostPods) })
}

// short reports whether the pool is to have machines that have not yet come into service.
func (p *pool) short() bool {
	var served int32
	for _, g := range p.groups {
		served += world.Count(g.live) - world.Count(those(g.live, world.Machine.Starting)) - world.Count(g.unread)
	}
	return served < max(p.desired(), p.spec.Minimum)
}

func (p *pool) neverServed() bool {
	return !slices.ContainsFunc(p.groups, func(g *group) bool { return !g.next.Unproven })
}

// orderedAfter reports whether an edit added or enlarged the pool after another pool was made.
func (p *pool) orderedAfter(other *pool) bool {
	return p.enlarged().After(other.created()) || p.brandNew() || p.created().After(other.created().Add(sameEdit))
}

// succeeds reports whether the pool seems to take over from one that gives up machines.
func (p *pool) succeeds(other *pool) bool {
	enlarged := p.enlarged()
	recent := enlarged.After(other.enlarged()) && p.Now.Sub(enlarged) < handOverTime
	return recent || p.brandNew() || p.neverServed() && p.short() && p.orderedAfter(other)
}

// successors names the pools that take over from this one: those on record, and those that seem to now.
func (p *pool) successors() (names []string) {
	for _, g := range p.groups {
		names = slices.Concat(names, g.Progress.Successors, cmp.Or(g.Progress.Leaving, &world.Leaving{}).After)
	}
	for _, other := range p.pools {
		if other != p && other.spec != nil && other.succeeds(p) {
			names = append(names, other.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// inSpec returns those of some pools that the Worker still has.
func (w *planner) inSpec(names []string) (pools []*pool) {
	for _, name := range names {
		if p := w.byName[name]; p != nil && p.spec != nil {
			pools = append(pools, p)
		}
	}
	return pools
}

// mayNeed reports whether the pool's pods may have to go to another pool's machines that have yet to come.
func (p *pool) mayNeed(other *pool) bool {
	if !other.short() {
		return false
	}
	// An autoscaler adds machines for the pods of a removed pool. But a pool that
	// has never worked, and was ordered before this one, is nothing to wait for.
	brokenAllAlong := other.neverServed() && other.spec.Minimum > 0
	return other.orderedAfter(p) || p.spec == nil && !brokenAllAlong
}

// successorHolds names the pools that must serve before this one gives up machines.
func (p *pool) successorHolds(successors []string) (holds []v1alpha1.Blocker) {
	subject, undo := "this pool keeps the machines above its maximum", "raise this pool's maximum again"
	if p.spec == nil {
		subject, undo = "this removed pool keeps its machines", "put this pool back"
	}
	for _, other := range p.pools {
		if other == p || other.spec == nil {
			continue
		}
		if p.mayNeed(other) || slices.Contains(successors, other.name) && (!other.whole() || other.desired() < other.inherited) {
			holds = append(holds, v1alpha1.Blocker{
				Reason:  v1alpha1.BlockerWaitingForPool,
				Message: fmt.Sprintf("%s until pool %s is ready", subject, other.name),
				Remedy:  fmt.Sprintf("see the blockers of pool %s, lower its bounds to what it has ready, or %s", other.name, undo),
			})
		}
	}
	return holds
}

// awaitedByRemovedPools reports whether a removed pool has yet to record that it
// waits for this new one. The record then never depends on how soon the next pass comes.
func (p *pool) awaitedByRemovedPools() bool {
	return p.brandNew() && !p.Worker.Spec.Hibernated && slices.ContainsFunc(p.pools, func(other *pool) bool {
		return other.spec == nil && other.desired() > 0 && slices.ContainsFunc(other.groups, func(g *group) bool {
			return !g.deleting() && !slices.Contains(cmp.Or(g.Progress.Leaving, &world.Leaving{}).After, p.name)
		})
	})
}
