package plan

import (
	"cmp"
	"slices"
)

// zone is the part of a pool that one pair of bounds applies to.
type zone struct {
	name string
	// groups are by rank.
	groups           []*group
	minimum, maximum int32
	// have counts moves as made, and target is what the bounds ask of it.
	have, target int32
}

// goal returns a group's size once its moves are made.
func (g *group) goal() int32 {
	goal := g.size() - g.next.Padding
	for _, m := range g.moves {
		if m.to == g && !m.raised {
			goal++
		}
		if m.from == g && !m.Released {
			goal--
		}
	}
	return max(goal, 0)
}

func (z *zone) goal() (goal int32) {
	for _, g := range z.groups {
		goal += g.goal()
	}
	return goal
}

// splitBounds shares the pool's minimum and maximum among its zones. A
// remainder stays with the zones that hold it, so that it moves no machine.
// Where not all can keep theirs, it goes to those that would lose the most.
func (p *pool) splitBounds() {
	if p.spec == nil {
		return
	}
	count := int32(len(p.zones)) //nolint:gosec // A pool has at most 16 zones.
	// In a pool at rest, the bounds in status must not follow its pods about.
	contested := p.desired() > p.spec.Maximum || slices.ContainsFunc(p.groups, func(g *group) bool { return g.next.Joining })
	split := func(total int32, claim func(*zone) int32, set func(*zone, int32)) {
		even, remainder := total/count, total%count
		order := slices.Clone(p.zones)
		atStake := map[*zone]loss{}
		for _, z := range p.zones {
			if above := z.goal() - even; contested && remainder > 0 && above > 0 {
				atStake[z] = p.cheapestIn(z)[above-1]
			}
		}
		slices.SortStableFunc(order, func(a, b *zone) int {
			return cmp.Or(cmp.Compare(claim(b), claim(a)), compareLosses(atStake[b], atStake[a]))
		})
		for _, z := range order {
			extra := min(remainder, 1)
			remainder -= extra
			set(z, even+extra)
		}
	}
	above := func(value, total int32) int32 { return min(max(value-total/count, 0), 1) }
	low, high := p.spec.Minimum, p.spec.Maximum
	split(low, func(z *zone) int32 { return above(z.goal(), low) }, func(z *zone, n int32) { z.minimum = n })
	split(high, func(z *zone) int32 { return 2*above(z.minimum, high) + above(z.goal(), high) }, func(z *zone, n int32) { z.maximum = n })
}

// setTargets works out each zone's size. Within its bounds that is what it has.
// While zones come or go, the pool as a whole keeps its size.
func (p *pool) setTargets() {
	var total int32
	joining, leaving := false, false
	staying := map[string]int32{}
	for _, g := range p.groups {
		total += g.goal()
		staying[g.next.Zone] += g.goal()
		joining = joining || g.choice != nil && g.next.Joining
		leaving = leaving || g.choice == nil && g.goal() > 0
	}
	var sum int32
	for _, z := range p.zones {
		minimum := z.minimum
		// A zone that the cloud is taking machines from may stay below its minimum, while the others make up for it.
		if total >= p.spec.Minimum && (p.deserted(z) || p.returnWaits(z)) {
			minimum = 0
		}
		// Afterwards it takes its machines back from them, as a new zone would.
		joining = joining || z.displaced() && z.goal() < minimum
		z.have, z.target = z.goal(), min(max(staying[z.name], minimum), z.maximum)
		sum += z.target
	}
	total = min(max(total, p.inherited, p.spec.Minimum), p.spec.Maximum)
	if !joining && !leaving && p.inherited == 0 {
		total = p.spec.Minimum
	}
	bySize := func(a, b *zone) int { return cmp.Compare(a.target, b.target) }
	for ; sum < total; sum++ {
		roomy := slices.DeleteFunc(slices.Clone(p.zones), func(z *zone) bool { return z.target >= z.maximum })
		slices.MinFunc(roomy, bySize).target++
	}
	for ; joining && sum > total; sum-- {
		roomy := slices.DeleteFunc(slices.Clone(p.zones), func(z *zone) bool { return z.target <= z.minimum })
		slices.MaxFunc(roomy, bySize).target--
	}
}
