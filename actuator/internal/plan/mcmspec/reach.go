package mcmspec

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// Share is a budget: a pool's, or the part of it that one MD has.
type Share struct{ Surge, Unavailable int32 }

// None reports whether the share allows nothing.
func (s Share) None() bool { return s == Share{} }

// Resolve turns counts or percentages into counts, as MCM and Deployments do.
func Resolve(surge, unavailable *intstr.IntOrString, size int32) Share {
	scaled := func(value *intstr.IntOrString, roundUp bool) int32 {
		count, _ := intstr.GetScaledValueFromIntOrPercent(value, int(size), roundUp) // An unreadable value gives 0.
		return int32(min(max(count, 0), 1<<20))
	}
	if s := (Share{scaled(surge, true), scaled(unavailable, false)}); !s.None() {
		return s
	}
	return Share{Unavailable: 1}
}

func shareOf(md *machinev1.MachineDeployment) Share {
	if rolling := md.Spec.Strategy.RollingUpdate; rolling != nil && md.Spec.Strategy.Type == machinev1.RollingUpdateMachineDeploymentStrategyType {
		return Resolve(rolling.MaxSurge, rolling.MaxUnavailable, md.Spec.Replicas)
	}
	return Share{Unavailable: md.Spec.Replicas} // The strategy Recreate removes everything first.
}

// Share returns what the group may use of the pool's budget.
func (g *Group) Share() Share { return shareOf(g.md) }

// Peak returns the most machines, terminating ones included, that MCM may reach with the MD as planned.
func (g *Group) Peak() int32 { return g.peak(g.md) }

// Floor returns the fewest ready machines that MCM may leave with the MD as planned.
func (g *Group) Floor() int32 { return g.floor(g.md) }

// Most is Peak, but also covers the time until MCM has seen this plan's write.
func (g *Group) Most() int32 { return max(g.peakBefore, g.Peak()) }

// FewestReady is Floor, but also covers the time until MCM has seen this plan's write.
func (g *Group) FewestReady() int32 { return min(g.floorBefore, g.Floor()) }

func (g *Group) peak(md *machinev1.MachineDeployment) int32 {
	size, surge := md.Spec.Replicas, shareOf(md).Surge
	current := g.SetFor(&md.Spec.Template, md.Spec.Template.Spec.Class.Name)
	committed := seq.Len(g.Strays)
	for _, set := range g.Sets {
		committed += max(set.Size(), seq.Len(set.Live)) + seq.Len(set.Terminating) + repairs(set)
	}
	peak := committed
	if !md.Spec.Paused {
		peak = max(peak, min(size+surge, committed+size-current.Size()))
	}
	// While an MD is paused or has a new size, MCM scales its sets without regard to terminating machines.
	if md.Spec.Paused || g.resized(size) {
		if g.SetReplicas == current.Size() || !md.Spec.Paused && len(g.Active()) == 1 {
			surge = 0 // A single set simply gets the MD's size.
		}
		peak = max(peak, size+surge+g.Terminating)
	}
	return peak
}

// repairs counts the failed machines that a set is about to delete, and to replace at once.
func repairs(set *world.Set) int32 {
	return max(seq.Count(set.Live, world.Machine.DueForRepair)-max(seq.Len(set.Live)-set.Size(), 0), 0)
}

func (g *Group) floor(md *machinev1.MachineDeployment) int32 {
	if md.DeletionTimestamp != nil {
		return 0
	}
	size := md.Spec.Replicas
	floor := min(g.Ready, size)
	if current := g.SetFor(&md.Spec.Template, md.Spec.Template.Spec.Class.Name); !md.Spec.Paused && g.SetReplicas > current.Size() {
		floor = min(floor, max(size-shareOf(md).Unavailable, current.Ready()))
	}
	// MCM picks the set that gives a machine up, so that may be a ready one.
	if over := g.SetReplicas - size - shareOf(md).Surge; md.Spec.Paused && over > 0 && len(g.Active()) > 1 {
		floor = min(floor, max(g.Ready-over, 0))
	}
	return floor
}

// resized reports whether MCM takes a size for a new one. It compares with the size that it noted on each set.
func (g *Group) resized(size int32) bool {
	return g.SetReplicas == 0 || slices.ContainsFunc(g.Sets, func(set *world.Set) bool {
		last, known := set.Annotations[world.AnnotationDesiredReplicas]
		return known && set.Size() > 0 && last != strconv.Itoa(int(size))
	})
}

// OneSet reports whether one set has all the machines. With two, MCM spreads a change of replicas as it likes.
func (g *Group) OneSet() bool { return g.SetReplicas == g.CurrentSet().Size() }

