package faults_test

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers/sim"
)

// checkPromises holds one write to the design's promises. It reads the objects, and none of Furrow's records on them.
// That no machine is replaced without a cause shows in the end state, which counts them.
func (r *run) checkPromises(w write) {
	r.checkBudget(w)
	r.checkSteps(w)
	r.checkMachinesCanBeManaged(w.after)
	if w.by != furrow {
		return
	}
	r.checkOwnership(w)
	worker := find[*v1alpha1.Worker](w.after, r.key.Name)
	switch {
	case w.kind == "Worker" && w.verb == "status":
		r.checkStatus(w.after, worker)
	case w.kind == "MachineDeployment":
		before, after := find[*machinev1.MachineDeployment](w.before, w.name), find[*machinev1.MachineDeployment](w.after, w.name)
		if before != nil && after != nil && before.Spec.Template.Spec.Class != after.Spec.Template.Spec.Class && r.outdated(w.after, worker) > 0 {
			r.expect(meta.IsStatusConditionTrue(worker.Status.Conditions, v1alpha1.ConditionRollingUpdate), "a roll began before status said so")
		}
	case w.kind == "Pod":
		r.fail("a healthy MCM was restarted")
	}
}

// inPool leaves out the machine that is kept for a look.
func inPool(s state) []*machinev1.Machine {
	return slices.DeleteFunc(all[*machinev1.Machine](s), func(machine *machinev1.Machine) bool {
		return metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationKept)
	})
}

// checkSteps requires that a pool with a hook loses no machine whose Node has not asked it, and does not begin with the protected one.
func (r *run) checkSteps(w write) {
	if w.kind != "Machine" || w.verb != "delete" || r.worker() == nil || len(r.worker().Spec.Pools[0].Drain.Hooks) == 0 {
		return
	}
	machine := find[*machinev1.Machine](w.before, w.name)
	node := r.node(machine.Labels[machinev1.NodeLabelKey])
	r.expect(node.Spec.Unschedulable && metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers) && node.Annotations[v1alpha1.AnnotationHookPrefix+"ceph"] != "",
		"machine %s is deleted before its steps", w.name)
	r.expect(!metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.AnnotationDoNotDisrupt) || r.outdated(w.before, r.worker()) < poolSize, "the protected machine goes first")
}

func serving(s state) (count int) {
	for _, machine := range all[*machinev1.Machine](s) {
		if machine.DeletionTimestamp == nil && machine.Status.CurrentStatus.Phase == machinev1.MachineRunning {
			count++
		}
	}
	return count
}

func (r *run) checkBudget(w write) {
	count, size := len(inPool(w.after)), r.story.poolSize()
	r.expect(count <= size+r.story.standIns+poolSurge && len(w.after["Machine"]) <= count+1, "there are %d machines", len(w.after["Machine"]))
	// A write of status that costs a machine is a node that has been cut off.
	if left := serving(w.after); left < serving(w.before) && left < size && w.verb != "status" {
		worker := r.worker()
		r.expect(r.story.empties && (worker.Spec.Hibernated || worker.DeletionTimestamp != nil), "only %d machines are ready", left)
	}
}

// checkMachinesCanBeManaged requires all that MCM needs to delete a VM, for as long as there is one.
func (r *run) checkMachinesCanBeManaged(s state) {
	for _, machine := range all[*machinev1.Machine](s) {
		class := find[*machinev1.MachineClass](s, machine.Spec.Class.Name)
		r.expect(class != nil && class.DeletionTimestamp == nil, "machine %s has lost its class", machine.Name)
		for _, name := range []string{class.SecretRef.Name, class.CredentialsSecretRef.Name, r.key.Name + "-furrow-kubeconfig"} {
			secret := find[*corev1.Secret](s, name)
			r.expect(secret != nil && secret.DeletionTimestamp == nil, "machine %s has lost Secret %s", machine.Name, name)
		}
		deployment := find[*appsv1.Deployment](s, mcmName)
		r.expect(deployment != nil && *deployment.Spec.Replicas > 0, "machine %s has lost its MCM", machine.Name)
	}
}

func (r *run) checkOwnership(w write) {
	r.expect(!slices.Contains([]string{bystander, "cloud", "boot", "target"}, w.name), "Furrow wrote to %s %s, which is not its own", w.kind, w.name)
	worker := find[*v1alpha1.Worker](w.before, r.key.Name)
	r.expect(worker != nil, "Furrow wrote for a Worker that is gone")
	object := w.after.get(w.kind, w.name)
	if w.kind == "Worker" || object == nil {
		return
	}
	r.expect(slices.Contains(worker.Finalizers, v1alpha1.Finalizer), "a child was written before the finalizer")
	owner, marked := object.GetAnnotations()[v1alpha1.AnnotationOwnerUID]
	r.expect(!marked || owner == string(worker.UID), "%s %s was written for an earlier Worker", w.kind, w.name)
}

// outdated counts the machines that are not on the Worker's image, terminating ones included.
func (r *run) outdated(s state, worker *v1alpha1.Worker) (count int) {
	for _, machine := range inPool(s) {
		if r.vm(s, machine).Image != worker.Spec.Pools[0].MachineImage {
			count++
		}
	}
	return count
}

func (r *run) vm(s state, machine *machinev1.Machine) (spec sim.ProviderSpec) {
	r.must(json.Unmarshal(find[*machinev1.MachineClass](s, machine.Spec.Class.Name).ProviderSpec.Raw, &spec))
	return spec
}

func (r *run) checkStatus(s state, worker *v1alpha1.Worker) {
	status := worker.Status
	r.expect(status.ObservedGeneration == worker.Generation, "status was written for an earlier generation")
	r.expect(r.outdated(s, worker) == 0 || meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionRollingUpdate), "status denies a roll")
	r.expect(meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionMachineControllerHealthy).Reason != v1alpha1.ReasonStuck, "a healthy MCM is called stuck")
	for _, pool := range status.Pools {
		r.expect(len(pool.Blockers) > 0 || meta.IsStatusConditionTrue(pool.Conditions, v1alpha1.ConditionReady), "a wait has no name")
		starting := slices.ContainsFunc(pool.Blockers, func(b v1alpha1.Blocker) bool { return b.Reason == v1alpha1.BlockerMachineStarting })
		r.expect(!starting || worker.DeletionTimestamp == nil, "a deletion is said to wait for new machines")
	}
	if !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) {
		return
	}
	machines, size := inPool(s), r.story.poolSize()
	if worker.Spec.Hibernated {
		r.expect(len(s["Machine"])+len(s["Pod"]) == 0, "Hibernated with %d machines and %d pods", len(machines), len(s["Pod"]))
		return
	}
	r.expect(slices.Contains([]int{size, size + r.story.standIns}, len(machines)) && serving(s) == len(machines) && r.outdated(s, worker) == 0, "Ready with %d machines, of which %d serve", len(machines), serving(s))
	for _, machine := range machines {
		zone := r.vm(s, machine).Zone
		r.expect(slices.Contains(worker.Spec.Pools[0].Zones, zone) && !slices.Contains(worker.Spec.EvacuatedZones, zone), "Ready with machine %s in a dropped zone", machine.Name)
	}
}

// checkSettled requires that neither a resync nor a new manager finds anything to write.
func (r *run) checkSettled() {
	before := len(r.writes)
	r.reconcile()
	r.start()
	r.cache.catchUp()
	r.reconcile()
	r.expect(len(r.writes) == before, "a settled Worker was written to")
}
