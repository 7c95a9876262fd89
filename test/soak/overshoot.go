package main

import (
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// MCM sometimes repeats a step before it has counted the last one, and so makes machines that nobody ordered.
// That is not Furrow's fault. The excuse has limits, or any fault of Furrow's could pass for it.
const (
	// A run may have freeOvershoots, and one more for every machinesPerOvershoot that it creates.
	freeOvershoots       = 2
	machinesPerOvershoot = 20
)

// duplicates reports whether a machine is past what its own set has ordered, by at most as many again.
func (s *site) duplicates(m *machine) bool {
	owner := metav1.GetControllerOf(m)
	if owner == nil || s.sets[owner.Name] == nil {
		return false
	}
	set := s.sets[owner.Name]
	past := s.countOf(m.pool, func(other *machine) bool {
		return metav1.IsControlledBy(other, set) && !other.leaving() && !other.failed
	}) - int(set.Spec.Replicas)
	return past > 0 && past <= max(int(set.Spec.Replicas), 1)
}

func (s *site) countIn(md *machinev1.MachineDeployment, counts func(*machine) bool) int {
	return s.countOf(md.Labels[v1alpha1.LabelPool], func(m *machine) bool { return m.Labels["name"] == md.Name && counts(m) })
}

func surgeOf(md *machinev1.MachineDeployment) int {
	return md.Spec.Strategy.RollingUpdate.MaxSurge.IntValue()
}

// pastShare returns how many machines a group has beyond the replicas and the surge that Furrow gave it.
func (s *site) pastShare(md *machinev1.MachineDeployment) int {
	return s.countIn(md, (*machine).budgeted) - int(md.Spec.Replicas) - surgeOf(md)
}

// overshoots reports whether MCM has raised a new set twice for the same room. That takes an unpaused
// roll, is never so for the first machine of a set, and adds at most the group's surge again.
func (s *site) overshoots(md *machinev1.MachineDeployment, m *machine) bool {
	old := s.countIn(md, func(other *machine) bool { return other.Spec.Class.Name != m.Spec.Class.Name })
	fresh := s.countIn(md, func(other *machine) bool { return other.Spec.Class.Name == m.Spec.Class.Name })
	past := s.pastShare(md)
	return !md.Spec.Paused && old > 0 && fresh > 1 && past > 0 && past <= max(surgeOf(md), 1)
}

// overshot returns how many such machines still keep their groups past their shares.
func (s *site) overshot(pool string) (count int) {
	for _, md := range s.groups {
		if md.Labels[v1alpha1.LabelPool] == pool {
			count += min(max(s.pastShare(md), 0), s.countIn(md, func(m *machine) bool { return m.overshot }))
		}
	}
	return count
}

// judgeOvershoots holds the whole run to the rate at which MCM overshoots by itself.
func (j *judge) judgeOvershoots() {
	var created, excused int
	for _, s := range j.sites {
		created, excused = created+s.created, excused+s.excused
	}
	limit := freeOvershoots + created/machinesPerOvershoot
	j.check(oneBudget, excused <= limit, "", "%d of %d machines were put down to MCM's overshoot, and at most %d may be", excused, created, limit)
}
