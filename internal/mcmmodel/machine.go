package mcmmodel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (m *Model) machinesOf(set *machinev1.MachineSet) (live, terminating []*machinev1.Machine) {
	for i := range m.Machines {
		switch machine := &m.Machines[i]; {
		case !metav1.IsControlledBy(machine, set):
		case machine.DeletionTimestamp != nil:
			terminating = append(terminating, machine)
		default:
			live = append(live, machine)
		}
	}
	return live, terminating
}

// SyncSet creates and deletes a set's machines.
func (m *Model) SyncSet(name string) {
	i := index(m.Sets, name)
	if i < 0 {
		return
	}
	set := &m.Sets[i]
	live, terminating := m.machinesOf(set)
	want := int(set.Spec.Replicas)
	if set.DeletionTimestamp != nil {
		want = 0
	}
	if len(set.Finalizers) == 0 || set.DeletionTimestamp != nil {
		update(m, &m.Sets, name, func(s *machinev1.MachineSet) {
			if s.Finalizers = []string{finalizer}; s.DeletionTimestamp != nil && len(live)+len(terminating) == 0 {
				s.Finalizers = nil
			}
		})
	}
	if len(live) > want {
		slices.SortStableFunc(live, m.removalOrder)
	}
	for i, machine := range live {
		if i < len(live)-want || m.replaceable(machine) || machine.Annotations[AnnotationMarkedForDeletion] != "" {
			remove(m, &m.Machines, machine.Name)
			m.SetPhase(machine.Name, machinev1.MachineTerminating)
		} else if want := &set.Spec.Template.Spec; !sameOnNodes(&machine.Spec.NodeTemplateSpec, &want.NodeTemplateSpec) || healthTimeout(&machine.Spec) != healthTimeout(want) {
			update(m, &m.Machines, machine.Name, func(next *machinev1.Machine) {
				next.Spec.NodeTemplateSpec, next.Spec.MachineConfiguration = want.NodeTemplateSpec, want.MachineConfiguration
			})
		}
	}
	if metav1.HasLabel(set.ObjectMeta, "node.machine.sapcloud.io/scale-up-disabled") {
		return
	}
	for range want - len(live) {
		create(m, &m.Machines, &machinev1.Machine{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: set.Namespace, Name: machineName(name, m.Version), Labels: set.Spec.Template.Labels, Finalizers: []string{finalizer},
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(set, machinev1.SchemeGroupVersion.WithKind("MachineSet"))},
			},
			Spec: set.Spec.Template.Spec,
		})
	}
}

// AnnotationMarkedForDeletion is on a machine that Gardener's autoscaler has named. Its set deletes it, whatever the replicas say.
const AnnotationMarkedForDeletion = "machine.sapcloud.io/marked-for-deletion-time"

// machineName sorts by age. MCM takes a bootstrap token's name from the fifth to third last
// characters, so two machines share one about as seldom as in the real thing.
func machineName(set string, version int) string { return fmt.Sprintf("%s-%05dxx", set, version) }

// healthTimeout is the machine's own, or the default of MCM's flag.
func healthTimeout(spec *machinev1.MachineSpec) time.Duration {
	if spec.MachineConfiguration == nil || spec.MachineHealthTimeout == nil {
		return 10 * time.Minute
	}
	return spec.MachineHealthTimeout.Duration
}

func sameOnNodes(a, b *machinev1.NodeTemplateSpec) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations) && slices.Equal(a.Spec.Taints, b.Spec.Taints)
}

