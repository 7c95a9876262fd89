package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// MaxProviderConfigBytes is the largest providerConfig that a Worker or a pool may hold.
const MaxProviderConfigBytes = 64 << 10

// Worker declares the worker pools of one cluster. A namespace holds one Worker.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=fw
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.spec.type`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Rolling",type=string,JSONPath=`.status.conditions[?(@.type=="RollingUpdate")].status`
// +kubebuilder:printcolumn:name="Desired",type=integer,JSONPath=`.status.desired`
// +kubebuilder:printcolumn:name="Running",type=integer,JSONPath=`.status.ready`
// +kubebuilder:printcolumn:name="Up-to-date",type=integer,JSONPath=`.status.upToDate`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="metadata.name must be at most 63 characters: it becomes a label value"
type Worker struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the pools should be.
	Spec WorkerSpec `json:"spec"`
	// Status is where the pools stand.
	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status WorkerStatus `json:"status,omitzero"`
}

// WorkerList is a list of Workers.
//
// +kubebuilder:object:root=true
type WorkerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Worker `json:"items"`
}

// WorkerSpec is what the pools of a cluster should be.
//
// +kubebuilder:validation:XValidation:rule="(has(self.ownerTag) ? self.ownerTag : \"\") == (has(oldSelf.ownerTag) ? oldSelf.ownerTag : \"\")",message="ownerTag is immutable",fieldPath=".ownerTag"
// +kubebuilder:validation:XValidation:rule="has(self.kubeconfigSecretRef) || self.machineController.mode == 'External'",message="kubeconfigSecretRef is required when machineController.mode is Managed",fieldPath=".kubeconfigSecretRef",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="has(self.kubeconfigSecretRef) || !has(self.pools) || self.pools.all(p, !has(p.rollout.canary) && !has(p.startupGate) && p.interruption.rebalance != 'Auto')",message="kubeconfigSecretRef is required for rollout.canary, startupGate and interruption.rebalance Auto",fieldPath=".kubeconfigSecretRef",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="has(self.kubeconfigSecretRef) || !has(self.autoscaler) || self.autoscaler.mode == 'External'",message="kubeconfigSecretRef is required when autoscaler.mode is Managed",fieldPath=".kubeconfigSecretRef",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="has(self.kubeconfigSecretRef) || !has(self.pools) || self.pools.all(p, (!has(p.drain.hooks) || p.drain.hooks.size() == 0) && (!has(p.drain.deregistrationDelay) || p.drain.deregistrationDelay == '0s'))",message="kubeconfigSecretRef is required for drain.hooks and drain.deregistrationDelay",fieldPath=".kubeconfigSecretRef",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="!has(self.evacuatedZones) || self.evacuatedZones.all(z, (oldSelf.hasValue() && has(oldSelf.value().evacuatedZones) && z in oldSelf.value().evacuatedZones) || (has(self.pools) && self.pools.exists(p, has(p.zones) && z in p.zones)))",optionalOldSelf=true,messageExpression="'no pool has the zone %s'.format([self.evacuatedZones.filter(z, !has(self.pools) || !self.pools.exists(p, has(p.zones) && z in p.zones))[0]])",message="every evacuated zone must be a zone of a pool",fieldPath=".evacuatedZones"
// +kubebuilder:validation:XValidation:rule="!has(self.evacuatedZones) || !has(self.pools) || self.pools.all(p, !has(p.zones) || p.zones.size() == 0 || p.zones.exists(z, !(z in self.evacuatedZones)))",messageExpression="'pool %s would have no zone left: give it another zone first'.format([self.pools.filter(p, has(p.zones) && p.zones.size() > 0 && p.zones.all(z, z in self.evacuatedZones))[0].name])",message="a pool would have no zone left",fieldPath=".evacuatedZones"
type WorkerSpec struct {
	// Type names the backend: sim, aws, gcp, azure or openstack. Immutable.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="type is immutable"
	Type string `json:"type"`

	// ClusterID is the cluster tag of the VMs. Immutable.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterID is immutable"
	ClusterID string `json:"clusterID"`

	// OwnerTag is the role tag of the VMs. MCM deletes every VM that has both
	// tags and no Machine, so no other VM may carry this pair. The default is
	// unique to this Worker. Immutable.
	// +optional
	// +kubebuilder:validation:MaxLength=44
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$`
	OwnerTag string `json:"ownerTag,omitempty"`

	// Region is the cloud's region. Immutable.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="region is immutable"
	Region string `json:"region"`

	// SecretRef names the Secret with the cloud's credentials, in this
	// namespace. New content reaches every machine and replaces none.
	// +optional
	SecretRef *SecretReference `json:"secretRef,omitempty"`

	// ProviderConfig holds the backend's own settings, such as the network. At
	// most 64 KiB. A change reaches new machines only.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	ProviderConfig *runtime.RawExtension `json:"providerConfig,omitempty"`

	// KubeconfigSecretRef names the kubeconfig of the cluster that the nodes
	// join. It must hold its credentials inline.
	// +optional
	KubeconfigSecretRef *KubeconfigReference `json:"kubeconfigSecretRef,omitempty"`

	// MachineController says who runs machine-controller-manager (MCM), and how
	// Furrow supervises it.
	// +optional
	// +kubebuilder:default={}
	MachineController MachineController `json:"machineController,omitzero"`

	// Autoscaler says who sizes the pools between their minimum and maximum.
	// +optional
	Autoscaler *Autoscaler `json:"autoscaler,omitempty"`

	// ZoneOutage says what happens while most Nodes of a zone are not Ready.
	// +optional
	ZoneOutage *ZoneOutage `json:"zoneOutage,omitempty"`

	// EvacuatedZones are left by every pool, within its budget. The machines
	// come back once a zone is taken off the list. Only a zone of a pool can be
	// added, and it may stay on the list when no pool has it any more.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=15
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	EvacuatedZones []string `json:"evacuatedZones,omitempty"`

	// RolloutSequence names the RolloutSequence in which this Worker's rolls wait for their turn.
	// +optional
	RolloutSequence ObjectName `json:"rolloutSequence,omitempty"`

	// RevisionHistoryLimit is how many revisions of each pool the history keeps. The default is 10.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	RevisionHistoryLimit *int32 `json:"revisionHistoryLimit,omitempty"`

	// Hibernated removes every machine, without regard to PodDisruptionBudgets,
	// and then stops a Managed MCM. Waking restores each pool's minimum.
	// +optional
	Hibernated bool `json:"hibernated,omitempty"`

	// Suspend makes Furrow write nothing but status. MCM keeps running.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// DeletionPolicy says what deleting the Worker does. Delete drains and
	// removes the machines. Orphan leaves the machines and MCM running. Forbid
	// refuses the deletion, and acts as Orphan if one gets through.
	// +optional
	// +kubebuilder:default=Delete
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// Pools are the sets of like machines. Removing an entry drains and removes
	// its machines.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:XValidation:rule="self.map(p, p.maximum).sum() <= 10000",message="the pools' maximum must add up to at most 10000 machines"
	// +kubebuilder:validation:XValidation:rule="self.map(p, (has(p.zones) && p.zones.size() > 0 ? p.zones.size() : 1) * (has(p.fallbacks) ? p.fallbacks.size() + 1 : 1)).sum() <= 1000",message="the pools' zones and fallbacks must make at most 1000 MachineDeployments"
	// +kubebuilder:validation:XValidation:rule="self.all(p, !has(p.rollout.after) || p.rollout.after.all(a, self.exists(q, q.name == a)))",message="rollout.after must name pools of this Worker"
	Pools []Pool `json:"pools,omitempty"`
}

