package world

import (
	"strconv"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// What decides the order in which MCM removes the machines of a set.
const (
	// DefaultPriority is that of a machine without a readable AnnotationPriority.
	DefaultPriority = 3
	// AnnotationPreserve asks MCM to keep a machine. It may be on the Machine or on its Node.
	AnnotationPreserve = "node.machine.sapcloud.io/preserve"
	// AnnotationPreservedByNode is MCM's copy, on the Machine, of its Node's AnnotationPreserve.
	AnnotationPreservedByNode = "node.machine.sapcloud.io/last-applied-node-preserve-value"
)

// TaintToBeDeleted is on a Node from when a cluster autoscaler begins to drain it.
const TaintToBeDeleted = "ToBeDeletedByClusterAutoscaler"

// Priority returns the machine's place in its set's order of removal, lowest first.
func (m Machine) Priority() int {
	if value, set := m.Annotations[AnnotationPriority]; set {
		if priority, err := strconv.Atoi(value); err == nil {
			return priority
		}
	}
	return DefaultPriority
}

// Chosen reports whether Furrow has chosen the machine to leave.
func (m Machine) Chosen() bool { return m.Annotations[v1alpha1.AnnotationLeaving] != "" }

// AboutToBePreserved reports whether the Machine asks to be preserved in its present phase.
func (m Machine) AboutToBePreserved() bool {
	switch m.Annotations[AnnotationPreserve] {
	case "now":
		return true
	case "when-failed", "auto-preserved":
		return m.mcmPhase() == machinev1.MachineFailed
	default:
		return false
	}
}

// MarkedByAutoscaler reports whether the machine's priority is an autoscaler's doing.
func (m Machine) MarkedByAutoscaler() bool {
	return m.Annotations["machine.sapcloud.io/marked-for-deletion-time"] != ""
}

// DueForRepair reports whether the machine has failed, and its set is about to delete and replace it.
func (m Machine) DueForRepair() bool {
	return m.mcmPhase() == machinev1.MachineFailed && m.PreservedUntil() == nil && !m.AboutToBePreserved()
}

// PreservedUntil returns the end of MCM's preservation of the machine, or nil.
func (m Machine) PreservedUntil() *metav1.Time { return m.Status.CurrentStatus.PreserveExpiryTime }
