package target

import (
	"context"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// maxUnscheduled bounds one reading. A remark names only a few of them.
const maxUnscheduled = 500

// UnscheduledPod is a pod for which the scheduler has found no node.
type UnscheduledPod struct {
	// Name is namespace/name.
	Name string
	// Placement holds only what says on which Nodes the pod may run.
	Placement corev1.PodSpec
}

// Fits reports whether the pod selects a Node and tolerates its taints.
func (p UnscheduledPod) Fits(node *corev1.Node) bool {
	selects, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: p.Placement}).Match(node) // A broken term selects nothing.
	_, repelled := helpers.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, p.Placement.Tolerations, func(taint *corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule
	}, false)
	return selects && !repelled
}

// unscheduled returns false if the pods could not be read.
func (r *reading) unscheduled(ctx context.Context) (found []UnscheduledPod, read bool) {
	// Version 0 is served from the API server's cache. A fresh list would search all pods in etcd.
	pods, err := r.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=,status.phase=Pending", ResourceVersion: "0"})
	if err != nil {
		r.probe()
		return nil, false
	}
	for _, pod := range pods.Items {
		if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable }) {
			found = append(found, UnscheduledPod{pod.Namespace + "/" + pod.Name, corev1.PodSpec{
				NodeSelector: pod.Spec.NodeSelector, Affinity: pod.Spec.Affinity, Tolerations: pod.Spec.Tolerations,
			}})
		}
	}
	slices.SortFunc(found, func(a, b UnscheduledPod) int { return strings.Compare(a.Name, b.Name) })
	return slices.Clone(found[:min(len(found), maxUnscheduled)]), true
}
