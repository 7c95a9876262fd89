package moves

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// An autoscaler that someone else runs knows nothing of moves. It takes the raised replica for part of
// the size, and removes the new machine if that is idle or refused by the cloud.

// noticeAutoscaler corrects the moves of a group whose replicas someone else has lowered since Furrow's last write.
func noticeAutoscaler(g *draft.Group) {
	// MCM deletes the machines that the autoscaler has named, whatever becomes of the replicas.
	if slices.ContainsFunc(g.Live, g.LoweredFor) {
		g.Ready = min(g.Ready, seq.Count(g.Live, func(machine world.Machine) bool { return machine.Ready() && !g.LoweredFor(machine) }))
	}
	loweredBy := g.Stored.Replicas - g.MD.Spec.Replicas
	for _, m := range g.Moves {
		// The autoscaler has removed the old machine itself. A second step down would take one that serves.
		// Its mark alone proves nothing, since that stays after Furrow has set a size below the minimum back.
		if m.From == g && m.Step() == draft.Raised && m.Victim != nil && loweredBy > 0 && g.LoweredFor(*m.Victim) {
			m.IsLowered, loweredBy = true, loweredBy-1
		}
	}
	// It has taken a replica that a move was to give up.
	owing := seq.Where(g.Moves, func(m *draft.Move) bool { return m.From == g && !m.IsLowered })
	slices.SortStableFunc(owing, func(a, b *draft.Move) int { return int(seq.OneIf(a.Alive()) - seq.OneIf(b.Alive())) })
	for _, m := range owing[:max(seq.Len(owing)-g.Replicas(), 0)] {
		m.IsLowered = true
	}
	for _, m := range g.Moves {
		// Which machine a lower size takes is not known in time, so it counts as the new one. At worst, the pool keeps a machine for longer.
		if m.To == g && m.Step() == draft.Raised && loweredBy > 0 {
			m.IsRaised, loweredBy = false, loweredBy-1
			g.Warn("EditUndone", fmt.Sprintf("MachineDeployment %s was lowered while it was making a replacement for machine %s, which is ordered again", g.Name(), m.Machine))
		}
	}
}

// giveUpEmptied takes a move's raise back with a machine of its destination that a Managed autoscaler has emptied, and reports whether it
// is doing so. That machine may be the move's own new one, which would never serve, and whose replacement would wait for the move's surge.
func giveUpEmptied(p *draft.Pool, m *draft.Move) bool {
	i := slices.IndexFunc(m.To.Live, func(machine world.Machine) bool {
		// Its removal lowers no group that is at its minimum, or that has only the machines of moves.
		stays := m.To.RemovalIs(machine, draft.RemovalMade) || m.To.RemovalIs(machine, draft.RemovalPending) && m.To.Own() < 1
		return isEmptied(machine) && stays && p.MoveOf(machine) == nil && !p.Preserved(machine) && !p.Machines.Chosen(machine)
	})
	if i < 0 || !m.To.OneSet() || !m.To.Resizable() || !m.To.CaughtUp() || m.To.Replicas() != m.To.MD.Spec.Replicas {
		return false
	}
	emptied := m.To.Live[i]
	rivals := slices.ContainsFunc(m.To.Live, func(other world.Machine) bool {
		return other.Name != emptied.Name && (other.Chosen() || p.Machines.Chosen(other))
	})
	if !rivals && p.Machines.Choose(emptied, record.CauseRemoval) {
		m.To.Withdraw()
		m.To.Discount()
		m.IsRaised = false
	}
	return true
}

// emptiedInMidRoll reports whether a move's destination has such a machine, and cannot give it up before its roll, which the move parks.
func emptiedInMidRoll(m *draft.Move) bool {
	return !m.To.OneSet() && m.CostsReady() && slices.ContainsFunc(m.To.Live, func(machine world.Machine) bool {
		return isEmptied(machine) && machine.Name != m.Machine // The move itself removes its own machine.
	})
}

func isEmptied(machine world.Machine) bool {
	return machine.Annotations[v1alpha1.AnnotationRemove] == v1alpha1.RemoveDrained
}

// arrivalsServe reports whether the machines that have come for a move's destination are still in service, and otherwise names the wait.
func arrivalsServe(p *draft.Pool, m *draft.Move) bool {
	if !p.HasTarget() {
		return true
	}
	ready := seq.Where(m.To.Live, func(machine world.Machine) bool {
		return machine.Ready() && p.MoveOf(machine) == nil && machine.Node() != ""
	})
	slices.SortStableFunc(ready, func(a, b world.Machine) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	newest := ready[:min(seq.Len(ready), m.To.Ready-m.To.Desired())]
	return seq.Count(newest, func(machine world.Machine) bool { return serves(p, machine) }) == seq.Len(newest)
}

func serves(p *draft.Pool, machine world.Machine) bool {
	node := p.AskNode(machine, target.NodeQuery{State: true})
	// An agent may cordon a node for a hint. That node is replaced in its turn, with the surge that this move holds.
	cordoned := node.Cordoned && !metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationNoticeRebalance)
	doomed := slices.ContainsFunc(node.Taints, func(taint corev1.Taint) bool { return taint.Key == world.TaintToBeDeleted })
	switch {
	case node.State == target.NodeUnread && node.Error != "":
		p.Block(draft.NodeFailure(machine, node.Error))
	case node.State == target.NodeUnread:
		p.AwaitTarget(v1alpha1.Blocker{Reason: v1alpha1.BlockerMachineStarting, Machine: machine.Name, Message: "checking that its node is still in service"})
	case node.State != target.NodeReady || cordoned || doomed:
		p.Block(v1alpha1.Blocker{
			Reason: v1alpha1.BlockerNodeNotInService, Machine: machine.Name, Remedy: "uncordon or repair it",
			Message: fmt.Sprintf("node %s has come to replace another, and is now cordoned, not Ready or being removed by an autoscaler", machine.Node()),
		})
	default:
		return true
	}
	return false
}

// AwaitAutoscaler names the machines that an autoscaler has had marked for MCM to delete. A pool is not done before they have gone.
func AwaitAutoscaler(p *draft.Pool, g *draft.Group) {
	for _, machine := range seq.Where(g.Live, g.LoweredFor) {
		p.Block(v1alpha1.Blocker{
			Reason: v1alpha1.BlockerMachineTerminating, Machine: machine.Name, Message: "the autoscaler has emptied its node, and asked MCM to delete it",
			Remedy: "wait, or run: kubectl delete machine -n " + machine.Namespace + " " + machine.Name,
		})
	}
}
