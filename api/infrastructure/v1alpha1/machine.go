package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// FurrowMachine shows one of MCM's Machines to Cluster API, and has its name.
// Furrow keeps one for each machine of a FurrowMachinePool with
// machinePoolMachines. Deleting it leaves the machine as it is.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels.cluster\.x-k8s\.io/cluster-name`
// +kubebuilder:printcolumn:name="Zone",type=string,JSONPath=`.status.failureDomain`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type FurrowMachine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec identifies the machine's Node.
	// +optional
	Spec FurrowMachineSpec `json:"spec,omitzero"`
	// Status is where the machine stands.
	// +optional
	Status FurrowMachineStatus `json:"status,omitzero"`
}

// FurrowMachineList is a list of FurrowMachines.
//
// +kubebuilder:object:root=true
type FurrowMachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FurrowMachine `json:"items"`
}

// FurrowMachineSpec identifies a machine's Node.
type FurrowMachineSpec struct {
	// ProviderID is the Node's. Furrow writes it once the machine has started.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	ProviderID string `json:"providerID,omitempty"`
}

// FurrowMachineStatus is where a machine stands.
type FurrowMachineStatus struct {
	// Conditions hold Ready, which Cluster API shows as the Machine's InfrastructureReady.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Initialization tells Cluster API to read providerID.
	// +optional
	Initialization Initialization `json:"initialization,omitzero"`

	// FailureDomain is the machine's zone.
	// +optional
	FailureDomain string `json:"failureDomain,omitempty"`
}
