package gardener_test

import (
	"context"
	"slices"
	"time"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/internal/sandbox/kubelet"
	"github.com/furrow-dev/furrow/test/e2e/framework"
	"github.com/furrow-dev/furrow/test/interop/upstream"
)

const annotationSettings = "gardener.furrow.dev/settings"

// quickRepairs makes MCM give up a dead node soon.
func quickRepairs(pool core.Worker) core.Worker {
	pool.MachineControllerManagerSettings = &core.MachineControllerManagerSettings{MachineHealthTimeout: &metav1.Duration{Duration: 20 * time.Second}}
	return pool
}

func (s *shoot) vmsIn(zone string) func() []cloud.VM {
	return func() []cloud.VM {
		return slices.DeleteFunc(s.vms(), func(vm cloud.VM) bool { return vm.Zone != zone })
	}
}

func (s *shoot) annotateNode(name, key, value string) {
	s.Annotate(s.Target, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, key, value)
}

// pin runs a pod on a node, with a budget that keeps it there.
func (s *shoot) pin(node string) *policyv1.PodDisruptionBudget {
	app := map[string]string{"app": "ledger"}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "ledger", Labels: app},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "app", Image: "sandbox.invalid/app"}}},
	}
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: "ledger"},
		Spec:       policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: app}},
	}
	s.CreateInTarget(pod, budget)
	s.Eventually(func() (int32, error) {
		err := s.Target.Get(s.Ctx, s.Key(budget.Name), budget)
		return budget.Status.CurrentHealthy, err
	}).Should(BeEquivalentTo(1))
	return budget
}

// gardenlet withdraws the old node agent's Secret before it asks for the roll.
var _ = suite.Story("a waiting zone grows and repairs", func(story *framework.Story) {
	s := byFurrow(story, quickRepairs(upstream.Pool("cpu", 2, 4, "north-a", "north-b")))
	waiting := s.vmsIn("north-b")
	old := waiting()[0]
	budget := s.pin(s.vmsIn("north-a")()[0].Name)
	s.pool().Machine.Image.Version = new("2.0")
	request := s.ask()
	s.Eventually(s.description).Should(ContainSubstring("pod " + s.Namespace + "/ledger"))
	s.Expect(waiting()).To(HaveExactElements(onImage("1.0")))

	s.Logf("the autoscaler asks for a machine")
	group := &machinev1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Namespace + "-cpu-z2"}}
	s.Expect(s.seed().Patch(s.Ctx, group, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"replicas": 2}}`)))).To(Succeed())
	s.Eventually(waiting).Should(HaveLen(2))
	s.Expect(waiting()).To(ConsistOf(HaveField("Name", old.Name), onImage("2.0")))
	s.Eventually(s.running).Should(Equal(3))

	s.Logf("the old node dies")
	s.annotateNode(old.Name, kubelet.DeadAnnotation, "true")
	s.Eventually(waiting).Should(HaveExactElements(onImage("2.0"), onImage("2.0")))
	s.Eventually(s.running).Should(Equal(3))
	s.Expect(s.vmsIn("north-a")()).To(ContainElement(onImage("1.0")), "the first zone's drain still holds the roll")

	s.Expect(s.Target.Delete(s.Ctx, budget)).To(Succeed())
	s.must("finish the roll", func(ctx context.Context) error { return s.gardenlet.Await(ctx, request) })
	s.Expect(s.vms()).To(And(HaveLen(3), HaveEach(onImage("2.0"))))
})

var _ = suite.Story("an owner's canary", func(story *framework.Story) {
	const manual = "rollout:\n  canary: {soak: 1s, approval: Manual}\n"
	pool := upstream.Pool("cpu", 2, 2, "north-a")
	pool.Annotations = map[string]string{annotationSettings: manual}
	s := byFurrow(story, pool)
	s.Expect(s.Nodes()).To(HaveEach(HaveField("Annotations", Not(HaveKey(annotationSettings)))))

	canary := s.rollToCanary()
	s.pool().Annotations[annotationSettings] = manual + "promote: " + canary
	s.must("promote", s.gardenlet.Reconcile)
	s.Expect(s.vms()).To(And(HaveLen(2), HaveEach(onImage("2.0")), ContainElement(HaveField("Name", canary))))
})

// rollToCanary leaves a pool of two half rolled, and returns the new machine.
func (s *shoot) rollToCanary() string {
	s.pool().Machine.Image.Version = new("2.0")
	s.ask()
	s.Eventually(s.description).Should(ContainSubstring("WaitingForApproval"))
	var fresh []cloud.VM
	s.Eventually(s.vms).Should(ConsistOf(onImage("1.0"), onImage("2.0")))
	s.Expect(s.vms()).To(ContainElement(onImage("2.0"), &fresh))
	return fresh[0].Name
}

var _ = suite.Story("a preserved machine fails", func(story *framework.Story) {
	s := byFurrow(story, quickRepairs(upstream.Pool("cpu", 1, 2, "north-a")))
	broken := s.vms()[0].Name
	s.annotateNode(broken, "node.machine.sapcloud.io/preserve", "when-failed")
	s.annotateNode(broken, kubelet.DeadAnnotation, "true")
	s.Eventually(s.machines).Should(ContainElement(HaveField("Status.CurrentStatus", And(HaveField("Phase", machinev1.MachineFailed), HaveField("PreserveExpiryTime", Not(BeNil()))))))
	s.must("reconcile", s.gardenlet.Reconcile)
	s.Expect(s.running()).To(Equal(1))
	s.Expect(s.vms()).To(And(HaveLen(2), ContainElement(HaveField("Name", broken))))
	s.deleteAndCheck()
})

var _ = suite.Story("a small pool wakes where it slept", func(story *framework.Story) {
	s := byGardener(story, upstream.Pool("cpu", 1, 1, "north-b", "north-a"))
	groups := s.worker().Status.MachineDeployments
	s.gardenlet.Spec.Hibernation = &core.Hibernation{Enabled: new(true)}
	s.withGenericActuator(func() { s.must("hibernate with the generic actuator", s.gardenlet.Reconcile) })
	s.switchToFurrow()
	s.gardenlet.Spec.Hibernation = nil
	s.must("wake", s.gardenlet.Reconcile)
	s.Expect(s.vms()).To(HaveExactElements(HaveField("Zone", "north-b")))
	s.Expect(s.worker().Status.MachineDeployments).To(Equal(groups))
})
