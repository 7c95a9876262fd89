package target

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/pager"

	"github.com/furrow-dev/furrow/internal/record"
)

// unreadyPods finds the pods that the workloads have made since they moved, and that are not Ready.
// A workload whose namespace cannot be read gets an error instead.
func (r *reading) unreadyPods(ctx context.Context) (unready map[types.UID][]string, failures map[types.UID]string) {
	unready, failures = map[types.UID][]string{}, map[types.UID]string{}
	byNamespace := map[string]map[types.UID]record.Workload{}
	for _, workload := range r.query.Workloads {
		if byNamespace[workload.Namespace] == nil {
			byNamespace[workload.Namespace] = map[types.UID]record.Workload{}
		}
		byNamespace[workload.Namespace][workload.UID] = workload
	}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		found, err := r.unreadyIn(ctx, namespace, byNamespace[namespace])
		for uid := range byNamespace[namespace] {
			if err != nil {
				failures[uid] = r.failed("listing the pods of namespace "+namespace, err)
			} else {
				unready[uid] = found[uid]
			}
		}
	}
	return unready, failures
}

func (r *reading) unreadyIn(ctx context.Context, namespace string, workloads map[types.UID]record.Workload) (map[types.UID][]string, error) {
	unready := map[types.UID][]string{}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return r.client.CoreV1().Pods(namespace).List(ctx, options)
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		pod, _ := object.(*corev1.Pod)
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && pod.DeletionTimestamp == nil && !finished(pod) && !ready(pod) {
			if workload, watched := workloads[owner.UID]; watched && madeWithin(pod, workload) {
				unready[owner.UID] = append(unready[owner.UID], podName(pod))
			}
		}
		return nil
	})
	return unready, err
}

func madeWithin(pod *corev1.Pod, workload record.Workload) bool {
	made := pod.CreationTimestamp.Time
	return !made.Before(workload.Since) && (workload.Until.IsZero() || made.Before(workload.Until))
}
