package nodes

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// The values of AnnotationGate.
const (
	gateHeld   = "Held"
	gateMissed = "Missed"
)

// TrackGate records that the startup gate's taint is Furrow's to lift. That outlasts the setting for as long as a machine that was made with the taint may be starting.
// A removed pool keeps its user data, so its repairs come with the taint too.
func TrackGate(p *draft.Pool, g *draft.Group) {
	if p.Spec != nil && p.Spec.StartupGate != nil {
		g.Record.GatedSince = cmp.Or(g.Record.GatedSince, new(record.Stamp(p.Now)))
	} else if p.Spec != nil && !slices.ContainsFunc(g.Live, world.Machine.Starting) {
		g.Record.GatedSince = nil
	}
}

// tendGate lifts the taint from a new node whose DaemonSets are ready, and warns of one that never had it.
func tendGate(p *draft.Pool, g *draft.Group, machine world.Machine) {
	if g.Record.GatedSince == nil {
		return
	}
	var daemonSets []v1alpha1.DaemonSetReference
	if p.Spec != nil && p.Spec.StartupGate != nil {
		daemonSets = p.Spec.StartupGate.DaemonSets
	}
	unmarked := machine.Annotations[v1alpha1.AnnotationGate] == ""
	if machine.Ready() && unmarked && len(daemonSets) > 0 && !machine.CreationTimestamp.Before(g.Record.GatedSince) {
		p.Machines.AnnotateConfirmed(machine, v1alpha1.AnnotationGate, gateMissed, effect.Event{Warning: true, Reason: "StartupGateMissed", Message: fmt.Sprintf(
			"Node %s joined without the startup gate's taint: pass <<NODE_TAINTS>> to the kubelet in pool %s's user data", machine.Node(), p.Name)})
	}
	if !machine.Starting() || !machine.HasVM() {
		return
	}
	p.Query.Eager = true
	switch node := p.AskNode(machine, target.NodeQuery{State: true, DaemonSets: daemonSets}); {
	case !node.Gated:
	case unmarked:
		p.Machines.Annotate(machine, v1alpha1.AnnotationGate, gateHeld)
	case len(daemonSets) == 0 || node.GateRead && len(node.Gate) == 0:
		p.ChangeNode(machine, func(c *target.Change) { c.LiftGate = true })
	}
}

// gateBlocker says what a gated node waits for, if that is what holds it.
func gateBlocker(p *draft.Pool, g *draft.Group, machine world.Machine) (v1alpha1.Blocker, bool) {
	node := p.Target.Nodes[machine.Node()]
	if failure := cmp.Or(node.Error, node.ChangeError); g.Record.GatedSince != nil && failure != "" {
		return draft.NodeFailure(machine, failure), true
	}
	if g.Record.GatedSince == nil || !node.Gated || len(node.Gate) == 0 {
		return v1alpha1.Blocker{}, false
	}
	var names []string
	for _, wait := range node.Gate {
		if names = append(names, wait.DaemonSet); wait.Fault != "" {
			return v1alpha1.Blocker{
				Reason: v1alpha1.BlockerStartupGateInvalid, Remedy: "correct the DaemonSet, or startupGate.daemonSets",
				Message: fmt.Sprintf("the startup gate cannot open: DaemonSet %s %s", wait.DaemonSet, wait.Fault),
			}, true
		}
	}
	return v1alpha1.Blocker{
		Reason: v1alpha1.BlockerStartupGate, Remedy: "if this lasts, look at that DaemonSet's pod on the node",
		Message: fmt.Sprintf("the startup gate holds node %s until it has a Ready pod of DaemonSet %s", machine.Node(), text.Listed(names)),
	}, true
}
