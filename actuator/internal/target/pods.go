package target

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/pager"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// interruptionWarning is what a spot machine gets on AWS.
const interruptionWarning = 2 * time.Minute

// drained reports whether a drain has to move the pod.
func drained(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return (owner == nil || owner.Kind != "DaemonSet") && !metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey)
}

func ready(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func (r *reading) describePods(ctx context.Context, pods []corev1.Pod) (described []Pod, err error) {
	for i := range pods {
		pod := &pods[i]
		if finished(pod) {
			continue
		}
		grace := time.Duration(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0)) * time.Second
		out := Pod{
			Name: pod.Namespace + "/" + pod.Name, Ready: ready(pod),
			Held:       pod.DeletionTimestamp == nil && metav1.HasAnnotation(pod.ObjectMeta, v1alpha1.AnnotationHeldSince),
			SlowToStop: grace > interruptionWarning || pod.Annotations[v1alpha1.AnnotationRebalance] == "true",
		}
		// A Job's next pod may rightly never become Ready.
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind != "Job" {
			out.Workload = Workload{Namespace: pod.Namespace, UID: owner.UID}
		}
		if out.Obstacle, err = r.obstacle(ctx, pod); err != nil {
			return nil, err
		}
		described = append(described, out)
	}
	return described, nil
}

// obstacle says what keeps a pod on its node, by the rules of the eviction API.
func (r *reading) obstacle(ctx context.Context, pod *corev1.Pod) (string, error) {
	if pod.DeletionTimestamp != nil {
		switch {
		case time.Since(pod.DeletionTimestamp.Time) < 10*time.Second:
			return "", nil
		case len(pod.Finalizers) > 0:
			return "is deleted and held by the finalizer " + strings.Join(pod.Finalizers, ", "), nil
		default:
			return "is deleted, and its kubelet has not stopped it", nil
		}
	}
	if pod.Status.Phase == corev1.PodPending {
		return "", nil
	}
	budgets, err := r.budgets.get(pod.Namespace, func() ([]policyv1.PodDisruptionBudget, error) {
		list, err := r.client.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(ctx, metav1.ListOptions{})
		return list.Items, err
	})
	budgets = slices.DeleteFunc(slices.Clone(budgets), func(budget policyv1.PodDisruptionBudget) bool {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		return err != nil || !selector.Matches(labels.Set(pod.Labels))
	})
	switch {
	case len(budgets) > 1:
		return fmt.Sprintf("cannot be evicted: PodDisruptionBudgets %[1]s/%[2]s and %[1]s/%[3]s both select it", pod.Namespace, budgets[0].Name, budgets[1].Name), err
	case len(budgets) == 1 && budgets[0].Status.DisruptionsAllowed <= 0 && (ready(pod) || !evictsUnready(&budgets[0])):
		return fmt.Sprintf("cannot be evicted: PodDisruptionBudget %s/%s allows 0 disruptions", pod.Namespace, budgets[0].Name), err
	default:
		return "", err
	}
}

func evictsUnready(budget *policyv1.PodDisruptionBudget) bool {
	return ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow ||
		budget.Status.DesiredHealthy > 0 && budget.Status.CurrentHealthy >= budget.Status.DesiredHealthy
}

// deletePods leaves a pod its grace period, unless no kubelet is there to end it.
func (r *reading) deletePods(ctx context.Context, pods []corev1.Pod, nodeAlive bool) error {
	for _, pod := range pods {
		options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
		overdue := pod.DeletionTimestamp != nil && time.Now().After(pod.DeletionTimestamp.Time)
		if !nodeAlive || overdue {
			options.GracePeriodSeconds = new(int64(0))
		} else if pod.DeletionTimestamp != nil {
			continue
		}
		if err := r.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return fmt.Errorf("deleting pod %s/%s: %w", pod.Namespace, pod.Name, err)
		}
	}
	return nil
}

// unreadyPods finds the pods that the workloads have made since they moved, and that are not Ready.
func (r *reading) unreadyPods(ctx context.Context) (map[types.UID][]string, error) {
	unready := map[types.UID][]string{}
	since := map[types.UID]time.Time{}
	var namespaces []string
	for _, workload := range r.query.Workloads {
		unready[workload.UID], since[workload.UID] = nil, workload.Since
		namespaces = append(namespaces, workload.Namespace)
	}
	slices.Sort(namespaces)
	for _, namespace := range slices.Compact(namespaces) {
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return r.client.CoreV1().Pods(namespace).List(ctx, options)
		})
		err := pages.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
			pod, _ := object.(*corev1.Pod)
			if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && pod.DeletionTimestamp == nil && !finished(pod) && !ready(pod) {
				if moved, watched := since[owner.UID]; watched && !pod.CreationTimestamp.Time.Before(moved) {
					unready[owner.UID] = append(unready[owner.UID], pod.Namespace+"/"+pod.Name)
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return unready, nil
}
