package target

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/targetclient"
)

// gate returns the DaemonSets that have yet to run a Ready pod on a node.
func (r *reading) gate(ctx context.Context, node *corev1.Node, pods []corev1.Pod, wanted []v1alpha1.DaemonSetReference) (waits []GateWait, _ error) {
	for _, ref := range wanted {
		wait := GateWait{DaemonSet: string(ref.Namespace) + "/" + string(ref.Name)}
		set, err := r.client.AppsV1().DaemonSets(string(ref.Namespace)).Get(ctx, string(ref.Name), metav1.GetOptions{})
		switch {
		case targetclient.Absent(err):
			wait.Fault = "does not exist"
		case err != nil:
			return nil, err
		case slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return metav1.IsControlledBy(&pod, set) && ready(&pod) }):
			continue
		case !selects(set, node):
			continue
		default:
			wait.Fault = intolerance(ctx, set, node)
		}
		waits = append(waits, wait)
	}
	return waits, nil
}

func selects(set *appsv1.DaemonSet, node *corev1.Node) bool {
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: set.Spec.Template.Spec}).Match(node) // A broken term selects nothing.
	return matches
}

// intolerance names a taint that keeps a DaemonSet off a node for good. It ignores the taints of Kubernetes itself,
// since they go away or the DaemonSet controller adds tolerations for them.
func intolerance(ctx context.Context, set *appsv1.DaemonSet, node *corev1.Node) string {
	taint, found := helpers.FindMatchingUntoleratedTaint(log.FromContext(ctx), node.Spec.Taints, set.Spec.Template.Spec.Tolerations, func(taint *corev1.Taint) bool {
		passing := strings.HasPrefix(taint.Key, "node.kubernetes.io/") || strings.HasPrefix(taint.Key, "node.cloudprovider.kubernetes.io/")
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !passing
	}, false)
	if !found {
		return ""
	}
	return fmt.Sprintf("does not tolerate the taint %s", taint.ToString())
}
