package mcm

import (
	"fmt"
	"slices"

	"github.com/furrow-dev/furrow/internal/world"
)

// driverWorkers is how many Machines the driver handles at once, by default.
const driverWorkers = 50

// Process is one of MCM's two, each of which can hang by itself.
type Process string

// The processes.
const (
	Manager Process = "manager"
	Driver  Process = "driver"
)

// Work is something that MCM does within moments when it is well.
type Work struct {
	Process Process
	// key changes whenever MCM makes a step with it.
	key      string
	Evidence string
}

// Waiting returns the work that MCM has not done. A Machine without a phase is
// none, since a cloud may take minutes to create a VM.
func Waiting(groups []*world.Group) (work []Work) {
	var unclaimed, undeleted []Work
	creating, draining := 0, 0
	for _, g := range groups {
		work = append(work, deploymentWork(g)...)
		for _, set := range g.Sets {
			work = append(work, setWork(set)...)
		}
		for machine := range g.Machines() {
			switch {
			case machine.DeletionUnclaimed():
				undeleted = append(undeleted, Work{Driver, "delete " + machine.Name, "Machine " + machine.Name + " is deleted and the driver has not begun on it"})
			case machine.Phase() == world.Draining:
				draining++
				// The driver reads the label only when it begins a drain. Until then it goes on evicting by name,
				// which a StatefulSet's next pod can refuse for ever, or waits out a grace period.
				if machine.Forced() {
					work = append(work, Work{Driver, "force " + machine.Name, "Machine " + machine.Name + " is still being drained although its drain was forced"})
				}
			case machine.DeletionTimestamp != nil:
			case !machine.Claimed():
				unclaimed = append(unclaimed, Work{Driver, "create " + machine.Name, "Machine " + machine.Name + " has not been picked up by the driver"})
			case machine.Unanswered():
				creating++
			}
		}
	}
	// A driver whose workers all wait for the cloud or for a drain is busy, not stuck.
	if creating < driverWorkers {
		work = append(work, unclaimed...)
	}
	if draining < driverWorkers {
		work = append(work, undeleted...)
	}
	return work
}

// Unapplied returns the driver's work on Machines whose Node has not got their labels, annotations or taints.
func Unapplied(machines []string) (work []Work) {
	for _, name := range machines {
		work = append(work, Work{Driver, "apply " + name, "the Node of Machine " + name + " has not got its labels, annotations or taints"})
	}
	return work
}

func deploymentWork(g *world.Group) []Work {
	md := g.MD
	claimed := slices.Contains(md.Finalizers, world.FinalizerManager)
	var what string
	switch {
	case !valid(g):
	case md.DeletionTimestamp != nil:
		if claimed && (len(g.Sets) == 0 || slices.ContainsFunc(g.Sets, func(set *world.Set) bool { return set.DeletionTimestamp == nil })) {
			what = "is deleted and has not been acted on"
		}
	case !md.Spec.Paused && g.Current() == nil:
		what = "has no MachineSet for class " + md.Spec.Template.Spec.Class.Name
	case !g.Observed():
		what = "has a generation that is not observed"
	}
	if what == "" {
		return nil
	}
	key := fmt.Sprintln(md.UID, claimed, len(g.Sets), md.Status.ObservedGeneration, len(md.Status.Conditions))
	return []Work{{Manager, key, "MachineDeployment " + md.Name + " " + what}}
}

// valid is false for an MD that MCM skips in silence, which no restart changes.
func valid(g *world.Group) bool {
	spec := g.MD.Spec
	rolling := spec.Strategy.RollingUpdate
	if spec.Selector == nil || rolling == nil || rolling.MaxSurge == nil || rolling.MaxUnavailable == nil || spec.Template.Spec.Class.Name == "" {
		return false
	}
	for key, value := range spec.Selector.MatchLabels {
		if spec.Template.Labels[key] != value {
			return false
		}
	}
	return true
}

func setWork(set *world.Set) []Work {
	live := world.Count(set.Live)
	var what string
	switch {
	case live > set.Size():
		what = "has more Machines than it wants"
	case set.DeletionTimestamp != nil && len(set.Terminating) == 0 && slices.Contains(set.Finalizers, world.FinalizerManager):
		what = "is deleted and has not been acted on"
	case set.AboutToGrow():
		what = "is short of Machines"
	default:
		return nil
	}
	key := fmt.Sprintln(set.UID, len(set.Finalizers), live, set.Size(), set.Status.ObservedGeneration)
	return []Work{{Manager, key, "MachineSet " + set.Name + " " + what}}
}
