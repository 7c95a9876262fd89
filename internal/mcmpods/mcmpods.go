// Package mcmpods finds the pods of an MCM, so that every layer agrees on when it has stopped.
package mcmpods

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Stopped reports whether no process of an MCM runs or is about to. The reader
// must be uncached. A Deployment that is nil has stopped.
func Stopped(ctx context.Context, reader client.Reader, deployment *appsv1.Deployment) (bool, error) {
	if deployment != nil && ptr.Deref(deployment.Spec.Replicas, 1) > 0 {
		return false, nil
	}
	pods, err := Live(ctx, reader, deployment)
	return err == nil && len(pods) == 0, err
}

// Live returns the pods in which an MCM may run. A terminating pod counts, since it still
// deletes VMs. One that was evicted or has ended does not, however long it lies there.
func Live(ctx context.Context, reader client.Reader, deployment *appsv1.Deployment) ([]corev1.Pod, error) {
	if deployment == nil {
		return nil, nil
	}
	matching, err := metav1.LabelSelectorAsSelector(deployment.Spec.Selector)
	var pods corev1.PodList
	if err == nil {
		err = reader.List(ctx, &pods, client.InNamespace(deployment.Namespace), client.MatchingLabelsSelector{Selector: matching})
	}
	if err != nil {
		return nil, fmt.Errorf("listing MCM's pods: %w", err)
	}
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		ended := pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
		// Another Deployment's selector may overlap. A pod without a controller may be one that this Deployment has lost.
		another := metav1.GetControllerOfNoCopy(&pod) != nil && !Controls(deployment, &pod)
		return ended || another
	}), nil
}

// Controls reports whether a pod is from one of the Deployment's ReplicaSets.
func Controls(deployment *appsv1.Deployment, pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Name == deployment.Name+"-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
}
