package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/controllers/guard"
	"github.com/furrow-dev/furrow/internal/paged"
	"github.com/furrow-dev/furrow/internal/targetclient"
)

// targetTimeout bounds each request, so that a cluster that never answers still leaves the rest of the plan.
const targetTimeout = 30 * time.Second

// connectTarget makes no request. It takes the file's current context, and never falls back to another kubeconfig.
func connectTarget(path string) (client.Reader, error) {
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("%q has no current context with a server", path)
	} else if err != nil {
		return nil, err
	}
	config.UserAgent, config.QPS, config.Timeout, config.WarningHandlerWithContext = fieldManager, -1, targetTimeout, rest.NoWarnings{}
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), policyv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	mapper := meta.NewDefaultRESTMapper(nil)
	for _, kind := range []string{"Node", "Namespace"} {
		mapper.Add(corev1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeRoot)
	}
	for _, kind := range []string{"Pod", "PersistentVolumeClaim"} {
		mapper.Add(corev1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeNamespace)
	}
	for _, kind := range []string{"Deployment", "ReplicaSet"} {
		mapper.Add(appsv1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeNamespace)
	}
	mapper.Add(policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget"), meta.RESTScopeNamespace)
	c, err := client.New(config, client.Options{Scheme: scheme, Mapper: mapper})
	if err != nil {
		return nil, err
	}
	return paged.Reader(c), nil
}

// targetView is what could be read of the cluster that the nodes join.
type targetView struct {
	// nodes is nil if the Nodes could not be read.
	nodes map[string]*corev1.Node
	// pods are by node, and budgets by namespace.
	pods    map[string][]*corev1.Pod
	budgets map[string][]policyv1.PodDisruptionBudget
	// guard is nil unless every list was read.
	guard *guard.Preview
	// unread has a sentence for each list that failed.
	unread []string
}

// targetList is one list, and what a plan cannot tell without it.
type targetList struct {
	into       client.ObjectList
	kind, need string
}

func readTarget(ctx context.Context, reader client.Reader) targetView {
	const guarded = "what the drain guard can protect"
	var (
		view        targetView
		pods        corev1.PodList
		nodes       corev1.NodeList
		budgets     policyv1.PodDisruptionBudgetList
		namespaces  corev1.NamespaceList
		claims      corev1.PersistentVolumeClaimList
		deployments appsv1.DeploymentList
		sets        appsv1.ReplicaSetList
	)
	failed := map[client.ObjectList]bool{}
	for _, list := range []targetList{
		{&pods, "pods", "what would hold a drain"},
		{&nodes, "Nodes", "which Nodes are protected, and " + guarded},
		{&budgets, "PodDisruptionBudgets", "which budgets are shut, and " + guarded},
		{&namespaces, "namespaces", guarded}, {&claims, "PersistentVolumeClaims", guarded},
		{&deployments, "Deployments", guarded}, {&sets, "ReplicaSets", guarded},
	} {
		if err := reader.List(ctx, list.into); err != nil {
			failed[list.into] = true
			view.unread = append(view.unread, fmt.Sprintf("%s, since the %s cannot be read: %s", list.need, list.kind, targetclient.Message(err)))
		}
		// Little can be said without the pods, and a cluster that does not answer would cost one timeout for each list.
		if failed[&pods] {
			return view
		}
	}
	view.pods, view.budgets = map[string][]*corev1.Pod{}, map[string][]policyv1.PodDisruptionBudget{}
	for i := range pods.Items {
		pod := &pods.Items[i]
		view.pods[pod.Spec.NodeName] = append(view.pods[pod.Spec.NodeName], pod)
	}
	for _, budget := range budgets.Items {
		view.budgets[budget.Namespace] = append(view.budgets[budget.Namespace], budget)
	}
	if !failed[&nodes] {
		view.nodes = map[string]*corev1.Node{}
		for i := range nodes.Items {
			view.nodes[nodes.Items[i].Name] = &nodes.Items[i]
		}
	}
	if len(failed) == 0 {
		view.guard = guard.NewPreview(guard.Objects{
			Nodes: nodes.Items, Namespaces: namespaces.Items, Pods: pods.Items, Claims: claims.Items,
			Deployments: deployments.Items, ReplicaSets: sets.Items, Budgets: budgets.Items,
		})
	}
	return view
}
