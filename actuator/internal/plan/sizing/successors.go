package sizing

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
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

// created returns when the pool got its first MD.
func created(p *draft.Pool) time.Time {
	first := p.Now
	for _, g := range p.Groups {
		if at := g.MD.CreationTimestamp.Time; !g.IsNew && at.Before(first) {
			first = at
		}
	}
	return first
}

// enlarged returns when an edit last added or enlarged the pool while another served, or zero.
func enlarged(p *draft.Pool) (at time.Time) {
	if p.BrandNew() || p.Spec != nil && p.Desired() < p.Spec.Minimum {
		return p.Now
	}
	for _, g := range p.Groups {
		at = record.Latest(at, g.Record.Enlarged.Time)
	}
	return at
}

// recordEnlargement notes on the groups that an edit adds or raises that other pools may count on them.
func recordEnlargement(p *draft.Pool) {
	othersServe := slices.ContainsFunc(p.Pools, func(other *draft.Pool) bool { return other != p && hostsPods(other) })
	for _, g := range p.Groups {
		if othersServe && (g.IsNew || g.Scaled > 0) {
			g.Record.Enlarged = record.Stamp(p.Now)
		}
	}
}

func hostsPods(p *draft.Pool) bool {
	return p.Any(func(g *draft.Group) bool { return slices.ContainsFunc(g.Live, world.Machine.MayHostPods) })
}

// short reports whether the pool is to have machines that have not yet come into service.
func short(p *draft.Pool) bool {
	var served int32
	for _, g := range p.Groups {
		served += seq.Len(g.Live) - seq.Count(g.Live, world.Machine.Starting) - seq.Len(g.Unconfirmed)
	}
	return served < max(p.Desired(), p.Spec.Minimum)
}

func unproven(p *draft.Pool) bool {
	return !p.Any(func(g *draft.Group) bool { return !g.Record.Unproven })
}

// orderedAfter reports whether an edit added or enlarged a pool after an earlier one was made.
func orderedAfter(p, earlier *draft.Pool) bool {
	return enlarged(p).After(created(earlier)) || p.BrandNew() || created(p).After(created(earlier).Add(sameEdit))
}

