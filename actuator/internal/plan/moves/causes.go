// Package moves replaces single machines: it finds which should go and why, where the new one comes, and makes the two steps.
package moves

import (
	"fmt"
	"slices"
	"strings"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// The causes of a move that only this package knows. They are stored, so none is renamed.
const (
	causeInterruption record.Cause = "Interruption"
	causeNoCapacity   record.Cause = "NoCapacity"
	causeRebalance    record.Cause = "Rebalance"
	causeRequested    record.Cause = "Requested"
	causeLeftOver     record.Cause = "LeftOver"
	causeMaintenance  record.Cause = "Maintenance"
	causeRoll         record.Cause = "Roll"
	causeOutdated     record.Cause = "Outdated"
	causeExpired      record.Cause = "Expired"
	causeReturn       record.Cause = "Return"
)

// cause describes one reason to replace a machine.
type cause struct {
	name        record.Cause
	explanation string
	// overridesHolds is true if a pause, a window and a halt do not hold the move, since the cloud or a person has named that very machine. The budget still does.
	overridesHolds bool
}

// causes are in the order in which they get the budget. A new cause is an entry here and a case in causeOf.
var causes = []cause{
	{causeInterruption, "the cloud is taking it", true},
	{record.CauseZones, "the pool's zones, bounds or fallbacks have changed", false},
	{causeNoCapacity, "the cloud has no capacity for it", true},
	{causeRebalance, "the cloud hints that it is at risk", true},
	{causeRequested, "it has the annotation " + v1alpha1.AnnotationReplace, true},
	{causeLeftOver, "it has the annotation " + v1alpha1.AnnotationRemove + ", and its zone cannot be made smaller for it", true},
	{causeMaintenance, "the cloud has scheduled maintenance for it", true},
	{causeRoll, "it is outdated, and its own type cannot be had", false},
	{causeOutdated, "it was made before an edit that OnTrigger kept from rolling", false},
	{causeExpired, "it is older than expireAfter", false},
	{causeReturn, "it has run on a fallback for longer than returnAfter", false},
}

func rankOf(name record.Cause) int {
	return slices.IndexFunc(causes, func(c cause) bool { return c.name == name })
}

// describe takes a cause that a later release has stored for one that is not urgent.
func describe(name record.Cause) cause {
	if rank := rankOf(name); rank >= 0 {
		return causes[rank]
	}
	return cause{name: name}
}

// causeOf returns why a machine should be replaced, or nothing.
func causeOf(p *draft.Pool, g *draft.Group, machine world.Machine, outdated, intoFallback bool) record.Cause {
	switch {
	case p.NoRoomFor(machine) && g.OneSet() && !receiving(g):
		return causeNoCapacity
	case machine.Asks(v1alpha1.AnnotationReplace):
		return causeRequested
	case machine.Asks(v1alpha1.AnnotationRemove) && g.RemovalIs(machine, draft.RemovalMade):
		return causeLeftOver
	case AskedToLeave(machine):
		return causeMaintenance
	case heedsHint(p, machine):
		return causeRebalance
	case slices.Contains(g.Stragglers, machine.Name) && p.Halt == nil && len(p.Holds) == 0:
		return causeOutdated
	case outdated && intoFallback:
		return causeRoll
	case !outdated && machine.Ready() && p.Spec.ExpireAfter != nil && p.Reached(machine.CreationTimestamp.Add(p.Spec.ExpireAfter.Or(0))):
		return causeExpired
	case !outdated && dueToReturn(p, g, machine):
		return causeReturn
	default:
		return ""
	}
}

// BySpec reports whether the pool's settings want an up-to-date machine replaced, which a preview has to count.
func BySpec(p *draft.Pool, g *draft.Group, machine world.Machine) bool {
	name := causeOf(p, g, machine, false, false)
	return name == causeRebalance || name != "" && !describe(name).overridesHolds
}

// AskedToLeave reports whether a person or the cloud's maintenance has named this very machine.
func AskedToLeave(machine world.Machine) bool {
	_, maintenance := machine.Time(v1alpha1.AnnotationNoticeMaintenance)
	return maintenance || machine.Asks(v1alpha1.AnnotationReplace)
}

// receiving reports whether a move waits for a machine of this group. If the cloud refuses that one, the move finds another place.
func receiving(g *draft.Group) bool {
	return slices.ContainsFunc(g.Moves, func(m *draft.Move) bool { return m.To == g && m.Step() == draft.Raised }) || g.Replicas() < g.MD.Spec.Replicas || !g.CaughtUp()
}

// heedsHint applies the rebalance policy. A hint that was declined stays so, or it would come back as churn.
func heedsHint(p *draft.Pool, machine world.Machine) bool {
	hint, policy := machine.Annotations[v1alpha1.AnnotationNoticeRebalance], p.Spec.Interruption.Rebalance
	if hint == "" || policy == v1alpha1.RebalanceIgnore || strings.HasPrefix(machine.Annotations[v1alpha1.AnnotationHintDeclined], hint) {
		return false
	}
	if policy == v1alpha1.RebalanceReplace {
		return true
	}
	switch node := p.AskNode(machine, target.NodeQuery{Pods: true}); {
	case !node.PodsRead:
		p.AwaitTarget(v1alpha1.Blocker{Reason: v1alpha1.BlockerWaitingForBudget, Machine: machine.Name, Message: "reading the pods of a hinted node"})
	case slices.ContainsFunc(node.Pods, func(pod target.Pod) bool { return pod.SlowToStop }):
		return true
	default:
		declineHint(p, machine, false, "none of its pods needs more than two minutes")
	}
	return false
}

func declineHint(p *draft.Pool, machine world.Machine, warning bool, why string) {
	p.Machines.Annotate(machine, v1alpha1.AnnotationHintDeclined, machine.Annotations[v1alpha1.AnnotationNoticeRebalance]+": "+why, effect.Event{
		Warning: warning, Reason: "RebalanceDeclined", Message: fmt.Sprintf("Machine %s stays in service despite a rebalance hint: %s", machine.Name, why),
	})
}
