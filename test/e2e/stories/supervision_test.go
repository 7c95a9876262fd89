package stories_test

import (
	"fmt"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var _ = suite.Story("frozen-mcm", func(s *framework.Story) {
	w := newWorker(s)
	s.AwaitReady(w)
	holdNextBoot(s)
	s.WatchBudget("general", 2, 1)
	rollWithFrozenMCM(s, w)
	s.Expect(s.VMs()).To(ConsistOf(runImage("2.0")))
})

// rollWithFrozenMCM expects one restart, and the roll's end.
func rollWithFrozenMCM(s *framework.Story, w *v1alpha1.Worker) {
	frozen := mcmPod(s)
	awaitIdleMCM(s)
	s.Freeze(frozen)
	md := listOf(s, s.MachineDeployments)[0]
	s.Edit(w, func(w *v1alpha1.Worker) {
		withStuckAfter("25s")(w)
		withImage("2.0")(w)
	})
	s.Eventually(workerEvents(s, restartEvent)).Should(ConsistOf(ContainSubstring("MachineDeployment " + md.Name)))
	s.Logf("MCM was restarted")
	ready := s.AwaitReady(w)
	s.Expect(ready).To(framework.HaveCondition(v1alpha1.ConditionMachineControllerHealthy, metav1.ConditionTrue, v1alpha1.ReasonResponsive))
	s.Await(w, haveNoRestartsOnRecord())
	s.Expect(workerEvents(s, restartEvent)()).To(HaveLen(1))
	s.Expect(mcmPod(s).UID).NotTo(Equal(frozen.UID))
}

func haveNoRestartsOnRecord() OmegaMatcher {
	return HaveField("Annotations", Not(HaveKey(v1alpha1.AnnotationRestarts)))
}

var _ = suite.Story("silent-driver", func(s *framework.Story) {
	w := newWorker(s)
	s.AwaitReady(w)
	freeze := func(value string) {
		mergePatch(s, mcmDeployment(s), fmt.Sprintf(`{"spec":{"template":{"metadata":{"annotations":{%q:%q}}}}}`, mcmpod.FrozenAnnotation, value))
		s.Eventually(s.MCMPods).Should(ConsistOf(HaveField("Annotations", HaveKeyWithValue(mcmpod.FrozenAnnotation, value))))
	}
	freeze("driver")
	s.Eventually(s.MCMProcesses(mcmpod.Driver.Command())).Should(ConsistOf(HaveField("Suspended", true)))
	s.Edit(w, withSize(2))
	var waiting machinev1.Machine
	s.Eventually(s.Machines).Should(ContainElement(HaveField("Finalizers", BeEmpty()), &waiting))
	awaitObserved(s) // Or a slow manager would count as stuck too.
	s.Edit(w, withStuckAfter("6s"))

	stalled := s.Await(w, beStalled(v1alpha1.ReasonRestartLimitReached, waiting.Name, "driver"))
	s.Expect(stalled).To(framework.HaveBlocker("general", v1alpha1.BlockerWaitingForMachineController, waiting.Name))
	s.Logf("the limit is reached")
	pod := mcmPod(s)
	s.Consistently(s.MCMPods, 15*time.Second).Should(ConsistOf(HaveField("UID", pod.UID)))
	s.Expect(workerEvents(s, restartEvent)()).To(And(HaveLen(3), HaveEach(ContainSubstring(waiting.Name))))

	s.Edit(w, withStuckAfter("1m"))
	freeze("false")
	s.AwaitReady(w)
	s.Await(w, haveNoRestartsOnRecord())
})

var _ = suite.Story("busy-mcm", func(s *framework.Story) {
	const stuckAfter = 25 * time.Second
	// Its own rate limit makes MCM slow on any hardware, and empty groups cost no machines.
	runOwnMCM(s, "--kube-api-qps=3", "--kube-api-burst=3")
	w := newWorker(s, withPools(pool("general", 0, "north-a")), func(w *v1alpha1.Worker) {
		w.Spec.MachineController.Mode = v1alpha1.MachineControllerExternal
		withStuckAfter("0s")(w)
	})
	s.AwaitReady(w)
	pod := mcmPod(s)
	var zones []string
	for i := range 16 {
		zones = append(zones, fmt.Sprint("north-", i))
	}
	s.Edit(w, func(w *v1alpha1.Worker) {
		w.Spec.MachineController.StuckAfter = v1alpha1.NewDuration(stuckAfter)
		w.Spec.Pools = append(w.Spec.Pools, pool("pile", 0, zones...))
	})
	began := time.Now()
	s.AwaitReady(w)
	s.Expect(time.Since(began)).To(BeNumerically(">", stuckAfter), "the pile is too small to show anything")
	s.Expect(workerEvents(s, restartEvent)()).To(BeEmpty())
	s.Expect(mcmPod(s).UID).To(Equal(pod.UID))
})

var _ = suite.StoryAlone("outage, and then a quiet restart of the manager", func(s *framework.Story) {
	const stuckAfter = 15 * time.Second
	w := newWorker(s)
	s.AwaitReady(w)
	pod, old := mcmPod(s), vmNames(s)
	s.SetSim("neverJoin", "2.0")
	s.Edit(w, withImage("2.0"))
	s.Eventually(s.VMs).Should(HaveLen(2))
	awaitObserved(s)
	s.Edit(w, withStuckAfter(*v1alpha1.NewDuration(stuckAfter)))
	s.Await(w, framework.HaveCondition(v1alpha1.ConditionRollingUpdate, metav1.ConditionTrue, v1alpha1.ReasonRolling))
	both := vmNames(s)

	s.Sandbox.Control.Stop()
	s.Sandbox.Target.Stop()
	time.Sleep(2 * stuckAfter) // The outage itself. It also outlasts the manager's lease.
	s.Expect(s.Sandbox.Target.Start(s.Ctx)).To(Succeed())
	s.Expect(s.Sandbox.Control.Start(s.Ctx)).To(Succeed())
	s.Logf("the API servers are back")
	s.Expect(vmNames(s)).To(Equal(both))
	// New work meets an MCM whose watches are still backing off.
	s.SetSim("neverJoin", "")
	s.Edit(w, func(w *v1alpha1.Worker) { w.Spec.Pools = append(w.Spec.Pools, pool("later", 1, "north-a")) })
	s.AwaitReady(w)
	s.Expect(append(vmNames(s), old...)).To(And(HaveLen(3), ContainElements(both)))
	s.Expect(workerEvents(s, restartEvent)()).To(BeEmpty())
	s.Expect(mcmPod(s).UID).To(Equal(pod.UID))

	awaitTidy(s, 2)
	var settled map[string]string
	s.Eventually(func() bool { // MCM's conditions may trail even its counters.
		settled = versions(s)
		time.Sleep(3 * time.Second)
		return fmt.Sprint(settled) == fmt.Sprint(versions(s))
	}).Should(BeTrue())
	s.Sandbox.StopManager()
	s.Expect(s.Sandbox.StartManager()).To(Succeed())
	witness := s.NewNamespace("witness")
	witness.Await(newWorker(witness, func(w *v1alpha1.Worker) { w.Spec.Type = "unknown" }), beStalled(v1alpha1.ReasonUnknownType))
	s.Consistently(func() map[string]string { return versions(s) }, 6*time.Second).Should(Equal(settled))
})

// versions returns the resource version of the Worker and of each child.
func versions(s *framework.Story) map[string]string {
	found := map[string]string{}
	for _, list := range []client.ObjectList{
		&v1alpha1.WorkerList{}, &machinev1.MachineDeploymentList{}, &machinev1.MachineClassList{}, &corev1.SecretList{},
		&appsv1.DeploymentList{}, &corev1.ServiceAccountList{}, &rbacv1.RoleList{}, &rbacv1.RoleBindingList{},
	} {
		for _, object := range objectsOf(s, list) {
			found[fmt.Sprintf("%T %s", object, object.GetName())] = object.GetResourceVersion()
		}
	}
	return found
}

func objectsOf(s *framework.Story, list client.ObjectList) (objects []client.Object) {
	s.Expect(s.Control.List(s.Ctx, list, client.InNamespace(s.Namespace))).To(Succeed())
	s.Expect(meta.EachListItem(list, func(item runtime.Object) error {
		objects = append(objects, item.(client.Object))
		return nil
	})).To(Succeed())
	return objects
}

func machineClasses(s *framework.Story) []client.Object {
	return objectsOf(s, &machinev1.MachineClassList{})
}

// awaitTidy waits for what may follow Ready: old sets, classes and copies go, and MCM puts its finalizers on the new ones.
func awaitTidy(s *framework.Story, groups int) {
	awaitIdleMCM(s)
	s.Eventually(func(g Gomega) {
		g.Expect(objectsOf(s, &machinev1.MachineSetList{})).To(HaveLen(groups))
		classes := machineClasses(s)
		g.Expect(classes).To(And(HaveLen(groups), HaveEach(HaveField("Finalizers", Not(BeEmpty())))))
		used := map[string]bool{}
		for _, class := range classes {
			used[class.(*machinev1.MachineClass).SecretRef.Name] = true
		}
		for _, secret := range objectsOf(s, &corev1.SecretList{}) {
			if name := secret.GetName(); !strings.HasSuffix(name, "kubeconfig") {
				g.Expect(used).To(HaveKey(name))
				g.Expect(secret.GetFinalizers()).To(ContainElement(HavePrefix("machine.sapcloud.io/")), name)
			}
		}
	}).Should(Succeed())
}
