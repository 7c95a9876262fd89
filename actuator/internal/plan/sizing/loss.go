package sizing

import (
	"cmp"
	"iter"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/leave"
	"github.com/furrow-dev/furrow/actuator/internal/plan/moves"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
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
	g *draft.Group
	// machine is zero for a missing one.
	machine  world.Machine
	standing standing
	// staying is false for a machine that has begun the steps before its drain. Protected is true if an annotation asks it to stay.
	staying, protected bool
	// priority is MCM's annotation, with which a person may say who goes first or last.
	priority int
	// unread is true while nothing is known of the Node's pods, which then count as the worst. Blocked is true if one cannot be evicted now.
	unread, blocked bool
	// lasting is false for a machine that is due to be replaced anyway.
	lasting, schedulable bool
	// unowned counts the bare pods and those of Jobs, whose work is lost, and pods all that have to move.
	unowned, pods int32
}

// compareLosses orders losses by their cost. It says nothing of those that cost the same.
func compareLosses(a, b loss) int {
	return cmp.Or(cmp.Compare(a.standing, b.standing), seq.FalseFirst(a.protected, b.protected), seq.FalseFirst(a.staying, b.staying), cmp.Compare(a.priority, b.priority),
		seq.FalseFirst(a.unread, b.unread), seq.FalseFirst(a.blocked, b.blocked), seq.FalseFirst(a.lasting, b.lasting),
		cmp.Compare(a.unowned, b.unowned), seq.FalseFirst(a.schedulable, b.schedulable), cmp.Compare(a.pods, b.pods))
}

// lossesOf returns one loss for each replica that a group has once its moves and removals are made. The cheapest comes first, and of equal ones the oldest.
func lossesOf(p *draft.Pool, g *draft.Group) (losses []loss) {
	// Other deciders read single Nodes. If that counted, it would move the choice, and with it what they read, without end.
	var nodes map[string]target.Node
	if podsAnswered(p) {
		nodes = p.Target.Nodes
	}
	for _, set := range g.Sets {
		for _, machine := range set.Live {
			if p.MoveOf(machine) == nil && !p.Machines.Chosen(machine) && !p.Machines.Deletes(machine) && !g.RemovalIs(machine, draft.RemovalPending) {
				losses = append(losses, lossOf(p, g, set, machine, nodes[machine.Node()]))
			}
		}
	}
	slices.SortStableFunc(losses, compareLosses)
	// Machines above the group's size are surge, or about to be removed.
	above := len(losses) - int(g.Staying())
	if above < 0 {
		return append(slices.Repeat([]loss{{g: g, standing: missing}}, -above), losses...)
	}
	// Its mark makes a machine the cheapest. If it then passed for the surge, the next one would be marked, without end.
	losses = slices.DeleteFunc(losses, func(l loss) bool {
		isSurge := above > 0 && l.machine.Annotations[v1alpha1.AnnotationLeaving] != string(record.CauseShrink) && l.staying
		above -= int(seq.OneIf(isSurge))
		return isSurge
	})
	return losses[above:]
}

func lossOf(p *draft.Pool, g *draft.Group, set *world.Set, machine world.Machine, node target.Node) loss {
	l := loss{g: g, machine: machine, standing: serving, priority: machine.Priority()}
	departure := p.Departure(machine)
	l.staying = !departure.UnderWay() || departure.Cause != record.CauseShrink
	// What was read of one machine's protection counts once it is on record. Otherwise the choice would move on before that, and back again.
	if !node.PodsRead {
		node = target.Node{}
	}
	l.protected = leave.GoesLast(p, machine, node)
	// If the mark of a canary or a roll drew the shrink to its zone, that would move on, and the shrink after it.
	if cause := record.Cause(machine.Annotations[v1alpha1.AnnotationLeaving]); cause == record.CauseCanary || cause == record.CauseRolling {
		l.priority = world.DefaultPriority
	}
	switch {
	case p.Preserved(machine):
		l.standing = preserved
	case !machine.MayHostPods():
		l.standing = neverServed
		return l
	case !machine.Ready():
		l.standing = unready
	}
	l.lasting, l.unread, l.schedulable = !g.Outdated(set, machine) && !moves.AskedToLeave(machine), !node.PodsRead, !node.Cordoned
	for _, pod := range node.Pods {
		if !pod.Stopped && pod.StopsBy.IsZero() {
			l.pods, l.unowned, l.blocked = l.pods+1, l.unowned+seq.OneIf(pod.Workload.UID == ""), l.blocked || pod.Obstacle.Kind != target.NoObstacle
		}
	}
	return l
}

// cheapestIn returns the losses of a zone's groups, the cheapest first, and of equal ones the last fallback's.
func cheapestIn(p *draft.Pool, z *draft.Zone) (losses []loss) {
	for _, g := range slices.Backward(z.Groups) {
		losses = append(losses, lossesOf(p, g)...)
	}
	slices.SortStableFunc(losses, compareLosses)
	return losses
}

// disturbs reports whether the loss drains a machine that may serve, and that nobody has asked to leave.
func (l loss) disturbs() bool { return l.standing > neverServed && !moves.AskedToLeave(l.machine) }

// dependsOnPods reports whether what runs on the pool's Nodes could lead to another choice than this one.
func (l loss) dependsOnPods() bool {
	return l.standing == serving && !l.g.Retiring && !l.machine.Chosen() && l.staying
}

// knowsPods asks what runs on the pool's serving Nodes, and reports whether the answer is there. A Node that cannot be read delays nothing: it goes last.
func knowsPods(p *draft.Pool) bool {
	if !p.HasTarget() || p.Spec.Maximum == 0 {
		return true
	}
	for machine := range compared(p) {
		p.AskNode(machine, target.NodeQuery{Pods: true, Protection: p.Policy.Protection.Keys()})
	}
	known := podsAnswered(p)
	if !known {
		p.AwaitTarget(v1alpha1.Blocker{Reason: v1alpha1.BlockerNextStep, Message: "reading the pods of the pool's nodes, to remove the one whose loss hurts least"})
	}
	return known
}

func podsAnswered(p *draft.Pool) bool {
	for machine := range compared(p) {
		if node := p.Target.Nodes[machine.Node()]; node.Error == "" && (!node.PodsRead || node.Protection.At.IsZero() && p.Policy.Protection.Limit() > 0) {
			return false
		}
	}
	return true
}

// compared yields the serving machines whose pods are read for a choice.
func compared(p *draft.Pool) iter.Seq[world.Machine] {
	return func(yield func(world.Machine) bool) {
		groups := seq.Where(p.Groups, func(g *draft.Group) bool { return g.Open() && g.Ready > 0 })
		isLarge := p.Desired() > maxCompared
		for _, g := range groups {
			machines := seq.Where(g.Live, func(machine world.Machine) bool { return machine.Ready() && machine.Node() != "" })
			if isLarge {
				machines = machines[:min(len(machines), max(maxCompared/len(groups), 1))]
			}
			if slices.ContainsFunc(machines, func(machine world.Machine) bool { return !yield(machine) }) {
				return
			}
		}
	}
}
