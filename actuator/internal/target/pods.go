package target

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
)

// interruptionWarning is the time that AWS leaves between a warning and the interruption of a spot machine.
const interruptionWarning = 2 * time.Minute

func podName(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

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

func held(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && metav1.HasAnnotation(pod.ObjectMeta, v1alpha1.AnnotationHeldSince)
}

func hasClaim(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.PersistentVolumeClaim != nil })
}

func gracePeriod(pod *corev1.Pod) time.Duration {
	// The bound keeps a grace period of centuries from overflowing.
	const year = 365 * 24 * 60 * 60
	return time.Duration(min(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds), year)) * time.Second
}

// ignoresCordon reports whether the pod tolerates the taint of a cordon.
func ignoresCordon(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
		return (t.Key == "" || t.Key == corev1.TaintNodeUnschedulable) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	})
}

// namesItsNode reports whether the pod's creator chose its node. The creator then manages the field nodeName, which the
// scheduler's binding does not.
func namesItsNode(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:nodeName"`))
	})
}

// overdue reports whether a deleted pod should have gone by now.
func (r *reading) overdue(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && r.now.Sub(pod.DeletionTimestamp.Time) >= StopMargin
}

// describePods describes the pods of one node, given the evictions that this reading saw refused. Drain is nil if the
// node is not being drained.
func (r *reading) describePods(ctx context.Context, pods []corev1.Pod, refusals map[types.UID]string, drain *Drain) (described []Pod) {
	for i := range pods {
		pod := &pods[i]
		out := Pod{
			Name: podName(pod), Ready: ready(pod), Held: held(pod), Grace: gracePeriod(pod), Stopped: finished(pod),
			Obstacle: r.obstacle(ctx, pod, refusals[pod.UID]), IgnoresCordon: ignoresCordon(pod),
			Incidental: drain.cameLate(pod) && (namesItsNode(pod) || !ready(pod) && !hasClaim(pod)),
		}
		out.SlowToStop = !out.Stopped && (out.Grace > interruptionWarning || pod.Annotations[v1alpha1.AnnotationRebalance] == "true")
		if pod.DeletionTimestamp != nil {
			out.StopsBy = pod.DeletionTimestamp.Time
		} else if refusal := refusals[pod.UID]; refusal != "" {
			// The guard's refusal is newer than the pod's annotation, and unlike the annotation it cannot be forged.
			out.Held = strings.Contains(refusal, guardRefusal) && (out.Held || out.Obstacle.Kind == Refused)
		}
		// A Job's next pod may rightly never become Ready.
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind != "Job" {
			out.Workload = record.Workload{Namespace: pod.Namespace, UID: owner.UID}
		}
		described = append(described, out)
	}
	return described
}

// obstacle says what keeps a pod on its node. Refusal is the API server's answer to its eviction, if Furrow asked.
func (r *reading) obstacle(ctx context.Context, pod *corev1.Pod, refusal string) Obstacle {
	switch {
	case pod.DeletionTimestamp == nil:
	case len(pod.Finalizers) > 0 && (finished(pod) || r.overdue(pod)):
		return Obstacle{Finalizer, "is deleted and held by the finalizer " + strings.Join(pod.Finalizers, ", ")}
	case r.overdue(pod):
		return Obstacle{NotStopped, "is deleted, and its kubelet has not stopped it"}
	default:
		return Obstacle{}
	}
	// The API server does not name the PodDisruptionBudgets in its refusal, so they are looked up. A refusal by another
	// webhook comes before the API server consults them, and is then the obstacle.
	byOthers := strings.Contains(refusal, "denied") && !strings.Contains(refusal, guardRefusal)
	if obstacle := r.budgetObstacle(ctx, pod); obstacle.Kind != NoObstacle && !byOthers {
		return obstacle
	}
	if refusal != "" {
		return Obstacle{Refused, "cannot be evicted: the API server says: " + refusal}
	}
	return Obstacle{}
}

// budgetObstacle applies the rules of the eviction API. It finds none where the budgets cannot be read.
func (r *reading) budgetObstacle(ctx context.Context, pod *corev1.Pod) Obstacle {
	if pod.Status.Phase == corev1.PodPending {
		return Obstacle{}
	}
	budgets, err := r.budgets.get(pod.Namespace, func() ([]policyv1.PodDisruptionBudget, error) {
		list, err := r.client.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		return list.Items, nil
	})
	if err != nil {
		return Obstacle{}
	}
	budgets = slices.DeleteFunc(slices.Clone(budgets), func(budget policyv1.PodDisruptionBudget) bool {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		return err != nil || !selector.Matches(labels.Set(pod.Labels))
	})
	switch {
	case len(budgets) > 1:
		return Obstacle{SeveralBudgets, fmt.Sprintf(
			"cannot be evicted: PodDisruptionBudgets %[1]s/%[2]s and %[1]s/%[3]s both select it", pod.Namespace, budgets[0].Name, budgets[1].Name)}
	case len(budgets) == 1 && budgets[0].Status.DisruptionsAllowed <= 0 && (ready(pod) || !evictsUnready(&budgets[0])):
		return Obstacle{ShutBudget, fmt.Sprintf("cannot be evicted: PodDisruptionBudget %s/%s allows 0 disruptions", pod.Namespace, budgets[0].Name)}
	default:
		return Obstacle{}
	}
}

func evictsUnready(budget *policyv1.PodDisruptionBudget) bool {
	return ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow ||
		budget.Status.DesiredHealthy > 0 && budget.Status.CurrentHealthy >= budget.Status.DesiredHealthy
}
