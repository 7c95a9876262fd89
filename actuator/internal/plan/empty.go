package plan

import (
	"cmp"

	"github.com/furrow-dev/furrow/actuator/internal/revision"
)

// vacate removes all of a group's machines before their replacements come.
func (p *pool) vacate(g *group) {
	g.next.Padding -= g.size()
	if p.halt == nil {
		p.advance(g)
	}
	g.md.Spec.Replicas, g.ready = 0, 0
	g.give(p.restingShare(), false)
	p.switchEmptyGroup(g)
}

// refill gives a vacated group its replicas back as its old machines go.
func (p *pool) refill(g *group) {
	if g.caughtUp() && g.steady() {
		back := min(-g.next.Padding, max(g.desired()-g.peak(g.md), 0))
		g.md.Spec.Replicas += back
		g.next.Padding += back
	}
}

// switchEmptyGroups moves the groups without machines, which costs nothing, so
// that an autoscaler's next machine is already right.
func (p *pool) switchEmptyGroups() {
	for _, g := range p.groups {
		if g.wanted() && (g.size() == 0 || g.total == 0 && len(g.live) == 0) {
			p.switchEmptyGroup(g)
		}
	}
}

func (p *pool) switchEmptyGroup(g *group) {
	switch {
	case g.isNew && p.awaitedByRemovedPools():
		g.withheld = true
	case !p.unfit:
		p.advance(g)
	case g.isNew || p.halt != nil && g.class() == g.wantedClass:
		class := p.lastGoodClass(g)
		if roll := g.next.Roll; roll != nil && roll.Class == class && class != "" {
			g.md.Spec.Template.Spec.NodeTemplateSpec = roll.Node
		} else if g.isNew && class != "" {
			g.md.Spec.Template.Spec.NodeTemplateSpec = p.nodeTemplate(g)
		}
		g.md.Spec.Template.Spec.Class.Name = cmp.Or(class, g.class())
		g.withheld = g.class() == ""
	}
	if g.isNew || g.md.Spec.Paused {
		g.give(p.restingShare(), false)
	}
}

// lastGoodClass returns the class that a group goes back to, or "" if there is
// none. A group that has no past of its own borrows the pool's.
func (p *pool) lastGoodClass(g *group) string {
	if roll := g.next.Roll; roll != nil && roll.Class != "" && roll.Class != g.wantedClass {
		return roll.Class
	}
	for _, other := range p.groups {
		if other.next.Fallback != "" || other == g {
			continue
		}
		var inputs revision.Inputs
		known := false
		if set := other.bestOldSet(); set.Ready() > 0 {
			inputs, known = other.classes[set.Class()]
		} else if roll := other.next.Roll; roll != nil && roll.Class != other.wantedClass {
			inputs, known = other.classes[roll.Class]
		}
		if _, unusable := p.UnusableUserData[inputs.UserData()]; known && !unusable {
			if g.choice.rank > 0 {
				inputs = inputs.As(g.choice.inputs.MachineType, g.choice.inputs.CapacityType)
			}
			return p.classOf(g, inputs)
		}
	}
	return ""
}
