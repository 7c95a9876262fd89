package size

import (
	"fmt"
	"slices"
)

// A pool's minimum and maximum are shared evenly among its zones. A remainder belongs to whichever zones hold it.

// The stand-ins for a zone that is down come on top of both.

// Bounds returns the sizes that the zone may take while the others stay as they are.
func (z *Zone) Bounds() (least, most int32) {
	spec, others := z.Pool.Spec, z.Pool.Size()-z.Size
	count := int32(len(z.Pool.Zones))
	least, most = spec.Minimum/count, spec.Maximum/count
	if z.othersAbove(least) < spec.Minimum%count {
		least++
	}
	if z.othersAbove(most) < spec.Maximum%count {
		most++
	}
	least, most = least+z.standIns(), most+z.standIns()
	// After an interruption, a zone may run another one's machines. It keeps them until that one has taken them back.
	least = max(least, min(spec.Minimum+z.Pool.standIns()-others, z.Size))
	return least, max(most, least)
}

func (z *Zone) standIns() int32 {
	if z.First == nil {
		return 0
	}
	return z.First.Stored.StandIns
}

func (p *Pool) standIns() (count int32) {
	for _, z := range p.Zones {
		count += z.standIns()
	}
	return count
}

func (z *Zone) othersAbove(size int32) (count int32) {
	for _, other := range z.Pool.Zones {
		if other != z && other.Size-other.standIns() > size {
			count++
		}
	}
	return count
}

// Check refuses a size that leads out of the zone's bounds, or further out, and names the bound.
func (z *Zone) Check(size int32) error {
	switch least, most := z.Bounds(); {
	case size < least && size < z.Size:
		return z.refusal(size, "below", "minimum", least, z.Pool.Spec.Minimum)
	case size > most && size > z.Size:
		return z.refusal(size, "above", "maximum", most, z.Pool.Spec.Maximum)
	default:
		return nil
	}
}

func (z *Zone) refusal(size int32, side, bound string, ofZone, ofPool int32) error {
	if len(z.Pool.Zones) == 1 {
		return z.Pool.refusal(size, side, bound, ofPool)
	}
	return fmt.Errorf("a size of %d in zone %s is %s %d, that zone's share of the %s of pool %s, which is %d", size, z.Name, side, ofZone, bound, z.Pool.Spec.Name, ofPool)
}

func (p *Pool) refusal(size int32, side, bound string, limit int32) error {
	return fmt.Errorf("a size of %d is %s the %s of pool %s, which is %d", size, side, bound, p.Spec.Name, limit)
}

// Spread returns a size for each zone that gives the pool a total, beside its stand-ins. It grows the smallest zones, and shrinks the largest.
func (p *Pool) Spread(total int32) ([]int32, error) {
	if total < p.Spec.Minimum {
		return nil, p.refusal(total, "below", "minimum", p.Spec.Minimum)
	}
	if total > p.Spec.Maximum {
		return nil, p.refusal(total, "above", "maximum", p.Spec.Maximum)
	}
	sizes := make([]int32, len(p.Zones))
	for i, z := range p.Zones {
		sizes[i] = z.Size - z.standIns()
	}
	sum := p.Size() - p.standIns()
	for ; sum < total; sum++ {
		sizes[slices.Index(sizes, slices.Min(sizes))]++
	}
	for ; sum > total; sum-- {
		sizes[slices.Index(sizes, slices.Max(sizes))]--
	}
	for i, z := range p.Zones {
		sizes[i] += z.standIns()
	}
	return sizes, nil
}
