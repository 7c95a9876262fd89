package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Pool is a set of like machines, spread over zones. Only a field that says
// "Rolls" replaces machines when it changes.
//
// +kubebuilder:validation:XValidation:rule="self.minimum <= self.maximum",message="minimum must not be above maximum",fieldPath=".minimum"
// +kubebuilder:validation:XValidation:rule="!has(self.rollout.after) || !(self.name in self.rollout.after)",message="a pool cannot roll after itself",fieldPath=".rollout.after"
type Pool struct {
	// Name identifies the pool. Renaming it makes a new pool and removes this one.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	Name string `json:"name"`

	// Zones are the zones to spread over. A remainder that no zone holds goes to
	// the first. Leave it empty in a region without zones.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	Zones []string `json:"zones,omitempty"`

	// Minimum is the fewest machines, split evenly over the zones.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Minimum int32 `json:"minimum"`

	// Maximum is the most machines, split evenly over the zones. Between the
	// two bounds, the size belongs to an autoscaler.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Maximum int32 `json:"maximum"`

	// KubernetesVersion is the kubelet's version, such as 1.34.3. A roll waits
	// while it is a newer minor version than the API server, and halts if a
	// node joins with another. Rolls.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^(v?[0-9]{1,4}\.[0-9]{1,4}(\.[0-9]{1,4}([-+][-+.0-9A-Za-z]+)?)?)?$`
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// UserDataSecretRef names the user data of new machines. Another name or
	// key rolls; new content does not.
	// +optional
	UserDataSecretRef *UserDataReference `json:"userDataSecretRef,omitempty"`

	PoolSettings `json:",inline"`
}

