package plan

import (
	"cmp"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// maxCompared is how many Nodes have their pods read for one choice. It takes two requests
// for each, and the answer must come within one reading. A larger pool compares its oldest.
const maxCompared = 500

// standing is what a machine is to its pool, from the easiest to lose to the hardest.
type standing int

const (
	// missing is a replica for which MCM has no machine.
	missing standing = iota
	neverServed
	unready
	serving
	// preserved is a machine that MCM removes last, whatever Furrow marks.
	preserved
)

// loss is one replica that a group could give up, and what that would cost.
type loss struct {
	g *group
	// machine is zero for a missing one.
	machine  world.Machine
	standing standing
	// priority is MCM's annotation, with which a person may say who goes first or last.
	priority int
	// unread is true while nothing is known of the Node's pods, which then count as the worst.
	unread bool
	// blocked is true if a pod cannot be evicted now.
	blocked bool
	// lasting is false for a machine that is due to be replaced anyway.
	lasting bool
	// unowned counts the bare pods and those of Jobs, whose work is lost, and pods all that have to move.
	unowned, pods int
	schedulable   bool
}

// compareLosses orders losses by their cost. It says nothing of those that cost the same.
func compareLosses(a, b loss) int {
	return cmp.Or(
		cmp.Compare(a.standing, b.standing),
		cmp.Compare(a.priority, b.priority),
		falseFirst(a.unread, b.unread),
		falseFirst(a.blocked, b.blocked),
		falseFirst(a.lasting, b.lasting),
		cmp.Compare(a.unowned, b.unowned),
		falseFirst(a.schedulable, b.schedulable),
		cmp.Compare(a.pods, b.pods),
	)
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}

// losses returns one loss for each replica that the group has once its moves are
// made. The cheapest comes first, and of equal ones the oldest.
func (p *pool) losses(g *group) []loss {
	var losses []loss
	for _, set := range g.Sets {
		for _, machine := range set.Live {
			if p.moveOf[machine.Name] == nil && !p.chosen[machine.Name] && !p.deletes(machine) {
				losses = append(losses, p.lossOf(g, set, machine))
			}
		}
	}
	slices.SortStableFunc(losses, compareLosses)
	// Machines above the group's size are surge, or about to be removed.
	above := len(losses) - int(g.goal())
	if above < 0 {
		return append(slices.Repeat([]loss{{g: g, standing: missing}}, -above), losses...)
	}
	// Its mark makes a machine the cheapest. If it then passed for the surge, the next one would be marked, without end.
	losses = slices.DeleteFunc(losses, func(l loss) bool {
		isSurge := above > 0 && l.machine.Annotations[v1alpha1.AnnotationLeaving] != string(world.CauseShrink)
		if isSurge {
			above--
		}
		return isSurge
	})
	return losses[above:]
}

func (p *pool) lossOf(g *group, set *world.Set, machine world.Machine) loss {
	l := loss{g: g, machine: machine, standing: serving, priority: machine.Priority()}
	switch {
	case p.preserves(machine):
		l.standing = preserved
	case !machine.MayHostPods():
		l.standing = neverServed
		return l
	case !machine.Ready():
		l.standing = unready
	}
	l.lasting = !g.outdated(set, machine) && askedToLeave(machine) == ""

	node := p.Target.Nodes[machine.Node()]
	l.unread, l.schedulable = !node.PodsRead, !node.Cordoned
	for _, pod := range node.Pods {
		if pod.Stopped || !pod.StopsBy.IsZero() {
			continue
		}
		l.pods++
		l.blocked = l.blocked || pod.Obstacle.Kind != target.NoObstacle
		if pod.Workload.UID == "" {
			l.unowned++
		}
	}
	return l
}

// cheapestIn returns the losses of a zone's groups, the cheapest first, and of equal ones the last fallback's.
func (p *pool) cheapestIn(z *zone) (losses []loss) {
	for _, g := range slices.Backward(z.groups) {
		losses = append(losses, p.losses(g)...)
	}
	slices.SortStableFunc(losses, compareLosses)
	return losses
}

// disturbs reports whether the loss drains a machine that may serve, and that nobody has asked to leave.
func (l loss) disturbs() bool { return l.standing > neverServed && askedToLeave(l.machine) == "" }

// dependsOnPods reports whether what runs on the pool's Nodes could lead to another choice than this one.
func (l loss) dependsOnPods() bool {
	return l.standing == serving && l.g.choice != nil && !l.machine.Marked()
}

// knowsPods asks what runs on the pool's serving Nodes, and reports whether the
// answer is there. A Node that cannot be read delays nothing: it goes last.
func (p *pool) knowsPods() bool {
	if !p.hasTarget() || p.spec.Maximum == 0 {
		return true
	}
	known := true
	groups := those(p.groups, func(g *group) bool { return g.wanted() && g.ready > 0 })
	for _, g := range groups {
		machines := those(g.live, func(machine world.Machine) bool { return machine.Ready() && machine.Node() != "" })
		if int(p.desired()) > maxCompared {
			machines = machines[:min(len(machines), max(maxCompared/len(groups), 1))]
		}
		for _, machine := range machines {
			node, _ := p.node(machine, func(q *target.NodeQuery) { q.Pods = true })
			known = known && (node.PodsRead || node.Error != "")
		}
	}
	if !known {
		p.awaitTarget(v1alpha1.Blocker{Reason: v1alpha1.BlockerNextStep, Message: "reading the pods of the pool's nodes, to remove the one whose loss hurts least"})
	}
	return known
}
