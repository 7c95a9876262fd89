package mcmspec

import (
	"cmp"
	"math"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// Force makes MCM delete a machine's pods without grace, and detach their disks.
func (ms *Machines) Force(machine world.Machine) {
	if !machine.Forced() {
		ms.edit(machine, false, func(m *machinev1.Machine) { metav1.SetMetaDataLabel(&m.ObjectMeta, world.LabelForceDeletion, "True") })
	}
}

// KeepDraining takes from a deleted Machine the settings by which MCM would end its drain. No edit of the MD reaches
// a deleted Machine. An unset value stands for MCM's own two hours, and Wake may have taken one off the retries.
func (ms *Machines) KeepDraining(machine world.Machine) {
	if config := machine.Spec.MachineConfiguration; config == nil || config.MachineDrainTimeout == nil || config.MachineDrainTimeout.Duration < endlessDrain ||
		config.MaxEvictRetries == nil || *config.MaxEvictRetries < math.MaxInt32-1 {
		ms.edit(machine, true, func(m *machinev1.Machine) {
			m.Spec.MachineConfiguration = cmp.Or(m.Spec.MachineConfiguration, &machinev1.MachineConfiguration{})
			neverGiveUp(m.Spec.MachineConfiguration)
		})
	}
}

// RefreshConditions tells MCM that a deleted Machine's Node is Ready. It stops copying the conditions at the deletion, and
// forces a drain after five minutes by that stale copy. If the Machine has a write already, that one brings the next pass.
func (ms *Machines) RefreshConditions(machine world.Machine, node target.Node, now time.Time) {
	if ms.writes[machine.Name] != nil {
		return
	}
	after, stale := machine.DeepCopy(), false
	for i := range after.Status.Conditions {
		switch condition := &after.Status.Conditions[i]; {
		case condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue:
			*condition, stale = corev1.NodeCondition{Type: condition.Type, Status: corev1.ConditionTrue, LastTransitionTime: record.Stamp(node.Since)}, true
		case condition.Type == target.ConditionReadonlyFilesystem && condition.Status != corev1.ConditionFalse && node.ReadOnlySince.IsZero():
			*condition, stale = corev1.NodeCondition{Type: condition.Type, Status: corev1.ConditionFalse, LastTransitionTime: record.Stamp(now)}, true
		}
	}
	if stale {
		ms.writes[machine.Name] = &effect.Write{Before: machine.Machine, After: after, Status: true}
	}
}

// ForgetNode makes MCM delete a machine's VM without its Node. It tries for ever to detach a Node's
// disks and to delete the Node, and skips both for a Machine that names none.
func (ms *Machines) ForgetNode(machine world.Machine, event effect.Event) {
	ms.edit(machine, false, func(m *machinev1.Machine) { delete(m.Labels, machinev1.NodeLabelKey) }, event)
}

// SkipToVM moves a deletion past the detaching of disks, at which a driver without a cluster crashes.
func (ms *Machines) SkipToVM(machine world.Machine) {
	after := machine.DeepCopy()
	after.Status.LastOperation.Description = "The cluster is gone. " + world.DeleteVM
	ms.writes[machine.Name] = &effect.Write{Before: machine.Machine, After: after, Status: true}
}
