package mcmspec

import (
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// MCM's own preservation keeps a failed machine in its set, where it takes the place of one that
// would serve, and is deleted when the set is emptied. So Furrow takes a kept machine out of its set.

// PreserveWhenFailed has MCM empty the machine's Node and keep its VM if it fails, where it would delete both.
func (ms *Machines) PreserveWhenFailed(machine world.Machine, preserve bool) {
	ms.edit(machine, false, func(m *machinev1.Machine) {
		if delete(m.Annotations, v1alpha1.AnnotationKeepWhenFailed); m.Annotations[world.AnnotationPreserve] == "when-failed" {
			delete(m.Annotations, world.AnnotationPreserve)
		}
		if preserve {
			metav1.SetMetaDataAnnotation(&m.ObjectMeta, world.AnnotationPreserve, "when-failed")
			m.Annotations[v1alpha1.AnnotationKeepWhenFailed] = "true"
		}
	})
}

// Detach takes a machine out of its set, which replaces it. The driver goes on with it, and taints its Node if that is or comes alive.
// With namesSet, the set stays an owner of the Machine, though not its controller.
func (ms *Machines) Detach(worker *v1alpha1.Worker, key record.Key, set *world.Set, machine world.Machine, namesSet bool, now time.Time, event effect.Event) {
	ms.edit(machine, false, func(m *machinev1.Machine) {
		if m.OwnerReferences = nil; namesSet {
			m.OwnerReferences = []metav1.OwnerReference{{APIVersion: machinev1.SchemeGroupVersion.String(), Kind: "MachineSet", Name: set.Name, UID: set.UID}}
		}
		for label := range set.Spec.Selector.MatchLabels {
			delete(m.Labels, label)
		}
		key.Label(&m.ObjectMeta)
		m.Labels[v1alpha1.LabelWorker] = worker.Name
		metav1.SetMetaDataAnnotation(&m.ObjectMeta, v1alpha1.AnnotationKept, text.Time(now))
		taints := &m.Spec.NodeTemplateSpec.Spec.Taints
		*taints = append(slices.Clone(*taints), corev1.Taint{Key: v1alpha1.TaintKept, Effect: corev1.TaintEffectNoSchedule})
	}, event)
}

// Release deletes a kept machine.
func (ms *Machines) Release(machine world.Machine, event effect.Event) {
	ms.writes[machine.Name] = &effect.Write{Before: machine.Machine, Events: []effect.Event{event}}
}

// StopGrowth keeps a set from replacing a machine that is taken out of it, and reports whether it already was kept from that.
func (g *Group) StopGrowth(set *world.Set) bool {
	g.stopped = set
	return metav1.HasLabel(set.ObjectMeta, world.LabelScaleUpDisabled)
}

// vacant reports whether a set still counts the machine that was taken out of it.
func vacant(set *world.Set) bool {
	return metav1.HasLabel(set.ObjectMeta, world.LabelScaleUpDisabled) && world.Count(set.Live) < set.Size()
}

// HasVacancy reports whether a set lacks a machine, and is kept from creating it.
func (g *Group) HasVacancy() bool { return slices.ContainsFunc(g.Sets, vacant) }

// staysStopped reports whether a set must go on creating nothing. It may again once it has been shrunk, or if the group needs the machine and the budget bears it.
func (g *Group) staysStopped(set *world.Set, halted bool, waiting func(*world.Set) int32) bool {
	shrinks := !g.md.Spec.Paused && (halted || set != g.CurrentSet()) || !g.Observed() || g.SpecChanges
	// Terminating machines count against the surge, which may have been lowered since they were told to go.
	crowded := halted && g.Terminating > 0
	return set == g.stopped || g.withdrawn(set) || vacant(set) && ((halted || set != g.WantedSet) && shrinks || crowded || g.md.Spec.Paused && g.hasSurplus() || waiting(set) > 0)
}

func (g *Group) hasSurplus() bool {
	return len(g.Active()) > 1 && g.SetReplicas > g.Replicas()-g.Record.Padding
}

// DropVacancy begins a step that takes a vacant place out of a paused group's surge, and reports whether there is one. A halt's way back drops a set in which nothing serves.
func (g *Group) DropVacancy(halted bool) bool {
	i := slices.IndexFunc(g.Sets, vacant)
	if i < 0 || halted && g.Sets[i].Ready() == 0 && g.ReadyOutside(g.BestOldSet()) == 0 || !g.WasParked() || !g.hasSurplus() || g.Busy() || !g.Observed() || g.SetReplicas != g.Kept() {
		return false
	}
	if g.Padded() {
		g.md.Spec.Replicas--
		g.Record.Padding--
	}
	g.stepping = g.Sets[i].Name
	g.keepSets()
	return true
}
