package clusterapi

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/targetclient"
)

// maxNodeGets is the number of Nodes above which one list is cheaper than reading each.
const maxNodeGets = 20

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
		ready:      targetclient.NodeReady(node),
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
	config, err := n.targetConfig(ctx, n.uncached, worker)
	if err != nil {
		return nil, err
	}
	target, err := targetclient.New(config, targetclient.Requests)
	if err != nil {
		return nil, err
	}
	if query.all || len(query.names) > maxNodeGets {
		return found, targetclient.EachNode(ctx, target, "", func(node *corev1.Node) { found[node.Name] = factsOf(node) })
	}
	for _, name := range query.names {
		switch node, err := target.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{}); {
		case err == nil:
			found[name] = factsOf(node)
		case !targetclient.Absent(err):
			return nil, err
		}
	}
	return found, nil
}