// PoolSettings are the fields of a pool that describe its machines and how
// they are replaced. Front doors embed them.
//
// +kubebuilder:validation:XValidation:rule="!((type(self.maxSurge) == int ? self.maxSurge == 0 : self.maxSurge == '0%') && (type(self.maxUnavailable) == int ? self.maxUnavailable == 0 : self.maxUnavailable == '0%'))",message="maxSurge and maxUnavailable must not both be zero",fieldPath=".maxSurge"
// +kubebuilder:validation:XValidation:rule="type(self.maxSurge) == int ? self.maxSurge >= 0 && self.maxSurge <= 10000 : true",message="must be between 0 and 10000, or a percentage",fieldPath=".maxSurge"
// +kubebuilder:validation:XValidation:rule="type(self.maxUnavailable) == int ? self.maxUnavailable >= 0 && self.maxUnavailable <= 10000 : true",message="must be between 0 and 10000, or a percentage",fieldPath=".maxUnavailable"
// +kubebuilder:validation:XValidation:rule=`type(self.maxSurge) == int || (self.maxSurge.endsWith('%') && (self.maxSurge.size() <= 3 || self.maxSurge == '100%'))`,message=`must be a count without quotes, such as 2, or a percentage of at most 100%`,fieldPath=".maxSurge"
// +kubebuilder:validation:XValidation:rule=`type(self.maxUnavailable) == int || (self.maxUnavailable.endsWith('%') && (self.maxUnavailable.size() <= 3 || self.maxUnavailable == '100%'))`,message=`must be a count without quotes, such as 2, or a percentage of at most 100%`,fieldPath=".maxUnavailable"
// +kubebuilder:validation:XValidation:rule="!has(self.returnAfter) || !(type(self.maxSurge) == int ? self.maxSurge == 0 : self.maxSurge == '0%')",message="returnAfter needs a maxSurge above zero, or a try that fails would cost a machine",fieldPath=".returnAfter"
type PoolSettings struct {
	// MachineType is the cloud's instance type. Rolls.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'^([!-~\pL\pM\pN]+( +[!-~\pL\pM\pN]+)*)?$')`,message=`must have no space at either end, and no invisible or typographic character such as a no-break space, curly quotes or a long dash: type it again`
	MachineType string `json:"machineType"`

	// CapacityType is OnDemand or Spot. Rolls.
	// +optional
	// +kubebuilder:default=OnDemand
	CapacityType CapacityType `json:"capacityType,omitempty"`

	// Fallbacks are used, in order, while the first choice cannot be had.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Fallbacks []Fallback `json:"fallbacks,omitempty"`

	// Architecture is the CPU architecture. Rolls.
	// +optional
	// +kubebuilder:default=amd64
	// +kubebuilder:validation:Enum=amd64;arm64
	Architecture string `json:"architecture,omitempty"`

	// MachineImage is the image that machines boot. Rolls.
	MachineImage MachineImage `json:"machineImage"`

	// Volume is the root volume. Rolls.
	// +optional
	Volume *Volume `json:"volume,omitempty"`

	// DataVolumes are further volumes, attached in the order of their names. Rolls.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	DataVolumes []DataVolume `json:"dataVolumes,omitempty"`

	// ProviderConfig holds the backend's own settings for this pool. At most
	// 64 KiB. Rolls, by value: key order and spacing do not count.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	ProviderConfig *runtime.RawExtension `json:"providerConfig,omitempty"`

	// Labels are put on the Nodes, in place.
	// +optional
	Labels Labels `json:"labels,omitempty"`

	// Annotations are put on the Nodes, in place.
	// +optional
	Annotations Annotations `json:"annotations,omitempty"`

	// Taints are put on the Nodes, in place.
	// +optional
	// +listType=map
	// +listMapKey=key
	// +listMapKey=effect
	// +kubebuilder:validation:MaxItems=32
	Taints []Taint `json:"taints,omitempty"`

	// NodeTemplate describes a node, so that an autoscaler can scale from zero.
	// +optional
	NodeTemplate *NodeTemplate `json:"nodeTemplate,omitempty"`

	// Priority is handed to the autoscaler through status.machineDeployments.
	// +optional
	// +kubebuilder:validation:Minimum=-1000000000
	// +kubebuilder:validation:Maximum=2147483647
	Priority int32 `json:"priority,omitempty"`

	// MachineDeployment holds what is put on the pool's MachineDeployments.
	// +optional
	MachineDeployment MachineDeploymentSettings `json:"machineDeployment,omitzero"`

	// MaxSurge is how many machines the whole pool may have above its size,
	// terminating ones included: a count, or a percentage that rounds up.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^((100|[1-9]?[0-9])%|[0-9]+)$`
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`

	// MaxUnavailable is how many machines the whole pool may be short of its
	// size: a count, or a percentage that rounds down (to 1 if maxSurge is 0).
	// +optional
	// +kubebuilder:default=0
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^((100|[1-9]?[0-9])%|[0-9]+)$`
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// ProgressDeadline is the time that a new machine has to become ready. A
	// roll halts when one takes longer.
	// +optional
	// +kubebuilder:default="20m"
	// +kubebuilder:validation:XValidation:rule=`!self.matches('^([0-9]{1,5}([.][0-9]+)?(d|h|m|s|ms)){1,5}$') || duration(self.replace('d', 'h')) >= duration('1s')`,message=`must be at least 1s`
	ProgressDeadline *Duration `json:"progressDeadline,omitempty"`

	// HealthTimeout is how long a node may be unhealthy before MCM replaces it.
	// +optional
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:XValidation:rule=`!self.matches('^([0-9]{1,5}([.][0-9]+)?(d|h|m|s|ms)){1,5}$') || duration(self.replace('d', 'h')) >= duration('1s')`,message=`must be at least 1s`
	HealthTimeout *Duration `json:"healthTimeout,omitempty"`

	// NodeConditions are the conditions that make a node unhealthy when true.
	// The default is MCM's. One that a healthy node has true, such as Ready, is refused.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=316
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_./]*$`
	// +kubebuilder:validation:XValidation:rule="self.all(c, !(c.endsWith('Ready') || c.endsWith('Healthy') || c.endsWith('Available') || c in ['EtcdIsVoter', 'SysctlChanged']) || c.endsWith('NotReady') || c.endsWith('UnReady') || c.endsWith('NotHealthy') || c.endsWith('UnHealthy') || c.endsWith('NotAvailable') || c.endsWith('UnAvailable')) || (oldSelf.hasValue() && self == oldSelf.value())",optionalOldSelf=true,message="list only conditions that are true on a sick node, such as DiskPressure: with Ready or the like, every healthy machine would be replaced. A node that is not Ready always counts as sick"
	NodeConditions []string `json:"nodeConditions,omitempty"`

	// ExpireAfter replaces machines older than this, within the budget and the
	// windows. The default is never.
	// +optional
	// +kubebuilder:validation:XValidation:rule=`!self.matches('^([0-9]{1,5}([.][0-9]+)?(d|h|m|s|ms)){1,5}$') || duration(self.replace('d', 'h')) >= duration('1s')`,message=`must be at least 1s`
	ExpireAfter *Duration `json:"expireAfter,omitempty"`

	// ReturnAfter sends a machine that has run on a fallback for this long back
	// to a better choice, new one first. The default is never.
	// +optional
	ReturnAfter *Duration `json:"returnAfter,omitempty"`

	// KeepFailed keeps failed machines for a look. By default only the machine
	// that halted a roll is kept, for 1h.
	// +optional
	KeepFailed *KeepFailed `json:"keepFailed,omitempty"`

	// Protection bounds the annotation furrow.dev/do-not-disrupt.
	// +optional
	Protection *Protection `json:"protection,omitempty"`

	// Rollout steers when and how machines are replaced.
	// +optional
	// +kubebuilder:default={}
	Rollout Rollout `json:"rollout,omitzero"`

	// Drain says how long a node's pods may hold it.
	// +optional
	// +kubebuilder:default={}
	Drain Drain `json:"drain,omitzero"`

	// StartupGate keeps workloads off a new node until its DaemonSets are ready.
	// +optional
	StartupGate *StartupGate `json:"startupGate,omitempty"`

	// Interruption says how to act on the cloud's notices.
	// +optional
	// +kubebuilder:default={}
	Interruption Interruption `json:"interruption,omitzero"`
}

// CapacityType is how a machine is bought.
// +kubebuilder:validation:Enum=OnDemand;Spot
type CapacityType string

// The capacity types.
const (
	CapacityOnDemand CapacityType = "OnDemand"
	CapacitySpot     CapacityType = "Spot"
)

// Fallback is another kind of machine that a pool may use.
type Fallback struct {
	// MachineType is the cloud's instance type. The default is the pool's.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'^([!-~\pL\pM\pN]+( +[!-~\pL\pM\pN]+)*)?$')`,message=`must have no space at either end, and no invisible or typographic character such as a no-break space, curly quotes or a long dash: type it again`
	MachineType string `json:"machineType,omitempty"`
	// CapacityType is OnDemand or Spot. The default is the pool's.
	// +optional
	CapacityType CapacityType `json:"capacityType,omitempty"`
	// NodeTemplate describes such a node. The default is the pool's, if the
	// machine type is the same.
	// +optional
	NodeTemplate *NodeTemplate `json:"nodeTemplate,omitempty"`
}

