package view

import (
	"cmp"
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"github.com/furrow-dev/furrow/controllers/guard/internal/decide"
)

const (
	pollEvery   = 5 * time.Millisecond
	catchUpTime = time.Second
)

// WaitUntilReady waits for Ready, or for the end of ctx.
func (v *View) WaitUntilReady(ctx context.Context) error {
	if v.Ready(nil) == nil {
		return nil
	}
	_ = wait.PollUntilContextCancel(ctx, pollEvery, false, func(context.Context) (bool, error) { return v.Ready(nil) == nil, nil })
	return v.Ready(nil)
}

// Pod returns the pod as last seen, or nil.
func (v *View) Pod(key types.NamespacedName) *corev1.Pod { return v.pods.get(key.Namespace, key.Name) }

// FreshPod asks the API server. It returns nil for a pod that is gone.
func (v *View) FreshPod(ctx context.Context, key types.NamespacedName) (*corev1.Pod, error) {
	pod, err := v.api.CoreV1().Pods(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the pod: %w", err)
	}
	return pod, nil
}

// Observe gathers what a decision about the pod depends on. Time and Asked are left to the caller.
func (v *View) Observe(ctx context.Context, pod *corev1.Pod) (decide.Situation, error) {
	s := decide.Situation{Pod: pod, Node: v.nodes.get("", pod.Spec.NodeName), Namespace: v.namespaces.get("", pod.Namespace)}
	marked := decide.Marked(pod)
	if !marked && !decide.Replicated(pod) && !decide.OtherwiseOwned(pod) {
		return s, nil
	}
	s.SetOwner = v.setOwnerOf(pod)
	workload := cmp.Or(s.SetOwner, metav1.GetControllerOfNoCopy(pod))
	s.Deployment = v.deploymentOf(pod.Namespace, workload)
	if s.Deployment != nil && pod.Spec.NodeName != "" && !decide.Cordoned(s.Node) {
		var err error
		if s.Node, err = v.confirmNode(ctx, pod.Spec.NodeName); err != nil {
			return s, err
		}
	}
	if !marked && !decide.Cordoned(s.Node) {
		return s, nil
	}

	s.Peers = v.peersOf(pod, workload)
	if len(decide.ZoneRules(pod)) > 0 {
		s.OpenZones = decide.OpenZones(v.nodes.list())
	}
	s.Budgets = v.budgets.by(cache.NamespaceIndex, pod.Namespace)
	s.Services = v.services.by(cache.NamespaceIndex, pod.Namespace)
	s.Policies = v.policies.list()
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		if claim := v.claims.get(pod.Namespace, volume.PersistentVolumeClaim.ClaimName); claim != nil {
			s.Claims = append(s.Claims, claim)
		}
	}
	return s, nil
}

// confirmNode asks the API server, since a drain's first eviction follows its cordon within
// milliseconds. If the view is behind, it gets time to catch up. It then also knows every earlier
// cordon, so of two pods on nodes that are drained at once, at least one does not count on the other.
func (v *View) confirmNode(ctx context.Context, name string) (*corev1.Node, error) {
	node, err := v.api.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading node %s: %w", name, err)
	}
	if decide.Cordoned(node) {
		// Going on after the timeout is better than no hold at all.
		_ = wait.PollUntilContextTimeout(ctx, pollEvery, catchUpTime, true, func(context.Context) (bool, error) {
			return decide.Cordoned(v.nodes.get("", name)), nil
		})
	}
	return node, nil
}

func (v *View) setOwnerOf(pod *corev1.Pod) *metav1.OwnerReference {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != "ReplicaSet" {
		return nil
	}
	if set := v.replicaSets.get(pod.Namespace, owner.Name); set != nil && set.UID == owner.UID {
		return metav1.GetControllerOfNoCopy(set)
	}
	return nil
}

func (v *View) deploymentOf(namespace string, workload *metav1.OwnerReference) *appsv1.Deployment {
	if workload == nil {
		return nil
	}
	if deployment := v.deployments.get(namespace, workload.Name); deployment != nil && deployment.UID == workload.UID {
		return deployment
	}
	return nil
}

// peersOf returns the workload's other pods: its own, and those of its ReplicaSets.
func (v *View) peersOf(pod *corev1.Pod, workload *metav1.OwnerReference) []decide.Peer {
	if workload == nil {
		return nil
	}
	owners := []types.UID{workload.UID}
	for _, set := range v.replicaSets.by(byController, ownerKey(pod.Namespace, workload.UID)) {
		owners = append(owners, set.UID)
	}
	var peers []decide.Peer
	for _, owner := range owners {
		for _, other := range v.pods.by(byController, ownerKey(pod.Namespace, owner)) {
			if other.UID != pod.UID {
				peers = append(peers, decide.Peer{Pod: other, Node: v.nodes.get("", other.Spec.NodeName)})
			}
		}
	}
	return peers
}
