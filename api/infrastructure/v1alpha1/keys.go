package v1alpha1

import furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"

// Finalizer keeps a FurrowCluster or a FurrowMachinePool until its machines are drained and gone, and a FurrowMachine
// until Furrow has let it go.
const Finalizer = "clusterapi.furrow.dev/machines"

// The annotations that people set.
const (
	// AnnotationMove on a FurrowCluster stops its MCM and then lets clusterctl
	// move it. Furrow also sets it on a FurrowCluster that arrives without its
	// machines, and creates none until it is removed. Any value counts.
	AnnotationMove = "clusterapi.furrow.dev/move"
	// AnnotationRetry on a FurrowMachinePool clears its halt with each new value.
	AnnotationRetry = "clusterapi.furrow.dev/retry"
	// AnnotationPromote on a FurrowMachinePool approves the canary whose Machine the value names.
	AnnotationPromote = "clusterapi.furrow.dev/promote"
)

// The labels on a control namespace and on what Furrow puts there.
const (
	// LabelNamespace names the Cluster's namespace.
	LabelNamespace = "clusterapi.furrow.dev/namespace"
	// LabelCluster names the Cluster.
	LabelCluster = "clusterapi.furrow.dev/cluster"
)

// The reasons of a false Ready condition, beside those of the Worker API and of Cluster API.
const (
	ReasonWaitingForCluster       = "WaitingForCluster"
	ReasonWaitingForMachinePool   = "WaitingForMachinePool"
	ReasonWaitingForFurrowCluster = "WaitingForFurrowCluster"
	ReasonWaitingForControlPlane  = "WaitingForControlPlane"
	ReasonWaitingForBootstrapData = "WaitingForBootstrapData"
	ReasonWaitingForNodes         = "WaitingForNodes"
	ReasonControlNamespaceRefused = "ControlNamespaceRefused"
	ReasonFurrowClusterTaken      = "FurrowClusterTaken"
	ReasonSuperseded              = "Superseded"
	ReasonMoving                  = "Moving"
	ReasonReadyToMove             = "ReadyToMove"
	ReasonWaitingForMachines      = "WaitingForMachines"
	ReasonNodesUnreadable         = "NodesUnreadable"
)

// The reasons of a FurrowMachine's false Ready condition, beside WaitingForNodes and Deleting.
const (
	ReasonStarting  = "Starting"
	ReasonUnhealthy = "Unhealthy"
)

// ConditionEvacuationAccepted is on a FurrowCluster that has evacuatedZones, and true if its Worker has them all.
const ConditionEvacuationAccepted = "EvacuationAccepted"

// The reasons of that condition.
const (
	ReasonAccepted    = "Accepted"
	ReasonLastZone    = "LastZone"
	ReasonUnknownZone = "UnknownZone"
)

// BlockerNodeUninitialized holds a roll while Cluster API leaves its taint on a running Node.
const BlockerNodeUninitialized furrowv1.BlockerReason = "NodeUninitialized"
