package target

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/kube"
	"github.com/furrow-dev/furrow/internal/targetclient"
)

// ConditionReadonlyFilesystem is set on Nodes by node-problem-detector.
const ConditionReadonlyFilesystem corev1.NodeConditionType = "ReadonlyFilesystem"

// barringConditions keep ordinary pods off a node while they are true. Kubernetes turns them into taints a moment later.
var barringConditions = []corev1.NodeConditionType{corev1.NodeNetworkUnavailable, corev1.NodeDiskPressure, corev1.NodeMemoryPressure, corev1.NodePIDPressure}

// node reads what is asked about one node, and makes its change.
func (r *reading) node(ctx context.Context, name string) Node {
	query, change := r.query.Nodes[name], r.query.Changes[name]
	known, asksProtection := r.before.Nodes[name], len(query.Protection) > 0
	if nothingNew(known, query, change) && (!asksProtection || !known.Protection.By.Found() && r.now.Sub(known.Protection.At) < protectionLife) {
		return lasting(known, asksProtection)
	}
	node := r.readNode(ctx, name, query, change)
	if asksProtection && onlyLasting(query, change) && node.Error == "" {
		return lasting(node, true)
	}
	return node
}

// lasting returns the part of an answer that is not read again each time.
func lasting(node Node, withProtection bool) Node {
	kept := Node{KubeletVersion: node.KubeletVersion, Deadline: node.Deadline}
	if withProtection {
		kept.Protection = node.Protection
	}
	return kept
}

func (r *reading) readNode(ctx context.Context, name string, query NodeQuery, change Change) Node {
	object, err := r.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	var node Node
	switch {
	case targetclient.Absent(err):
		object, node.State = nil, NodeAbsent
	case err != nil:
		return Node{Error: r.failed("reading node "+name, err)}
	default:
		object, err = r.changeNode(ctx, object, change)
		if node = describeNode(object); err != nil {
			node.ChangeError = r.failed("changing node "+name, err)
		}
	}

	node.ShieldDropped = change.Shield == DropShield && node.Annotations[v1alpha1.AnnotationNeeded] == ""
	if d := change.Departure; d != nil && d.Recall && node.Annotations[v1alpha1.AnnotationDeparture] == "" {
		node.Recalled = d.Attempt
	}
	wantsGate, wantsPods := len(query.DaemonSets) > 0 && node.Gated, query.Pods || change.Drain != nil
	if !wantsGate && !wantsPods && len(query.Protection) == 0 {
		return node
	}
	// The pods are listed after the cordon, so that no pod can be scheduled to a node that the list shows empty.
	pods, err := r.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + name})
	if err != nil {
		node.Error = r.failed("listing the pods of node "+name, err)
		return node
	}
	if wantsGate {
		node.Gate, err = r.gate(ctx, object, pods.Items, query.DaemonSets)
		if node.GateRead = err == nil; err != nil {
			node.Error = r.failed("reading the startup gate's DaemonSets", err)
		}
	}
	if len(query.Protection) > 0 {
		node.Protection = r.protection(object, pods.Items, query.Protection)
	}
	if !wantsGate && !wantsPods {
		return node
	}
	node.DisksAttached = object != nil && len(object.Status.VolumesAttached) > 0 &&
		!slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return !drained(&pod) && hasClaim(&pod) })
	movable := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return !drained(&pod) || finished(&pod) && pod.DeletionTimestamp == nil
	})
	var refusals map[types.UID]string
	if change.Drain != nil && (!change.Drain.UnlessProtected || !node.Protection.By.Found()) {
		if refusals, err = r.drain(ctx, name, object, movable, change.Drain); err != nil {
			node.ChangeError = cmp.Or(node.ChangeError, r.failed("draining node "+name, err))
		}
	}
	node.PodsRead, node.Pods = true, r.describePods(ctx, movable, refusals, change.Drain)
	return node
}

// nothingNew reports whether an earlier reading has already served all that is wanted of a node.
func nothingNew(known Node, query NodeQuery, change Change) bool {
	if change.Deadline.Truncate(time.Second).Equal(known.Deadline) {
		change.Deadline = time.Time{}
	}
	return known.KubeletVersion != "" && onlyLasting(query, change)
}

func onlyLasting(query NodeQuery, change Change) bool {
	return !query.State && !query.Pods && len(query.DaemonSets) == 0 && change.isZero()
}

func (c Change) isZero() bool {
	return !c.LiftGate && c.Deadline.IsZero() && c.Remove.IsZero() && c.Shield == LeaveShield && c.Departure == nil && c.Drain == nil
}

// changeNode writes a change to the Node itself. It returns the Node as it was last seen, also with an error.
func (r *reading) changeNode(ctx context.Context, node *corev1.Node, change Change) (*corev1.Node, error) {
	if change.isZero() {
		return node, nil
	}
	nodes, stale := r.client.CoreV1().Nodes(), false
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if stale {
			current, err := nodes.Get(ctx, node.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			node = current
		}
		stale = true
		want := node.DeepCopy()
		change.applyTo(want)
		if equality.Semantic.DeepEqual(node, want) {
			return nil
		}
		if allowed, err := r.mayChange(ctx, node.Name); !allowed {
			return err
		}
		patch, err := kube.LockedPatch(node).Data(want)
		if err != nil {
			return err
		}
		changed, err := nodes.Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		if err == nil {
			node = changed
		}
		return err
	})
	return node, err
}

func (c Change) applyTo(node *corev1.Node) {
	c.Remove.RemoveFrom(node)
	c.Shield.applyTo(node)
	if c.LiftGate {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isGate)
	}
	if !c.Deadline.IsZero() {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1alpha1.AnnotationDeadline, c.Deadline.UTC().Format(time.RFC3339))
	}
	if c.Departure != nil {
		c.Departure.applyTo(node)
	}
	if c.Drain != nil {
		node.Spec.Unschedulable = true
		leaveLoadBalancers(node)
	}
}

func isGate(taint corev1.Taint) bool { return taint.Key == v1alpha1.TaintStartupGate }

func describeNode(object *corev1.Node) Node {
	node := Node{
		State: NodeNotReady, Since: object.CreationTimestamp.Time, KubeletVersion: object.Status.NodeInfo.KubeletVersion,
		Gated: slices.ContainsFunc(object.Spec.Taints, isGate), Cordoned: object.Spec.Unschedulable,
		Labels: object.Labels, Annotations: object.Annotations, Taints: object.Spec.Taints,
		Capacity: object.Status.Capacity, Allocatable: object.Status.Allocatable,
	}
	node.Deadline, _ = time.Parse(time.RFC3339, object.Annotations[v1alpha1.AnnotationDeadline]) // A deadline that cannot be read counts as none, and is written again.
	for _, condition := range object.Status.Conditions {
		isTrue := condition.Status == corev1.ConditionTrue
		switch {
		case condition.Type == corev1.NodeReady && isTrue:
			node.State, node.Since = NodeReady, condition.LastTransitionTime.Time
		case condition.Type == corev1.NodeReady && !condition.LastTransitionTime.IsZero():
			node.Since = condition.LastTransitionTime.Time
		case isTrue && slices.Contains(barringConditions, condition.Type):
			node.Ailment = condition.Type
		case condition.Type == ConditionReadonlyFilesystem && isTrue:
			node.ReadOnlySince = condition.LastTransitionTime.Time
		}
	}
	return node
}
