package clusterapi

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	// maxNodeGets is the number of Nodes above which one list is cheaper than reading each.
	maxNodeGets = 20
	// targetTimeout bounds one request, so that an unreachable cluster holds up no other for long.
	targetTimeout = 15 * time.Second
)

// nodeQuery says which Nodes to read.
type nodeQuery struct {
	names []string
	all   bool
}

// nodeFacts is what the door needs of a Node.
type nodeFacts struct {
	name, providerID     string
	ready, uninitialized bool
}

func factsOf(node *corev1.Node) nodeFacts {
	return nodeFacts{
		name:       node.Name,
		providerID: node.Spec.ProviderID,
		ready: slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}),
		uninitialized: slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
			return t.MatchTaint(&clusterv1.NodeUninitializedTaint)
		}),
	}
}

// fetch reads Nodes, uncached, from the cluster that they join. Without an
// error, a Node that was asked for and is not in the result does not exist.
func (n *nodeReader) fetch(ctx context.Context, worker *furrowv1.Worker, query nodeQuery) (map[string]nodeFacts, error) {
	found := map[string]nodeFacts{}
	if !query.all && len(query.names) == 0 {
		return found, nil
	}
	config, err := n.targetConfig(ctx, n.live, worker)
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.Timeout, config.QPS = targetTimeout, -1
	target, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}

	if query.all || len(query.names) > maxNodeGets {
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return target.Nodes().List(ctx, options)
		})
		return found, pages.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
			node := object.(*corev1.Node)
			found[node.Name] = factsOf(node)
			return nil
		})
	}
	for _, name := range query.names {
		switch node, err := target.Nodes().Get(ctx, name, metav1.GetOptions{}); {
		case err == nil:
			found[name] = factsOf(node)
		// A proxy in front of a dead API server may answer 404 too.
		case !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err):
			return nil, err
		}
	}
	return found, nil
}
