package plan

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// An edit in place is done when the Nodes have it. MCM's manager copies it to the Machines, and its driver
// from there to the Nodes, and neither says when. So Furrow reads each Node, and marks its Machine.

const (
	// nodesPerReading keeps one reading of a large pool well within its time.
	nodesPerReading = 250
	// onlyInService marks a Machine whose Node takes pods, and was not yet seen with the template.
	onlyInService = "in-service"
)

// noteEdit records that the wanted class's Nodes are getting another template, and what it no longer has.
func (p *pool) noteEdit(g *group) {
	checks := g.next.Nodes
	if checks == nil || g.choice == nil || g.class() != g.wantedClass || len(g.fresh.Members()) == 0 {
		return
	}
	before, after := &g.fresh.Spec.Template.Spec.NodeTemplateSpec, &g.md.Spec.Template.Spec.NodeTemplateSpec
	if g.MD.Spec.Template.Spec.Class.Name == g.wantedClass {
		before = &g.MD.Spec.Template.Spec.NodeTemplateSpec
	}
	if sameOnNodes(before, after) {
		return
	}
	checks.Edits++
	labels := slices.Concat(checks.Dropped.Labels, slices.Collect(maps.Keys(before.Labels)))
	slices.Sort(labels)
	taints := slices.Concat(checks.Dropped.Taints, those(before.Spec.Taints, func(taint corev1.Taint) bool { return !checks.Dropped.HasTaint(taint) }))
	checks.Dropped = target.Leftovers{
		Labels: those(slices.Compact(labels), func(key string) bool { return !metav1.HasLabel(after.ObjectMeta, key) }),
		Taints: those(taints, func(taint corev1.Taint) bool { return !target.Leftovers{Taints: after.Spec.Taints}.HasTaint(taint) }),
	}
}

// checkNodes reads the Nodes that have yet to be seen in service or with the last edit, and marks their Machines.
func (p *pool) checkNodes(g *group) {
	checks := g.next.Nodes
	if checks == nil || !p.hasTarget() || g.Unreadable != nil {
		return
	}
	edit, allSeen := strconv.Itoa(checks.Edits), true
	for _, set := range g.Sets {
		for _, machine := range set.Live {
			isNew := p.awaitsService(checks, machine)
			behind := machine.Annotations[v1alpha1.AnnotationNodeChecked] != edit && (checks.Edits > 0 || machine.CreationTimestamp.After(checks.After.Time))
			owesEdit := set == g.fresh && g.choice != nil && g.class() == g.wantedClass && behind
			allSeen = allSeen && !behind
			if isNew || owesEdit && machine.Ready() && machine.Node() != "" {
				p.checkNode(g, machine, isNew, owesEdit)
			}
		}
	}
	// A machine that the set has yet to make may still boot with the earlier user data.
	if allSeen && g.caughtUp() && world.Count(g.live) >= g.total {
		checks.Dropped = target.Leftovers{}
	}
}

func (p *pool) checkNode(g *group, machine world.Machine, isNew, owesEdit bool) {
	template := &g.md.Spec.Template.Spec.NodeTemplateSpec
	// Until the Machine has the template, MCM would put back what Furrow takes off the Node.
	handedOn := owesEdit && sameOnNodes(&machine.Spec.NodeTemplateSpec, template)
	if !isNew && !handedOn {
		return // The pool waits for MCM's manager, and says so.
	}
	if p.nodesAsked++; p.nodesAsked > nodesPerReading {
		g.unchecked = true
		return
	}
	node, _ := p.node(machine, func(q *target.NodeQuery) { q.State = true })
	dropped := g.next.Nodes.Dropped
	if handedOn && !dropped.IsZero() {
		p.change(machine, func(c *target.Change) { c.Remove = dropped })
	}
	blocker := v1alpha1.Blocker{Reason: v1alpha1.BlockerNodeNotUpdated, Machine: machine.Name}
	lacking, surplus := lackingOnNode(node, template), surplusOnNode(node, dropped)
	switch {
	case machine.Barred != "":
		p.out.Query.Eager = p.out.Query.Eager || !p.reached(machine.Status.CurrentStatus.LastUpdateTime.Add(promptStep))
		return
	case node.State == target.NodeUnread:
		if blocker.Message = "reading node " + machine.Node(); isNew {
			blocker.Reason = v1alpha1.BlockerMachineStarting
		}
	case !handedOn:
		p.markChecked(machine, onlyInService)
		return
	case lacking != "":
		blocker.Message = fmt.Sprintf("MCM has yet to give node %s %s", machine.Node(), lacking)
		blocker.Remedy = "if this lasts, see the condition " + v1alpha1.ConditionMachineControllerHealthy + ", and look for a controller that undoes it"
		p.out.Unapplied = append(p.out.Unapplied, machine.Name)
	case surplus != "":
		if blocker.Message = fmt.Sprintf("taking %s off node %s", surplus, machine.Node()); node.ChangeError != "" {
			blocker = nodeFailure(machine, node.ChangeError)
		}
	default:
		p.markChecked(machine, strconv.Itoa(g.next.Nodes.Edits))
		return
	}
	if isNew && node.State != target.NodeUnread {
		p.markChecked(machine, onlyInService)
	}
	g.unchecked = true
	switch {
	case p.Target.Error != "":
		p.block(p.unreachable())
	case node.Error != "":
		p.block(nodeFailure(machine, node.Error))
	default:
		p.out.Query.Eager = true
		p.block(blocker)
	}
}

func (p *pool) markChecked(machine world.Machine, mark string) {
	p.edit(machine, func(m *machinev1.Machine) {
		metav1.SetMetaDataAnnotation(&m.ObjectMeta, v1alpha1.AnnotationNodeChecked, mark)
	})
}

// lackingOnNode names the first part of a template that a Node does not have, or nothing.
func lackingOnNode(node target.Node, template *machinev1.NodeTemplateSpec) string {
	for _, taint := range template.Spec.Taints {
		if !hasTaint(node.Taints, taint) {
			return "the taint " + taint.ToString()
		}
	}
	if key := firstLacking(node.Labels, template.Labels); key != "" {
		return "the label " + key
	}
	if key := firstLacking(node.Annotations, template.Annotations); key != "" {
		return "the annotation " + key
	}
	return ""
}

func firstLacking(have, want map[string]string) (first string) {
	for key, wanted := range want {
		if value, set := have[key]; (!set || value != wanted) && (first == "" || key < first) {
			first = key
		}
	}
	return first
}

// surplusOnNode names the first leftover that a Node still has, or nothing.
func surplusOnNode(node target.Node, dropped target.Leftovers) string {
	if i := slices.IndexFunc(node.Taints, dropped.HasTaint); i >= 0 {
		return "the taint " + node.Taints[i].ToString()
	}
	for _, key := range dropped.Labels {
		if _, set := node.Labels[key]; set {
			return "the label " + key
		}
	}
	return ""
}
