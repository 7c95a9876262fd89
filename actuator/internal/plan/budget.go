package plan

import (
	"slices"
	"strconv"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/furrow-dev/furrow/actuator/internal/world"
)

// The budget is kept against what MCM can still do unasked, not against what it
// has done: each group counts with the most machines it may reach, and the
// fewest ready ones it may leave.

// share is a budget: a pool's, or the part of it that one MD holds.
type share struct{ surge, unavailable int32 }

// resolve turns counts or percentages into counts, as MCM and Deployments do.
func resolve(surge, unavailable *intstr.IntOrString, size int32) share {
	scaled := func(value *intstr.IntOrString, roundUp bool) int32 {
		count, _ := intstr.GetScaledValueFromIntOrPercent(value, int(size), roundUp) // An unreadable value gives 0.
		return int32(min(max(count, 0), 1<<20))                                      //nolint:gosec // Bounded here.
	}
	s := share{scaled(surge, true), scaled(unavailable, false)}
	if s == (share{}) {
		s.unavailable = 1
	}
	return s
}

func shareOf(md *machinev1.MachineDeployment) share {
	if rolling := md.Spec.Strategy.RollingUpdate; rolling != nil && md.Spec.Strategy.Type == machinev1.RollingUpdateMachineDeploymentStrategyType {
		return resolve(rolling.MaxSurge, rolling.MaxUnavailable, md.Spec.Replicas)
	}
	return share{unavailable: md.Spec.Replicas} // Recreate removes everything first.
}

// give sets how MCM treats the group. A paused MD keeps its sets at replicas
// plus surge between them, and ignores maxUnavailable.
func (g *group) give(s share, paused bool) {
	if s == (share{}) {
		s.unavailable = 1 // What MCM would make of 0/0, said openly.
	}
	g.md.Spec.Paused = paused
	g.md.Spec.Strategy = machinev1.MachineDeploymentStrategy{
		Type: machinev1.RollingUpdateMachineDeploymentStrategyType,
		RollingUpdate: &machinev1.RollingUpdateMachineDeployment{UpdateConfiguration: machinev1.UpdateConfiguration{
			MaxSurge: new(intstr.FromInt32(s.surge)), MaxUnavailable: new(intstr.FromInt32(s.unavailable)),
		}},
	}
}

// peak returns the most machines, terminating ones included, that md lets the group reach.
func (g *group) peak(md *machinev1.MachineDeployment) int32 {
	size, surge := md.Spec.Replicas, shareOf(md).surge
	current := g.SetFor(&md.Spec.Template, md.Spec.Template.Spec.Class.Name)
	committed := world.Count(g.Strays)
	for _, set := range g.Sets {
		committed += max(set.Size(), world.Count(set.Live)) + world.Count(set.Terminating) + repairs(set)
	}
	peak := committed
	if !md.Spec.Paused {
		peak = max(peak, min(size+surge, committed+size-current.Size()))
	}
	// While paused or resized, MCM scales the sets without regard to terminating machines.
	if md.Spec.Paused || g.resized(size) {
		if g.total == current.Size() || !md.Spec.Paused && len(g.Active()) == 1 {
			surge = 0
		}
		peak = max(peak, size+surge+g.terminating)
	}
	return peak
}

func (g *group) resized(size int32) bool {
	return g.total == 0 || slices.ContainsFunc(g.Sets, func(set *world.Set) bool {
		last, known := set.Annotations[world.AnnotationDesiredReplicas]
		return known && set.Size() > 0 && last != strconv.Itoa(int(size))
	})
}

// floor returns the fewest ready machines that md lets the group fall to.
func (g *group) floor(md *machinev1.MachineDeployment) int32 {
	if md.DeletionTimestamp != nil {
		return 0
	}
	size := md.Spec.Replicas
	floor := min(g.ready, size)
	if current := g.SetFor(&md.Spec.Template, md.Spec.Template.Spec.Class.Name); !md.Spec.Paused && g.total > current.Size() {
		floor = min(floor, max(size-shareOf(md).unavailable, current.Ready()))
	}
	return floor
}

// desired returns the group's replicas without Furrow's own surge. A machine
// that is being moved counts where it was until both steps of its move are made.
func (g *group) desired() int32 {
	desired := g.size() - g.next.Padding
	for _, m := range g.moves {
		switch {
		case m.to == g && m.raised && !m.Released:
			desired--
		case m.from == g && m.Released && !m.raised:
			desired++
		}
	}
	return max(desired, 0)
}

func (p *pool) desired() (desired int32) {
	for _, g := range p.groups {
		desired += g.desired()
	}
	return desired
}

// budget returns what the whole pool may use.
func (p *pool) budget() share {
	if p.spec == nil {
		return resolve(new(intstr.FromInt32(1)), p.policy.MaxUnavailable, p.desired())
	}
	return resolve(p.spec.MaxSurge, p.spec.MaxUnavailable, max(p.desired(), 1))
}

// leaving returns how many machines are terminating, or will be once MCM has seen the group's size.
func (g *group) leaving() int32 { return g.terminating + max(g.total-g.size()-g.frozenSurge(), 0) }

// vacancies returns the places that the group's delete-first moves have freed,
// and keep for their new machines. It counts, since MCM may take any machine.
func (g *group) vacancies() (owed int32) {
	for _, m := range g.moves {
		tally(&owed, m.from == g && m.Released && !m.raised)
	}
	if owed == 0 {
		return 0
	}
	return max(owed-g.leaving(), 0)
}

// surgeLeft returns how many machines may still be added, leaving out what one group, which may be nil, holds.
func (p *pool) surgeLeft(except *group) int32 {
	left := p.budget().surge
	for _, g := range p.groups {
		if g != except {
			left -= max(max(g.peakBefore, g.peak(g.md))+g.vacancies()-g.desired(), 0)
		}
	}
	for _, m := range p.moves {
		if m.idle() && !m.DeleteFirst {
			left--
		}
	}
	return left
}

// readyAboveDesired leaves out padding, whose machines are on trial and may be dropped at any time.
func (g *group) readyAboveDesired() int32 {
	return min(g.floorBefore, g.floor(g.md), g.size()-max(g.next.Padding, 0), g.ready-g.unconfirmed()) - g.desired()
}

// arrived returns how many ready machines have come for ones that are yet to go. Only those may use the room.
func (p *pool) arrived() (count int32) {
	for _, g := range p.groups {
		count += max(g.readyAboveDesired(), 0)
	}
	return count
}

// readyToSpare returns how many ready machines may still be removed. One
// group, which may be nil, counts as whole, since its share covers its own gaps.
func (p *pool) readyToSpare(except *group) int32 {
	spare := p.budget().unavailable
	for _, g := range p.groups {
		if g != except {
			spare += min(g.readyAboveDesired(), 0)
		}
	}
	for _, m := range p.moves {
		if m.idle() && m.DeleteFirst && m.costsReady() {
			spare--
		}
	}
	return spare
}
