package record

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Leftovers are labels and taints that a pool no longer has. MCM takes off a Node only what it has itself
// put there, and not what the kubelet registered from its user data. Their JSON is stored on released objects.
type Leftovers struct {
	Labels []string       `json:"labels,omitempty"`
	Taints []corev1.Taint `json:"taints,omitempty"`
}

// IsZero reports whether there are none.
func (l Leftovers) IsZero() bool { return len(l.Labels)+len(l.Taints) == 0 }

// HasTaint reports whether a taint's key and effect are among them.
func (l Leftovers) HasTaint(taint corev1.Taint) bool {
	return slices.ContainsFunc(l.Taints, func(other corev1.Taint) bool { return other.MatchTaint(&taint) })
}

// RemoveFrom takes them off a Node.
func (l Leftovers) RemoveFrom(node *corev1.Node) {
	maps.DeleteFunc(node.Labels, func(key, _ string) bool { return slices.Contains(l.Labels, key) })
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, l.HasTaint)
}
