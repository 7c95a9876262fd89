package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

// FurrowMachinePool describes the machines of one MachinePool. The size, the
// version, the zones and the bootstrap data come from that MachinePool.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=fmp,categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels.cluster\.x-k8s\.io/cluster-name`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Rolling",type=string,JSONPath=`.status.conditions[?(@.type=="RollingUpdate")].status`
// +kubebuilder:printcolumn:name="Desired",type=integer,JSONPath=`.status.machines.desired`
// +kubebuilder:printcolumn:name="Running",type=integer,JSONPath=`.status.machines.ready`
// +kubebuilder:printcolumn:name="Up-to-date",type=integer,JSONPath=`.status.machines.upToDate`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type FurrowMachinePool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the machines should be.
	Spec FurrowMachinePoolSpec `json:"spec"`
	// Status is where the pool stands.
	// +optional
	Status FurrowMachinePoolStatus `json:"status,omitzero"`
}

// FurrowMachinePoolList is a list of FurrowMachinePools.
//
// +kubebuilder:object:root=true
type FurrowMachinePoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FurrowMachinePool `json:"items"`
}

// FurrowMachinePoolSpec is a FurrowMachinePool's settings, and the list that Cluster API reads.
type FurrowMachinePoolSpec struct {
	MachinePoolSettings `json:",inline"`

	// ProviderIDList holds the sorted provider IDs of the pool's Nodes,
	// draining ones included. Furrow writes it. Leave it out of your manifests:
	// Cluster API deletes a Node that is dropped from it.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10000
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=512
	ProviderIDList []string `json:"providerIDList,omitempty"`
}

// MachinePoolSettings are the fields of a FurrowMachinePool that a person sets.
//
// +kubebuilder:validation:XValidation:rule="has(self.minimum) == has(self.maximum)",message="set both minimum and maximum, or neither"
// +kubebuilder:validation:XValidation:rule="!has(self.minimum) || !has(self.maximum) || self.minimum <= self.maximum",message="minimum must not be above maximum",fieldPath=".minimum"
type MachinePoolSettings struct {
	// FurrowClusterName names the FurrowCluster in this namespace, for a
	// Cluster whose infrastructure belongs to another provider. The default is
	// the Cluster's infrastructureRef.
	// +optional
	FurrowClusterName furrowv1.ObjectName `json:"furrowClusterName,omitempty"`

	// Minimum is the fewest machines while the MachinePool has the annotation
	// cluster.x-k8s.io/replicas-managed-by. Otherwise it has no effect.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Minimum *int32 `json:"minimum,omitempty"`

	// Maximum is the most machines while the MachinePool has that annotation.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Maximum *int32 `json:"maximum,omitempty"`

	// MachinePoolMachines gives each machine a Machine of Cluster API, which a
	// MachineHealthCheck can select and whose deletion replaces that machine.
	// Changing this field replaces no machine.
	// +optional
	MachinePoolMachines bool `json:"machinePoolMachines,omitempty"`

	furrowv1.PoolSettings `json:",inline"`
}

// FurrowMachinePoolStatus is where a pool stands.
type FurrowMachinePoolStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are the pool's Ready and RollingUpdate, and Paused.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Initialization tells Cluster API to follow providerIDList.
	// +optional
	Initialization Initialization `json:"initialization,omitzero"`

	// Ready repeats initialization.provisioned, for the releases of Cluster API
	// that read only this field. For the pool's health, see the Ready condition.
	// +optional
	Ready bool `json:"ready,omitempty"`

	// Replicas is the length of providerIDList, so it counts surge and draining nodes.
	// +optional
	Replicas int32 `json:"replicas"`

	// InfrastructureMachineKind is FurrowMachine while the pool has machinePoolMachines.
	// +optional
	InfrastructureMachineKind string `json:"infrastructureMachineKind,omitempty"`

	// KubernetesVersion is the MachinePool's version when the pool was last
	// Ready with every machine up to date.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// Machines counts the pool's machines.
	// +optional
	Machines furrowv1.Counts `json:"machines"`

	// MachineDeployments give an autoscaler its groups, in the control namespace, and their bounds.
	// +optional
	// +listType=map
	// +listMapKey=name
	MachineDeployments []furrowv1.MachineDeploymentStatus `json:"machineDeployments,omitempty"`

	// Changes are the fields in which outdated machines differ from the pool.
	// +optional
	// +listType=atomic
	Changes []furrowv1.Change `json:"changes,omitempty"`

	// Blockers are what the pool waits for, the most pressing first.
	// +optional
	// +listType=atomic
	Blockers []furrowv1.Blocker `json:"blockers,omitempty"`

	// OmittedBlockers is the number of blockers beyond the ten that are listed.
	// +optional
	OmittedBlockers int32 `json:"omittedBlockers,omitempty"`

	// ControlNamespace holds the Cluster's Worker and the pool's Machines.
	// +optional
	ControlNamespace string `json:"controlNamespace,omitempty"`

	// Applied says which of the Worker's statuses speak about this spec.
	// +optional
	Applied AppliedEntry `json:"applied,omitzero"`
}

// AppliedEntry identifies what Furrow last wrote to the Worker for a pool.
type AppliedEntry struct {
	// Hash identifies the Worker and the pool's entry in it.
	Hash string `json:"hash"`
	// WorkerGeneration is a generation of the Worker that holds that entry.
	WorkerGeneration int64 `json:"workerGeneration"`
}
