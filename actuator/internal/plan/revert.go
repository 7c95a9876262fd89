package plan

import (
	"cmp"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/world"
)

// reverting reports whether the pool is going back to the revision that it ran before this roll, which needs no trial.
func (p *pool) reverting() bool { return p.from == p.revision }

// recordFrom keeps, on every group, the revision that the pool's roll has left. The ages of
// machines cannot tell it, since scaling and repair renew old machines while a roll waits.
func (p *pool) recordFrom() {
	if p.rolling {
		for _, g := range p.groups {
			p.from = cmp.Or(p.from, g.next.From)
		}
		if p.from == "" {
			p.from = p.revisionLeft()
		}
	}
	for _, g := range p.groups {
		g.next.From = p.from
	}
}

// revisionLeft works out where a roll began: at its start, or for one that format 1 stored.
func (p *pool) revisionLeft() string {
	firstChoices := those(p.groups, func(g *group) bool { return g.next.Fallback == "" })
	slices.SortStableFunc(firstChoices, func(a, b *group) int { return cmp.Compare(b.ready, a.ready) })
	for _, g := range firstChoices {
		if inputs, known := g.classes[cmp.Or(g.next.Roll, &world.Roll{}).Class]; known {
			return inputs.Revision()
		}
	}
	for _, g := range firstChoices {
		for _, set := range g.Sets {
			if inputs, known := g.classes[set.Class()]; known && set.Class() != g.wantedClass && set.Ready() > 0 {
				return inputs.Revision()
			}
		}
	}
	return ""
}
