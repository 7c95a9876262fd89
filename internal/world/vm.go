package world

import (
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// MayHaveVM reports whether the cloud has made a VM for the machine, or may be making one.
func (m Machine) MayHaveVM() bool {
	return m.Spec.ProviderID != "" || m.Claimed() && !m.CloudFailed()
}

// AwaitsNode reports whether the machine is new and no Node has joined for it.
func (m Machine) AwaitsNode() bool { return m.Starting() && m.NodeReady() == nil }

// Operation returns MCM's last operation, or a refusal by the cloud that still stands. Azure keeps a
// VM that it could not place, and at its next try the driver reports that VM as created.
func (m Machine) Operation() machinev1.LastOperation {
	operation := m.Status.LastOperation
	failing := operation.State == machinev1.MachineStateFailed && operation.ErrorCode != ""
	if refusal := m.Annotations[v1alpha1.AnnotationRefusal]; refusal != "" && !failing && m.AwaitsNode() {
		operation.State, operation.ErrorCode, operation.Description = machinev1.MachineStateFailed, "Internal", refusal
	}
	return operation
}
