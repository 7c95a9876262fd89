package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/internal/targetclient"
)

const (
	// StopMargin is what a kubelet may need beyond a grace period to kill a pod and say so.
	StopMargin = 10 * time.Second
	// guardRefusal is how the API server introduces an answer of the drain guard.
	guardRefusal = `admission webhook "guard.furrow.dev"`
	// noRoom is the patch that tells the scheduler that a node has no room for any pod.
	noRoom = `{"status":{"allocatable":{"pods":"0"}}}`
)

// Method is how a drain moves pods.
type Method int

// The methods, from the mildest.
const (
	// Watch moves no pod, since MCM does.
	Watch Method = iota
	// Evict keeps to PodDisruptionBudgets. Pods with a claim go one at a time, as in MCM's drain.
	Evict
	// EvictAtOnce is Evict for a node that has no time for one disk after the other.
	EvictAtOnce
	// DeleteUnlessHeld is Delete, except for a pod whose replacement the drain guard is waiting for.
	DeleteUnlessHeld
	// Delete ignores PodDisruptionBudgets, and leaves a pod its grace period up to Drain.MaxGrace.
	Delete
	// Abandon removes pods without a grace period, since no kubelet is there to end them.
	Abandon
)

// Drain says how to empty a node.
type Drain struct {
	// Since is when the drain began.
	Since  time.Time
	Method Method
	// MaxGrace bounds the grace period under DeleteUnlessHeld and Delete.
	MaxGrace time.Duration
	// Urgent names pods to delete under any method, since the cloud is about to take their node.
	Urgent []string
	// UnlessProtected moves no pod if this very reading finds the protection that the query asks about.
	UnlessProtected bool
}

// drain takes one step with each pod, and returns the API server's message for each eviction that it refused. Node is
// nil if it is absent. Every request names the pod's UID, so that none reaches a successor of the same name.
func (r *reading) drain(ctx context.Context, name string, node *corev1.Node, pods []corev1.Pod, drain *Drain) (map[types.UID]string, error) {
	fence := node != nil && needsFence(pods) && !node.Status.Allocatable.Pods().IsZero()
	if !fence && (len(pods) == 0 || drain.Method == Watch && len(drain.Urgent) == 0) {
		return nil, nil
	}
	if allowed, err := r.mayChange(ctx, name); !allowed {
		return nil, err
	}
	var first error
	if fence {
		_, first = r.client.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, []byte(noRoom), metav1.PatchOptions{}, "status")
	}

	slices.SortStableFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Compare(ptr.Deref(b.Spec.Priority, 0), ptr.Deref(a.Spec.Priority, 0))
	})
	m := mover{reading: r, Drain: drain, refusals: map[types.UID]string{}}
	m.diskOnItsWay = slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
		return hasClaim(&pod) && pod.DeletionTimestamp != nil && !finished(&pod) && !r.overdue(&pod)
	})
	for i := range pods {
		if err := m.move(ctx, &pods[i]); err != nil && first == nil {
			first = fmt.Errorf("pod %s: %w", podName(&pods[i]), err)
		}
	}
	return m.refusals, first
}

// needsFence reports whether the scheduler must be told that the node has no room. A cordon is only a taint, and a
// pod that tolerates it is sent to the draining node gladly, since that is the emptiest. The kubelet corrects the
// figure within ten seconds, so it is set before each eviction, and again while an emptied node waits for its end.
//
// A pod that names its node bypasses the scheduler. The kubelet would refuse one replacement after the other.
func needsFence(pods []corev1.Pod) bool {
	return len(pods) == 0 || slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return ignoresCordon(&pod) }) &&
		!slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return namesItsNode(&pod) })
}

// mover moves the pods of one node.
type mover struct {
	*reading
	*Drain
	refusals map[types.UID]string
	// diskOnItsWay is true while a pod with a PersistentVolumeClaim is stopping.
	diskOnItsWay bool
}

func (m *mover) move(ctx context.Context, pod *corev1.Pod) error {
	switch {
	case m.Method == Abandon:
		return m.deletePod(ctx, pod, 0)
	case m.Method == DeleteUnlessHeld && held(pod):
		// Anyone can annotate a pod, so the guard has to confirm its hold.
		if err := m.evict(ctx, pod); err == nil && (m.refusals[pod.UID] == "" || strings.Contains(m.refusals[pod.UID], guardRefusal)) {
			return nil
		}
		return m.force(ctx, pod)
	case m.Method == DeleteUnlessHeld, m.Method == Delete:
		return m.force(ctx, pod)
	case slices.Contains(m.Urgent, podName(pod)):
		// A pod is urgent for its obstacle. If a refused deletion left it none, it would be evicted and deleted by turns.
		err := m.deletePod(ctx, pod, gracePeriod(pod))
		if apierrors.IsForbidden(err) {
			m.refusals[pod.UID] = err.Error()
		}
		return err
	case m.Method == Watch, pod.DeletionTimestamp != nil:
		return nil
	case m.cameLate(pod) && namesItsNode(pod):
		return nil // The pod's creator would put its successor on this node too.
	case m.Method == Evict && hasClaim(pod) && m.diskOnItsWay:
		return nil
	default:
		return m.evict(ctx, pod)
	}
}

func (d *Drain) cameLate(pod *corev1.Pod) bool {
	return d != nil && pod.CreationTimestamp.After(d.Since)
}

// evict asks for a pod's eviction, and keeps a refusal in refusals. It returns an error only if no answer came, or if
// Furrow lacks the right to evict, which MCM may still have.
func (m *mover) evict(ctx context.Context, pod *corev1.Pod) error {
	err := m.client.CoreV1().Pods(pod.Namespace).EvictV1(ctx, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
	})
	refusal, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil:
		m.diskOnItsWay = m.diskOnItsWay || hasClaim(pod)
		return nil
	// A namespace that is being deleted admits no eviction, and deletes the pod itself.
	case targetclient.Absent(err), apierrors.IsConflict(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return nil
	case !answered:
		return err
	}
	m.refusals[pod.UID] = refusal.Error()
	if apierrors.IsForbidden(err) && strings.Contains(refusal.Error(), "cannot create resource") {
		return err
	}
	return nil
}

// force deletes a pod, and removes one that has outlasted its grace period.
func (m *mover) force(ctx context.Context, pod *corev1.Pod) error {
	if m.overdue(pod) {
		return m.deletePod(ctx, pod, 0)
	}
	return m.deletePod(ctx, pod, min(gracePeriod(pod), m.MaxGrace))
}

// deletePod deletes a pod, or shortens the grace period of a deleted one. The grace period counts from the pod's first
// deletion.
func (m *mover) deletePod(ctx context.Context, pod *corev1.Pod, grace time.Duration) error {
	seconds := int64(grace / time.Second)
	if pod.DeletionTimestamp != nil && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) <= seconds {
		return nil
	}
	err := m.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: &seconds, Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
	})
	if targetclient.Absent(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}
