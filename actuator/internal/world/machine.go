package world

import (
	"slices"
	"strconv"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
)

// Names that MCM gives a meaning to, and does not export from its API package.
const (
	// FinalizerManager is on every kind but Secrets, and is the driver's first write to a Machine.
	FinalizerManager = "machine.sapcloud.io/machine-controller-manager"
	// FinalizerSecret is on the Secrets that a class refers to.
	FinalizerSecret = "machine.sapcloud.io/machine-controller"
	// LabelForceDeletion makes a drain delete pods, and not evict them.
	LabelForceDeletion = "force-deletion"
	// LabelFreeze marks a set that MCM's safety check keeps from growing.
	LabelFreeze = "freeze"
	// AnnotationPriority orders the machines of one set for removal, lowest first.
	AnnotationPriority = "machinepriority.machine.sapcloud.io"
	// AnnotationDesiredReplicas is the MD's size when MCM last scaled a set.
	AnnotationDesiredReplicas = "deployment.kubernetes.io/desired-replicas"
)

// The steps of a deletion, as MCM writes them into a Machine's last operation.
const (
	stepUnclaimed = "Deleting machine from cloud provider"
	stepDrain     = "Initiate node drain"
)

// Machine reads a Machine's state.
type Machine struct {
	*machinev1.Machine
	// Barred says what keeps ordinary pods off the Node of a new machine that MCM calls Running.
	Barred string
}

// Phase returns MCM's phase, which is empty until the driver has asked the cloud.
func (m Machine) Phase() machinev1.MachinePhase { return m.Status.CurrentStatus.Phase }

// Terminating reports whether the machine is on its way out, even if MCM has not yet noticed.
func (m Machine) Terminating() bool {
	return m.DeletionTimestamp != nil || m.Phase() == machinev1.MachineTerminating
}

// Ready reports whether the machine serves. After an outage of an API server MCM calls
// every Unknown machine Running for a while, so its copy of the Node's condition must agree.
func (m Machine) Ready() bool {
	if m.Phase() != machinev1.MachineRunning || m.Terminating() || m.Barred != "" {
		return false
	}
	condition := m.NodeReady()
	return condition == nil || condition.Status == corev1.ConditionTrue
}

// Starting reports whether the machine has yet to become ready for the first time.
func (m Machine) Starting() bool {
	switch m.Phase() {
	case "", machinev1.MachinePending, machinev1.MachineAvailable, machinev1.MachineCrashLoopBackOff:
		return !m.Terminating()
	case machinev1.MachineRunning:
		return m.Barred != ""
	case machinev1.MachineFailed:
		return !m.Terminating() && m.Status.LastOperation.Type == machinev1.MachineOperationCreate
	default:
		return false
	}
}

// MayHostPods reports whether removing the machine could disturb a workload. A
// VM that MCM has not yet found may be a restored one, which has served all along.
func (m Machine) MayHostPods() bool {
	return !m.Starting() || m.Barred != "" || m.Spec.ProviderID != "" && (m.Phase() == "" || m.Phase() == machinev1.MachineCrashLoopBackOff)
}

// Claimed reports whether the driver has picked the machine up.
func (m Machine) Claimed() bool { return slices.Contains(m.Finalizers, FinalizerManager) }

// DeletionUnclaimed reports whether the machine is deleted and the driver has not begun on it.
func (m Machine) DeletionUnclaimed() bool {
	return m.DeletionTimestamp != nil && m.Claimed() &&
		(m.Phase() != machinev1.MachineTerminating || m.Status.LastOperation.Description == stepUnclaimed)
}

// Draining reports whether MCM is at the drain of a deletion.
func (m Machine) Draining() bool {
	return m.DeletionTimestamp != nil && strings.Contains(m.Status.LastOperation.Description, stepDrain)
}

// CloudFailed reports whether the driver's last call for this machine failed.
func (m Machine) CloudFailed() bool {
	operation := m.Operation()
	if operation.State != machinev1.MachineStateFailed {
		return false
	}
	if m.Terminating() {
		return operation.Type == machinev1.MachineOperationDelete && !m.Draining()
	}
	return m.Starting() && (m.Phase() != machinev1.MachineFailed || operation.ErrorCode != "")
}

// Forced reports whether the machine's drain ignores PodDisruptionBudgets.
func (m Machine) Forced() bool {
	forced, _ := strconv.ParseBool(m.Labels[LabelForceDeletion])
	return forced
}

// Node returns the name of the machine's Node, which is known before the Node exists.
func (m Machine) Node() string { return m.Labels[machinev1.NodeLabelKey] }

// NodeReady returns MCM's copy of the Node's Ready condition, or nil if it has not joined.
func (m Machine) NodeReady() *corev1.NodeCondition {
	for i := range m.Status.Conditions {
		if m.Status.Conditions[i].Type == corev1.NodeReady {
			return &m.Status.Conditions[i]
		}
	}
	return nil
}

// Asks reports whether a person has set an annotation that is a request.
func (m Machine) Asks(annotation string) bool { return Asks(m.Annotations, annotation) }

// Asks reports whether annotations hold a request: any value but "false".
func Asks(annotations map[string]string, key string) bool {
	value, set := annotations[key]
	return set && !strings.EqualFold(value, "false")
}

// Time reads an annotation that holds a time.
func (m Machine) Time(annotation string) (time.Time, bool) {
	value, set := m.Annotations[annotation]
	if !set {
		return time.Time{}, false
	}
	at, err := time.Parse(time.RFC3339, value)
	return at, err == nil
}

// LostTokenTo reports whether MCM has deleted this machine's bootstrap token since another one joined with it.
// MCM names a token for the first three of the five random characters that end a Machine's name.
func (m Machine) LostTokenTo(other Machine) bool {
	token := func(name string) string { return name[max(len(name)-5, 0):max(len(name)-2, 0)] }
	return m.Name != other.Name && token(m.Name) == token(other.Name) && other.Phase() == machinev1.MachineRunning &&
		other.Status.CurrentStatus.LastUpdateTime.After(m.CreationTimestamp.Time)
}
