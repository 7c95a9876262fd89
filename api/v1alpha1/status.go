package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MaxBlockers is the most blockers that status lists for one pool.
const MaxBlockers = 10

// WorkerStatus is where the pools of a cluster stand.
type WorkerStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, RollingUpdate and MachineControllerHealthy;
	// Reconciling and Stalled while they are true; NoticesHealthy for a Worker
	// that receives interruption notices; and AutoscalerHealthy for a Managed autoscaler.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// BlockingPool names the pool whose wait or stall the Ready condition repeats.
	// It is empty while the Worker is Ready, or the cause concerns all of it.
	// +optional
	BlockingPool string `json:"blockingPool,omitempty"`

	// SequenceTicket numbers the Worker's last request for a turn in its RolloutSequence. A turn
	// holds for one ticket, and lower tickets go first.
	// +optional
	SequenceTicket int64 `json:"sequenceTicket,omitempty"`

	// Counts add up the pools.
	Counts `json:",inline"`

	// MachineDeployments give an autoscaler its groups and their bounds.
	// +optional
	// +listType=map
	// +listMapKey=name
	MachineDeployments []MachineDeploymentStatus `json:"machineDeployments,omitempty"`

	// Pools describe each pool, and each removed pool until its last machine is gone.
	// +optional
	// +listType=map
	// +listMapKey=name
	Pools []PoolStatus `json:"pools,omitempty"`
}

// CommonStall returns the Worker's Stalled condition, or nil if there is none or it only repeats one pool's.
func (s *WorkerStatus) CommonStall() *metav1.Condition {
	if s.BlockingPool != "" {
		return nil
	}
	return meta.FindStatusCondition(s.Conditions, ConditionStalled)
}

// Counts are numbers of machines.
type Counts struct {
	// Desired is the wanted number of machines, without Furrow's own surge.
	// +optional
	Desired int32 `json:"desired"`
	// Ready is the number of machines in service.
	// +optional
	Ready int32 `json:"ready"`
	// UpToDate is the number of ready machines on the wanted revision.
	// +optional
	UpToDate int32 `json:"upToDate"`
	// Outdated is the number of machines on another revision, terminating ones included.
	// +optional
	Outdated int32 `json:"outdated"`
	// Terminating is the number of machines that are being drained or deleted.
	// +optional
	Terminating int32 `json:"terminating"`
}

// MachineDeploymentStatus is one group of machines, as an autoscaler needs it.
type MachineDeploymentStatus struct {
	// Name is the MachineDeployment's name.
	Name string `json:"name"`
	// Pool is the pool that it belongs to.
	Pool string `json:"pool"`
	// Zone is its zone, if the pool has zones.
	// +optional
	Zone string `json:"zone,omitempty"`
	// MachineType is the wanted instance type.
	MachineType string `json:"machineType"`
	// CapacityType is OnDemand or Spot.
	// +optional
	CapacityType CapacityType `json:"capacityType,omitempty"`
	// Fallback is true for a group that serves one of the pool's fallbacks.
	// +optional
	Fallback bool `json:"fallback,omitempty"`
	// Minimum is the fewest replicas that an autoscaler should set.
	Minimum int32 `json:"minimum"`
	// Maximum is the most replicas that an autoscaler should set. It is 0 for a
	// fallback, which only Furrow grows.
	Maximum int32 `json:"maximum"`
	// OnOthers is how much of Maximum the zone's other groups take up.
	// +optional
	OnOthers int32 `json:"onOthers,omitempty"`
	// Priority is the pool's priority, less one for each step down its fallbacks.
	Priority int32 `json:"priority"`
	// AvoidedUntil is set while Furrow launches nothing here, after a notice or a lack of capacity.
	// +optional
	AvoidedUntil *metav1.Time `json:"avoidedUntil,omitempty"`
}

// PoolStatus is where one pool stands.
type PoolStatus struct {
	// Name is the pool's name.
	Name string `json:"name"`
	// Conditions are Ready and RollingUpdate, and Stalled while this pool needs a person.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Revision is the wanted revision. It is empty for a removed pool.
	// +optional
	Revision string `json:"revision,omitempty"`

	Counts `json:",inline"`

	// OnFallback is the number of ready machines that run as one of the pool's fallbacks.
	// +optional
	OnFallback int32 `json:"onFallback,omitempty"`
	// Kept is the number of failed machines that are kept for a look. They are in no other count.
	// +optional
	Kept int32 `json:"kept,omitempty"`

	// StandIns is how much of Desired makes up for the machines of a zone that is down.
	// +optional
	StandIns int32 `json:"standIns,omitempty"`

	// Sequence is what the pool tells the Worker's RolloutSequence, if it has one.
	// +optional
	Sequence *PoolSequenceStatus `json:"sequence,omitempty"`

	// Changes are the fields in which outdated machines differ from the pool.
	// +optional
	// +listType=atomic
	Changes []Change `json:"changes,omitempty"`
	// Blockers are what the pool waits for, the most pressing first.
	// +optional
	// +listType=atomic
	Blockers []Blocker `json:"blockers,omitempty"`
	// OmittedBlockers is the number of blockers beyond the ten that are listed.
	// +optional
	OmittedBlockers int32 `json:"omittedBlockers,omitempty"`
}

// Change is one field that a roll changes.
type Change struct {
	// Field is the field's path within the pool, such as machineImage.version.
	Field string `json:"field"`
	// From is the value that outdated machines have.
	// +optional
	From string `json:"from,omitempty"`
	// To is the wanted value.
	// +optional
	To string `json:"to,omitempty"`
}

// Blocker is one thing that a pool waits for.
type Blocker struct {
	// Reason is the kind of wait.
	Reason BlockerReason `json:"reason"`
	// Machine names the Machine concerned, if there is one.
	// +optional
	Machine string `json:"machine,omitempty"`
	// Since is when the wait began.
	Since metav1.Time `json:"since"`
	// Until is when the wait ends at the latest, where that is known. For a
	// blocked drain, it is when the drain is forced.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`
	// Message says what is waited for.
	Message string `json:"message"`
	// Remedy says what a person can do about it.
	// +optional
	Remedy string `json:"remedy,omitempty"`
	// PermissionDenied is true, with the reason CredentialsRefused, if the cloud
	// knows the credentials and they lack a permission.
	// +optional
	PermissionDenied bool `json:"permissionDenied,omitempty"`
}
