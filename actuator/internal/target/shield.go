package target

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	annotationScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	// annotationDisabledByMCM stands beside the other while MCM has set that for a roll, and MCM then removes both.
	annotationDisabledByMCM = annotationScaleDownDisabled + "-by-mcm"
)

// Shield says what to do with the annotation that keeps autoscalers from removing a Node.
type Shield int

// What can be done with a shield.
const (
	LeaveShield Shield = iota
	RaiseShield
	DropShield
)

// applyTo removes only an annotation that Furrow has set. One that a person has set is neither claimed nor removed.
func (s Shield) applyTo(node *corev1.Node) {
	ours, mcms := metav1.HasAnnotation(node.ObjectMeta, v1alpha1.AnnotationNeeded), metav1.HasAnnotation(node.ObjectMeta, annotationDisabledByMCM)
	switch {
	case s == RaiseShield && (ours || mcms || node.Annotations[annotationScaleDownDisabled] != "true"):
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, annotationScaleDownDisabled, "true")
		node.Annotations[v1alpha1.AnnotationNeeded] = "true"
	case s == DropShield && ours:
		if delete(node.Annotations, v1alpha1.AnnotationNeeded); !mcms {
			delete(node.Annotations, annotationScaleDownDisabled)
		}
	}
}

// RaisesShield reports whether the query would shield a Node that a view does not show as shielded.
func (q *Query) RaisesShield(view View) bool {
	for name, change := range q.Changes {
		if change.Shield == RaiseShield && view.Nodes[name].Annotations[annotationScaleDownDisabled] != "true" {
			return true
		}
	}
	return false
}
