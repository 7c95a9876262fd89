package target

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Departure marks a Node as leaving, ahead of its drain, or takes those marks off again.
type Departure struct {
	// Attempt counts from 1, and tells this departure from earlier ones that were taken back.
	Attempt int
	// Hooks are the names of the hooks to ask.
	Hooks  []string
	Recall bool
}

// ownMarks lists, in an annotation of the Node, what Furrow has set for a departure. A person's own marks are not in it, and so stay.
type ownMarks struct {
	Attempt int      `json:"attempt"`
	Cordon  bool     `json:"cordon,omitempty"`
	Label   bool     `json:"label,omitempty"`
	Hooks   []string `json:"hooks,omitempty"`
}

func marksIn(annotations map[string]string) (marks ownMarks) {
	_ = json.Unmarshal([]byte(annotations[v1alpha1.AnnotationDeparture]), &marks) // Where there is no list, no mark is Furrow's.
	return marks
}

func (d *Departure) applyTo(node *corev1.Node) {
	marks := marksIn(node.Annotations)
	if d.Recall {
		marks.removeFrom(node)
		return
	}
	marks.Cordon, node.Spec.Unschedulable = marks.Cordon || !node.Spec.Unschedulable, true
	marks.Label = leaveLoadBalancers(node) || marks.Label
	for _, hook := range d.Hooks {
		ours, key := slices.Contains(marks.Hooks, hook), v1alpha1.AnnotationHookPrefix+hook
		// An owner may answer ahead of the first request. After a recall, an answer that is there already was meant for the last one.
		if !metav1.HasAnnotation(node.ObjectMeta, key) || d.Attempt > 1 && (!ours || marks.Attempt != d.Attempt) {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, v1alpha1.HookRequested)
			if !ours {
				marks.Hooks = append(marks.Hooks, hook)
			}
		}
	}
	marks.Attempt = d.Attempt
	encoded, _ := json.Marshal(marks) // It holds only plain values.
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1alpha1.AnnotationDeparture, string(encoded))
}

func (m ownMarks) removeFrom(node *corev1.Node) {
	node.Spec.Unschedulable = node.Spec.Unschedulable && !m.Cordon
	if m.Label {
		delete(node.Labels, corev1.LabelNodeExcludeBalancers)
	}
	for _, hook := range m.Hooks {
		delete(node.Annotations, v1alpha1.AnnotationHookPrefix+hook)
	}
	delete(node.Annotations, v1alpha1.AnnotationDeparture)
}

// leaveLoadBalancers has the cloud's controller take the Node out of its load balancers, and reports whether that is news.
func leaveLoadBalancers(node *corev1.Node) bool {
	if metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers) {
		return false
	}
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, "true")
	return true
}

// Shows reports whether the node was seen as a departure wants it.
func (n Node) Shows(d Departure) bool {
	if d.Recall {
		return n.Recalled == d.Attempt
	}
	marks := marksIn(n.Annotations)
	_, excluded := n.Labels[corev1.LabelNodeExcludeBalancers]
	return n.Cordoned && excluded && marks.Attempt == d.Attempt && !slices.ContainsFunc(d.Hooks, func(hook string) bool {
		_, set := n.Annotations[v1alpha1.AnnotationHookPrefix+hook]
		return !set || d.Attempt > 1 && !slices.Contains(marks.Hooks, hook)
	})
}

// MarksDeparture reports whether the query would put the marks of a departure on a Node, or take them off.
func (q *Query) MarksDeparture() bool {
	for _, change := range q.Changes {
		if change.Departure != nil {
			return true
		}
	}
	return false
}
