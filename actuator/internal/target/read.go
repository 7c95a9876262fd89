package target

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const nodesAtOnce = 8

// reading is one round of questions.
type reading struct {
	client    kubernetes.Interface
	mayChange func(ctx context.Context, node string) (bool, error)
	query     Query
	before    View
	// budgets holds the PodDisruptionBudgets of the namespaces that were looked at.
	budgets *lazy[string, []policyv1.PodDisruptionBudget]
}

func (r *reading) read(ctx context.Context) (View, error) {
	r.budgets = &lazy[string, []policyv1.PodDisruptionBudget]{}
	view := View{Nodes: map[string]Node{}}
	var err error
	if r.query.Version {
		if view.Version, err = r.version(ctx); err != nil {
			return view, err
		}
	}
	if view.Unready, err = r.unreadyPods(ctx); err != nil {
		return view, err
	}
	names := slices.Sorted(maps.Keys(r.query.Nodes))
	nodes := make([]Node, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(nodesAtOnce)
	for i, name := range names {
		group.Go(func() (err error) {
			nodes[i], err = r.node(ctx, name, r.query.Nodes[name])
			return err
		})
	}
	err = group.Wait()
	for i, name := range names {
		view.Nodes[name] = nodes[i]
	}
	return view, err
}

func (r *reading) version(ctx context.Context) (string, error) {
	body, err := r.client.Discovery().RESTClient().Get().AbsPath("/version").Do(ctx).Raw()
	if err != nil {
		return "", err
	}
	var info version.Info
	if err := json.Unmarshal(body, &info); err != nil {
		return "", fmt.Errorf("reading its version: %w", err)
	}
	return info.GitVersion, nil
}

func (r *reading) node(ctx context.Context, name string, query NodeQuery) (Node, error) {
	wantsPods := query.Pods || query.DeletePods || len(query.DaemonSets) > 0
	if known := r.before.Nodes[name]; known.KubeletVersion != "" && !query.State && !wantsPods && (query.Deadline.IsZero() || known.HasDeadline) {
		return Node{Exists: true, KubeletVersion: known.KubeletVersion, HasDeadline: known.HasDeadline}, nil
	}
	object, err := r.adjustNode(ctx, name, query)
	if err != nil && !apierrors.IsNotFound(err) {
		return Node{}, err
	}
	node := Node{}
	if err == nil {
		node = describeNode(object)
	}
	if !query.Pods && !query.DeletePods && (len(query.DaemonSets) == 0 || !node.Gated) {
		return node, nil
	}
	pods, err := r.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + name})
	if err != nil {
		return node, err
	}
	if len(query.DaemonSets) > 0 && node.Gated {
		node.GateRead = true
		if node.Gate, err = r.gate(ctx, object, pods.Items, query.DaemonSets); err != nil {
			return node, err
		}
	}
	movable := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !drained(&pod) })
	if query.DeletePods {
		if len(movable) == 0 {
			return node, nil
		}
		if allowed, err := r.mayChange(ctx, name); !allowed {
			return node, err
		}
		return node, r.deletePods(ctx, movable, node.Ready)
	}
	if query.Pods {
		node.PodsRead = true
		node.Pods, err = r.describePods(ctx, movable)
	}
	return node, err
}

// adjustNode reads a Node, and makes the changes that the query asks for.
func (r *reading) adjustNode(ctx context.Context, name string, query NodeQuery) (node *corev1.Node, err error) {
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if node, err = r.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{}); err != nil {
			return err
		}
		want := node.DeepCopy()
		if query.LiftGate {
			want.Spec.Taints = slices.DeleteFunc(want.Spec.Taints, isGate)
		}
		if !query.Deadline.IsZero() {
			metav1.SetMetaDataAnnotation(&want.ObjectMeta, v1alpha1.AnnotationDeadline, query.Deadline.UTC().Format(time.RFC3339))
		}
		if len(want.Spec.Taints) == len(node.Spec.Taints) && maps.Equal(want.Annotations, node.Annotations) {
			return nil
		}
		if allowed, err := r.mayChange(ctx, name); !allowed {
			return err
		}
		patch, err := client.MergeFromWithOptions(node, client.MergeFromWithOptimisticLock{}).Data(want)
		if err == nil {
			node, err = r.client.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
		}
		return err
	})
	return node, err
}

func isGate(taint corev1.Taint) bool { return taint.Key == v1alpha1.TaintStartupGate }

func describeNode(object *corev1.Node) Node {
	node := Node{
		Exists: true, KubeletVersion: object.Status.NodeInfo.KubeletVersion, Since: object.CreationTimestamp.Time,
		Gated:       slices.ContainsFunc(object.Spec.Taints, isGate),
		HasDeadline: metav1.HasAnnotation(object.ObjectMeta, v1alpha1.AnnotationDeadline),
	}
	for _, condition := range object.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			node.Ready, node.Since = condition.Status == corev1.ConditionTrue, condition.LastTransitionTime.Time
		}
	}
	return node
}

// lazy fetches each value once, for several goroutines.
type lazy[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (l *lazy[K, V]) get(key K, fetch func() (V, error)) (V, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if value, fetched := l.values[key]; fetched {
		return value, nil
	}
	value, err := fetch()
	if err == nil {
		if l.values == nil {
			l.values = map[K]V{}
		}
		l.values[key] = value
	}
	return value, err
}