// MachineImage is an image that machines boot.
//
// +kubebuilder:validation:XValidation:rule="(has(self.name) && self.name.size() > 0) || (has(self.id) && self.id.size() > 0)",message="name or id is required"
type MachineImage struct {
	// Name is the image's name.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'^([!-~\pL\pM\pN]+( +[!-~\pL\pM\pN]+)*)?$')`,message=`must have no space at either end, and no invisible or typographic character such as a no-break space, curly quotes or a long dash: type it again`
	Name string `json:"name,omitempty"`
	// Version is the image's version.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'^([!-~\pL\pM\pN]+( +[!-~\pL\pM\pN]+)*)?$')`,message=`must have no space at either end, and no invisible or typographic character such as a no-break space, curly quotes or a long dash: type it again`
	Version string `json:"version,omitempty"`
	// ID is the cloud's own reference to the image.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'^([!-~\pL\pM\pN]+( +[!-~\pL\pM\pN]+)*)?$')`,message=`must have no space at either end, and no invisible or typographic character such as a no-break space, curly quotes or a long dash: type it again`
	ID string `json:"id,omitempty"`
}

// Volume is a disk of a machine.
//
// +kubebuilder:validation:XValidation:rule=`!has(self.size) || (type(self.size) == int ? self.size >= 1048576 : !self.size.endsWith('B') && !self.size.endsWith('b') && !self.size.startsWith('-') && (!self.size.startsWith('0') || self.size.startsWith('0.')) && (self.size.size() > 3 || ['M', 'G', 'T', 'P', 'i', 'e9'].exists(unit, self.size.endsWith(unit))))`,message=`must be above zero and have a unit without B, such as 50Gi or 50G`,fieldPath=".size"
type Volume struct {
	// Type is the cloud's volume type.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'^([!-~\pL\pM\pN]+( +[!-~\pL\pM\pN]+)*)?$')`,message=`must have no space at either end, and no invisible or typographic character such as a no-break space, curly quotes or a long dash: type it again`
	Type string `json:"type,omitempty"`
	// Size is the volume's size, such as 50Gi.
	// +optional
	Size *resource.Quantity `json:"size,omitempty"`
	// Encrypted asks for encryption at rest. Unset, a backend encrypts wherever
	// the cloud leaves a choice.
	// +optional
	Encrypted *bool `json:"encrypted,omitempty"`
}

