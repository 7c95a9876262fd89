package mcmspec

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// firstToGo is the priority of a machine that MCM should remove before the others of its set.
const firstToGo = 1

// Machines collects the writes to one pool's Machines. Each gets at most one in a pass.
type Machines struct {
	writes map[string]*effect.Write
	// chosen names the machines that this plan wants removed first.
	chosen map[string]bool
	// eager are the machines that a person has given a priority as low as that of a chosen one.
	eager []world.Machine
}

// NewMachines returns no writes yet for the machines of some groups.
func NewMachines(groups []*world.Group) *Machines {
	ms := &Machines{writes: map[string]*effect.Write{}, chosen: map[string]bool{}}
	for _, g := range groups {
		for machine := range g.Machines() {
			if machine.Priority() <= firstToGo && !machine.Terminating() && !machine.Chosen() && !machine.MarkedByAutoscaler() {
				ms.eager = append(ms.eager, machine)
			}
		}
	}
	return ms
}

// Writes returns those that change something, by name.
func (ms *Machines) Writes() (writes []effect.Write) {
	for _, name := range slices.Sorted(maps.Keys(ms.writes)) {
		if write := ms.writes[name]; write.After == nil || !equality.Semantic.DeepEqual(write.Before, write.After) {
			writes = append(writes, *write)
		}
	}
	return writes
}

// edit adds a change to a machine's write. The write stays routine unless one of its changes needs uncached reads.
func (ms *Machines) edit(machine world.Machine, routine bool, change func(*machinev1.Machine), events ...effect.Event) {
	write := ms.writes[machine.Name]
	if write == nil {
		write = &effect.Write{Before: machine.Machine, After: machine.DeepCopy(), Routine: true}
		ms.writes[machine.Name] = write
	}
	if after, kept := write.After.(*machinev1.Machine); kept {
		change(after)
	}
	write.Routine, write.Events = write.Routine && routine, append(write.Events, events...)
}

// Annotate sets an annotation that does no harm if it rests on a stale view.
func (ms *Machines) Annotate(machine world.Machine, key, value string, events ...effect.Event) {
	ms.edit(machine, true, func(m *machinev1.Machine) { metav1.SetMetaDataAnnotation(&m.ObjectMeta, key, value) }, events...)
}

// Unannotate undoes Annotate.
func (ms *Machines) Unannotate(machine world.Machine, key string) {
	ms.edit(machine, true, func(m *machinev1.Machine) { delete(m.Annotations, key) })
}

// AnnotateConfirmed sets an annotation only on uncached reads, and only if the Machine has not changed since.
func (ms *Machines) AnnotateConfirmed(machine world.Machine, key, value string, events ...effect.Event) {
	ms.edit(machine, false, func(m *machinev1.Machine) { metav1.SetMetaDataAnnotation(&m.ObjectMeta, key, value) }, events...)
}

// Record stores how far a machine has come with the steps before its drain.
func (ms *Machines) Record(machine world.Machine, departure record.Departure, events ...effect.Event) {
	ms.edit(machine, false, func(m *machinev1.Machine) { departure.Store(&m.ObjectMeta) }, events...)
}

// Delete starts a machine's drain. Its set replaces it at once, in the same place.
func (ms *Machines) Delete(g *Group, machine world.Machine, event effect.Event) {
	ms.writes[machine.Name] = &effect.Write{Before: machine.Machine, Events: []effect.Event{event}}
	g.Discount()
	g.peakBefore++
}

// Deletes reports whether this plan deletes the machine.
func (ms *Machines) Deletes(machine world.Machine) bool {
	write := ms.writes[machine.Name]
	return write != nil && write.After == nil
}

// Choose makes a machine the first that MCM removes from its set, and reports whether it already was.
// The mark must go ahead of the lowering by a pass, so that MCM has seen it when it picks the machine.
func (ms *Machines) Choose(machine world.Machine, cause record.Cause) bool {
	ms.KeepChosen(machine)
	priority := firstToGo
	for _, other := range ms.eager {
		if other.Name != machine.Name && other.Class() == machine.Class() {
			priority = min(priority, other.Priority()-1)
		}
	}
	if machine.Chosen() && machine.Priority() <= priority {
		return true
	}
	ms.AnnotateConfirmed(machine, world.AnnotationPriority, strconv.Itoa(priority))
	ms.AnnotateConfirmed(machine, v1alpha1.AnnotationLeaving, string(cause))
	return false
}

// KeepChosen says that the plan has a use for a machine's mark, or will have.
func (ms *Machines) KeepChosen(machine world.Machine) { ms.chosen[machine.Name] = true }

// Chosen reports whether this plan wants the machine removed first.
func (ms *Machines) Chosen(machine world.Machine) bool { return ms.chosen[machine.Name] }

// Unchoose takes Furrow's marks off a machine that stays after all.
func (ms *Machines) Unchoose(machine world.Machine) {
	cause, marked := machine.Annotations[v1alpha1.AnnotationLeaving]
	if !marked {
		return
	}
	ms.edit(machine, false, func(m *machinev1.Machine) {
		delete(m.Annotations, v1alpha1.AnnotationLeaving)
		if cause == string(record.CauseHibernation) {
			delete(m.Labels, world.LabelForceDeletion)
		}
		if machine.Priority() <= firstToGo && !machine.MarkedByAutoscaler() {
			m.Annotations[world.AnnotationPriority] = strconv.Itoa(world.DefaultPriority)
		}
	})
}

// Wake makes MCM try a machine again now. Only a change of the spec wakes it, so this flips the lowest bit of a count of retries. The set puts that back.
func (ms *Machines) Wake(machine world.Machine) {
	ms.edit(machine, true, func(m *machinev1.Machine) {
		m.Spec.MachineConfiguration = cmp.Or(m.Spec.MachineConfiguration, &machinev1.MachineConfiguration{})
		m.Spec.MaxEvictRetries = new(*cmp.Or(m.Spec.MaxEvictRetries, new(int32(math.MaxInt32-1))) ^ 1)
	})
}

// RememberRefusal records a lack of capacity that the driver did not know for one, until a Node joins. Only
// after ResourceExhausted does a driver remove the failed VM, which otherwise passes for one that never joins.
func (ms *Machines) RememberRefusal(machine world.Machine, noCapacity bool) {
	const longest = 4 << 10 // This has room for the cloud's own code, which follows the request's URL and status.
	switch remembered, operation := metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationRefusal), machine.Status.LastOperation; {
	case remembered && !machine.AwaitsNode() && !machine.Terminating():
		ms.edit(machine, true, func(m *machinev1.Machine) { delete(m.Annotations, v1alpha1.AnnotationRefusal) })
	case !remembered && noCapacity && machine.AwaitsNode() && operation.ErrorCode != "ResourceExhausted":
		ms.Annotate(machine, v1alpha1.AnnotationRefusal, text.Clip(operation.Description, longest))
	}
}

// AnnotateAsSeen is Annotate for a mark that a stale view must not set back. It needs no uncached reads.
func (ms *Machines) AnnotateAsSeen(machine world.Machine, key, value string) {
	ms.Annotate(machine, key, value)
	write := ms.writes[machine.Name]
	write.Locked = write.After != nil
}
