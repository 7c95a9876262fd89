package view

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/guard/internal/decide"
)

// Each function keeps exactly the fields that package decide reads. In particular, no environment
// variable or last-applied configuration stays in memory.

func trimPod(pod *corev1.Pod) {
	object := identity(&pod.ObjectMeta, decide.AnnotationHold, v1alpha1.AnnotationHeldSince)
	object.Labels, object.OwnerReferences = pod.Labels, pod.OwnerReferences
	var affinity *corev1.Affinity
	if rules := decide.ZoneRules(pod); len(rules) > 0 {
		affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: rules}}
	}
	*pod = corev1.Pod{
		ObjectMeta: object,
		Spec: corev1.PodSpec{
			NodeName:                      pod.Spec.NodeName,
			Affinity:                      affinity,
			TerminationGracePeriodSeconds: pod.Spec.TerminationGracePeriodSeconds,
			Tolerations:                   keep(pod.Spec.Tolerations, decide.ToleratesCordon),
			Volumes: keep(pod.Spec.Volumes, func(v corev1.Volume) bool {
				return v.PersistentVolumeClaim != nil || decide.InlineDisk(v)
			}),
		},
		Status: corev1.PodStatus{
			Phase: pod.Status.Phase,
			Conditions: keep(pod.Status.Conditions, func(c corev1.PodCondition) bool {
				return c.Type == corev1.PodReady || c.Type == corev1.PodScheduled && c.Status != corev1.ConditionTrue
			}),
		},
	}
}

func trimNode(node *corev1.Node) {
	object := identity(&node.ObjectMeta, v1alpha1.AnnotationDeadline)
	if zone := node.Labels[corev1.LabelTopologyZone]; zone != "" {
		object.Labels = map[string]string{corev1.LabelTopologyZone: zone}
	}
	*node = corev1.Node{
		ObjectMeta: object,
		Spec:       corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: keep(node.Spec.Taints, decide.ActsAsCordon)},
		Status: corev1.NodeStatus{
			Conditions: keep(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady }),
		},
	}
}

func trimNamespace(namespace *corev1.Namespace) {
	object := identity(&namespace.ObjectMeta, v1alpha1.AnnotationGuard, v1alpha1.AnnotationLinger)
	object.Labels = namespace.Labels
	*namespace = corev1.Namespace{ObjectMeta: object}
}

func trimClaim(claim *corev1.PersistentVolumeClaim) {
	*claim = corev1.PersistentVolumeClaim{
		ObjectMeta: identity(&claim.ObjectMeta),
		Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: claim.Spec.AccessModes},
		Status:     corev1.PersistentVolumeClaimStatus{AccessModes: claim.Status.AccessModes},
	}
}

func trimService(service *corev1.Service) {
	*service = corev1.Service{ObjectMeta: identity(&service.ObjectMeta), Spec: corev1.ServiceSpec{Selector: service.Spec.Selector}}
}

func trimReplicaSet(set *appsv1.ReplicaSet) {
	object := identity(&set.ObjectMeta)
	object.OwnerReferences = set.OwnerReferences
	*set = appsv1.ReplicaSet{ObjectMeta: object}
}

func trimDeployment(deployment *appsv1.Deployment) {
	*deployment = appsv1.Deployment{
		ObjectMeta: identity(&deployment.ObjectMeta, v1alpha1.AnnotationGuard, v1alpha1.AnnotationLinger),
		Spec: appsv1.DeploymentSpec{
			Replicas:        deployment.Spec.Replicas,
			MinReadySeconds: deployment.Spec.MinReadySeconds,
			Strategy:        deployment.Spec.Strategy,
			Template:        corev1.PodTemplateSpec{Spec: corev1.PodSpec{NodeName: deployment.Spec.Template.Spec.NodeName}},
		},
		Status: appsv1.DeploymentStatus{
			Conditions: keep(deployment.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
				return c.Type == appsv1.DeploymentReplicaFailure
			}),
		},
	}
}

func trimBudget(budget *policyv1.PodDisruptionBudget) {
	budget.ObjectMeta, budget.Status.Conditions = identity(&budget.ObjectMeta), nil
}

func trimPolicy(policy *networkingv1.NetworkPolicy) {
	policy.ObjectMeta = identity(&policy.ObjectMeta)
}

// identity returns the metadata that every kind needs, and the given annotations.
func identity(object *metav1.ObjectMeta, annotations ...string) metav1.ObjectMeta {
	trimmed := metav1.ObjectMeta{
		Namespace: object.Namespace, Name: object.Name, UID: object.UID,
		ResourceVersion: object.ResourceVersion, Generation: object.Generation,
		CreationTimestamp: object.CreationTimestamp, DeletionTimestamp: object.DeletionTimestamp,
	}
	for _, key := range annotations {
		if value, ok := object.Annotations[key]; ok {
			metav1.SetMetaDataAnnotation(&trimmed, key, value)
		}
	}
	return trimmed
}

// keep copies, where slices.DeleteFunc would hold on to the whole array.
func keep[T any](items []T, wanted func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
