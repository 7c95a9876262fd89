package nodes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// LearnResources remembers what a Node of the group has, so that an autoscaler can grow the group once it is empty.
// It uses the Nodes that are read anyway, as they come into service and as they are drained.
func LearnResources(p *draft.Pool, g *draft.Group) {
	if g.Choice == nil {
		return
	}
	machineType := g.Choice.Inputs.MachineType
	ofType := func(machine world.Machine) bool { return g.Classes[machine.Class()].MachineType == machineType }
	known := func() bool { return g.Record.Resources != nil && g.Record.Resources.MachineType == machineType }
	for machine := range g.Machines() {
		if len(p.Target.Nodes) == 0 {
			break
		}
		node := p.Target.Nodes[machine.Node()]
		if node.State == target.NodeReady && ofType(machine) && !node.Allocatable.Memory().IsZero() && (!known() || hasMore(node.Allocatable, g.Record.Resources.Allocatable)) {
			g.Record.Resources = &record.Resources{MachineType: machineType, Capacity: node.Capacity, Allocatable: node.Allocatable}
		}
	}
	// A group may have had all its Nodes before Furrow looked at their resources.
	if i := slices.IndexFunc(g.Live, func(machine world.Machine) bool { return machine.Ready() && ofType(machine) }); i >= 0 && !known() && p.Worker.Spec.ManagesAutoscaler() {
		p.AskNode(g.Live[i], target.NodeQuery{State: true})
	}
}

// hasMore reports whether a Node has a kind of resource that was not seen before. A device plugin adds its own some time after the boot.
// Amounts are not compared, since the memory of like VMs differs by a few pages.
func hasMore(have, known corev1.ResourceList) bool {
	for name, amount := range have {
		if before := known[name]; before.IsZero() && !amount.IsZero() {
			return true
		}
	}
	return false
}
