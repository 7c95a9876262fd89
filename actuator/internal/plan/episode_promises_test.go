package plan_test

import (
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// author is who has made a change.
type author string

const (
	// byFurrow is always held to the budget.
	byFurrow author = "Furrow"
	// byMCM carries out Furrow's orders. It is held to the budget once Furrow has had its turn to change them.
	byMCM author = "MCM"
	// byOthers may go past the budget: an autoscaler, a dying node, a repair.
	byOthers author = "others"
	// byOvershoot is MCM going past its orders.
	byOvershoot author = "excess"
)

func sameAnswers(a, b target.View) bool {
	a.At = b.At
	return reflect.DeepEqual(a, b)
}

func poolOf(machine *machinev1.Machine) string {
	return machine.Spec.NodeTemplateSpec.Labels[v1alpha1.LabelPool]
}

func taken(machine *machinev1.Machine) bool {
	return metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationNoticeInterruption)
}

// inService reports whether the scheduler can use a machine's Node.
func (e *episode) inService(machine *machinev1.Machine) bool {
	return machine.DeletionTimestamp == nil && machine.Status.CurrentStatus.Phase == machinev1.MachineRunning && !isKept(machine) &&
		!e.target.nodes[machine.Name].hasTaint(taintUninitialized)
}

// census counts one pool's machines as they will be once MCM's manager is idle.
type census struct {
	// live and terminating leave out the machines that the cloud is taking.
	live, terminating int
	taken             int
	// leftOver are the terminating ones that a disturbance has left.
	leftOver int
	ready    int
	// toCreate and toLose are the creations, and the deletions of serving machines, that MCM has yet to make.
	toCreate, toLose int
}

// takeCensus lets a copy of MCM's manager run until it is idle. So what a write leads to is charged to its author at once.
func (e *episode) takeCensus() map[string]census {
	ahead := &e.ahead
	if *ahead = *e.Model; e.synced != e.Version {
		ahead.Overshoot = false
		ahead.Sync()
	}
	counts := map[string]census{}
	for i := range ahead.Machines {
		machine := &ahead.Machines[i]
		c := counts[poolOf(machine)]
		switch {
		case isKept(machine):
		case taken(machine):
			c.taken++
		case machine.DeletionTimestamp == nil:
			c.live++
		default:
			c.terminating++
			if !machine.DeletionTimestamp.After(e.disturbed) {
				c.leftOver++
			}
			if e.serving[machine.Name] {
				c.toLose++
			}
		}
		if e.inService(machine) {
			c.ready++
		}
		if i >= len(e.Machines) {
			c.toCreate++
		}
		counts[poolOf(machine)] = c
	}
	return counts
}

// observe judges what has changed since the last look.
func (e *episode) observe(by author) {
	if e.observed == e.Version {
		return
	}
	e.observed = e.Version
	e.moments = append(e.moments, moment{e.snapshot(), len(e.story), by})
	if by == byOthers || by == byOvershoot {
		e.disturbed, e.answered = e.Now, false
	}
	for i := range e.Machines {
		machine := &e.Machines[i]
		a := e.accounts[poolOf(machine)]
		served, known := e.serving[machine.Name]
		if !known {
			a.created++
			e.checkForward(a, machine)
		}
		if served && machine.DeletionTimestamp != nil && !taken(machine) {
			a.lost++
		}
		// A node that the autoscaler has emptied is its loss, whoever then deletes the machine.
		e.serving[machine.Name] = e.inService(machine) && !e.target.nodes[machine.Name].hasTaint(taintToBeDeleted)
		e.follow(machine)
	}
	counts := e.takeCensus()
	for _, name := range slices.Sorted(maps.Keys(e.accounts)) {
		a, c := e.accounts[name], counts[name]
		added, removed := a.created+c.toCreate-a.ordered, a.lost+c.toLose-a.condemned
		// After an overshoot or an autoscaler has gone past the budget, MCM still refills the place of a machine that has gone. That makes nothing worse.
		refills := by == byMCM && a.overshot && c.live+c.terminating+c.taken <= a.total
		wasPastSurge := a.total > a.most+a.surge()
		a.ordered, a.condemned, a.total = a.ordered+added, a.condemned+removed, c.live+c.terminating+c.taken
		a.overshot = a.overshot || (by == byOvershoot || by == byOthers) && added > 0
		if by != byFurrow && !e.answered {
			a.held = a.held && removed <= 0
			continue
		}
		replacements := min(max(added, 0), a.owed)
		a.owed, added = a.owed-replacements, added-replacements
		if by == byFurrow && wasPastSurge && added > 0 && added <= a.standInsDue {
			a.standInsDue -= added
		} else if added > 0 && !refills {
			e.checkSurge(by, a, c)
		}
		if removed > 0 && !e.worker.Spec.Hibernated {
			e.checkRemoval(by, a, counts)
		}
	}
	if by == byFurrow {
		e.checkOrders()
	}
}

