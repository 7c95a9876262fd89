package rollout

import (
	"cmp"

	"github.com/furrow-dev/furrow/actuator/internal/plan/budget"
	"github.com/furrow-dev/furrow/actuator/internal/plan/classes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/sizing"
)

// SwitchEmpty gives the groups without machines their class, which costs nothing, so that an autoscaler's next machine is already right.
func SwitchEmpty(p *draft.Pool) {
	for _, g := range p.Groups {
		if g.Open() && (g.Replicas() == 0 || g.SetReplicas == 0 && len(g.Live) == 0) {
			steering{p, budget.Of(p)}.switchEmpty(g)
		}
	}
}

func (s steering) switchEmpty(g *draft.Group) {
	switch {
	case g.IsNew && sizing.AwaitedByRemovedPools(s.Pool):
		g.Withheld = true
	case !s.Unfit, g.ForwardOnly:
		s.advance(g)
	case g.IsNew || s.Failed() && g.OnWantedClass():
		class := classes.LastGood(s.Pool, g)
		if roll := g.Record.Roll; class != "" && roll != nil && roll.Class == class {
			g.SetNodeTemplate(roll.Node)
		} else if class != "" && g.IsNew {
			g.SetNodeTemplate(classes.NodeTemplate(s.Pool, g))
		}
		g.SetClass(cmp.Or(class, g.Class()))
		g.Withheld = g.Class() == ""
	}
	g.RestEmpty(s.ledger.Resting())
}

// vacate removes all of a group's machines before their replacements come.
func (s steering) vacate(g *draft.Group) {
	if !s.Failed() {
		s.advance(g)
	}
	g.Vacate(s.ledger.Resting())
	s.switchEmpty(g)
}

// refill leaves out as many machines as MCM's overshoot in another group has taken past the pool's surge, while that excess can still go.
func (s steering) refill(g *draft.Group) {
	size := g.Desired()
	if s.ledger.OverSurge() && s.ledger.ExcessWillGo() {
		size -= s.ledger.Excess()
		s.blockBudget(g)
	}
	// A roll that names its machines has taken the first ones out. With no set for the wanted class, MCM would give their replicas back to the old one.
	if g.Open() && g.WasParked() && g.OnWantedClass() && g.Old() > 0 && g.WantedSet.Size() == 0 && s.Halt == nil && (len(s.Holds) == 0 || s.Checking) {
		if count := size - g.SetReplicas - g.Terminating; count > 0 && len(s.Holds) == 0 && g.MayAdd() {
			g.Add(count)
		}
		return
	}
	g.Refill(size)
}
