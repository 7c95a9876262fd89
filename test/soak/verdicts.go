package main

import (
	"fmt"
	"maps"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

func (s *site) seeWorker(w *v1alpha1.Worker, gone bool) {
	before := s.worker
	if gone {
		s.note(s.name, "the Worker is gone")
		s.check(noVMAstray, len(s.vms)+len(s.machines)+len(s.groups) == 0, s.name,
			"the Worker is gone, and leaves %d VMs, %d Machines and %d groups", len(s.vms), len(s.machines), len(s.groups))
		s.worker = nil
		clear(s.pools)
		return
	}
	if s.worker = w; before == nil {
		before = &v1alpha1.Worker{}
	}
	if w.Generation != before.Generation {
		spec := w.Spec.DeepCopy()
		spec.Hibernated = spec.Hibernated || w.DeletionTimestamp != nil // Both ask for no machine at all.
		s.specs[w.Generation] = spec
		s.note(s.name, "generation %d: %s", w.Generation, describe(spec))
		s.seeSpec(spec)
	}
	if !equality.Semantic.DeepEqual(before.Status, w.Status) && w.Status.ObservedGeneration > 0 {
		s.seeStatus(&before.Status, &w.Status)
		s.seeOutageReport(&before.Status, &w.Status, s.changed)
	}
}

// seeStatus holds each verdict to the cluster as it was at that very write, and to the generation that it names.
func (s *site) seeStatus(before, status *v1alpha1.WorkerStatus) {
	spec := s.specs[status.ObservedGeneration]
	declares := func(before, now []metav1.Condition) bool {
		was := meta.FindStatusCondition(before, v1alpha1.ConditionReady)
		return meta.IsStatusConditionTrue(now, v1alpha1.ConditionReady) && !s.justScaled() &&
			(was == nil || was.Status != metav1.ConditionTrue || was.ObservedGeneration != status.ObservedGeneration)
	}
	latest := status.ObservedGeneration == s.worker.Generation
	s.note(s.name, "status of generation %d: %s", status.ObservedGeneration, describeStatus(status))
	for _, pool := range status.Pools {
		var was []metav1.Condition
		if i := slices.IndexFunc(before.Pools, func(p v1alpha1.PoolStatus) bool { return p.Name == pool.Name }); i >= 0 {
			was = before.Pools[i].Conditions
		}
		if declares(was, pool.Conditions) {
			gaps := s.poolGaps(spec, pool.Name)
			s.check(doneMeansDone, len(gaps) == 0, s.name, "pool %s is Ready, but %q", pool.Name, gaps)
			if latest {
				s.closeLedger(pool.Name)
			}
		}
		if meta.IsStatusConditionTrue(was, v1alpha1.ConditionRollingUpdate) && !meta.IsStatusConditionTrue(pool.Conditions, v1alpha1.ConditionRollingUpdate) {
			old := s.outdated(spec, pool.Name)
			s.check(doneMeansDone, len(old) == 0, s.name, "the roll of pool %s is over, but %q are left", pool.Name, old)
		}
		if meta.IsStatusConditionTrue(pool.Conditions, v1alpha1.ConditionRollingUpdate) {
			s.check(doneMeansDone, meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionRollingUpdate), s.name, "pool %s rolls, and the Worker does not", pool.Name)
		}
		if !meta.IsStatusConditionTrue(pool.Conditions, v1alpha1.ConditionReady) {
			vague := slices.ContainsFunc(pool.Blockers, func(b v1alpha1.Blocker) bool { return b.Reason == "" || b.Message == "" || b.Since.IsZero() })
			s.check(namedWaits, len(pool.Blockers) > 0 && !vague, s.name, "pool %s is not Ready, and has the blockers %v", pool.Name, pool.Blockers)
		}
	}
	if declares(before.Conditions, status.Conditions) {
		gaps := s.gaps(spec)
		s.check(doneMeansDone, len(gaps) == 0, s.name, "the Worker is Ready, but %q", gaps)
		if latest {
			for name := range s.pools {
				s.closeLedger(name)
			}
		}
	}
}

// wanted returns a pool that is to have machines, or nil.
func wanted(spec *v1alpha1.WorkerSpec, name string) *v1alpha1.Pool {
	if i := slices.IndexFunc(spec.Pools, func(p v1alpha1.Pool) bool { return p.Name == name }); i >= 0 && !spec.Hibernated {
		return &spec.Pools[i]
	}
	return nil
}

func (s *site) outdated(spec *v1alpha1.WorkerSpec, name string) (old []string) {
	pool := wanted(spec, name)
	for _, m := range s.machinesOf(name) {
		if pool != nil && m.image != pool.MachineImage.Version {
			old = append(old, m.Name)
		}
	}
	return old
}

// gaps lists what keeps a spec from being in place.
func (s *site) gaps(spec *v1alpha1.WorkerSpec) (gaps []string) {
	for name := range s.pools {
		gaps = append(gaps, s.poolGaps(spec, name)...)
	}
	return gaps
}

func (s *site) poolGaps(spec *v1alpha1.WorkerSpec, name string) (gaps []string) {
	gap := func(format string, args ...any) { gaps = append(gaps, fmt.Sprintf(format, args...)) }
	pool, machines := wanted(spec, name), s.machinesOf(name)
	if pool == nil {
		pool = &v1alpha1.Pool{}
	}
	if size := s.pools[name].sizeAt(int(pool.Minimum)); len(machines) != size {
		gap("pool %s has %d machines for %d", name, len(machines), size)
	}
	for _, m := range machines {
		switch {
		case !m.ready():
			gap("%s is %q, leaving=%t", m.Name, m.Status.CurrentStatus.Phase, m.leaving())
		case s.vms[m.Name] == nil:
			gap("%s has no VM", m.Name)
		case !m.fits(pool):
			gap("%s has image %s in %s", m.Name, m.image, m.zone)
		case m.Spec.NodeTemplateSpec.Labels[editedLabel] != string(pool.Labels[editedLabel]):
			gap("%s has an old label", m.Name)
		}
	}
	for _, zone := range pool.Zones {
		if !slices.ContainsFunc(slices.Collect(maps.Values(s.sets)), func(set *machinev1.MachineSet) bool {
			md, class := s.groups[set.Labels["name"]], set.Spec.Template.Spec.Class.Name
			return md != nil && md.Labels[v1alpha1.LabelPool] == name && md.Spec.Template.Spec.Class.Name == class && md.Spec.Replicas == set.Spec.Replicas &&
				s.classes[class].Zone == zone && s.classes[class].Image.Version == pool.MachineImage.Version
		}) {
			gap("pool %s lacks the wanted set in %s", name, zone)
		}
	}
	return gaps
}

func describe(spec *v1alpha1.WorkerSpec) (text string) {
	for _, p := range spec.Pools {
		text += fmt.Sprintf("%s{%d in %v, image %s, budget %s/%s, paused=%t} ", p.Name, p.Minimum, p.Zones, p.MachineImage.Version, p.MaxSurge, p.MaxUnavailable, p.Rollout.Paused)
	}
	return text + fmt.Sprintf("hibernated=%t", spec.Hibernated)
}

func describeStatus(status *v1alpha1.WorkerStatus) (text string) {
	for _, c := range status.Conditions {
		text += fmt.Sprintf("%s=%s(%s) ", c.Type, c.Status, c.Reason)
	}
	for _, pool := range status.Pools {
		text += fmt.Sprintf("| %s %v ", pool.Name, pool.Counts)
		for _, b := range pool.Blockers {
			text += fmt.Sprintf("%s(%s: %s) ", b.Reason, b.Machine, b.Message)
		}
	}
	return text
}
