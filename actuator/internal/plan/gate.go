package plan

import (
	"cmp"
	"fmt"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// The values of AnnotationGate.
const (
	gateHeld   = "Held"
	gateMissed = "Missed"
)

// trackGate records that the gate's taint is Furrow's to lift. That outlasts the
// setting for as long as a machine that was made with the taint may be starting.
func (p *pool) trackGate(g *group) {
	switch {
	case p.spec != nil && p.spec.StartupGate != nil:
		if g.next.GatedSince == nil {
			g.next.GatedSince = new(stamp(p.Now))
		}
	case !slices.ContainsFunc(g.live, world.Machine.Starting):
		g.next.GatedSince = nil
	}
}

// tendGate lifts the taint from a new node whose DaemonSets are ready, and warns of one that never had it.
func (p *pool) tendGate(g *group, machine world.Machine) {
	if g.next.GatedSince == nil {
		return
	}
	var daemonSets []v1alpha1.DaemonSetReference
	if p.spec != nil && p.spec.StartupGate != nil {
		daemonSets = p.spec.StartupGate.DaemonSets
	}
	mark := machine.Annotations[v1alpha1.AnnotationGate]
	setMark := func(value string) *Write {
		return p.edit(machine, func(m *machinev1.Machine) {
			metav1.SetMetaDataAnnotation(&m.ObjectMeta, v1alpha1.AnnotationGate, value)
		})
	}
	if machine.Ready() {
		if mark == "" && len(daemonSets) > 0 && !machine.CreationTimestamp.Before(g.next.GatedSince) {
			write := setMark(gateMissed)
			write.Routine = false
			write.Events = append(write.Events, Event{Warning: true, Reason: "StartupGateMissed", Message: fmt.Sprintf(
				"Node %s joined without the startup gate's taint: pass <<NODE_TAINTS>> to the kubelet in pool %s's user data", machine.Node(), p.name)})
		}
		return
	}
	if !machine.Starting() || machine.Spec.ProviderID == "" {
		return
	}
	p.out.Query.Eager = true
	node, _ := p.node(machine, func(q *target.NodeQuery) { q.State, q.DaemonSets = true, daemonSets })
	switch {
	case !node.Gated:
	case mark == "":
		setMark(gateHeld)
	case len(daemonSets) == 0 || node.GateRead && len(node.Gate) == 0:
		p.change(machine, func(c *target.Change) { c.LiftGate = true })
	}
}

// gateBlocker says what a gated node waits for, if that is what holds it.
func (p *pool) gateBlocker(g *group, machine world.Machine) (v1alpha1.Blocker, bool) {
	node := p.Target.Nodes[machine.Node()]
	if failure := cmp.Or(node.Error, node.ChangeError); g.next.GatedSince != nil && failure != "" {
		return nodeFailure(machine, failure), true
	}
	if g.next.GatedSince == nil || !node.Gated || len(node.Gate) == 0 {
		return v1alpha1.Blocker{}, false
	}
	if i := slices.IndexFunc(node.Gate, func(wait target.GateWait) bool { return wait.Fault != "" }); i >= 0 {
		return v1alpha1.Blocker{
			Reason:  v1alpha1.BlockerStartupGateInvalid,
			Message: fmt.Sprintf("the startup gate cannot open: DaemonSet %s %s", node.Gate[i].DaemonSet, node.Gate[i].Fault),
			Remedy:  "correct the DaemonSet, or startupGate.daemonSets",
		}, true
	}
	names := make([]string, len(node.Gate))
	for i, wait := range node.Gate {
		names[i] = wait.DaemonSet
	}
	return v1alpha1.Blocker{
		Reason:  v1alpha1.BlockerStartupGate,
		Message: fmt.Sprintf("the startup gate holds node %s until it has a Ready pod of DaemonSet %s", machine.Node(), listed(names)),
		Remedy:  "if this lasts, look at that DaemonSet's pod on the node",
	}, true
}
