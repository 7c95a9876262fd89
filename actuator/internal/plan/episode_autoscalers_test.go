package plan_test

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmmodel"
)

// The autoscalers of a life. A Managed one stores requests. Gardener's lowers an MD, and names the machine for MCM.

const (
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	taintToBeDeleted  = "ToBeDeletedByClusterAutoscaler"
)

// firstChoiceOf returns the index of the MD that takes a zone's requests, or -1.
func (c *cluster) firstChoiceOf(pool, zone string) int {
	return slices.IndexFunc(c.Deployments, func(md machinev1.MachineDeployment) bool {
		return md.Labels[v1alpha1.LabelPool] == pool && md.Labels[v1alpha1.LabelZone] == zone && md.Labels[v1alpha1.LabelFallback] == ""
	})
}

func (c *cluster) requestSize(pool, zone string, size int) {
	c.editMD(c.firstChoiceOf(pool, zone), func(md *machinev1.MachineDeployment) {
		metav1.SetMetaDataAnnotation(&md.ObjectMeta, v1alpha1.AnnotationSize, strconv.Itoa(size))
	})
}

// askForSize changes one zone's size. The test must know that size, so it asks only while the account is exact.
func (e *episode) askForSize(pool *v1alpha1.Pool) {
	a, zone := e.accounts[pool.Name], ""
	if len(pool.Zones) > 0 {
		zone = pick(e.t, "zone", pool.Zones)
	}
	by := pick(e.t, "by", []int{1, -1, 2})
	size, sum := a.zones[zone]+by, 0
	for _, count := range a.zones {
		sum += count
	}
	if a.zones == nil || a.least != a.most || sum != a.least || size < 0 || len(pool.Zones) == 0 && size != a.least+by || e.worker.Spec.Hibernated || e.firstChoiceOf(pool.Name, zone) < 0 {
		return
	}
	e.tell("%d in zone %q", size, zone)
	e.requestSize(pool.Name, zone, size)
	// Furrow makes these machines, and they may come at once.
	a.owed += max(by, 0)
	a.scaled(zone, by)
}

// remove marks a machine as `furrow remove` or a Managed autoscaler does.
func (e *episode) remove(name string) {
	machine := e.machine(name)
	a, zone := e.accounts[poolOf(machine)], e.vm(*machine).Zone
	if e.marked[name] || a.removed {
		return
	}
	mark := "true"
	// The autoscaler taints a Node before it empties it, and only then asks for its removal.
	if node := e.target.nodes[name]; pick(e.t, "by the autoscaler", []bool{false, true}) && node != nil {
		mark, node.Spec.Taints = v1alpha1.RemoveDrained, append(node.Spec.Taints, corev1.Taint{Key: taintToBeDeleted, Effect: corev1.TaintEffectNoSchedule})
	}
	e.annotate(name, v1alpha1.AnnotationRemove, mark)
	if i := e.firstChoiceOf(a.spec.Name, zone); i >= 0 {
		if waiting, err := strconv.Atoi(e.Deployments[i].Annotations[v1alpha1.AnnotationSize]); err == nil {
			e.requestSize(a.spec.Name, zone, max(waiting-1, 0))
		}
	}
	e.marked[name] = true
	// Below the minimum, the machine is replaced, and within the budget.
	owed, least := a.owed, a.least
	a.scaled(zone, -1)
	if a.owed = owed; a.least == least {
		a.undecided++
	}
}

// scaleDownByName heeds the annotation on the Node, and leaves a group alone that has two sets and is not paused.
func (e *episode) scaleDownByName(name string) {
	machine := e.machine(name)
	set := metav1.GetControllerOf(machine)
	i := slices.IndexFunc(e.Deployments, func(md machinev1.MachineDeployment) bool { return md.Name == machine.Labels["name"] })
	rolling := slices.ContainsFunc(e.Machines, func(other machinev1.Machine) bool {
		return other.Labels["name"] == machine.Labels["name"] && metav1.GetControllerOf(&other).UID != set.UID
	})
	if e.target.nodes[name].Annotations[scaleDownDisabled] == "true" || rolling || e.Deployments[i].Spec.Replicas == 0 {
		return
	}
	pool, zone := poolOf(machine), e.vm(*machine).Zone
	e.annotate(name, "machinepriority.machine.sapcloud.io", "1")
	e.annotate(name, mcmmodel.AnnotationMarkedForDeletion, e.Now.Format(time.RFC3339))
	e.editMD(i, func(md *machinev1.MachineDeployment) {
		md.Spec.Replicas--
		metav1.SetMetaDataAnnotation(&md.ObjectMeta, "node.machine.sapcloud.io/trigger-deletion-by-mcm", fmt.Sprint(name, "~", e.Now.Format(time.RFC3339)))
	})
	e.accounts[pool].scaled(zone, -1)
}

// checkShields requires that a settled Worker keeps no autoscaler from any Node.
func (e *episode) checkShields() {
	for i := range e.Machines {
		machine := &e.Machines[i]
		if isKept(machine) {
			continue
		}
		shielded := e.target.nodes[machine.Name].Annotations[scaleDownDisabled] != "" || metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationNeeded)
		e.require(!shielded, "machine %s stays shielded", machine.Name)
	}
}
