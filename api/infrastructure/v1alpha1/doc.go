// Package v1alpha1 holds the kinds with which Furrow is a Cluster API
// infrastructure provider, for contract v1beta2.
//
// +kubebuilder:object:generate=true
// +groupName=infrastructure.cluster.x-k8s.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: "infrastructure.cluster.x-k8s.io", Version: "v1alpha1"}

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&FurrowCluster{}, &FurrowClusterList{},
		&FurrowClusterTemplate{}, &FurrowClusterTemplateList{},
		&FurrowMachine{}, &FurrowMachineList{},
		&FurrowMachinePool{}, &FurrowMachinePoolList{},
		&FurrowMachinePoolTemplate{}, &FurrowMachinePoolTemplateList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
