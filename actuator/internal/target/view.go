// Package target reads and changes the cluster that the nodes join. It works in
// the background, so that a cluster that does not answer delays no reconcile.
package target

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/furrow-dev/furrow/internal/record"
)

// View is the answer to a Query. What is missing from it is unknown, not absent.
type View struct {
	// At is when the reading began.
	At time.Time
	// Error says why the cluster as a whole could not be read. The view then holds nothing else.
	Error string
	// GivenUp is true, beside Error, once MCM runs without the cluster, since that is gone for good.
	GivenUp bool
	Version string
	Nodes   map[string]Node
	// Unready names the pods of each workload that have not recovered.
	Unready map[types.UID][]string
	// WorkloadErrors says why a workload is missing from Unready.
	WorkloadErrors map[types.UID]string
	// UnscheduledRead tells no such pods from pods that were not read.
	UnscheduledRead bool
	Unscheduled     []UnscheduledPod
}

// NodeState is what a reading found of a Node. The zero value says that nothing is known.
type NodeState int

// The states of a Node.
const (
	// NodeUnread is a Node whose state was not asked for, or could not be read. It may be in any other state.
	NodeUnread NodeState = iota
	// NodeAbsent is a Node that the API server itself says does not exist.
	NodeAbsent
	NodeNotReady
	NodeReady
)

// Node is what was seen of one node. While its State is NodeUnread, only
// KubeletVersion, Deadline and Protection may be set.
type Node struct {
	State NodeState
	// Error says why something that was asked about this node could not be read.
	Error string
	// ChangeError says why a change was not made. What was read is valid all the same.
	ChangeError string

	// Since is when the Node last became Ready or NotReady.
	Since          time.Time
	KubeletVersion string
	Gated          bool
	Cordoned       bool
	// Ailment is a true condition that keeps ordinary pods off the Node, or empty.
	Ailment               corev1.NodeConditionType
	Labels, Annotations   map[string]string
	Taints                []corev1.Taint
	Capacity, Allocatable corev1.ResourceList
	// ShieldDropped is true if this reading was asked for that, and has done it.
	ShieldDropped bool
	// Recalled is the attempt whose marks this reading was asked to take off, if it has done that.
	Recalled   int
	Protection Protection
	// Deadline is the time that the drain guard has been told, or zero.
	Deadline time.Time
	// ReadOnlySince is when the Node began to report a read-only filesystem, or zero.
	ReadOnlySince time.Time

	// PodsRead tells no pods from pods that were not read.
	PodsRead bool
	Pods     []Pod
	// DisksAttached is true while the Node has a disk that no DaemonSet's pod can account for.
	DisksAttached bool
	// GateRead tells an open gate from one that was not read.
	GateRead bool
	Gate     []GateWait
}

// Pod is a pod that a drain has to move.
type Pod struct {
	// Name is namespace/name.
	Name  string
	Ready bool
	// Workload is zero for a pod that nothing would start again.
	Workload record.Workload
	// Obstacle is zero if nothing keeps the pod from leaving.
	Obstacle Obstacle
	// Held is true while the drain guard waits for the pod's replacement.
	Held bool
	// SlowToStop is true for a pod that needs more warning than an interruption gives.
	SlowToStop bool
	// Grace is the pod's own grace period.
	Grace time.Duration
	// StopsBy is the end of the grace period of a deleted pod, and zero for any other.
	StopsBy time.Time
	// Stopped is true for a deleted pod whose containers have ended.
	Stopped bool
	// IgnoresCordon is true for a pod whose replacement the scheduler may put on a cordoned node.
	IgnoresCordon bool
	// Incidental is true for a pod that came after the drain began, and that the drain need not wait for.
	// If it waited for those, a controller that keeps sending pods to the node could hold it for ever.
	Incidental bool
}

// ObstacleKind tells obstacles apart by what removes them.
type ObstacleKind int

// The kinds of obstacle.
const (
	NoObstacle ObstacleKind = iota
	// ShutBudget is a PodDisruptionBudget that allows no disruption.
	ShutBudget
	// SeveralBudgets select the pod. Kubernetes then refuses its eviction, whatever they allow.
	SeveralBudgets
	// Refused is an eviction that the API server refuses for another cause, such as a webhook.
	Refused
	// Finalizer keeps a pod that has stopped.
	Finalizer
	// NotStopped is a pod that its kubelet has not ended within its grace period.
	NotStopped
)

// Obstacle is what keeps a pod on its node.
type Obstacle struct {
	Kind ObstacleKind
	// Text continues a sentence that begins with the pod's name.
	Text string
}

// GateWait is a DaemonSet that keeps a node's gate shut.
type GateWait struct {
	DaemonSet string
	// Fault is empty while its pod is merely starting.
	Fault string
}
