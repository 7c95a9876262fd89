// Package sizing works out how large each zone of a pool should be, and brings it there: by growing, shrinking, or moving machines between zones.
package sizing

import (
	"cmp"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/holds"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
)

// SplitBounds shares the pool's minimum and maximum among its zones. A remainder stays with the zones that
// hold it, so that it moves no machine. Where not all can keep theirs, it goes to those that would lose the most.
// One that no zone holds goes to where the machines were before a hibernation, beside their volumes, and else by the order of the list.
func SplitBounds(p *draft.Pool) {
	if p.Spec == nil {
		return
	}
	count := seq.Len(p.Zones)
	// In a pool at rest, the bounds in status must not follow its pods about.
	contested := p.Desired()-p.StandIns() > p.Spec.Maximum || p.Any(func(g *draft.Group) bool { return g.Record.Joining })
	listed := func(z *draft.Zone) int { return slices.Index(p.Spec.Zones, z.Name) }
	split := func(total int32, claim func(*draft.Zone) int32, set func(*draft.Zone, int32)) {
		even, remainder, atStake := total/count, total%count, map[*draft.Zone]loss{}
		for _, z := range p.Zones {
			if above := z.Staying() - z.StandIns() - even; contested && remainder > 0 && above > 0 {
				atStake[z] = cheapestIn(p, z)[above-1]
			}
		}
		order := slices.Clone(p.Zones)
		slices.SortStableFunc(order, func(a, b *draft.Zone) int {
			return cmp.Or(cmp.Compare(claim(b), claim(a)), compareLosses(atStake[b], atStake[a]), cmp.Compare(slept(b), slept(a)), cmp.Compare(listed(a), listed(b)))
		})
		for i, z := range order {
			set(z, even+seq.OneIf(i < int(remainder)))
		}
	}
	above := func(value, total int32) int32 { return seq.OneIf(value > total/count) }
	low, high := p.Spec.Minimum, p.Spec.Maximum
	// A zone that only asks for a remainder does not take it from one that has the machine.
	claim := func(z *draft.Zone, total int32) int32 {
		return 2*above(min(z.Aim(), z.Staying())-z.StandIns(), total) + above(z.Aim()-z.StandIns(), total)
	}
	// A machine that a notice has driven to another zone still stands for its own zone's remainder. Given to a third, that would grow the pool.
	lent := func(z *draft.Zone) int32 {
		return seq.OneIf(p.Desired()-p.StandIns() >= low && (z.Displaced() || deserted(p, z)))
	}
	split(low, func(z *draft.Zone) int32 { return 2*claim(z, low) + lent(z) }, func(z *draft.Zone, n int32) { z.Minimum = n })
	split(high, func(z *draft.Zone) int32 { return 4*above(z.Minimum, high) + claim(z, high) }, func(z *draft.Zone, n int32) { z.Maximum = n })
	for _, z := range p.Zones {
		z.Minimum, z.Maximum = z.Minimum+z.StandIns(), z.Maximum+z.StandIns()
	}
}

func slept(z *draft.Zone) (size int32) {
	for _, g := range z.Groups {
		size += g.Record.Slept
	}
	return size
}

// SetSizes works out each zone's size, and each group's surplus. Within its bounds, a zone's
// size is what was asked for, or else what it has. While zones come or go, the pool as a whole keeps its size.
func SetSizes(p *draft.Pool) {
	SplitBounds(p) // Moves may have begun or ended, and a remainder goes with them.
	var total, sum int32
	least, most := p.Spec.Minimum+p.StandIns(), p.Spec.Maximum+p.StandIns()
	joining, dropping, staying := false, false, map[string]int32{}
	for _, g := range p.Groups {
		total, staying[g.Record.Zone] = total+g.Staying(), staying[g.Record.Zone]+g.Staying()
		joining, dropping = joining || !g.Retiring && g.Record.Joining, dropping || g.Retiring && g.AfterMoves() > 0
	}
	for _, z := range seq.Where(p.Zones, func(z *draft.Zone) bool { return z.Request != nil }) {
		// What the zone's bounds refuse must not count, or other zones would get it again in each pass.
		granted := min(max(*z.Request, min(z.Minimum, staying[z.Name])), max(z.Maximum, staying[z.Name]))
		total, staying[z.Name] = total+granted-staying[z.Name], *z.Request
	}
	for _, z := range p.Zones {
		minimum := z.Minimum
		// A zone that the cloud is taking machines from may stay below its minimum, while the others make up for it.
		if total >= least && (deserted(p, z) || returnWaits(p, z)) {
			minimum = 0
		}
		// Afterwards it takes its machines back from them, as a new zone would.
		joining = joining || z.Displaced() && z.AfterMoves() < minimum
		z.Has, z.Size = z.Staying(), min(max(staying[z.Name], minimum), z.Maximum)
		sum += z.Size
	}
	if total = min(max(total, p.Inherited, least), most); !joining && !dropping && p.Inherited == 0 {
		total = least
	}
	bySize := func(a, b *draft.Zone) int { return cmp.Compare(a.Size, b.Size) }
	for ; sum < total; sum++ {
		slices.MinFunc(seq.Where(p.Zones, func(z *draft.Zone) bool { return z.Size < z.Maximum }), bySize).Size++
	}
	for ; joining && sum > total; sum-- {
		slices.MaxFunc(seq.Where(p.Zones, func(z *draft.Zone) bool { return z.Size > z.Minimum }), bySize).Size--
	}
	setSurplus(p)
}

// setSurplus takes all of a retiring group, and a zone's surplus from the groups whose machines cost least to lose.
func setSurplus(p *draft.Pool) {
	for _, g := range p.Groups {
		g.Surplus = g.Staying() * seq.OneIf(g.Retiring)
	}
	for _, z := range seq.Where(p.Zones, func(z *draft.Zone) bool { return z.Has > z.Size }) {
		for _, l := range cheapestIn(p, z)[:z.Has-z.Size] {
			l.g.Surplus++
		}
	}
}

// deserted reports whether a zone is avoided after a notice, with nothing else to be had there.
func deserted(p *draft.Pool, z *draft.Zone) bool {
	return allCooling(p, z) && slices.ContainsFunc(z.Groups, func(g *draft.Group) bool { return p.Cooldown(g).Refusal == "" })
}

func allCooling(p *draft.Pool, z *draft.Zone) bool {
	return !slices.ContainsFunc(z.Groups, func(g *draft.Group) bool { return !p.Cooling(g) })
}

// returnWaits reports whether a displaced zone cannot take its machines back now. The pool has all of them, so that does not keep it from being done.
func returnWaits(p *draft.Pool, z *draft.Zone) bool {
	return z.Displaced() && (allCooling(p, z) || len(p.Holds) > 0 || len(holds.OnReplacement(p)) > 0)
}

// recordDisplacement remembers which zones are displaced, since nothing else tells them from a zone that is short and simply has to grow.
func recordDisplacement(p *draft.Pool) {
	for _, z := range p.Zones {
		switch short := z.AfterMoves() < z.Minimum; {
		// A zone with a move under way stays displaced, since the move may yet be given up.
		case !short && (!z.Displaced() || !slices.ContainsFunc(z.Groups, (*draft.Group).Moving)):
			for _, g := range z.Groups {
				g.Record.Displaced = false
			}
		case !z.Displaced():
			z.Groups[0].Record.Displaced = deserted(p, z)
		case short && !allCooling(p, z):
			p.Block(holds.ByPerson(p)...)
		}
	}
}
