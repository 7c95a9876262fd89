package plan

import "slices"

// When the cloud takes a machine and its zone has nothing else to offer, the replacement
// runs in another zone. The first zone is then displaced, until it has its minimum again.

// deserted reports whether a zone is avoided after a notice, with nothing else to be had there.
func (p *pool) deserted(z *zone) bool {
	return p.allCooling(z) && slices.ContainsFunc(z.groups, func(g *group) bool { return p.avoided[g.market()].Refusal == "" })
}

func (p *pool) allCooling(z *zone) bool {
	return !slices.ContainsFunc(z.groups, func(g *group) bool { return !p.cooling(g) })
}

func (z *zone) displaced() bool {
	return slices.ContainsFunc(z.groups, func(g *group) bool { return g.next.Displaced })
}

// returnWaits reports whether a displaced zone cannot take its machines back now.
// The pool has all of them, so that does not keep it from being done.
func (p *pool) returnWaits(z *zone) bool {
	return z.displaced() && (p.allCooling(z) || len(p.holds) > 0 || len(p.replacementHolds()) > 0)
}

// recordDisplacement remembers which zones are displaced, since nothing
// else tells them from a zone that is short and simply has to grow.
func (p *pool) recordDisplacement() {
	for _, z := range p.zones {
		// A move may yet be given up.
		below := z.goal() < z.minimum || z.displaced() && slices.ContainsFunc(z.groups, (*group).moving)
		switch {
		case !below:
			for _, g := range z.groups {
				g.next.Displaced = false
			}
		case !z.displaced():
			z.groups[0].next.Displaced = p.deserted(z)
		case z.goal() < z.minimum && !p.allCooling(z):
			p.blockers = append(p.blockers, p.timeHolds()...)
		}
	}
}
