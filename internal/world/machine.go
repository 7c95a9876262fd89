package world

import (
	"slices"
	"strconv"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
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
	Sighting Sighting
}

// Class returns the name of the machine's class.
func (m Machine) Class() string { return m.Spec.Class.Name }

// NodeTemplate returns what MCM's driver puts on the machine's Node.
func (m Machine) NodeTemplate() machinev1.NodeTemplateSpec { return m.Spec.NodeTemplateSpec }

// HasVM reports whether the cloud has named a VM for the machine.
func (m Machine) HasVM() bool { return m.Spec.ProviderID != "" }

// LastWord returns MCM's description of its last operation, which quotes the cloud's error.
func (m Machine) LastWord() string { return m.Operation().Description }

// Interrupted reports whether the cloud has said that it takes the machine.
func (m Machine) Interrupted() bool {
	_, noticed := m.Time(v1alpha1.AnnotationNoticeInterruption)
	return noticed
}

// Claimed reports whether the driver has picked the machine up.
func (m Machine) Claimed() bool { return slices.Contains(m.Finalizers, FinalizerManager) }

// DeletionUnclaimed reports whether the machine is deleted and the driver has not begun on it.
func (m Machine) DeletionUnclaimed() bool {
	return m.DeletionTimestamp != nil && m.Claimed() &&
		(m.mcmPhase() != machinev1.MachineTerminating || m.Status.LastOperation.Description == stepUnclaimed)
}

// CloudFailed reports whether the driver's last call for this machine failed.
func (m Machine) CloudFailed() bool {
	operation := m.Operation()
	if operation.State != machinev1.MachineStateFailed {
		return false
	}
	if m.Terminating() {
		return operation.Type == machinev1.MachineOperationDelete && m.Phase() != Draining
	}
	return m.Starting() && (m.mcmPhase() != machinev1.MachineFailed || operation.ErrorCode != "")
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
	return m.Name != other.Name && token(m.Name) == token(other.Name) && other.mcmPhase() == machinev1.MachineRunning &&
		other.Status.CurrentStatus.LastUpdateTime.After(m.CreationTimestamp.Time)
}