// Rolling reports whether MCM is free to roll the group to the wanted class.
func (g *Group) Rolling() bool { return !g.md.Spec.Paused && g.OnWantedClass() && g.Old() > 0 }

// WasParked reports whether the stored MD is paused.
func (g *Group) WasParked() bool { return g.MD.Spec.Paused }

// WasRolling reports whether the stored MD lets MCM replace machines.
func (g *Group) WasRolling() bool { return !g.MD.Spec.Paused && g.SetReplicas > g.Current().Size() }

// CaughtUp reports whether MCM has carried the stored MD's size down to the machines.
func (g *Group) CaughtUp() bool {
	return g.Observed() && (g.SetReplicas == g.MD.Spec.Replicas || !g.OneSet()) &&
		!slices.ContainsFunc(g.Sets, func(set *world.Set) bool { return seq.Len(set.Live) > set.Size() })
}

// Resizable reports whether a change of replicas adds or removes just that many machines.
func (g *Group) Resizable() bool {
	return !g.Deleting() && !g.Stepping() && g.Record.Padding == 0 && (g.OneSet() || g.md.Spec.Paused && g.MD.Spec.Paused)
}

// Raisable reports whether a higher size adds just that many machines. Padding stays as it is then.
func (g *Group) Raisable() bool {
	return g.Resizable() || g.Padded() && !g.Deleting() && !g.Stepping() && g.md.Spec.Paused && g.MD.Spec.Paused && g.CurrentSet().Size() > 0
}

// Growing reports whether MCM is about to add machines beside terminating ones. Starting a roll then would fill its whole surge too.
func (g *Group) Growing() bool {
	return g.SetReplicas < g.Replicas() && g.SetReplicas > 0 && g.Terminating > 0 && g.resized(g.Replicas())
}

// GrowsInMidRoll reports whether a group that MCM is rolling has a higher size than MCM has acted on. MCM would fill the whole surge beside the terminating machines.
func (g *Group) GrowsInMidRoll() bool {
	raised := g.Replicas() > g.MD.Spec.Replicas || g.SetReplicas < g.Replicas() && g.resized(g.Replicas())
	return !g.MD.Spec.Paused && raised && g.Terminating > 0 && len(g.Active()) > 1
}

// Lowerable reports whether a lower size removes just one machine. If MCM holds several back until terminating ones have gone, any new size makes it create them at once.
func (g *Group) Lowerable() bool {
	return g.Resizable() && g.Replicas() > 0 && (g.MD.Spec.Paused || g.Terminating == 0 || g.SetReplicas >= g.Replicas()-1)
}

// Kept returns how many machines MCM keeps: the replicas and, with two sets, the surge.
func (g *Group) Kept() int32 {
	if g.OneSet() || g.Replicas() == 0 {
		return g.Replicas()
	}
	return g.Replicas() + g.Share().Surge
}

// Departing returns how many machines are terminating, or will be once MCM has seen the group's size.
func (g *Group) Departing() int32 { return g.Terminating + max(g.SetReplicas-g.Kept(), 0) }

// aboutToStart returns how many machines MCM may add at any moment. Pausing
// with less room would make it remove one, perhaps a ready one, to compensate.
func (g *Group) aboutToStart() int32 {
	current := g.CurrentSet()
	if g.md.Spec.Paused || current.Size() == 0 {
		return 0
	}
	return max(min(g.Replicas()+g.Share().Surge-g.SetReplicas-g.Terminating, g.Replicas()-current.Size()), 0)
}

// FrozenSets names each set that lacks machines and that MCM's safety check keeps from creating any.
func (g *Group) FrozenSets() (blockers []v1alpha1.Blocker) {
	for _, set := range seq.Where(g.Sets, func(set *world.Set) bool {
		return set.Labels[world.LabelFreeze] == "True" && seq.Len(set.Live) < set.Size()
	}) {
		var frozen machinev1.MachineSetCondition
		if i := slices.IndexFunc(set.Status.Conditions, func(c machinev1.MachineSetCondition) bool { return c.Type == machinev1.MachineSetFrozen }); i >= 0 {
			frozen = set.Status.Conditions[i]
		}
		blockers = append(blockers, v1alpha1.Blocker{
			Reason: v1alpha1.BlockerMachineSetFrozen, Since: frozen.LastTransitionTime,
			Message: fmt.Sprintf("MCM has frozen MachineSet %s, and creates no machine for it: %s", set.Name, cmp.Or(frozen.Message, "it has the label freeze=True")),
			Remedy:  "MCM thaws it once enough terminating machines are gone; for an External MCM, raise --safety-up",
		})
	}
	return blockers
}
