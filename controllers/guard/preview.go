package guard

import (
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/furrow-dev/furrow/controllers/guard/internal/decide"
)

// Objects are a cluster's, over all namespaces. No list may be left out, since the guard takes a missing object for an absent one.
type Objects struct {
	Nodes       []corev1.Node
	Namespaces  []corev1.Namespace
	Pods        []corev1.Pod
	Claims      []corev1.PersistentVolumeClaim
	Deployments []appsv1.Deployment
	ReplicaSets []appsv1.ReplicaSet
	Budgets     []policyv1.PodDisruptionBudget
}

// Preview says what a guard would do in a drain that has not begun. It knows no Services, and so says nothing on lingering.
type Preview struct {
	nodes      map[string]*corev1.Node
	namespaces map[string]*corev1.Namespace
	// claims and budgets are by namespace.
	claims  map[string][]*corev1.PersistentVolumeClaim
	budgets map[string][]*policyv1.PodDisruptionBudget
	// deployments are by their own UID and by those of their ReplicaSets, since a held pod belongs to its Deployment directly.
	deployments map[types.UID]*appsv1.Deployment
	// setOwners are the controllers of ReplicaSets, by the sets' UIDs.
	setOwners map[types.UID]*metav1.OwnerReference
	// pods are by workload.
	pods map[types.UID][]*corev1.Pod
}

// NewPreview indexes the objects, which must not change afterwards.
func NewPreview(objects Objects) *Preview {
	p := &Preview{
		nodes: map[string]*corev1.Node{}, namespaces: map[string]*corev1.Namespace{}, deployments: map[types.UID]*appsv1.Deployment{},
		setOwners: map[types.UID]*metav1.OwnerReference{},
		claims:    grouped(objects.Claims, (*corev1.PersistentVolumeClaim).GetNamespace),
		budgets:   grouped(objects.Budgets, (*policyv1.PodDisruptionBudget).GetNamespace),
	}
	for i := range objects.Nodes {
		p.nodes[objects.Nodes[i].Name] = &objects.Nodes[i]
	}
	for i := range objects.Namespaces {
		p.namespaces[objects.Namespaces[i].Name] = &objects.Namespaces[i]
	}
	for i := range objects.Deployments {
		p.deployments[objects.Deployments[i].UID] = &objects.Deployments[i]
	}
	for i := range objects.ReplicaSets {
		p.deployments[objects.ReplicaSets[i].UID] = p.deployments[controllerOf(&objects.ReplicaSets[i])]
		p.setOwners[objects.ReplicaSets[i].UID] = metav1.GetControllerOfNoCopy(&objects.ReplicaSets[i])
	}
	p.pods = grouped(objects.Pods, p.workloadOf)
	return p
}

func grouped[T any, K comparable](items []T, keyOf func(*T) K) map[K][]*T {
	groups := map[K][]*T{}
	for i := range items {
		key := keyOf(&items[i])
		groups[key] = append(groups[key], &items[i])
	}
	return groups
}

// controllerOf is empty for an object without a controller.
func controllerOf(object metav1.Object) types.UID {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return owner.UID
	}
	return ""
}

func (p *Preview) workloadOf(pod *corev1.Pod) types.UID {
	if owner := p.setOwners[controllerOf(pod)]; owner != nil {
		return owner.UID
	}
	return controllerOf(pod)
}

// Unprotected says whether the guard would want to hold a pod and could not, were its node alone drained now.
func (p *Preview) Unprotected(pod *corev1.Pod, now time.Time) (cause string, unprotected bool) {
	node := p.nodes[pod.Spec.NodeName].DeepCopy()
	if node == nil || !decide.Replicated(pod) {
		return "", false
	}
	node.Spec.Unschedulable = true
	s := decide.Situation{
		Now: now, Asked: true, Pod: pod, Node: node, Namespace: p.namespaces[pod.Namespace], Deployment: p.deployments[controllerOf(pod)],
		SetOwner: p.setOwners[controllerOf(pod)], Claims: p.claims[pod.Namespace], Budgets: p.budgets[pod.Namespace],
	}
	for _, other := range p.pods[p.workloadOf(pod)] {
		switch {
		case other.UID == pod.UID:
		case other.Spec.NodeName == node.Name:
			s.Peers = append(s.Peers, decide.Peer{Pod: other, Node: node})
		default:
			s.Peers = append(s.Peers, decide.Peer{Pod: other, Node: p.nodes[other.Spec.NodeName]})
		}
	}
	decision := decide.Settings{}.Decide(s)
	if !decision.Reason.Warns() {
		return "", false
	}
	return strings.TrimPrefix(decision.Message, decide.Unprotected), true
}
