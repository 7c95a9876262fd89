package world

import (
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Step is what MCM's driver does next for a deleted machine. The steps are in their order.
type Step int

// The steps of a deletion.
const (
	// StepNotBegun is a machine that the driver has not begun to delete, or never will.
	StepNotBegun Step = iota
	// StepBeforeDrain is where a drain lease keeps the driver.
	StepBeforeDrain
	StepDrain
	// StepDetachDisks follows only a forced drain.
	StepDetachDisks
	StepDeleteVM
	StepDeleteNode
	StepLast
)

const (
	// LeaseReleased is the value of a drain lease that holds MCM back no longer.
	LeaseReleased = "Released"
	// DeleteVM is MCM's name for StepDeleteVM.
	DeleteVM = "Initiate VM deletion"
	// FirstLease is how long a deleted machine without a lease is left to Furrow. config/policy/drain-lease.yaml has the same figure.
	FirstLease = 30 * time.Second
)

// stepNames are MCM's words for the steps, in the order in which it looks for them in a Machine's last operation.
var stepNames = []struct {
	name string
	step Step
}{
	{"Now, getting VM Status", StepBeforeDrain},
	{stepDrain, StepDrain},
	{"Delete Volume Attachments", StepDetachDisks},
	{DeleteVM, StepDeleteVM},
	{"Initiate node object deletion", StepDeleteNode},
	{"Initiate machine object finalizer removal", StepLast},
}

// Step returns how far the driver has come with the machine's deletion.
func (m Machine) Step() Step {
	if m.DeletionTimestamp == nil || !m.Claimed() || m.mcmPhase() != machinev1.MachineTerminating {
		return StepNotBegun
	}
	for _, known := range stepNames {
		if strings.Contains(m.Status.LastOperation.Description, known.name) {
			return known.step
		}
	}
	return StepNotBegun
}

// LeaseEnd returns until when MCM leaves a deleted machine's drain to Furrow. It is zero once the lease is released.
func (m Machine) LeaseEnd() time.Time {
	if _, set := m.Annotations[v1alpha1.AnnotationDrainLease]; !set {
		return m.DeletionTimestamp.Add(FirstLease)
	}
	end, _ := m.Time(v1alpha1.AnnotationDrainLease) // The admission policy, too, takes anything but a time for a release.
	return end
}

// StepFailed reports whether the driver's last try at its step failed.
func (m Machine) StepFailed() bool {
	return m.Status.LastOperation.State == machinev1.MachineStateFailed
}

// NodeDeletionFailed reports whether the VM is gone, and the driver cannot delete its Node.
func (m Machine) NodeDeletionFailed() bool { return m.Step() == StepDeleteNode && m.StepFailed() }
