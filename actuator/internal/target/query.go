package target

import (
	"time"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
)

// Query is what a plan wants to know of the target, and to have done there.
// An empty one costs the target nothing.
type Query struct {
	// Version asks for the API server's version, which also shows that it answers.
	Version bool
	// OldestVersion makes Version the oldest of several API servers behind one address, as far as sampling finds it.
	OldestVersion bool
	Nodes         map[string]NodeQuery
	// Changes are made to the nodes that they name. One that fails hides nothing that was read.
	Changes map[string]Change
	// Workloads are checked for pods that were made between Since and Until, and are not Ready.
	Workloads []record.Workload
	// Unscheduled asks for the pods that have no node.
	Unscheduled bool
	// Eager asks for answers in quick succession, since a machine is held until one comes.
	Eager bool
}

// NodeQuery is what a plan wants to know of one node.
type NodeQuery struct {
	// State asks for the node as it is now. Without any field set, the kubelet's version is read once.
	State bool
	// Pods asks for the pods that a drain has to move.
	Pods bool
	// Protection asks whether the Node or a pod on it has one of these annotations. By itself it gets no other answer.
	Protection []string
	// DaemonSets asks whether these have a Ready pod on the node.
	DaemonSets []v1alpha1.DaemonSetReference
}

// Change is what a plan wants done to one node.
type Change struct {
	// LiftGate removes the startup gate's taint.
	LiftGate bool
	// Deadline tells the drain guard when the cloud takes the node.
	Deadline time.Time
	// Remove takes labels and taints off the node.
	Remove record.Leftovers
	Shield Shield
	// Departure marks the node ahead of its drain, or takes those marks off.
	Departure *Departure
	// Drain cordons the node, takes it out of load balancers, and moves its pods.
	Drain *Drain
}

// Empty reports whether there is nothing to ask.
func (q *Query) Empty() bool { return q.leisurely() && !q.Unscheduled }

// leisurely reports whether nothing waits for the answer.
func (q *Query) leisurely() bool { return !q.Version && len(q.Nodes) == 0 && len(q.Workloads) == 0 }

// OnlyRead drops what the query would change.
func (q *Query) OnlyRead() { q.Changes = nil }

// Node adds to what is asked about a node.
func (q *Query) Node(name string, add func(*NodeQuery)) {
	if q.Nodes == nil {
		q.Nodes = map[string]NodeQuery{}
	}
	node := q.Nodes[name]
	add(&node)
	q.Nodes[name] = node
}

// Change adds to what is done to a node.
func (q *Query) Change(name string, add func(*Change)) {
	q.Node(name, func(*NodeQuery) {})
	if q.Changes == nil {
		q.Changes = map[string]Change{}
	}
	change := q.Changes[name]
	add(&change)
	q.Changes[name] = change
}
