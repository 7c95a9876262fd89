package plan_test

import (
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmmodel"
)

// The nodes of taintedImage turn Ready, and keep a taint that no ordinary pod tolerates.
const (
	taintedImage       = "tainted"
	taintUninitialized = "node.cloudprovider.kubernetes.io/uninitialized"
)

// nodes is the part of an episode that plays the kubelets, and what MCM's driver does in the target.
type nodes struct {
	target *fakeTarget
	// userData is what each Secret holds now, and booted what each VM was started with.
	userData, booted map[string]effect.UserData
	// followed is the resource version of each Machine that its Node has caught up with.
	followed map[string]string
	// late keeps each answer of the target back, as onItsWay, until time has passed.
	late     bool
	onItsWay *target.View
	// consent names the deleted machines whose pods may go against their budget.
	consent map[string]bool
}

func newNodes() nodes {
	return nodes{
		target: newFakeTarget(), userData: map[string]effect.UserData{}, booted: map[string]effect.UserData{},
		followed: map[string]string{}, consent: map[string]bool{},
	}
}

// ask hands a query to the real reader. As in the manager, one reading runs at a time.
func (e *episode) ask(query target.Query) {
	if query.Empty() {
		e.view, e.onItsWay = target.View{}, nil
		return
	}
	if e.onItsWay != nil {
		return
	}
	view := e.target.read(query, e.view, e.Now, e.server)
	if e.onItsWay = &view; !e.late {
		e.deliver()
	}
	e.checkCordons()
	for _, name := range slices.Concat(e.target.evicted, e.target.deleted) {
		e.checkSteps(name)
		e.require(e.machine(name).DeletionTimestamp != nil, "Furrow removes a pod from a machine that stays")
	}
	for _, name := range e.target.deleted {
		e.checkForce(name, byFurrow)
	}
	e.target.evicted, e.target.deleted = nil, nil
}

// deliver reports whether an answer was on its way.
func (e *episode) deliver() bool {
	if e.onItsWay == nil {
		return false
	}
	e.view, e.onItsWay = *e.onItsWay, nil
	return true
}

// passTime moves the clock. The manager drops an answer after 30 seconds, and the cloud takes a VM when it said it would.
func (e *episode) passTime(length time.Duration) {
	if e.Now = e.Now.Add(length); e.view.Error == "" && e.Now.Sub(e.view.At) >= 30*time.Second {
		e.view = target.View{}
	}
	for i := range e.Machines {
		if at, noticed := takenAt(&e.Machines[i]); noticed && !e.Now.Before(at) && e.target.nodes[e.Machines[i].Name] != nil {
			e.target.nodes[e.Machines[i].Name].die(at)
		}
	}
}

func takenAt(machine *machinev1.Machine) (time.Time, bool) {
	if !taken(machine) {
		return time.Time{}, false
	}
	at, err := time.Parse(time.RFC3339, machine.Annotations[v1alpha1.AnnotationNoticeInterruption])
	return at, err == nil
}

// follow brings a machine's VM and Node in line with a change of the Machine. MCM leaves a deleted machine's Node alone.
func (e *episode) follow(machine *machinev1.Machine) {
	if e.followed[machine.Name] == machine.ResourceVersion {
		return
	}
	e.followed[machine.Name] = machine.ResourceVersion
	if _, booted := e.booted[machine.Name]; !booted && machine.Spec.ProviderID != "" {
		e.booted[machine.Name] = e.userData[e.classOf(machine).SecretRef.Name]
	}
	node := e.target.nodes[machine.Name]
	if node == nil || machine.DeletionTimestamp != nil {
		return
	}
	node.apply(&machine.Spec.NodeTemplateSpec)
	if node.hasPod = node.hasPod || running(*machine); machine.Status.CurrentStatus.Phase == machinev1.MachineUnknown {
		node.die(e.Now)
	}
}

func (e *episode) classOf(machine *machinev1.Machine) *machinev1.MachineClass {
	return &e.Classes[slices.IndexFunc(e.Classes, func(class machinev1.MachineClass) bool { return class.Name == machine.Spec.Class.Name })]
}

// boot lets a VM's kubelet register. It reports whether that is news, and whether a startup gate keeps the machine from running.
func (e *episode) boot(machine *machinev1.Machine) (joined, gated bool) {
	if machine.Status.CurrentStatus.Phase != machinev1.MachinePending || machine.DeletionTimestamp != nil || e.Cloud(e.classOf(machine)) == mcmmodel.NeverJoins {
		return false, false
	}
	node := e.target.nodes[machine.Name]
	if joined = node == nil; joined {
		data := e.booted[machine.Name]
		node = e.target.register(machine.Name, "v"+e.vm(*machine).KubernetesVersion, data.NodeLabels, data.NodeTaints, e.Now)
		if e.onImage(taintedImage)(*machine) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: taintUninitialized, Effect: corev1.TaintEffectNoSchedule})
		}
		node.apply(&machine.Spec.NodeTemplateSpec)
	}
	return joined, node.hasTaint(v1alpha1.TaintStartupGate)
}

// leased is the admission policy that keeps MCM from a drain while Furrow holds the machine's lease.
func (e *episode) leased(machine *machinev1.Machine) bool {
	value, set := machine.Annotations[v1alpha1.AnnotationDrainLease]
	if !set {
		return e.Now.Sub(machine.DeletionTimestamp.Time) < 30*time.Second
	}
	end, err := time.Parse(time.RFC3339, value)
	return err == nil && e.Now.Before(end)
}

// drain is MCM's own. It reports whether the node is empty.
func (e *episode) drain(machine *machinev1.Machine) bool {
	node := e.target.nodes[machine.Name]
	if node != nil && node.hasPod && e.target.shut && node.alive() {
		timedOut := e.Now.Sub(machine.DeletionTimestamp.Time) > machine.Spec.MachineDrainTimeout.Duration
		if machine.Labels["force-deletion"] != "True" && !timedOut {
			return false
		}
		e.checkForce(machine.Name, byMCM)
	}
	delete(e.target.nodes, machine.Name)
	return true
}

// noteConsent follows the ninth promise: only a setting or a command that says so, or a cloud that is about
// to take the VM, overrides a budget. What was set going with consent may end after it is withdrawn.
func (e *episode) noteConsent() {
	for i := range e.Machines {
		machine := &e.Machines[i]
		if machine.DeletionTimestamp == nil {
			continue
		}
		a := e.accounts[poolOf(machine)]
		at, noticed := takenAt(machine)
		if e.worker.Spec.Hibernated || metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationForceDrain) ||
			noticed && at.Sub(e.Now) <= time.Minute || a.forces && e.Now.Sub(machine.DeletionTimestamp.Time) >= drainTimeout {
			e.consent[machine.Name] = true
		}
	}
}

// checkForce judges the deletion of a node's pod.
func (e *episode) checkForce(name string, by author) {
	e.require(!e.target.shut || !e.target.nodes[name].alive() || e.consent[name], "harm without consent: %s deletes the pod of live node %s against its budget", by, name)
}