// checkSurge holds a new machine to the third promise. A pool that only gets its
// size back is no surge, and need not wait for what a disturbance has left terminating.
func (e *episode) checkSurge(by author, a *account, c census) {
	total := c.live + c.terminating
	if c.live <= a.most+a.standIns {
		total -= c.leftOver
	}
	e.require(total <= a.most+a.standIns+a.surge(), "too many machines: %s takes pool %s to %d, for a size of %d", by, a.spec.Name, total, a.most)
}

// checkRemoval holds the deletion of a serving machine to the third promise, and to a pause or a window.
func (e *episode) checkRemoval(by author, a *account, counts map[string]census) {
	e.require(!a.held || !e.holds(&a.spec), "a hold is ignored: %s removes a serving machine of pool %s", by, a.spec.Name)
	heir := e.heirOf(a)
	ready := counts[a.spec.Name].ready
	if heir != a {
		ready = 0
		for name, other := range e.accounts {
			if e.heirOf(other) == heir {
				ready += counts[name].ready
			}
		}
	}
	e.require(ready >= heir.least-heir.unavailable(), "too few ready: %s leaves pool %s with %d, for a size of %d", by, a.spec.Name, ready, heir.least)
}

// heirOf follows a pool through its renames.
func (e *episode) heirOf(a *account) *account {
	for a.successor != "" {
		a = e.accounts[a.successor]
	}
	return a
}

// checkOrders refuses what MCM would misread, and what would leave a VM behind.
func (e *episode) checkOrders() {
	for i := range e.Deployments {
		md := &e.Deployments[i]
		rolling := md.Spec.Strategy.RollingUpdate
		e.require(rolling.MaxSurge.IntVal+rolling.MaxUnavailable.IntVal > 0, "MCM would delete first")
		e.require(min(rolling.MaxSurge.IntVal, rolling.MaxUnavailable.IntVal, md.Spec.Replicas) >= 0, "MCM would refuse a group")
	}
	for i := range e.Machines {
		class := e.Machines[i].Spec.Class.Name
		e.require(slices.ContainsFunc(e.Classes, func(c machinev1.MachineClass) bool { return c.Name == class }), "MCM cannot delete a VM whose class is gone")
	}
}

// checkForward holds a new machine to forwardOnly, once Furrow has had its turn. That speaks of the zones and types that the pool has.
func (e *episode) checkForward(a *account, machine *machinev1.Machine) {
	if !a.spec.Rollout.ForwardOnly || !e.answered || a.removed {
		return
	}
	vm, zones := e.vm(*machine), a.spec.Zones
	inZone := len(zones) == 0 && vm.Zone == "" || slices.Contains(zones, vm.Zone) && !slices.Contains(e.worker.Spec.EvacuatedZones, vm.Zone)
	ofType := vm.MachineType == a.spec.MachineType || slices.ContainsFunc(a.spec.Fallbacks, func(f v1alpha1.Fallback) bool { return f.MachineType == vm.MachineType })
	e.require(!inZone || !ofType || vm.Image.Version == a.spec.MachineImage.Version, "machine %s is made of an earlier revision", machine.Name)
}

// checkVerdicts holds a plan that rests on fresh reads to the first promise, and to the fourth.
func (e *episode) checkVerdicts() {
	machines := map[string][]*machinev1.Machine{}
	for i := range e.Machines {
		if machine := &e.Machines[i]; !isKept(machine) || e.worker.Spec.Hibernated && !e.accounts[poolOf(machine)].removed {
			machines[poolOf(machine)] = append(machines[poolOf(machine)], machine)
		}
	}
	for i := range e.plan.Pools {
		pool := &e.plan.Pools[i]
		a, own := e.accounts[pool.Status.Name], machines[pool.Status.Name]
		delete(machines, pool.Status.Name)
		outdated := slices.ContainsFunc(own, func(machine *machinev1.Machine) bool { return !e.onImage(a.spec.MachineImage.Version)(*machine) })
		e.require(!outdated || pool.Standing.Roll != "" || a.removed || e.worker.Spec.Hibernated, "a machine is outdated outside a roll")
		if pool.Standing.Done {
			e.checkDone(pool, a, own)
		} else {
			e.require(len(pool.Status.Blockers) > 0, "a wait has no name")
		}
	}
	e.require(len(machines) == 0, "status leaves out a pool that has machines")
	for name, a := range e.accounts {
		if a.removed && !slices.ContainsFunc(e.Deployments, func(md machinev1.MachineDeployment) bool { return md.Labels[v1alpha1.LabelPool] == name }) {
			a.most = 0
		}
	}
}

