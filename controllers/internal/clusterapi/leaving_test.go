package clusterapi

import (
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = Describe("The controls of leaving", func() {
	var (
		s *site
		m *member
	)
	BeforeEach(func() {
		s = newSite()
		m = s.newPool("web")
	})
	evacuate := func(zones ...string) {
		GinkgoHelper()
		change(s.infra, func(c *infrav1.FurrowCluster) { c.Spec.EvacuatedZones = zones })
	}
	haveEvacuated := func(zones ...string) types.GomegaMatcher { return HaveField("Spec.EvacuatedZones", ConsistOf(zones)) }

	It("reach the Worker, whose kubeconfig lets it take hooks", func() {
		day := new(furrowv1.Duration("1d"))
		hooks := []furrowv1.Hook{{Name: "ceph", Timeout: day}}
		outage := &furrowv1.ZoneOutage{Action: furrowv1.OutageFailover, MaxTime: day}
		change(s.infra, func(c *infrav1.FurrowCluster) {
			c.Spec.ZoneOutage, c.Spec.RolloutSequence, c.Spec.RevisionHistoryLimit = outage, "os", new(int32(3))
		})
		change(m.infra, func(p *infrav1.FurrowMachinePool) {
			p.Spec.Drain.Hooks, p.Spec.Drain.DeregistrationDelay, p.Spec.ReturnAfter = hooks, day, day
			p.Spec.KeepFailed, p.Spec.Protection = &furrowv1.KeepFailed{Time: day}, &furrowv1.Protection{MaxTime: day}
			p.Spec.Rollout.Canary = &furrowv1.Canary{Approval: furrowv1.ApprovalManual}
		})
		Eventually(current(s.worker)).Should(And(
			HaveField("Spec.RolloutSequence", furrowv1.ObjectName("os")), HaveField("Spec.RevisionHistoryLimit", HaveValue(Equal(int32(3)))),
			HaveField("Spec.ZoneOutage", outage), haveEntry("Drain.Hooks", hooks), haveEntry("Drain.DeregistrationDelay", day),
			haveEntry("ReturnAfter", day), haveEntry("KeepFailed.Time", day), haveEntry("Protection.MaxTime", day),
			haveEntry("Rollout.Canary.Approval", furrowv1.ApprovalManual),
		))
	})

	It("keep an approval that is given on the Worker, and pass on one from the FurrowMachinePool", func() {
		const key = furrowv1.AnnotationPromotePrefix + "web"
		change(s.worker, func(w *furrowv1.Worker) { annotate(w, key, "first") })
		change(m.infra, func(p *infrav1.FurrowMachinePool) { p.Spec.Labels = furrowv1.Labels{"tier": "web"} })
		Eventually(current(s.worker)).Should(And(haveEntry("Labels", HaveKey("tier")), HaveField("Annotations", HaveKeyWithValue(key, "first"))))
		change(m.infra, func(p *infrav1.FurrowMachinePool) { annotate(p, infrav1.AnnotationPromote, "second") })
		Eventually(current(s.worker)).Should(HaveField("Annotations", HaveKeyWithValue(key, "second")))
	})

	It("evacuate the zones that the Worker takes, and name the others", func() {
		const accepted = infrav1.ConditionEvacuationAccepted
		evacuate("b", "x")
		Eventually(current(s.infra)).Should(haveCondition(accepted, "False", "UnknownZone", "no pool has the zone x"))
		Expect(current(s.worker)()).To(haveEvacuated("b"))
		evacuate("a", "b")
		Eventually(current(s.infra)).Should(haveCondition(accepted, "False", "LastZone", "zone a is not evacuated, since it is the last of MachinePool web"))
		Expect(current(s.worker)()).To(haveEvacuated("b"))
		evacuate("a")
		Eventually(current(s.infra)).Should(haveCondition(accepted, "True", "Accepted"))
		Expect(current(s.worker)()).To(haveEvacuated("a"))
		evacuate()
		Eventually(current(s.worker)).Should(haveEvacuated())
		Eventually(current(s.infra)).ShouldNot(HaveField("Status.Conditions", ContainElement(HaveField("Type", accepted))))
	})

	It("let the last pool of an evacuated zone drop it", func() {
		evacuate("b")
		Eventually(current(s.worker)).Should(haveEvacuated("b"))
		change(m.pool, func(p *clusterv1.MachinePool) { p.Spec.FailureDomains = []string{"a"} })
		Eventually(current(s.worker)).Should(And(haveEntry("Zones", []string{"a"}), haveEvacuated()))
	})

	It("keep a kept machine's Node listed until the Machine is gone, since MCM would delete the VM with it", func() {
		m.newGroup()
		m.newNode("good", corev1.ConditionTrue)
		m.newNode("bad", corev1.ConditionFalse)
		m.newMachine("good", machinev1.MachineRunning)
		bad := m.newMachine("bad", machinev1.MachineFailed)
		Eventually(current(m.infra)).Should(m.list("bad", "good"))
		change(bad, func(machine *machinev1.Machine) {
			delete(machine.Labels, "name")
			annotate(machine, furrowv1.AnnotationKept, "2026-01-01T12:00:00Z")
		})
		m.newNode("next", corev1.ConditionTrue)
		m.newMachine("next", machinev1.MachineRunning)
		Eventually(current(m.infra)).Should(m.list("bad", "good", "next"))
	})
})