// DeletionPolicy says what deleting a Worker does to its machines.
// +kubebuilder:validation:Enum=Delete;Orphan;Forbid
type DeletionPolicy string

// The deletion policies.
const (
	DeletionPolicyDelete DeletionPolicy = "Delete"
	DeletionPolicyOrphan DeletionPolicy = "Orphan"
	DeletionPolicyForbid DeletionPolicy = "Forbid"
)

// MachineControllerMode says who deploys MCM.
// +kubebuilder:validation:Enum=Managed;External
type MachineControllerMode string

// The modes of running MCM.
const (
	MachineControllerManaged  MachineControllerMode = "Managed"
	MachineControllerExternal MachineControllerMode = "External"
)

// MachineController describes the MCM that serves a Worker.
//
// +kubebuilder:validation:XValidation:rule="self.mode == 'Managed' || !has(self.stopped) || !self.stopped",message="stopped needs mode Managed: scale an External MCM to zero yourself",fieldPath=".stopped"
type MachineController struct {
	// Mode is Managed when Furrow deploys MCM, and External when someone else does. Immutable.
	// +optional
	// +kubebuilder:default=Managed
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="mode is immutable"
	Mode MachineControllerMode `json:"mode,omitempty"`

	// DeploymentName names MCM's Deployment in this namespace. Immutable.
	// +optional
	// +kubebuilder:default=machine-controller-manager
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="deploymentName is immutable"
	DeploymentName string `json:"deploymentName,omitempty"`

	// StuckAfter is how long work may wait, with none of its kind advancing,
	// before Furrow restarts MCM. 0s never restarts it.
	// +optional
	// +kubebuilder:default="1m"
	StuckAfter *Duration `json:"stuckAfter,omitempty"`

	// Stopped is the emergency stop: MCM is at zero, and no VM is created or deleted.
	// +optional
	Stopped bool `json:"stopped,omitempty"`

	// BootstrapTokenGroups are the groups of the tokens with which new nodes
	// join, when MCM is Managed.
	// +optional
	// +listType=set
	// +kubebuilder:default={"system:bootstrappers:kubeadm:default-node-token"}
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^system:bootstrappers:[a-z0-9:-]*[a-z0-9]$`
	BootstrapTokenGroups []string `json:"bootstrapTokenGroups,omitzero"`
}

// SecretReference names a Secret in the Worker's namespace.
type SecretReference struct {
	// Name is the Secret's name.
	Name ObjectName `json:"name"`
}

// KubeconfigReference names a kubeconfig in a Secret in the Worker's namespace.
type KubeconfigReference struct {
	// Name is the Secret's name.
	Name ObjectName `json:"name"`
	// Key is the key that holds the kubeconfig.
	// +optional
	// +kubebuilder:default=value
	Key SecretKey `json:"key,omitempty"`
}

// UserDataReference names user data in a Secret in the Worker's namespace.
type UserDataReference struct {
	// Name is the Secret's name.
	Name ObjectName `json:"name"`
	// Key is the key that holds the user data.
	// +optional
	// +kubebuilder:default=userData
	Key SecretKey `json:"key,omitempty"`
}