// removalOrder puts preserved machines last. It then goes by priority, then the worst phase, then the oldest.
func (m *Model) removalOrder(a, b *machinev1.Machine) int {
	preservedUntil := func(machine *machinev1.Machine) time.Time {
		if !m.preserved(machine) {
			return time.Time{}
		}
		return machine.Status.CurrentStatus.PreserveExpiryTime.Time
	}
	priority := func(machine *machinev1.Machine) int {
		value, _ := strconv.Atoi(cmp.Or(machine.Annotations["machinepriority.machine.sapcloud.io"], "3"))
		return value
	}
	health := func(machine *machinev1.Machine) int {
		return slices.Index([]machinev1.MachinePhase{
			machinev1.MachineFailed, machinev1.MachineCrashLoopBackOff, machinev1.MachineUnknown, machinev1.MachinePending, machinev1.MachineRunning,
		}, machine.Status.CurrentStatus.Phase)
	}
	return cmp.Or(preservedUntil(a).Compare(preservedUntil(b)), cmp.Compare(priority(a), priority(b)),
		cmp.Compare(health(a), health(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
}

// SetPhase puts a machine in a phase. Unknown is a node that has died.
func (m *Model) SetPhase(name string, phase machinev1.MachinePhase) {
	update(m, &m.Machines, name, func(machine *machinev1.Machine) {
		if machine.Status.CurrentStatus.Phase == phase {
			return
		}
		now := metav1.NewTime(m.Now)
		machine.Status.CurrentStatus.Phase, machine.Status.CurrentStatus.LastUpdateTime = phase, now
		machine.Status.LastOperation = machinev1.LastOperation{LastUpdateTime: now}
		switch phase {
		case machinev1.MachineCrashLoopBackOff:
			machine.Status.LastOperation = machinev1.LastOperation{
				Type: machinev1.MachineOperationCreate, State: machinev1.MachineStateFailed, ErrorCode: "ResourceExhausted", Description: "no capacity", LastUpdateTime: now,
			}
		case machinev1.MachinePending:
			machine.Spec.ProviderID = "model://" + name
			metav1.SetMetaDataLabel(&machine.ObjectMeta, machinev1.NodeLabelKey, m.NodePrefix+name)
		case machinev1.MachineRunning:
			machine.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: now}}
		case machinev1.MachineUnknown:
			machine.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: now}}
		case machinev1.MachineTerminating:
			if machine.Status.LastOperation.Description = stepDrain; m.Leased != nil {
				machine.Status.LastOperation.Description = stepBeforeDrain
			}
		default:
		}
	})
}

// StepMachine moves a machine on by one phase. Like MCM, it can do nothing without the machine's class.
func (m *Model) StepMachine(name string) {
	i := index(m.Machines, name)
	if i < 0 {
		return
	}
	machine := &m.Machines[i]
	class := index(m.Classes, machine.Spec.Class.Name)
	if class < 0 || m.stepPreservation(machine) {
		return
	}
	fate := Joins
	if m.Cloud != nil {
		fate = m.Cloud(&m.Classes[class])
	}
	config := machine.Spec.MachineConfiguration
	late := config != nil && config.MachineCreationTimeout != nil && m.Now.Sub(machine.CreationTimestamp.Time) > config.MachineCreationTimeout.Duration
	switch phase := machine.Status.CurrentStatus.Phase; {
	case machine.DeletionTimestamp != nil && phase != machinev1.MachineTerminating:
		m.SetPhase(name, machinev1.MachineTerminating)
	case machine.DeletionTimestamp != nil:
		m.stepDeletion(machine)
	case phase == machinev1.MachineRunning, phase == machinev1.MachineFailed:
	case phase == machinev1.MachineUnknown && m.CutOff[name] && m.Now.Sub(machine.Status.CurrentStatus.LastUpdateTime.Time) <= healthTimeout(&machine.Spec):
	case phase == machinev1.MachinePending && fate != NeverJoins:
		m.SetPhase(name, machinev1.MachineRunning)
	case phase == machinev1.MachineUnknown, late && phase == machinev1.MachinePending:
		m.SetPhase(name, machinev1.MachineFailed)
	case phase != machinev1.MachinePending && fate == SoldOut:
		m.SetPhase(name, machinev1.MachineCrashLoopBackOff)
	default:
		m.SetPhase(name, machinev1.MachinePending)
	}
}

func (m *Model) stepDeletion(machine *machinev1.Machine) {
	beforeDrain := m.Leased != nil && machine.Status.LastOperation.Description == stepBeforeDrain
	switch {
	case beforeDrain && m.Leased(machine):
	case m.Drain == nil || m.Drain(machine):
		update(m, &m.Machines, machine.Name, func(next *machinev1.Machine) { next.Finalizers = nil })
	case beforeDrain:
		update(m, &m.Machines, machine.Name, func(next *machinev1.Machine) { next.Status.LastOperation.Description = stepDrain })
	}
}
