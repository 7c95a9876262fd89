package v1alpha1

// Finalizer keeps a Worker until its deletion policy has been carried out.
const Finalizer = "furrow.dev/worker"

// The labels on a Worker's children and Nodes.
const (
	// LabelWorker names the Worker.
	LabelWorker = "furrow.dev/worker"
	// LabelPool names the pool.
	LabelPool = "furrow.dev/pool"
	// LabelZone names the zone of a MachineDeployment. It is empty in a pool without zones.
	LabelZone = "furrow.dev/zone"
	// LabelFallback identifies a fallback's MachineDeployment. A first choice has none.
	LabelFallback = "furrow.dev/fallback"
	// LabelCopy marks a Secret as one of the checked copies that MCM reads.
	LabelCopy = "furrow.dev/copy"
	// LabelHistory marks a ControllerRevision as an entry of a pool's history.
	LabelHistory = "furrow.dev/history"
	// LabelCapacityType is OnDemand or Spot, on a Node.
	LabelCapacityType = "furrow.dev/capacity-type"
)

// The annotations that people set.
const (
	// AnnotationAdopt on a Worker, set to that Worker's UID, confirms an adoption.
	AnnotationAdopt = "furrow.dev/adopt"
	// AnnotationConfirmCredentials on a Worker, set to the resource version of the Secret that
	// secretRef names, lets MCM have those credentials although they show another account.
	AnnotationConfirmCredentials = "furrow.dev/confirm-credentials"
	// AnnotationRetryPrefix and a pool's name, on a Worker, clears that pool's halt with each new value.
	AnnotationRetryPrefix = "retry.furrow.dev/"
	// AnnotationForceDrain on a terminating Machine ends its drain. On a Worker
	// that is being deleted or has no pools, it ends every drain. Any value but "false" counts.
	AnnotationForceDrain = "furrow.dev/force-drain"
	// AnnotationReplace on a Machine replaces it, new one first. Any value but "false" counts.
	AnnotationReplace = "furrow.dev/replace"
	// AnnotationRemove on a Machine drains it and makes its zone one smaller. Any value but "false" counts.
	AnnotationRemove = "furrow.dev/remove"
	// AnnotationSize on the MachineDeployment of a zone's first choice asks for that many machines
	// in the zone. Furrow removes it once the replicas agree.
	AnnotationSize = "furrow.dev/size"
	// AnnotationRebalance, "true" on a pod, makes the Auto policy act on a hint for its node.
	AnnotationRebalance = "furrow.dev/rebalance"
	// AnnotationIgnoreNodes on a Worker lets MCM start although serving Nodes have no
	// Machine. Its value stands for those Nodes, and is in the Stalled condition's message.
	AnnotationIgnoreNodes = "furrow.dev/ignore-nodes"
	// AnnotationAllowDeletion, "true" on a namespace, a CRD, a Node or one of MCM's
	// objects, lets it be deleted although serving machines depend on it.
	AnnotationAllowDeletion = "furrow.dev/allow-deletion"
)

// RemoveDrained is the value of AnnotationRemove for a node that an autoscaler has emptied. It goes at once, whatever the budget.
const RemoveDrained = "drained"

// The annotations that record a cloud's notice on a Machine. Each holds an RFC 3339 time.
const (
	// AnnotationNoticeInterruption holds the time at which the cloud takes the machine.
	AnnotationNoticeInterruption = "notice.furrow.dev/interruption"
	// AnnotationNoticeRebalance holds the time of a hint that the machine is at risk.
	AnnotationNoticeRebalance = "notice.furrow.dev/rebalance"
	// AnnotationNoticeMaintenance holds the time at which scheduled maintenance starts.
	AnnotationNoticeMaintenance = "notice.furrow.dev/maintenance"
)

