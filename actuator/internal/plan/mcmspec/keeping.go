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
func (ms *Machines) Detach(worker *v1alpha1.Worker, key record.Key, set *world.Set, machine world.Machine, now time.Time, event effect.Event) {
	ms.edit(machine, false, func(m *machinev1.Machine) {
		m.OwnerReferences = nil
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

// staysStopped reports whether a set must go on creating nothing. It may again once MCM has shrunk it, or will not and the pool has room.
func (g *Group) staysStopped(set *world.Set, pool Around, halted bool) bool {
	if !metav1.HasLabel(set.ObjectMeta, world.LabelScaleUpDisabled) || world.Count(set.Live) >= set.Size() {
		return set == g.stopped
	}
	shrinks := !g.md.Spec.Paused || !g.Observed() || g.SpecChanges
	return set == g.stopped || (halted || set != g.WantedSet) && shrinks || pool.OverSurge() && (halted || pool.ExcessWillGo())
}
