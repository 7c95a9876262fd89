package v1alpha1

// The condition types.
const (
	// ConditionReady is true when the current generation is fully in place.
	ConditionReady = "Ready"
	// ConditionRollingUpdate is true from before a roll's first write until its last old Machine is gone.
	ConditionRollingUpdate = "RollingUpdate"
	// ConditionMachineControllerHealthy is true while MCM acts on what Furrow writes.
	ConditionMachineControllerHealthy = "MachineControllerHealthy"
	// ConditionReconciling is present while the Worker moves towards its spec.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is present while the Worker needs a person.
	ConditionStalled = "Stalled"
	// ConditionNoticesHealthy is true while the Worker's sources of interruption notices can be read.
	ConditionNoticesHealthy = "NoticesHealthy"
	// ConditionAutoscalerHealthy is true while a Managed autoscaler makes its loops.
	ConditionAutoscalerHealthy = "AutoscalerHealthy"
)

// The conditions that a pool has only while they are true. They delay nothing, and each is its own reason.
const (
	// ConditionOriginUnknown says that some machines may run an earlier revision, and Furrow cannot tell.
	ConditionOriginUnknown = "OriginUnknown"
	// ConditionVersionUnsupported says that the pool's kubelets are further behind the API server than Kubernetes allows.
	ConditionVersionUnsupported = "VersionUnsupported"
	// ConditionPodsWaiting says that pods would run in the pool, and that it is at its maximum or sold out.
	ConditionPodsWaiting = "PodsWaiting"
	// ConditionNodeTemplateMissing says that no autoscaler can grow one of the pool's zones from zero.
	ConditionNodeTemplateMissing = "NodeTemplateMissing"
)

// Remarks returns the types of those conditions.
func Remarks() []string {
	return []string{ConditionOriginUnknown, ConditionVersionUnsupported, ConditionPodsWaiting, ConditionNodeTemplateMissing}
}

// The reasons of a true Ready condition.
const (
	ReasonAvailable  = "Available"
	ReasonHibernated = "Hibernated"
)

// The reasons of the RollingUpdate condition. While it is true, Ready has the same reason.
const (
	ReasonRolling            = "Rolling"
	ReasonPaused             = "Paused"
	ReasonWaitingForWindow   = "WaitingForWindow"
	ReasonWaitingForSequence = "WaitingForSequence"
	ReasonHalted             = "Halted"
	ReasonNoRollingUpdate    = "NoRollingUpdate"
)

// The reasons of the MachineControllerHealthy condition.
const (
	ReasonResponsive          = "Responsive"
	ReasonStuck               = "Stuck"
	ReasonRestartLimitReached = "RestartLimitReached"
	ReasonNotRunning          = "NotRunning"
	ReasonScaledToZero        = "ScaledToZero"
)

// The reasons of the AutoscalerHealthy condition, beside ReasonResponsive, ReasonNotRunning, ReasonScaledToZero and ReasonNameTaken.
const (
	ReasonStarting = "Starting"
	ReasonCrashing = "Crashing"
	ReasonSilent   = "Silent"
)

// The reasons of the NoticesHealthy condition, beside ReasonSecretMissing and ReasonWriteFailed.
const (
	ReasonReceiving        = "Receiving"
	ReasonQueueMissing     = "QueueMissing"
	ReasonQueueRefused     = "QueueRefused"
	ReasonQueueUnavailable = "QueueUnavailable"
)

// The reasons of a false Ready condition while the Worker is on its way.
const (
	ReasonProgressing              = "Progressing"
	ReasonCloudError               = "CloudError"
	ReasonHibernating              = "Hibernating"
	ReasonDeleting                 = "Deleting"
	ReasonSuspended                = "Suspended"
	ReasonMachineControllerStopped = "MachineControllerStopped"
	ReasonWriteFailed              = "WriteFailed"
)

// The reasons of the Stalled condition, beside ReasonHalted and ReasonRestartLimitReached.
const (
	ReasonUnknownType              = "UnknownType"
	ReasonInvalidSpec              = "InvalidSpec"
	ReasonSecretMissing            = "SecretMissing"
	ReasonSecretInvalid            = "SecretInvalid"
	ReasonNamespaceTaken           = "NamespaceTaken"
	ReasonNamespaceTerminating     = "NamespaceTerminating"
	ReasonNameTaken                = "NameTaken"
	ReasonVMsWithoutMachines       = "VMsWithoutMachines"
	ReasonTagsTaken                = "TagsTaken"
	ReasonAdoptionPending          = "AdoptionPending"
	ReasonAdoptionRefused          = "AdoptionRefused"
	ReasonProgressDeadlineExceeded = "ProgressDeadlineExceeded"
	ReasonRecordUnreadable         = "RecordUnreadable"
)

