package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// FurrowClusterTemplate is what a ClusterClass makes FurrowClusters from.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
type FurrowClusterTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec holds the template.
	Spec FurrowClusterTemplateSpec `json:"spec"`
}

// FurrowClusterTemplateList is a list of FurrowClusterTemplates.
//
// +kubebuilder:object:root=true
type FurrowClusterTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FurrowClusterTemplate `json:"items"`
}

// FurrowClusterTemplateSpec holds a template.
type FurrowClusterTemplateSpec struct {
	// Template describes each FurrowCluster.
	Template FurrowClusterTemplateResource `json:"template"`
}

// FurrowClusterTemplateResource describes a FurrowCluster to be made.
type FurrowClusterTemplateResource struct {
	// ObjectMeta holds its labels and annotations.
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitzero"`
	// Spec is its spec.
	Spec FurrowClusterSpec `json:"spec"`
}

// FurrowMachinePoolTemplate is what a ClusterClass makes FurrowMachinePools from.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
type FurrowMachinePoolTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec holds the template.
	Spec FurrowMachinePoolTemplateSpec `json:"spec"`
}

// FurrowMachinePoolTemplateList is a list of FurrowMachinePoolTemplates.
//
// +kubebuilder:object:root=true
type FurrowMachinePoolTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FurrowMachinePoolTemplate `json:"items"`
}

// FurrowMachinePoolTemplateSpec holds a template.
type FurrowMachinePoolTemplateSpec struct {
	// Template describes each FurrowMachinePool.
	Template FurrowMachinePoolTemplateResource `json:"template"`
}

// FurrowMachinePoolTemplateResource describes a FurrowMachinePool to be made.
type FurrowMachinePoolTemplateResource struct {
	// ObjectMeta holds its labels and annotations.
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitzero"`
	// Spec is its spec.
	Spec MachinePoolSettings `json:"spec"`
}
