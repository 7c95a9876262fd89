// Package target reads and changes the cluster that the nodes join. It works in
// the background, so that a cluster that does not answer delays no reconcile.
package target

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Query is what a plan wants to know of the target, and to have done there.
// An empty one costs the target nothing.
type Query struct {
	// Version asks for the API server's version, which also shows that it answers.
	Version bool
	Nodes   map[string]NodeQuery
	// Workloads are checked for pods that are newer than Since and not Ready.
	Workloads []Workload
	// Eager asks for answers in quick succession, since a machine is held until one comes.
	Eager bool
}

// NodeQuery is what a plan wants of one node.
type NodeQuery struct {
	// State asks for the node as it is now. Without any field set, the kubelet's version is read once.
	State bool
	// Pods asks for the pods that a drain has to move.
	Pods bool
	// DaemonSets asks whether these have a Ready pod on the node.
	DaemonSets []v1alpha1.DaemonSetReference

	// LiftGate removes the startup gate's taint.
	LiftGate bool
	// DeletePods ends a drain.
	DeletePods bool
	// Deadline tells the drain guard when the cloud takes the node.
	Deadline time.Time
}

// Changes reports whether the node or its pods are to be changed.
func (q NodeQuery) Changes() bool { return q.LiftGate || q.DeletePods || !q.Deadline.IsZero() }

// Empty reports whether there is nothing to ask.
func (q *Query) Empty() bool { return !q.Version && len(q.Nodes) == 0 && len(q.Workloads) == 0 }

// OnlyRead drops what the query would change.
func (q *Query) OnlyRead() {
	for name, node := range q.Nodes {
		node.LiftGate, node.DeletePods, node.Deadline = false, false, time.Time{}
		q.Nodes[name] = node
	}
}

// Node adds to what is wanted of a node.
func (q *Query) Node(name string, add func(*NodeQuery)) {
	if q.Nodes == nil {
		q.Nodes = map[string]NodeQuery{}
	}
	node := q.Nodes[name]
	add(&node)
	q.Nodes[name] = node
}

// View is the answer to a Query. What is missing from it is unknown, not absent.
type View struct {
	// At is when the reading began.
	At time.Time
	// Error says why the target could not be read.
	Error   string
	Version string
	Nodes   map[string]Node
	// Unready names the pods of each workload that have not recovered.
	Unready map[types.UID][]string
}

// Node is what was seen of one node.
type Node struct {
	Exists bool
	Ready  bool
	// Since is when Ready last changed.
	Since          time.Time
	KubeletVersion string
	Gated          bool
	HasDeadline    bool

	// PodsRead tells no pods from pods that were not asked for.
	PodsRead bool
	Pods     []Pod
	// GateRead tells an open gate from one that was not asked about.
	GateRead bool
	Gate     []GateWait
}

// Pod is a pod that a drain has to move.
type Pod struct {
	// Name is namespace/name.
	Name  string
	Ready bool
	// Workload is zero for a pod that nothing would start again.
	Workload Workload
	// Obstacle says what keeps the pod from leaving, if anything does.
	Obstacle string
	// Held is true while the drain guard waits for the pod's replacement.
	Held bool
	// SlowToStop is true for a pod that needs more warning than an interruption gives.
	SlowToStop bool
}

// Workload is the controller of some pods. Its JSON is stored on released objects.
type Workload struct {
	Namespace string    `json:"namespace"`
	UID       types.UID `json:"uid"`
	// Since is when its pods began to move.
	Since time.Time `json:"-"`
}

// GateWait is a DaemonSet that keeps a node's gate shut.
type GateWait struct {
	DaemonSet string
	// Fault is empty while its pod is merely starting.
	Fault string
}