// DataVolume is a disk beside the root volume.
//
// +kubebuilder:validation:XValidation:rule="has(self.size)",message="size is required",fieldPath=".size",reason=FieldValueRequired
type DataVolume struct {
	// Name identifies the volume within the pool.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name   string `json:"name"`
	Volume `json:",inline"`
}

// Taint is a taint on the pool's Nodes.
type Taint struct {
	// Key is the taint's key.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self != 'node.gardener.cloud/critical-components-not-ready'",message="MCM would put this taint back for ever: use startupGate"
	// +kubebuilder:validation:XValidation:rule="oldSelf.hasValue() || !(self in ['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable', 'node.kubernetes.io/out-of-service', 'node.kubernetes.io/unschedulable', 'node.kubernetes.io/network-unavailable', 'ToBeDeletedByClusterAutoscaler'] || self.startsWith('node.kubernetes.io/') && self.endsWith('-pressure') || self.startsWith('node.cloudprovider.kubernetes.io/') || self.startsWith('aws-node-termination-handler/'))",optionalOldSelf=true,message="this taint says that a node is sick or about to go, and every node of the pool would have it: use a key of your own"
	// +kubebuilder:validation:XValidation:rule=`self.indexOf('/') <= 253`,message=`must have at most 253 characters before the slash`
	Key string `json:"key"`
	// Value is the taint's value.
	// +optional
	Value LabelValue `json:"value,omitempty"`
	// Effect is NoSchedule, PreferNoSchedule or NoExecute.
	// +kubebuilder:validation:Enum=NoSchedule;PreferNoSchedule;NoExecute
	Effect corev1.TaintEffect `json:"effect"`
}

// NodeTemplate describes a node that does not exist yet.
type NodeTemplate struct {
	// Capacity is the node's resources, such as cpu, memory and gpu.
	// +optional
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
	// VirtualCapacity is extended resources that no kubelet reports. MCM puts
	// them on the Nodes, in place.
	// +optional
	VirtualCapacity corev1.ResourceList `json:"virtualCapacity,omitempty"`
}

// MachineDeploymentSettings are put on a pool's MachineDeployments.
type MachineDeploymentSettings struct {
	// Labels are put on the MachineDeployments.
	// +optional
	Labels Labels `json:"labels,omitempty"`
	// Annotations are put on the MachineDeployments. The autoscaler's options go here.
	// +optional
	Annotations Annotations `json:"annotations,omitempty"`
	// ClassLabels are put on the classes of the wanted revision.
	// +optional
	ClassLabels Labels `json:"classLabels,omitempty"`
	// SecretLabels are put on the user-data Secrets of the MachineDeployments' classes.
	// +optional
	SecretLabels Labels `json:"secretLabels,omitempty"`
	// Names maps a zone to the name of its MachineDeployment, if that is not
	// yet created. In a pool without zones, the key is the region.
	// +optional
	// +kubebuilder:validation:MaxProperties=16
	Names map[string]MachineDeploymentName `json:"names,omitempty"`
}

// MachineDeploymentName leaves room for the 12 characters that a Machine's name adds.
// +kubebuilder:validation:MaxLength=51
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
type MachineDeploymentName string
