package size

import (
	"slices"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// Pool is one of a Worker's pools, with its zones in the order of their names.
type Pool struct {
	Spec  *v1alpha1.Pool
	Zones []*Zone
}

// Zone is one pool in one zone. A pool without zones has one, with an empty name.
type Zone struct {
	Pool *Pool
	Name string
	// First is the group of the pool's first choice, and nil until the manager has made it. Groups has the fallbacks too.
	First  *world.Group
	Groups []*world.Group
	// Has counts moves and removals as made. Size is the same, unless another size has been asked for.
	Has, Size int32
}

// Pools returns the pools of a Worker's spec.
func Pools(worker *v1alpha1.Worker, seen *world.World) []*Pool {
	type place struct{ pool, zone string }
	var pools []*Pool
	zones := map[place]*Zone{}
	for i := range worker.Spec.Pools {
		pool := &Pool{Spec: &worker.Spec.Pools[i]}
		names := slices.Sorted(slices.Values(worker.Spec.ZonesInUse(pool.Spec)))
		if len(names) == 0 {
			names = []string{""}
		}
		for _, name := range names {
			z := &Zone{Pool: pool, Name: name}
			pool.Zones, zones[place{pool.Spec.Name, name}] = append(pool.Zones, z), z
		}
		pools = append(pools, pool)
	}
	changes := changesByMoves(seen.Groups)
	for _, g := range seen.Groups {
		if z := zones[place{g.Stored.Pool, g.Stored.Zone}]; z != nil && g.MD.DeletionTimestamp == nil {
			z.Groups = append(z.Groups, g)
			z.Has += max(g.MD.Spec.Replicas-g.Stored.Padding+changes[g.MD.Name]-pendingRemovals(g), 0)
			if g.Stored.Fallback == "" && z.First == nil {
				z.First = g
			}
		}
	}
	for _, z := range zones {
		z.Size = z.Has
		if requested, found := z.request(); found {
			z.Size = requested
		}
	}
	return pools
}

func (z *Zone) request() (int32, bool) {
	if z.First == nil {
		return 0, false
	}
	return z.First.RequestedSize()
}

// changesByMoves returns, by the name of an MD, what the steps that are still to come add to its replicas.
func changesByMoves(groups []*world.Group) map[string]int32 {
	arrivals, changes := map[string][]string{}, map[string]int32{}
	for _, g := range groups {
		arrivals[g.MD.Name] = g.Stored.Arrivals
	}
	for _, g := range groups {
		for _, move := range g.Stored.Moves {
			if !move.IsLowered {
				changes[g.MD.Name]--
			}
			if !slices.Contains(arrivals[move.Destination], move.Machine) {
				changes[move.Destination]++
			}
		}
	}
	return changes
}

func pendingRemovals(g *world.Group) int32 {
	return int32(len(slices.DeleteFunc(g.Removals(), func(r record.Removal) bool { return r.IsMade })))
}

// Size returns the sum of the zones.
func (p *Pool) Size() (size int32) {
	for _, z := range p.Zones {
		size += z.Size
	}
	return size
}

// Awaits reports whether the pool has a request that is not served, or another size than its status last showed.
func (p *Pool) Awaits(shown int32) bool {
	return p.Size() != shown || slices.ContainsFunc(p.Zones, func(z *Zone) bool { return z.Size != z.Has })
}
