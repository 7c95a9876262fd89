package clusterapi

import (
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = Describe("providerIDList", func() {
	var (
		m       *member
		node    *corev1.Node
		machine *machinev1.Machine
	)
	wake := func() { change(m.infra, func(p *infrav1.FurrowMachinePool) { annotate(p, "wake", p.ResourceVersion) }) }
	BeforeEach(func() {
		m = newSite().newPool("web")
		m.newGroup()
		node, machine = m.newNode("b", "True"), m.newMachine("b", "Running")
		Eventually(current(m.infra)).Should(m.list("b"))
	})

	It("has the Nodes' own IDs, sorted, from before they are Ready until they are drained", func() {
		other := m.newPool("batch")
		other.newGroup()
		other.newNode("c", "True")
		other.newMachine("c", "Running")
		m.newMachine("a", "Pending")
		Consistently(current(m.infra)).Should(m.list("b"))
		m.newNode("a", "False")
		Eventually(current(m.infra)).Should(m.list("a", "b"))

		change(machine, func(m *machinev1.Machine) { m.Finalizers = []string{"test/drain"} })
		remove(machine)
		wake()
		Consistently(current(m.infra)).Should(m.list("a", "b"))
		remove(node)
		change(machine, func(m *machinev1.Machine) { m.Finalizers = nil })
		Eventually(current(m.infra)).Should(m.list("a"))
		Eventually(current(other.infra)).Should(other.list("c"))
	})

	It("does not change while the Nodes cannot be read", func() {
		unreachable.Store(m.control, true)
		remove(node, machine)
		m.newNode("a", "True")
		m.newMachine("a", "Running")
		Eventually(current(m.infra)).Should(beUnready("NodesUnreadable", "connection refused"))
		Consistently(current(m.infra)).Should(m.list("b"))
		unreachable.Delete(m.control)
		wake()
		Eventually(current(m.infra)).Should(m.list("a"))
	})

	It("keeps a live Node whose Machine has vanished, and lets a dead one go", func() {
		remove(machine)
		Consistently(current(m.infra)).Should(m.list("b"))
		node.Status.Conditions[0].Status = corev1.ConditionUnknown
		Expect(api.Status().Update(ctx, node)).To(Succeed())
		wake()
		Eventually(current(m.infra)).Should(m.list())
	})

	It("keeps an unready Node whose Machine exists but was not found through its MachineDeployment", func() {
		node.Status.Conditions[0].Status = corev1.ConditionFalse
		Expect(api.Status().Update(ctx, node)).To(Succeed())
		remove(&machinev1.MachineDeployment{ObjectMeta: named(m.control, "web")})
		wake()
		Consistently(current(m.infra)).Should(m.list("b"))
	})

	It("starts with the live Nodes that the MachinePool had from another provider", func() {
		taken := m.draftPool("taken")
		taken.newNode("old", "True")
		change(taken.pool, func(p *clusterv1.MachinePool) { p.Spec.ProviderIDList = taken.ids("old", "gone") })
		create(taken.infra)
		Eventually(current(taken.infra)).Should(taken.list("old"))
	})

	It("holds the pool's rolls while a running Node keeps Cluster API's taint", func() {
		tainted := m.newNode("a", "True", clusterv1.NodeUninitializedTaint)
		m.newMachine("a", "Running")
		Eventually(current(m.worker)).Should(haveEntry("Rollout.Paused", true))
		m.actuate()
		Eventually(current(m.infra)).Should(And(
			m.list("a", "b"), beUnready("WaitingForNodes", tainted.Name),
			HaveField("Status.Blockers", ConsistOf(HaveField("Reason", infrav1.BlockerNodeUninitialized))),
		))
		change(tainted, func(n *corev1.Node) { n.Spec.Taints = nil })
		Eventually(current(m.worker)).Should(haveEntry("Rollout.Paused", false))
		Eventually(current(m.infra)).Should(And(beReady(), HaveField("Status.Blockers", BeEmpty())))
	})

	It("does not let that hold keep a deleted pool from draining", func() {
		m.newNode("a", "True", clusterv1.NodeUninitializedTaint)
		m.newMachine("a", "Running")
		Eventually(current(m.worker)).Should(haveEntry("Rollout.Paused", true))
		remove(m.infra)
		Eventually(current(m.worker)).Should(And(
			HaveField("Spec.Pools", BeEmpty()), HaveField("Annotations", HaveKey(HavePrefix(furrowv1.AnnotationResumePrefix)))))
	})

	It("keeps the pool from Ready while a running Node has no ID", func() {
		late := &corev1.Node{ObjectMeta: named("", m.namespace+"a")}
		create(late)
		m.newMachine("a", "Running")
		m.actuate()
		Eventually(current(m.infra)).Should(beUnready("WaitingForNodes", "spec.providerID"))
		change(late, func(n *corev1.Node) { n.Spec.ProviderID = m.ids("a")[0] })
		Eventually(current(m.infra)).Should(And(beReady(), m.list("a", "b")))
	})
})
