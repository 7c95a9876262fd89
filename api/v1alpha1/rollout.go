package v1alpha1

// RolloutMode says which changes replace machines.
// +kubebuilder:validation:Enum=Automatic;OnTrigger
type RolloutMode string

// The rollout modes.
const (
	RolloutAutomatic RolloutMode = "Automatic"
	RolloutOnTrigger RolloutMode = "OnTrigger"
)

// Rollout steers the rolls of a pool. It never holds a scale-up or a repair.
type Rollout struct {
	// Mode is Automatic, where every field that rolls does so, or OnTrigger,
	// where only trigger rolls and the rest reaches new machines.
	// +optional
	// +kubebuilder:default=Automatic
	Mode RolloutMode `json:"mode,omitempty"`

	// Trigger replaces the machines when it gets any new text. Clearing it does not. Rolls.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule=`!self.replace(' ', '').matches(r'[\p{Cf}\p{Z}]')`,message=`must have no invisible character such as a no-break space: type it again`
	Trigger string `json:"trigger,omitempty"`

	// Paused lets no new replacement start. One under way may finish.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// ForwardOnly says that machines of earlier revisions can no longer join, say
	// because their image is withdrawn. Every scale-up and repair then uses the
	// wanted revision, also in a zone that waits its turn and after a halt.
	// +optional
	ForwardOnly bool `json:"forwardOnly,omitempty"`

	// After names pools that must be up to date before this one rolls. No cycles.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=63
	After []string `json:"after,omitempty"`

	// Canary replaces one machine and watches it before the rest follow.
	// +optional
	Canary *Canary `json:"canary,omitempty"`

	// Windows are the times in which a replacement may start. The default is always.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Windows []Window `json:"windows,omitempty"`
}

// Canary tries a revision on one machine.
type Canary struct {
	// Soak is how long the new node must stay Ready once the old one is gone.
	// By its end, the workloads that moved must have recovered.
	// +optional
	// +kubebuilder:default="10m"
	Soak *Duration `json:"soak,omitempty"`

	// Approval is Automatic, the default, or Manual, where the rest also wait for `furrow promote`.
	// +optional
	Approval Approval `json:"approval,omitempty"`
}

// Approval says who passes a canary that has soaked well.
// +kubebuilder:validation:Enum=Automatic;Manual
type Approval string

// The kinds of approval.
const (
	ApprovalAutomatic Approval = "Automatic"
	ApprovalManual    Approval = "Manual"
)

// Window is a recurring maintenance window.
type Window struct {
	// Schedule is the window's start, as five cron fields such as "0 22 * * MON-FRI".
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^\s*([-0-9A-Za-z*?,/]+\s+){4}[-0-9A-Za-z*?,/]+\s*$`
	Schedule string `json:"schedule"`
	// Duration is how long the window stays open, in elapsed time.
	// +kubebuilder:validation:XValidation:rule=`!self.matches('^([0-9]{1,5}([.][0-9]+)?(d|h|m|s|ms)){1,5}$') || duration(self.replace('d', 'h')) >= duration('1s')`,message=`must be at least 1s`
	Duration Duration `json:"duration"`
	// TimeZone is the schedule's IANA time zone, such as Europe/Berlin.
	// +optional
	// +kubebuilder:default=UTC
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[A-Za-z][-+_/A-Za-z0-9]*$`
	TimeZone string `json:"timeZone,omitempty"`
}

// DrainAction is what happens to a drain that outlasts its timeout.
// +kubebuilder:validation:Enum=Force;Wait
type DrainAction string

// The actions at a drain's timeout.
const (
	DrainForce DrainAction = "Force"
	DrainWait  DrainAction = "Wait"
)

// Drain bounds the drain of a node. An edit reaches drains under way.
type Drain struct {
	// Timeout is how long a drain may take.
	// +optional
	// +kubebuilder:default="2h"
	Timeout *Duration `json:"timeout,omitempty"`
	// OnTimeout is Wait, which keeps to PodDisruptionBudgets on a live node, or
	// Force, which deletes the remaining pods. The drains of a Worker that is
	// being deleted are forced at the timeout either way.
	// +optional
	// +kubebuilder:default=Wait
	OnTimeout DrainAction `json:"onTimeout,omitempty"`
	// MaxEvictRetries deletes a pod once its eviction has been refused that
	// often, 20 seconds apart, even before the timeout. It has no effect with
	// onTimeout Wait, and does not reach drains under way. The default is no limit.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	MaxEvictRetries *int32 `json:"maxEvictRetries,omitempty"`

	// DeregistrationDelay is the time from a node's leaving the load balancers
	// to its drain. The default is 0s.
	// +optional
	DeregistrationDelay *Duration `json:"deregistrationDelay,omitempty"`

	// Hooks must each answer before a node is drained.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=4
	Hooks []Hook `json:"hooks,omitempty"`
}

// HasSteps reports whether anything has to happen on a node before its drain.
func (d *Drain) HasSteps() bool { return len(d.Hooks) > 0 || d.DeregistrationDelay.Or(0) > 0 }

// StartupGate holds a new node until its essential pods run. The node must
// register with the taints in <<NODE_TAINTS>>.
type StartupGate struct {
	// DaemonSets must each have a Ready pod on the node, if they select it.
	// +listType=map
	// +listMapKey=namespace
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	DaemonSets []DaemonSetReference `json:"daemonSets"`
}

// DaemonSetReference names a DaemonSet in the cluster that the nodes join.
type DaemonSetReference struct {
	// Namespace is the DaemonSet's namespace.
	Namespace ObjectName `json:"namespace"`
	// Name is the DaemonSet's name.
	Name ObjectName `json:"name"`
}

// RebalancePolicy says what a hint that a spot machine is at risk does.
// +kubebuilder:validation:Enum=Ignore;Replace;Auto
type RebalancePolicy string

// The rebalance policies.
const (
	RebalanceIgnore  RebalancePolicy = "Ignore"
	RebalanceReplace RebalancePolicy = "Replace"
	RebalanceAuto    RebalancePolicy = "Auto"
)

// Interruption says how a pool acts on the cloud's notices. A warning that a
// machine is being taken is always acted on.
type Interruption struct {
	// Rebalance is Ignore, Replace, or Auto, which replaces only a node that runs
	// a pod with a grace period above two minutes or with the annotation
	// furrow.dev/rebalance: "true".
	// +optional
	// +kubebuilder:default=Ignore
	Rebalance RebalancePolicy `json:"rebalance,omitempty"`
	// Cooldown is how long a type and zone is avoided after it was hinted,
	// interrupted or sold out.
	// +optional
	// +kubebuilder:default="30m"
	Cooldown *Duration `json:"cooldown,omitempty"`
}
