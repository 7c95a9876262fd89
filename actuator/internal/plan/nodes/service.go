// Package nodes follows a machine from its order until its Node serves: the startup gate, the deadline, and edits in place.
package nodes

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// MCM calls a machine Running once its Node is Ready, whatever taints keep pods off it. So a new machine is in service
// only once Furrow has seen its Node take ordinary pods. That is marked on the Machine, and holds from then on.

// awaitsService reports whether a machine runs, and Furrow has yet to see its Node in service.
func awaitsService(w *draft.Pass, checks *record.NodeChecks, machine world.Machine) bool {
	return w.HasTarget() && checks != nil && machine.Running() && machine.Node() != "" &&
		machine.CreationTimestamp.After(checks.After.Time) && !metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationNodeChecked)
}

// WithSightings returns a group whose new machines say what has been seen of their Nodes, which decides their phase.
func WithSightings(w *draft.Pass, seen *world.Group) *world.Group {
	sightings := map[string]world.Sighting{}
	for machine := range seen.Machines() {
		if awaitsService(w, seen.Stored.Nodes, machine) {
			node := w.Target.Nodes[machine.Node()]
			sightings[machine.Name] = world.Sighting{Unread: node.State == target.NodeUnread, Barred: whyBarred(seen, machine, node)}
		}
	}
	return seen.With(sightings)
}

// whyBarred continues a sentence about a node with what keeps ordinary pods off it, or returns nothing.
func whyBarred(g *world.Group, machine world.Machine, node target.Node) string {
	// An edit reaches the user data of a VM that has yet to boot, even where MCM hands it on to no set.
	own := record.Leftovers{Taints: slices.Concat(machine.NodeTemplate().Spec.Taints, g.MD.Spec.Template.Spec.NodeTemplateSpec.Spec.Taints)}
	// An autoscaler taints and cordons a node that nobody needs. Waiting for that one to serve would stop the roll for good.
	givenUp := machine.Annotations[v1alpha1.AnnotationRemove] == v1alpha1.RemoveDrained
	foreign := slices.IndexFunc(node.Taints, func(taint corev1.Taint) bool {
		autoscalers := taint.Key == world.TaintToBeDeleted || taint.Key == corev1.TaintNodeUnschedulable
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !own.HasTaint(taint) && (!givenUp || !autoscalers)
	})
	switch {
	case node.State == target.NodeAbsent:
		return "does not exist"
	case node.State == target.NodeNotReady:
		return "is not Ready"
	case node.Cordoned && !givenUp:
		return "is cordoned"
	case node.Ailment != "":
		return "has the condition " + string(node.Ailment)
	case foreign >= 0:
		return "has the taint " + node.Taints[foreign].ToString() + ", which is not the pool's"
	default:
		return ""
	}
}

// OutOfService reports whether MCM would remove an old machine for a new one that takes no pods, or cannot be seen to.
func OutOfService(p *draft.Pool, g *draft.Group) bool {
	barred := func(machine world.Machine) bool { return machine.Class() == g.WantedClass && machine.TakesNoPods() }
	return g.WantedSet.Size() > 0 && slices.ContainsFunc(g.Live, barred) ||
		slices.ContainsFunc(g.Unconfirmed, func(machine world.Machine) bool {
			return cmp.Or(p.Target.Error, p.Target.Nodes[machine.Node()].Error) != ""
		})
}
