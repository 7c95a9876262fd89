package nodes

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// A canary, a surge and the new machine of a move look idle to an autoscaler, and Furrow depends on them.
// Their Nodes get the annotation that every autoscaler heeds. The Machine is marked first and unmarked last,
// so that no crash leaves a Node with an annotation that Furrow has forgotten.

// Shield keeps autoscalers from the machines of a group that Furrow depends on, and lets them at the others again.
func Shield(p *draft.Pool, g *draft.Group) {
	if !p.HasTarget() || p.Broken != nil {
		return
	}
	needed := neededIn(p, g)
	for _, machine := range g.Live {
		switch marked := metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationNeeded); {
		case needed[machine.Name] && !marked:
			p.Machines.Annotate(machine, v1alpha1.AnnotationNeeded, "true")
		case needed[machine.Name] && p.Target.Nodes[machine.Node()].ShieldDropped:
			p.AskNode(machine, target.NodeQuery{State: true}) // That answer must not outlast the next shield, or it would vouch for that one's end.
		case needed[machine.Name]:
			p.ChangeNode(machine, func(c *target.Change) { c.Shield = target.RaiseShield })
		case marked && p.Target.Nodes[machine.Node()].ShieldDropped:
			p.Machines.Unannotate(machine, v1alpha1.AnnotationNeeded)
		case marked:
			p.ChangeNode(machine, func(c *target.Change) { c.Shield = target.DropShield })
		}
	}
}

func neededIn(p *draft.Pool, g *draft.Group) (needed map[string]bool) {
	if p.Mode() != draft.ModeActive {
		return nil
	}
	needed = map[string]bool{}
	if canary := g.Record.Canary; canary != nil && !canary.Passed {
		// The canary is named only once the old machine is gone, and its drain may take long.
		for _, machine := range g.WantedSet.Members() {
			needed[machine.Name] = machine.Name == canary.Machine || canary.Machine == "" && canary.Revision == p.Revision && joined(machine)
		}
	}
	// MCM shields the Nodes of a group that it is rolling. In a set that is still short, the newest machines are not the extra ones.
	members := g.CurrentSet().Members()
	if extra := min(g.SetReplicas, g.Kept()) - g.Desired(); extra > 0 && !g.Rolling() && seq.Len(members) >= g.CurrentSet().Size() {
		for _, machine := range members[max(seq.Len(members)-extra, 0):] {
			// Most are put to use within moments, and an autoscaler waits for minutes.
			needed[machine.Name] = needed[machine.Name] || joined(machine) && !p.Machines.Chosen(machine) && p.Lingers(machine.PhaseSince().Time)
		}
	}
	// An autoscaler removes a node that stays unready, and these may only be cut off.
	if g.Outage.Holds() && !g.Retiring {
		for _, machine := range seq.Where(g.Live, world.Machine.Dark) {
			needed[machine.Name] = machine.Node() != ""
		}
	}
	return needed
}

func joined(machine world.Machine) bool { return machine.Running() && machine.Node() != "" }
