package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// scaling is what a plan changes of a group's replicas to meet the pool's bounds. A move's steps are no part of it.
type scaling struct {
	by int32
	// atOnce is true if no machine had to be chosen, so that this is the first pass to see the need.
	atOnce bool
}

// steeredFields are the parts of an MD's spec, beside its replicas, that Furrow sets back.
var steeredFields = []struct {
	path []string
	of   func(*machinev1.MachineDeploymentSpec) any
}{
	{[]string{"spec", "paused"}, func(s *machinev1.MachineDeploymentSpec) any { return s.Paused }},
	{[]string{"spec", "strategy"}, func(s *machinev1.MachineDeploymentSpec) any { return s.Strategy }},
	{[]string{"spec", "selector"}, func(s *machinev1.MachineDeploymentSpec) any { return s.Selector }},
	{[]string{"spec", "template", "spec", "class"}, func(s *machinev1.MachineDeploymentSpec) any { return s.Template.Spec.Class }},
	{[]string{"spec", "template", "spec", "nodeTemplate"}, func(s *machinev1.MachineDeploymentSpec) any { return s.Template.Spec.NodeTemplateSpec }},
}

// announceEdits adds the Events that say why a rendered MD changes its size, or loses an edit that someone else made.
func (p *pool) announceEdits(g *group) {
	if g.isNew || !g.specChanges {
		return
	}
	editorOf := editors(g.MD)
	// While the Worker's own edit is new, that is the likelier cause.
	if p.Worker.Status.ObservedGeneration != p.Worker.Generation {
		editorOf = func(...string) string { return "" }
	}
	if g.scaled.by != 0 {
		from := g.MD.Spec.Replicas
		what := fmt.Sprintf("Scaling MachineDeployment %s from %d to %d", g.name(), from, from+g.scaled.by)
		// An autoscaler's last write may have been within the bounds of its time, so it is blamed only in the first pass.
		if editor := editorOf("spec", "replicas"); editor != "" && (g.scaled.atOnce || strings.HasPrefix(editor, "kubectl")) {
			g.warn("EditUndone", fmt.Sprintf("%s, which undoes an edit by %s: %s", what, editor, p.whyScaled(g)))
		} else if !p.Worker.Spec.Hibernated {
			g.note("ScalingGroup", fmt.Sprintf("%s: %s", what, p.whyScaled(g)))
		}
	}
	for _, field := range steeredFields {
		if editor := editorOf(field.path...); editor != "" && !equality.Semantic.DeepEqual(field.of(&g.MD.Spec), field.of(&g.md.Spec)) {
			g.warn("EditUndone", fmt.Sprintf("Setting %s of MachineDeployment %s, which undoes an edit by %s: edit pool %s of the Worker instead",
				strings.Join(field.path, "."), g.name(), editor, p.name))
		}
	}
}

func (p *pool) whyScaled(g *group) string {
	switch z := p.zoneOf(g); {
	case p.Worker.Spec.Hibernated:
		return "the Worker is hibernated"
	case p.spec == nil:
		return fmt.Sprintf("the Worker no longer has pool %s", p.name)
	case g.choice == nil:
		return fmt.Sprintf("pool %s no longer has this zone or fallback", p.name)
	case g.scaled.by > 0 && p.inherited > p.spec.Minimum:
		return fmt.Sprintf("pool %s takes over the size of a removed pool", p.name)
	default:
		return fmt.Sprintf("the minimum and maximum of pool %s give this zone %d to %d machines", p.name, z.minimum, z.maximum)
	}
}

// fieldTree is the form in which the API server lists the fields that a manager has set.
type fieldTree map[string]fieldTree

func (t fieldTree) has(path ...string) bool {
	for _, name := range path {
		var found bool
		if t, found = t["f:"+name]; !found {
			return false
		}
	}
	return true
}

// editors returns a search for who has set a field of an MD since Furrow last wrote to it. The
// cache drops managed fields, but a plan that writes an MD always rests on uncached reads.
func editors(md *machinev1.MachineDeployment) func(path ...string) string {
	type editor struct {
		name   string
		at     time.Time
		fields fieldTree
	}
	var others []editor
	var ours *editor
	for _, entry := range md.ManagedFields {
		e := editor{name: entry.Manager}
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.Raw, &e.fields) != nil {
			continue
		}
		if entry.Time != nil {
			e.at = entry.Time.Time
		}
		if e.fields.has("metadata", "annotations", v1alpha1.AnnotationProgress) {
			ours = &e
		} else {
			others = append(others, e)
		}
	}
	return func(path ...string) string {
		// An edit through the scale subresource has no time.
		i := slices.IndexFunc(others, func(e editor) bool {
			return ours != nil && e.fields.has(path...) && (e.at.IsZero() || !e.at.Before(ours.at))
		})
		if i < 0 {
			return ""
		}
		return clip(others[i].name, maxChangeValue)
	}
}
