package mcmmodel

import (
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AnnotationPreserve asks MCM to keep a machine, with the value "now" or "when-failed". Any other value ends that.
const AnnotationPreserve = "node.machine.sapcloud.io/preserve"

// preserveTimeout is the default of MCM's flag --machine-preserve-timeout.
const preserveTimeout = 96 * time.Hour

func asksToBePreserved(machine *machinev1.Machine) bool {
	value := machine.Annotations[AnnotationPreserve]
	return value == "now" || value == "when-failed" && machine.Status.CurrentStatus.Phase == machinev1.MachineFailed
}

// preserved reports whether the machine's set removes it last, whatever its priority and health.
func (m *Model) preserved(machine *machinev1.Machine) bool {
	until := machine.Status.CurrentStatus.PreserveExpiryTime
	return until != nil && until.After(m.Now)
}

// replaceable reports whether a machine has failed, and its set may replace it.
func (m *Model) replaceable(machine *machinev1.Machine) bool {
	status := machine.Status.CurrentStatus
	aboutToBePreserved := status.PreserveExpiryTime == nil && asksToBePreserved(machine)
	return status.Phase == machinev1.MachineFailed && !m.preserved(machine) && !aboutToBePreserved
}

// stepPreservation begins or ends a machine's preservation, and reports whether it did.
func (m *Model) stepPreservation(machine *machinev1.Machine) bool {
	begun, asked := machine.Status.CurrentStatus.PreserveExpiryTime != nil, asksToBePreserved(machine)
	expired := begun && !m.preserved(machine)
	if machine.DeletionTimestamp != nil || begun == asked && !expired {
		return false
	}
	update(m, &m.Machines, machine.Name, func(next *machinev1.Machine) {
		next.Status.CurrentStatus.PreserveExpiryTime = nil
		if expired {
			delete(next.Annotations, AnnotationPreserve)
		} else if asked {
			next.Status.CurrentStatus.PreserveExpiryTime = new(metav1.NewTime(m.Now.Add(preserveTimeout)))
		}
	})
	return true
}
