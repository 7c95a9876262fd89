package nodes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// An edit in place is done when the Nodes have it. MCM's manager copies it to the Machines, and its driver
// from there to the Nodes, and neither says when. So Furrow reads each Node, and marks its Machine.

const (
	// nodesPerReading keeps one reading of a large pool well within its time.
	nodesPerReading = 250
	// onlyInService marks a Machine whose Node takes pods, and was not yet seen with the template.
	onlyInService = "in-service"
)

// Checker reads the Nodes of one pool that have yet to be seen in service or with the last edit, and marks their Machines.
type Checker struct {
	*draft.Pool
	asked int
}

// Check looks at one group, whose MD has been rendered.
func (c *Checker) Check(g *draft.Group) {
	c.begin(g)
	checks := g.Record.Nodes
	if checks == nil {
		return
	}
	takesEdits := g.Choice != nil && g.OnWantedClass()
	if takesEdits && len(g.WantedSet.Members()) > 0 {
		noteEdit(g)
	}
	// What the template has is not dropped. An edit may put it back also while the wanted class has no machine.
	if takesEdits && !checks.Dropped.IsZero() {
		checks.Dropped = notIn(g.NodeTemplate(), checks.Dropped)
	}
	if !c.HasTarget() {
		return
	}
	edit, allSeen := strconv.Itoa(checks.Edits), true
	for _, set := range g.Sets {
		for _, machine := range set.Live {
			behind := machine.Annotations[v1alpha1.AnnotationNodeChecked] != edit && (checks.Edits > 0 || machine.CreationTimestamp.After(checks.After.Time))
			allSeen = allSeen && !behind
			// Until the Machine has the template, the wait is for MCM's manager, and MCM would put back what Furrow takes off the Node.
			handedOn := behind && takesEdits && set == g.WantedSet && mcmspec.SameOnNodes(machine.NodeTemplate(), g.NodeTemplate())
			if isNew := awaitsService(c.Pass, checks, machine); isNew || handedOn && machine.Ready() && machine.Node() != "" {
				c.check(g, machine, isNew, handedOn)
			}
		}
	}
	// A machine that the set has yet to make may still boot with the earlier user data.
	if allSeen && g.CaughtUp() && seq.Len(g.Live) >= g.SetReplicas {
		checks.Dropped = record.Leftovers{}
	}
}

// notIn returns the leftovers that a template does not have.
func notIn(template mcmspec.NodeTemplate, dropped record.Leftovers) record.Leftovers {
	return record.Leftovers{
		Labels: seq.Where(dropped.Labels, func(key string) bool { return !metav1.HasLabel(template.ObjectMeta, key) }),
		Taints: seq.Where(dropped.Taints, func(taint corev1.Taint) bool { return !record.Leftovers{Taints: template.Spec.Taints}.HasTaint(taint) }),
	}
}

// begin starts the checks of a group's new Nodes. A settled group of format 1 is left as it was stored.
func (c *Checker) begin(g *draft.Group) {
	if !c.HasTarget() || g.Record.Nodes != nil || !g.IsNew && !g.SpecChanges && g.Observed() && !slices.ContainsFunc(g.Live, world.Machine.Starting) {
		return
	}
	g.Record.Nodes = &record.NodeChecks{}
	for _, machine := range g.Live {
		if !machine.Starting() && machine.CreationTimestamp.After(g.Record.Nodes.After.Time) {
			g.Record.Nodes.After = machine.CreationTimestamp
		}
	}
}

// noteEdit records that the wanted class's Nodes are getting another template, and what the last one had.
func noteEdit(g *draft.Group) {
	checks, before, after := g.Record.Nodes, g.WantedSet.NodeTemplate(), g.NodeTemplate()
	if g.StoredClass() == g.WantedClass {
		before = g.StoredNodeTemplate()
	}
	if mcmspec.SameOnNodes(before, after) {
		return
	}
	checks.Edits++
	checks.Dropped = record.Leftovers{
		Labels: sets.List(sets.KeySet(before.Labels).Insert(checks.Dropped.Labels...)),
		Taints: slices.Concat(checks.Dropped.Taints, slices.DeleteFunc(slices.Clone(before.Spec.Taints), checks.Dropped.HasTaint)),
	}
}

func (c *Checker) check(g *draft.Group, machine world.Machine, isNew, handedOn bool) {
	if c.asked++; c.asked > nodesPerReading {
		g.Unchecked = true
		return
	}
	node, dropped := c.AskNode(machine, target.NodeQuery{State: true}), g.Record.Nodes.Dropped
	// A machine may have become outdated while it booted. A taint that the pool has dropped would keep it out of service for good.
	if stale := notIn(machine.NodeTemplate(), dropped); !stale.IsZero() {
		c.ChangeNode(machine, func(change *target.Change) { change.Remove = stale })
	}
	if machine.Phase() == world.Barred {
		c.Query.Eager = c.Query.Eager || !c.Lingers(machine.PhaseSince().Time)
		return
	}
	if isNew && node.State != target.NodeUnread {
		c.Machines.AnnotateAsSeen(machine, v1alpha1.AnnotationNodeChecked, onlyInService)
	}
	blocker := v1alpha1.Blocker{Reason: v1alpha1.BlockerNodeNotUpdated, Machine: machine.Name}
	switch lacking, surplus := lackingOn(node, g.NodeTemplate()), surplusOn(node, dropped); {
	case node.State == target.NodeUnread:
		if blocker.Message = "reading node " + machine.Node(); isNew {
			blocker.Reason = v1alpha1.BlockerMachineStarting
		}
	case !handedOn:
		return
	case lacking != "":
		blocker.Message = fmt.Sprintf("MCM has yet to give node %s %s", machine.Node(), lacking)
		blocker.Remedy = "if this lasts, see the condition " + v1alpha1.ConditionMachineControllerHealthy + ", and look for a controller that undoes it"
		c.Unapplied = append(c.Unapplied, machine.Name)
	case surplus != "" && node.ChangeError != "":
		blocker = draft.NodeFailure(machine, node.ChangeError)
	case surplus != "":
		blocker.Message = fmt.Sprintf("taking %s off node %s", surplus, machine.Node())
	default:
		c.Machines.AnnotateAsSeen(machine, v1alpha1.AnnotationNodeChecked, strconv.Itoa(g.Record.Nodes.Edits))
		return
	}
	switch g.Unchecked = true; {
	case c.Target.Error != "":
		c.Block(c.Unreachable())
	case node.Error != "":
		c.Block(draft.NodeFailure(machine, node.Error))
	default:
		c.Query.Eager = true
		c.Block(blocker)
	}
}

// lackingOn names the first part of a template that a Node does not have, or nothing.
func lackingOn(node target.Node, template mcmspec.NodeTemplate) string {
	for _, taint := range template.Spec.Taints {
		if !mcmspec.HasTaint(node.Taints, taint) {
			return "the taint " + taint.ToString()
		}
	}
	first := func(kind string, have, want map[string]string) string {
		for _, key := range slices.Sorted(maps.Keys(want)) {
			if value, set := have[key]; !set || value != want[key] {
				return kind + key
			}
		}
		return ""
	}
	return cmp.Or(first("the label ", node.Labels, template.Labels), first("the annotation ", node.Annotations, template.Annotations))
}

// surplusOn names the first leftover that a Node still has, or nothing.
func surplusOn(node target.Node, dropped record.Leftovers) string {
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