// The annotations in which Furrow keeps its state. Copy them as they are: the form of their values may change.
const (
	// AnnotationOwnerUID holds the UID of the Worker that owns a child.
	AnnotationOwnerUID = "furrow.dev/owner-uid"
	// AnnotationOwnerTag holds the role tag of the VMs, on a class and a MachineDeployment.
	AnnotationOwnerTag = "furrow.dev/owner-tag"
	// AnnotationCluster holds the Worker's type, region and clusterID on a class, so that no other cluster's Worker adopts it.
	AnnotationCluster = "furrow.dev/cluster"
	// AnnotationPlace holds, on a class, the keys of the Worker's providerConfig that say where its VMs run, as JSON.
	AnnotationPlace = "furrow.dev/place"
	// AnnotationRevision holds the revision of a class, and of the class that a MachineDeployment uses.
	AnnotationRevision = "furrow.dev/revision"
	// AnnotationInputs holds the fields that the revision is the hash of, as JSON.
	AnnotationInputs = "furrow.dev/inputs"
	// AnnotationAdopted marks a class that Furrow did not render, and whose providerSpec it keeps.
	AnnotationAdopted = "furrow.dev/adopted"
	// AnnotationProgress holds a MachineDeployment's part in the steps under way, as JSON.
	AnnotationProgress = "furrow.dev/progress"
	// AnnotationLeaving marks a Machine that Furrow has chosen to remove, with the cause.
	AnnotationLeaving = "furrow.dev/leaving"
	// AnnotationDeparture holds, on a Machine, how far it has come with the steps before its drain, and on its Node the marks that Furrow has set for them.
	AnnotationDeparture = "furrow.dev/departure"
	// AnnotationKeepWhenFailed marks a Machine that Furrow has asked MCM to preserve if it fails.
	AnnotationKeepWhenFailed = "furrow.dev/keep-when-failed"
	// AnnotationNeeded marks a Machine and its Node while Furrow keeps autoscalers from removing them.
	AnnotationNeeded = "furrow.dev/needed"
	// AnnotationStepping, on a MachineDeployment's template, keeps MCM from growing a set during a step, such as the removal of the Machine that it names.
	AnnotationStepping = "furrow.dev/stepping"
	// AnnotationNodeChecked marks a Machine whose Node was seen in service, and says which edit in place it had.
	AnnotationNodeChecked = "furrow.dev/node-checked"
	// AnnotationGate says whether a Machine's node was Held by the startup gate or Missed it.
	AnnotationGate = "furrow.dev/startup-gate"
	// AnnotationDrainLease holds the time until which MCM leaves a deleted Machine's drain to Furrow, or Released.
	AnnotationDrainLease = "furrow.dev/drain-lease"
	// AnnotationDrainForced holds why a Machine's drain overrides PodDisruptionBudgets.
	AnnotationDrainForced = "furrow.dev/drain-forced"
	// AnnotationHintDeclined holds why a rebalance hint left a Machine in service.
	AnnotationHintDeclined = "furrow.dev/hint-declined"
	// AnnotationRefusal holds the cloud's refusal of a Machine whose failed VM may remain, until a Node joins.
	AnnotationRefusal = "furrow.dev/refusal"
	// AnnotationRetriedAt holds when Furrow last made MCM try a Machine again.
	AnnotationRetriedAt = "furrow.dev/retried-at"
	// AnnotationCourse holds, on a ControllerRevision, how its revision has fared, as JSON.
	AnnotationCourse = "furrow.dev/course"
	// AnnotationRestarts holds the record of MCM's restarts, on a Worker, as JSON.
	AnnotationRestarts = "furrow.dev/machine-controller-restarts"
)

// TaintStartupGate is the taint with which a gated node registers. MCM keeps a
// Machine Pending for as long as its Node has it.
const TaintStartupGate = "node.gardener.cloud/critical-components-not-ready"

// TaintOutdated makes the scheduler prefer other Nodes to one that is due to leave, so that a pod moves only once.
const TaintOutdated = "furrow.dev/outdated"

// TaintKept keeps pods off the Node of a failed machine that is kept for a look.
const TaintKept = "furrow.dev/kept"
