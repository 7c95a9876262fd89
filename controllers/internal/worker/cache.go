package worker

import (
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/paged"
)

// pageSize bounds how many objects of a kind are in memory untrimmed.
const pageSize = 500

// Cache returns the cache options that keep only what the actuator reads, of the Workers that selector picks.
func Cache(selector labels.Selector) cache.Options {
	marked, _ := labels.NewRequirement(v1alpha1.LabelWorker, selection.Exists, nil) // The key is a valid constant.
	ours := cache.ByObject{Label: labels.NewSelector().Add(*marked)}
	machines := newSiblings()
	return cache.Options{
		DefaultTransform: func(object any) (any, error) { return trim(object, machines), nil },
		NewInformer: func(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			return toolscache.NewSharedIndexInformer(paged.Source(source, pageSize, func(item runtime.Object) { trim(item, machines) }), kind, resync, indexers)
		},
		ByObject: map[client.Object]cache.ByObject{
			&v1alpha1.Worker{}:       {Label: selector},
			&corev1.ServiceAccount{}: ours,
			&rbacv1.Role{}:           ours,
			&rbacv1.RoleBinding{}:    ours,
		},
	}
}

func trim(object any, machines siblings) any {
	if meta, ok := object.(metav1.Object); ok {
		meta.SetManagedFields(nil)
	}
	switch object := object.(type) {
	case *metav1.PartialObjectMetadata:
		// These are Secrets, and kubectl apply repeats their content in an annotation.
		object.Annotations = nil
	case *appsv1.Deployment:
		if !metav1.HasAnnotation(object.ObjectMeta, v1alpha1.AnnotationOwnerUID) {
			object.Annotations, object.Spec.Template = nil, corev1.PodTemplateSpec{}
		}
	case *machinev1.MachineClass, *machinev1.MachineDeployment, *machinev1.MachineSet:
		paged.Share(object.(runtime.Object))
	case *machinev1.Machine:
		object.Status.Addresses, object.Status.LastKnownState = nil, ""
		object.Status.Conditions = slices.Clone(slices.DeleteFunc(object.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type != corev1.NodeReady }))
		machines.share(object)
	}
	return object
}