// checkDone holds a pool to its account, and then starts the account afresh.
func (e *episode) checkDone(pool *plan.Pool, a *account, machines []*machinev1.Machine) {
	least, most := a.least, min(a.most, int(a.spec.Maximum))+a.standIns
	if a.removed || e.worker.Spec.Hibernated {
		least, most = 0, 0
	}
	size := len(machines)
	e.require(pool.Standing.Roll == "", "done in mid-roll")
	e.require(size >= least && size <= most, "done at the wrong size: pool %s has %d machines, not %d to %d", a.spec.Name, size, least, most)
	e.require(a.ordered == a.created && a.condemned == a.lost, "done while MCM has orders for pool %s", a.spec.Name)
	zones := map[string]int{}
	if a.overshot, a.standInsDue = false, 0; a.standIns == 0 {
		a.least, a.most, a.zones, a.held = size, size, zones, e.holds(&a.spec)
	}
	for _, machine := range machines {
		zone := e.vm(*machine).Zone
		e.require(e.inService(machine), "done with a machine out of service")
		node, edited := e.target.nodes[machine.Name], len(a.spec.Labels) > 0
		e.require(metav1.HasLabel(node.ObjectMeta, editedKey) == edited && node.hasTaint(editedKey) == edited, "done before a Node has an edit")
		e.require(!e.marked[machine.Name], "done with a machine that was to be removed")
		e.require(!node.Spec.Unschedulable && len(node.Spec.Taints) == len(a.spec.Taints), "done with a Node that repels pods")
		e.require(len(a.spec.Zones) == 0 || slices.Contains(a.spec.Zones, zone), "done with a machine in a dropped zone")
		e.require(!metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers) && node.Annotations[hookKey] == "", "done with a Node that is marked as leaving")
		zones[zone]++
		// A person or the cloud has asked for this machine to go, which no hold stops.
		for _, request := range []string{v1alpha1.AnnotationReplace, v1alpha1.AnnotationNoticeRebalance} {
			a.held = a.held && !metav1.HasAnnotation(machine.ObjectMeta, request)
		}
		// A hinted machine that is protected changes zones later. Any other is due to leave a pool that is done only while that is held.
		if metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationNoticeRebalance) {
			a.zones = nil
		} else if !e.holds(&a.spec) {
			delete(e.lifted, machine.Name)
		}
	}
}

// anyPool is for a removed pool, which follows the pause and the windows of its successor.
func (e *episode) anyPool(fits func(*account) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(e.accounts)), fits)
}

// checkWaits holds the blockers to the fourth promise, once Furrow and MCM's manager are idle: each is whole, and says what is so.
func (e *episode) checkWaits() {
	for _, pool := range e.plan.Pools {
		a := e.accounts[pool.Status.Name]
		for _, blocker := range pool.Status.Blockers {
			e.require(blocker.Reason != "" && blocker.Message != "" && !blocker.Since.IsZero(), "a blocker lacks its reason, its message or its start")
			e.require(blocker.Until == nil || !e.Now.After(blocker.Until.Add(time.Second)) || e.onItsWay != nil, "a blocker has outlasted its end: %s", blocker.Reason)
			isTrue := true
			switch blocker.Reason {
			case v1alpha1.BlockerPaused:
				isTrue = a.spec.Rollout.Paused || a.removed && e.anyPool(func(other *account) bool { return other.spec.Rollout.Paused })
			case v1alpha1.BlockerWaitingForWindow:
				hasWindow := func(a *account) bool { return len(a.spec.Rollout.Windows) > 0 }
				isTrue = !windowOpen(e.Now) && (hasWindow(a) || a.removed && e.anyPool(hasWindow))
			case v1alpha1.BlockerCanarySoaking:
				isTrue = a.spec.Rollout.Canary != nil
			case v1alpha1.BlockerTargetUnreachable:
				isTrue = e.target.fault != noFault || e.onItsWay != nil
			case v1alpha1.BlockerDrainBlocked:
				overdue := e.Now.Sub(e.machine(blocker.Machine).DeletionTimestamp.Time) >= drainTimeout
				isTrue = e.target.shut || e.target.fault == refusesChanges || overdue || e.onItsWay != nil
			case v1alpha1.BlockerProtected:
				_, protected := e.protected[blocker.Machine]
				isTrue = protected || e.onItsWay != nil
			case v1alpha1.BlockerWaitingForHook:
				isTrue = e.target.nodes[blocker.Machine].Annotations[hookKey] == v1alpha1.HookRequested || e.onItsWay != nil
			case v1alpha1.BlockerZoneOutage:
				isTrue = e.worker.Spec.ZoneOutage.Action != v1alpha1.OutageIgnore && len(e.names(running)) < len(e.names())
			case v1alpha1.BlockerWaitingForPool:
				isTrue = len(e.plan.Pools) > 1
			case v1alpha1.BlockerNextStep:
				isTrue = e.onItsWay != nil
			case v1alpha1.BlockerWaitingForMachineController, v1alpha1.BlockerInvalidSpec:
				isTrue = false // MCM is idle, and every spec here is valid.
			default:
			}
			e.require(isTrue, "a blocker is untrue: %s", blocker.Reason)
		}
	}
}