// The reasons of a RolloutSequence's Ready condition, beside ReasonRolling, ReasonPaused, ReasonHalted and ReasonInvalidSpec.
const (
	ReasonUpToDate = "UpToDate"
	ReasonSoaking  = "Soaking"
	ReasonWaiting  = "Waiting"
	// ReasonWorkerStalled says that a Worker with a roll due needs a person, for another cause than a halt.
	ReasonWorkerStalled = "WorkerStalled"
)

// BlockerReason is a kind of wait.
type BlockerReason string

// The causes of a halt.
const (
	BlockerProgressDeadlineExceeded BlockerReason = "ProgressDeadlineExceeded"
	BlockerKubeletVersionMismatch   BlockerReason = "KubeletVersionMismatch"
	BlockerCanaryFailed             BlockerReason = "CanaryFailed"
)

// The cloud's refusals.
const (
	BlockerNoCapacity           BlockerReason = "NoCapacity"
	BlockerQuotaExceeded        BlockerReason = "QuotaExceeded"
	BlockerCredentialsRefused   BlockerReason = "CredentialsRefused"
	BlockerInvalidConfiguration BlockerReason = "InvalidConfiguration"
	BlockerCloudError           BlockerReason = "CloudError"
)

// The waits for one machine.
const (
	BlockerMachineStarting       BlockerReason = "MachineStarting"
	BlockerNodeNotJoined         BlockerReason = "NodeNotJoined"
	BlockerNodeNotReady          BlockerReason = "NodeNotReady"
	BlockerNodeNotInService      BlockerReason = "NodeNotInService"
	BlockerNodeNotUpdated        BlockerReason = "NodeNotUpdated"
	BlockerStartupGate           BlockerReason = "StartupGate"
	BlockerStartupGateInvalid    BlockerReason = "StartupGateInvalid"
	BlockerMachineTerminating    BlockerReason = "MachineTerminating"
	BlockerMachinePreserved      BlockerReason = "MachinePreserved"
	BlockerDrainBlocked          BlockerReason = "DrainBlocked"
	BlockerDrainForced           BlockerReason = "DrainForced"
	BlockerWaitingForReplacement BlockerReason = "WaitingForReplacement"
)

// The steps of a machine that leaves.
const (
	BlockerProtected      BlockerReason = "Protected"
	BlockerWaitingForHook BlockerReason = "WaitingForHook"
	BlockerDeregistering  BlockerReason = "Deregistering"
)

// The waits that do not keep a pool from being Ready.
const (
	BlockerMachineKept      BlockerReason = "MachineKept"
	BlockerWaitingForReturn BlockerReason = "WaitingForReturn"
)

// Delays reports whether a wait of this kind keeps a pool from being Ready.
func (r BlockerReason) Delays() bool { return r != BlockerMachineKept && r != BlockerWaitingForReturn }

// The waits of a whole pool.
const (
	BlockerPaused                      BlockerReason = "Paused"
	BlockerWaitingForWindow            BlockerReason = "WaitingForWindow"
	BlockerWaitingForSequence          BlockerReason = "WaitingForSequence"
	BlockerWaitingForTrigger           BlockerReason = "WaitingForTrigger"
	BlockerNextStep                    BlockerReason = "NextStep"
	BlockerRecordUnreadable            BlockerReason = "RecordUnreadable"
	BlockerWaitingForPool              BlockerReason = "WaitingForPool"
	BlockerWaitingForBudget            BlockerReason = "WaitingForBudget"
	BlockerWaitingForControlPlane      BlockerReason = "WaitingForControlPlane"
	BlockerWaitingForMachineController BlockerReason = "WaitingForMachineController"
	BlockerMachineSetFrozen            BlockerReason = "MachineSetFrozen"
	BlockerCanarySoaking               BlockerReason = "CanarySoaking"
	BlockerWaitingForApproval          BlockerReason = "WaitingForApproval"
	BlockerZoneOutage                  BlockerReason = "ZoneOutage"
	BlockerEvacuating                  BlockerReason = "Evacuating"
	BlockerTargetUnreachable           BlockerReason = "TargetUnreachable"
	BlockerInvalidSpec                 BlockerReason = "InvalidSpec"
	BlockerSecretUnusable              BlockerReason = "SecretUnusable"
	BlockerWriteFailed                 BlockerReason = "WriteFailed"
	BlockerSuspended                   BlockerReason = "Suspended"
)