// successorsOf names the pools that take over from one that gives up machines: those on record, and those that seem to now.
func successorsOf(p *draft.Pool) (names []string) {
	for _, g := range p.Groups {
		names = slices.Concat(names, g.Stored.Successors, cmp.Or(g.Stored.Leaving, &record.Leaving{}).After)
	}
	for _, other := range p.Pools {
		if other == p || other.Spec == nil {
			continue
		}
		recent := enlarged(other).After(enlarged(p)) && p.Now.Sub(enlarged(other)) < handOverTime
		if recent || other.BrandNew() || unproven(other) && short(other) && orderedAfter(other, p) {
			names = append(names, other.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Successors names those of a removed pool's successors that exist.
func Successors(p *draft.Pool) []string {
	return slices.DeleteFunc(successorsOf(p), func(name string) bool { return p.Named(name) == nil })
}

// mayNeed reports whether a pool's pods may have to go to another pool's machines that have yet to come. An autoscaler adds
// machines for the pods of a removed pool. But a pool that has never worked, and was ordered before this one, is nothing to wait for.
func mayNeed(p, other *draft.Pool) bool {
	brokenAllAlong := unproven(other) && other.Spec.Minimum > 0
	dark := other.Any(func(g *draft.Group) bool { return slices.ContainsFunc(g.Live, world.Machine.Dark) })
	return short(other) && orderedAfter(other, p) || p.Spec == nil && !brokenAllAlong && (short(other) || dark)
}

// successorHolds names the pools that must serve before this one gives up machines.
func successorHolds(p *draft.Pool, successors []string) (found []v1alpha1.Blocker) {
	subject, undo := "this pool keeps the machines above its maximum", "raise this pool's maximum again"
	if p.Spec == nil {
		subject, undo = "this removed pool keeps its machines", "put this pool back"
	}
	for _, other := range p.Pools {
		if other != p && other.Spec != nil && (mayNeed(p, other) || slices.Contains(successors, other.Name) && (!other.Whole() || other.Desired() < other.Inherited)) {
			found = append(found, v1alpha1.Blocker{
				Reason: v1alpha1.BlockerWaitingForPool, Message: fmt.Sprintf("%s until pool %s is ready", subject, other.Name),
				Remedy: fmt.Sprintf("see the blockers of pool %s, lower its bounds to what it has ready, or %s", other.Name, undo),
			})
		}
	}
	return found
}

// AwaitedByRemovedPools reports whether a removed pool has yet to record that it waits for this new one. The record then never depends on how soon the next pass comes.
func AwaitedByRemovedPools(p *draft.Pool) bool {
	return p.BrandNew() && !p.Worker.Spec.Hibernated && slices.ContainsFunc(p.Pools, func(other *draft.Pool) bool {
		return other.Spec == nil && other.Desired() > 0 && other.Any(func(g *draft.Group) bool {
			return !g.Deleting() && !slices.Contains(cmp.Or(g.Stored.Leaving, &record.Leaving{}).After, p.Name)
		})
	})
}

// PassSizesOn gives the size of each removed pool to its successors, so that what an autoscaler had added is there before the old machines go.
func PassSizesOn(w *draft.Pass) {
	// A pool that has taken its part still counts with it, or the others would take that part again.
	parts := map[*draft.Pool]int32{}
	for _, removed := range seq.Where(w.Pools, func(p *draft.Pool) bool { return p.Spec == nil && p.Desired() > 0 }) {
		names := Successors(removed)
		// After a second rename, the pool of the first one has this size, and passes it on.
		if len(w.InSpec(names)) < len(names) {
			continue
		}
		successors := seq.Where(w.InSpec(names), func(p *draft.Pool) bool { return p.BrandNew() || !created(p).Before(created(removed)) })
		heirs := mostAlike(removed, successors)
		for range sizeAtRemoval(removed) {
			if roomy := seq.Where(heirs, func(p *draft.Pool) bool { return parts[p] < p.Spec.Maximum }); len(roomy) > 0 {
				// A minimum is filled first, since those machines come anyway.
				heir := slices.MinFunc(roomy, func(a, b *draft.Pool) int {
					return cmp.Or(seq.FalseFirst(parts[a] >= a.Spec.Minimum, parts[b] >= b.Spec.Minimum), cmp.Compare(parts[a], parts[b]))
				})
				// What it has from an earlier pool counts too, or it would grow once more when that pool has gone.
				if parts[heir]++; mayInherit(heir, removed) {
					heir.Inherited = parts[heir]
				}
			}
		}
		// With no machine at all, nothing would show that a successor works, and no autoscaler would have a node to run on.
		anyMachine := slices.ContainsFunc(w.Pools, func(p *draft.Pool) bool { return p.Spec != nil && max(p.Desired(), p.Spec.Minimum, p.Inherited) > 0 })
		if i := slices.IndexFunc(successors, func(p *draft.Pool) bool { return p.Spec.Maximum > 0 && mayInherit(p, removed) }); i >= 0 && !anyMachine {
			successors[i].Inherited = 1
		}
	}
}

// mayInherit reports whether a successor has yet to take a removed pool's size. Afterwards, or once that pool shrinks, its size is the autoscaler's again.
func mayInherit(p, removed *draft.Pool) bool {
	since := removedAt(removed)
	return p.BrandNew() || p.Now.Before(since.Add(removalDelay)) || !enlarged(p).After(since) && removed.Desired() >= sizeAtRemoval(removed)
}

// mostAlike returns the pools of a removed pool's machine type whose labels best fit its Nodes.
func mostAlike(removed *draft.Pool, pools []*draft.Pool) []*draft.Pool {
	first := removed.Groups[max(slices.IndexFunc(removed.Groups, func(g *draft.Group) bool { return g.Record.Fallback == "" }), 0)]
	likeness := func(p *draft.Pool) (score int32) {
		for key, value := range p.Spec.Labels.Strings() {
			have, set := first.NodeTemplate().Labels[key]
			score += 2*seq.OneIf(set && have == value) - 1
		}
		return score
	}
	// A removed pool that ran on fallbacks alone has lost its empty first choice, and only their type is known.
	asFallback := func(fallback v1alpha1.Fallback) bool {
		return first.Record.Fallback != "" && fallback.MachineType == first.Market().MachineType
	}
	pools = seq.Where(pools, func(p *draft.Pool) bool {
		return p.Spec.MachineType == first.Market().MachineType || slices.ContainsFunc(p.Spec.Fallbacks, asFallback)
	})
	return seq.Where(pools, func(p *draft.Pool) bool {
		return !slices.ContainsFunc(pools, func(other *draft.Pool) bool { return likeness(other) > likeness(p) })
	})
}
