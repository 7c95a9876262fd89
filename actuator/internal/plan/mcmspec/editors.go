package mcmspec

import (
	"encoding/json"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// steeredFields are the parts of an MD's spec, beside its replicas, that Furrow sets back.
var steeredFields = []struct {
	path string
	same func(a, b *machinev1.MachineDeploymentSpec) bool
}{
	{"spec.paused", func(a, b *machinev1.MachineDeploymentSpec) bool { return a.Paused == b.Paused }},
	{"spec.strategy", func(a, b *machinev1.MachineDeploymentSpec) bool { return Same(&a.Strategy, &b.Strategy) }},
	{"spec.selector", func(a, b *machinev1.MachineDeploymentSpec) bool { return Same(a.Selector, b.Selector) }},
	{"spec.template.spec.class", func(a, b *machinev1.MachineDeploymentSpec) bool {
		return a.Template.Spec.Class == b.Template.Spec.Class
	}},
	{"spec.template.spec.nodeTemplate", func(a, b *machinev1.MachineDeploymentSpec) bool {
		return Same(&a.Template.Spec.NodeTemplateSpec, &b.Template.Spec.NodeTemplateSpec)
	}},
}

// ChangedFields returns the paths of the steered fields that this plan changes.
func (g *Group) ChangedFields() (paths []string) {
	for _, steered := range steeredFields {
		if !steered.same(&g.MD.Spec, &g.md.Spec) {
			paths = append(paths, steered.path)
		}
	}
	return paths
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

// EditorOf returns who has set a field of the stored MD since Furrow last wrote to it, or nothing.
// The cache drops managed fields, but a plan that writes an MD always rests on uncached reads.
func (g *Group) EditorOf(path string) string {
	var ours *metav1.ManagedFieldsEntry
	var others []metav1.ManagedFieldsEntry
	for _, entry := range g.MD.ManagedFields {
		var fields fieldTree
		switch {
		case entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil:
		case fields.has("metadata", "annotations", v1alpha1.AnnotationProgress):
			ours = &entry
		case fields.has(strings.Split(path, ".")...):
			others = append(others, entry)
		}
	}
	for _, entry := range others {
		// An edit through the scale subresource has no time, and so is never before ours.
		if ours != nil && !entry.Time.Before(ours.Time) {
			return text.ShortenValue(entry.Manager)
		}
	}
	return ""
}
