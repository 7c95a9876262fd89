package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

// FurrowCluster holds what all of a Cluster's FurrowMachinePools share. It
// creates neither a network nor a control plane.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels.cluster\.x-k8s\.io/cluster-name`
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.spec.type`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Control namespace",type=string,JSONPath=`.status.controlNamespace`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type FurrowCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the Cluster's pools share.
	Spec FurrowClusterSpec `json:"spec"`
	// Status is where the Cluster's Worker stands.
	// +optional
	Status FurrowClusterStatus `json:"status,omitzero"`
}

// FurrowClusterList is a list of FurrowClusters.
//
// +kubebuilder:object:root=true
type FurrowClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FurrowCluster `json:"items"`
}

// FurrowClusterSpec is what a Cluster's pools share.
//
// +kubebuilder:validation:XValidation:rule="has(self.clusterID) == has(oldSelf.clusterID)",message="clusterID is immutable",fieldPath=".clusterID"
type FurrowClusterSpec struct {
	// Type names the backend: sim, aws, gcp, azure or openstack. Immutable.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="type is immutable"
	Type string `json:"type"`

	// ClusterID is the cluster tag of the VMs. The default is the Cluster's name. Immutable.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterID is immutable"
	ClusterID string `json:"clusterID,omitempty"`

	// Region is the cloud's region. Immutable.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="region is immutable"
	Region string `json:"region"`

	// Zones are the failure domains that a MachinePool may choose from. One
	// that chooses none spreads over them all. Leave it empty in a region without zones.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	Zones []string `json:"zones,omitempty"`

	// SecretRef names the Secret with the cloud's credentials, in this
	// namespace. New content reaches every machine and replaces none.
	// +optional
	SecretRef *furrowv1.SecretReference `json:"secretRef,omitempty"`

	// ProviderConfig holds the backend's own settings, such as the network. At
	// most 64 KiB. A change reaches new machines only.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	ProviderConfig *runtime.RawExtension `json:"providerConfig,omitempty"`

	// MachineController tunes the machine-controller-manager (MCM) that Furrow
	// deploys in the control namespace.
	// +optional
	MachineController MachineController `json:"machineController,omitzero"`

	// Autoscaler, with the mode Managed, deploys the cluster autoscaler for the Cluster. It sizes
	// each MachinePool that has the annotation cluster.x-k8s.io/replicas-managed-by.
	// +optional
	Autoscaler *furrowv1.Autoscaler `json:"autoscaler,omitempty"`

	// ZoneOutage says what happens while most Nodes of a zone are not Ready.
	// +optional
	ZoneOutage *furrowv1.ZoneOutage `json:"zoneOutage,omitempty"`

	// EvacuatedZones are left by every pool, within its budget. The condition
	// EvacuationAccepted says whether each of them has reached the Worker.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=15
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	EvacuatedZones []string `json:"evacuatedZones,omitempty"`

	// RolloutSequence names the RolloutSequence in which the Cluster's rolls wait for their turn.
	// +optional
	RolloutSequence furrowv1.ObjectName `json:"rolloutSequence,omitempty"`

	// RevisionHistoryLimit is how many revisions of each pool the history keeps. The default is 10.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	RevisionHistoryLimit *int32 `json:"revisionHistoryLimit,omitempty"`

	// Hibernated removes every machine, without regard to PodDisruptionBudgets, and then stops MCM.
	// +optional
	Hibernated bool `json:"hibernated,omitempty"`

	// Suspend makes Furrow write none of MCM's objects. MCM keeps running, and Nodes are still reported.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// ControlPlaneEndpoint is handed to the Cluster. Leave it out if the
	// Cluster or its control plane provider supplies one.
	// +optional
	ControlPlaneEndpoint clusterv1.APIEndpoint `json:"controlPlaneEndpoint,omitzero"`
}

// MachineController tunes a Cluster's MCM. The defaults are a Worker's.
type MachineController struct {
	// StuckAfter is how long work may wait, with none of its kind advancing,
	// before Furrow restarts MCM. 0s never restarts it.
	// +optional
	StuckAfter *furrowv1.Duration `json:"stuckAfter,omitempty"`

	// Stopped is the emergency stop: MCM is at zero, and no VM is created or deleted.
	// +optional
	Stopped bool `json:"stopped,omitempty"`

	// BootstrapTokenGroups are the groups of the token that MCM puts in place
	// of <<BOOTSTRAP_TOKEN>> in bootstrap data.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^system:bootstrappers:[a-z0-9:-]*[a-z0-9]$`
	BootstrapTokenGroups []string `json:"bootstrapTokenGroups,omitzero"`
}

// FurrowClusterStatus is where a Cluster's Worker stands.
type FurrowClusterStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Paused and EvacuationAccepted, and the Worker's RollingUpdate and
	// MachineControllerHealthy. Ready says that pools can run, not that they do.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Initialization tells Cluster API that the control namespace exists.
	// +optional
	Initialization Initialization `json:"initialization,omitzero"`

	// FailureDomains are the zones.
	// +optional
	// +listType=map
	// +listMapKey=name
	FailureDomains []clusterv1.FailureDomain `json:"failureDomains,omitempty"`

	// ControlNamespace holds the Cluster's Worker, its MCM and its Machines.
	// +optional
	ControlNamespace string `json:"controlNamespace,omitempty"`

	// Claim is the proof that Furrow created the control namespace for this
	// object. An annotation repeats it, so that either may be lost.
	// +optional
	Claim string `json:"claim,omitempty"`
}

// Initialization is the part of Cluster API's contract that is set once.
type Initialization struct {
	// Provisioned never turns false again.
	// +optional
	Provisioned *bool `json:"provisioned,omitempty"`
}
