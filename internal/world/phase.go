package world

import (
	"slices"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Phase is a machine's place in its life. Its revision, a refusal by the cloud and a notice stand beside it.
type Phase string

// The phases. docs/planner.md has their diagram.
const (
	// Ordered has no VM yet.
	Ordered Phase = "Ordered"
	// Restoring names a VM that MCM has not yet found. It may have served all along.
	Restoring Phase = "Restoring"
	// Booting has a VM whose Node has never been Ready, or is behind the startup gate.
	Booting Phase = "Booting"
	// Abandoned has not joined within MCM's creation timeout.
	Abandoned Phase = "Abandoned"
	// Unconfirmed is Running for MCM, and Furrow has yet to read its Node. It is neither free to remove nor to be relied on.
	Unconfirmed Phase = "Unconfirmed"
	// Barred is Running for MCM, and its Node has never taken ordinary pods.
	Barred Phase = "Barred"
	// InService serves.
	InService Phase = "InService"
	// Unhealthy has served, and its Node is unwell.
	Unhealthy Phase = "Unhealthy"
	// Deleting is on its way out, before or after MCM's drain.
	Deleting Phase = "Deleting"
	// Draining has its pods evicted by MCM.
	Draining Phase = "Draining"
)

// Sighting is what Furrow has seen of the Node of a new machine that MCM calls Running. It is zero once that has been in service.
type Sighting struct {
	Unread bool
	// Barred says what keeps ordinary pods off the Node.
	Barred string
}

// Phase classifies the machine. Every other question about its life is answered from this.
func (m Machine) Phase() Phase {
	switch phase := m.mcmPhase(); {
	case m.DeletionTimestamp != nil && strings.Contains(m.Status.LastOperation.Description, stepDrain):
		return Draining
	case m.DeletionTimestamp != nil, phase == machinev1.MachineTerminating:
		return Deleting
	case phase == machinev1.MachineRunning:
		return m.runningPhase()
	case phase == machinev1.MachinePending, phase == machinev1.MachineAvailable:
		return Booting
	case phase == machinev1.MachineFailed && m.Status.LastOperation.Type == machinev1.MachineOperationCreate:
		return Abandoned
	case phase != "" && phase != machinev1.MachineCrashLoopBackOff:
		return Unhealthy
	case m.HasVM():
		return Restoring
	default:
		return Ordered
	}
}

func (m Machine) runningPhase() Phase {
	switch ready := m.NodeReady(); {
	case m.Sighting.Barred != "":
		return Barred
	// After an outage of an API server MCM calls every Unknown machine Running for a while, so its copy of the Node's condition must agree.
	case ready != nil && ready.Status != corev1.ConditionTrue:
		return Unhealthy
	case m.Sighting.Unread:
		return Unconfirmed
	default:
		return InService
	}
}

func (m Machine) mcmPhase() machinev1.MachinePhase { return m.Status.CurrentStatus.Phase }

// PhaseSince returns when MCM last changed its own phase of the machine.
func (m Machine) PhaseSince() metav1.Time { return m.Status.CurrentStatus.LastUpdateTime }

// Running reports whether MCM counts the machine as available, whatever Furrow has seen.
func (m Machine) Running() bool {
	return m.mcmPhase() == machinev1.MachineRunning && m.DeletionTimestamp == nil
}

// Unanswered reports whether the driver has yet to hear from the cloud about the machine.
func (m Machine) Unanswered() bool { return m.mcmPhase() == "" }

// Terminating reports whether the machine is on its way out, even if MCM has not yet noticed.
func (m Machine) Terminating() bool { return m.in(Deleting, Draining) }

// Ready reports whether removing the machine costs the pool capacity.
func (m Machine) Ready() bool { return m.in(InService, Unconfirmed) }

// Starting reports whether the machine has yet to be in service for the first time.
func (m Machine) Starting() bool { return m.in(Ordered, Restoring, Booting, Abandoned, Barred) }

// MayHostPods reports whether removing the machine could disturb a workload.
func (m Machine) MayHostPods() bool { return !m.in(Ordered, Booting, Abandoned) }

func (m Machine) in(phases ...Phase) bool { return slices.Contains(phases, m.Phase()) }

// TakesNoPods reports whether the machine runs, and its Node keeps ordinary pods off.
func (m Machine) TakesNoPods() bool { return m.Phase() == Barred }
