// Package v1alpha1 holds the kinds Worker and RolloutSequence, with the condition
// reasons and the label and annotation keys that other programs may rely on.
//
// +kubebuilder:object:generate=true
// +groupName=furrow.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of a Worker.
var GroupVersion = schema.GroupVersion{Group: "furrow.dev", Version: "v1alpha1"}

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Worker{}, &WorkerList{}, &RolloutSequence{}, &RolloutSequenceList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
