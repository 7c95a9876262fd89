package decide

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// drainersTaints are how Karpenter and the cluster autoscaler close a node that they empty. Neither need set spec.unschedulable.
var drainersTaints = []string{"karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler"}

// Cordoned reports whether the node exists and a drainer has closed it to new pods.
func Cordoned(node *corev1.Node) bool {
	return node != nil && (node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, ActsAsCordon))
}

// ActsAsCordon reports whether the taint is a drainer's.
func ActsAsCordon(taint corev1.Taint) bool {
	return taint.Effect == corev1.TaintEffectNoSchedule && slices.Contains(drainersTaints, taint.Key)
}

// ToleratesCordon reports whether the toleration lets the scheduler use a cordoned node.
func ToleratesCordon(t corev1.Toleration) bool {
	fits := t.Key == "" || t.Key == corev1.TaintNodeUnschedulable || slices.Contains(drainersTaints, t.Key)
	return fits && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
}
