package clusterapi

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = Describe("MachinePool Machines", func() {
	var (
		m     *member
		group *machinev1.MachineDeployment
	)
	BeforeEach(func() {
		m = newSite().newPool("web")
		group = m.newGroup()
	})

	It("are off by default, and the switch leaves the Worker as it is", func() {
		m.newNode("one", corev1.ConditionTrue)
		m.newMachine("one", machinev1.MachineRunning)
		Eventually(current(m.infra)).Should(And(m.list("one"), HaveField("Status.InfrastructureMachineKind", "")))
		infraMachine := &infrav1.FurrowMachine{ObjectMeta: named(m.namespace, "one")}
		Consistently(gone(infraMachine)).Should(BeTrue())
		before, err := current(m.worker)()
		Expect(err).NotTo(HaveOccurred())

		m.showMachines(true)
		Eventually(current(m.infra)).Should(HaveField("Status.InfrastructureMachineKind", "FurrowMachine"))
		Eventually(gone(infraMachine)).Should(BeFalse())
		m.showMachines(false)
		Eventually(current(m.infra)).Should(And(m.list("one"), HaveField("Status.InfrastructureMachineKind", "")))
		Eventually(gone(infraMachine)).Should(BeTrue())
		Expect(current(m.worker)()).To(HaveField("ResourceVersion", before.ResourceVersion))
	})

	Describe("of a new machine", func() {
		BeforeEach(func() { m.showMachines(true) })

		It("learn of the Node only once Cluster API is kept from draining it", func() {
			change(group, func(g *machinev1.MachineDeployment) { g.Labels[furrowv1.LabelZone] = "a" })
			m.newNode("one", corev1.ConditionTrue)
			one := m.draftShown("one", machinev1.MachineRunning)
			Eventually(current(m.infra)).Should(m.list("one"))
			recovers := sabotage(func(request *http.Request) error {
				if request.Method == http.MethodPatch && strings.HasSuffix(request.URL.Path, m.namespace+"/machines/one") {
					return errors.New("connection reset")
				}
				return nil
			})
			create(one.core)
			Consistently(current(one.infraMachine)).Should(HaveField("Spec.ProviderID", ""))
			recovers()
			Eventually(current(one.infraMachine)).Should(And(beReady(), HaveField("Spec.ProviderID", m.ids("one")[0]),
				HaveField("Status.Initialization.Provisioned", HaveValue(BeTrue())), HaveField("Status.FailureDomain", "a")))
			Expect(current(one.core)()).To(And(haveAnnotation("pre-drain.delete.hook.machine.cluster.x-k8s.io/furrow"),
				haveAnnotation(clusterv1.ExcludeNodeDrainingAnnotation), haveAnnotation(clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation)))
		})

		It("leave a machine that is starting to the pool's own deadline", func() {
			m.newNode("one", corev1.ConditionFalse)
			one := m.draftShown("one", machinev1.MachinePending)
			create(one.core)
			Eventually(current(m.infra)).Should(m.list("one"))
			Eventually(current(one.infraMachine)).Should(beUnready("Starting"))
			one.judge("False", clusterv1.MachineHealthCheckUnhealthyMachineReason)
			Consistently(current(one.core)).ShouldNot(beDeleted())
			Expect(current(one.infraMachine)()).To(HaveField("Spec.ProviderID", ""))
		})

		It("leave another's Machine of the same name alone", func() {
			theirs := &clusterv1.Machine{ObjectMeta: named(m.namespace, "one"), Spec: clusterv1.MachineSpec{ClusterName: "other"}}
			create(theirs)
			m.newMachine("one", machinev1.MachinePending)
			m.newShown("two")
			Expect(gone(&infrav1.FurrowMachine{ObjectMeta: named(m.namespace, "one")})()).To(BeTrue())
			Expect(current(theirs)()).To(HaveField("ResourceVersion", theirs.ResourceVersion))
		})
	})

	Describe("of a serving machine", func() {
		var one *shown
		BeforeEach(func() {
			m.showMachines(true)
			one = m.newShown("one")
		})

		It("replace that machine when deleted, and stay until it is gone", func() {
			two := m.newShown("two")
			remove(one.core)
			Eventually(current(one.source)).Should(beAskedToLeave())
			By("a shield that somebody removes comes back")
			change(one.core, func(machine *clusterv1.Machine) { machine.Annotations = nil })
			Eventually(current(one.core)).Should(haveAnnotation(preDrainHook))
			By("without a control plane to drain for, Cluster API deletes the FurrowMachine at once")
			remove(one.infraMachine)
			Consistently(gone(one.infraMachine)).Should(BeFalse())

			remove(&corev1.Node{ObjectMeta: named("", m.namespace+"one")}, one.source)
			one.awaitDropped()
			Expect(writes.in(m.control)).To(WithTransform(func(requests []string) int {
				return strings.Count(strings.Join(requests, "\n"), "/machines/")
			}, Equal(1)))
			Expect(current(two.source)()).NotTo(beAskedToLeave())
		})

		It("wait for another's pre-drain hook", func() {
			const hook = clusterv1.PreDrainDeleteHookAnnotationPrefix + "/backup"
			change(one.core, func(machine *clusterv1.Machine) { annotate(machine, hook, "") })
			remove(one.core)
			Consistently(current(one.source)).ShouldNot(beAskedToLeave())
			change(one.core, func(machine *clusterv1.Machine) { delete(machine.Annotations, hook) })
			Eventually(current(one.source)).Should(beAskedToLeave())
		})

		It("show a machine that leaves by itself as deleted, and ask for nothing", func() {
			one.hold(one.source)
			remove(one.source)
			Eventually(current(one.core)).Should(beDeleted())
			Eventually(current(one.infraMachine)).Should(beUnready("Deleting"))
			Expect(current(one.source)()).NotTo(beAskedToLeave())
		})

		It("go when the machine is kept for a look", func() {
			change(one.source, func(machine *machinev1.Machine) {
				delete(machine.Labels, "name")
				annotate(machine, furrowv1.AnnotationKept, "2026-01-01T12:00:00Z")
			})
			one.awaitDropped()
			Expect(current(one.source)()).NotTo(beAskedToLeave())
		})

		It("are made anew if the FurrowMachine is deleted", func() {
			remove(one.infraMachine)
			one.awaitRenewed()
			Expect(current(one.source)()).NotTo(beAskedToLeave())
		})

		It("have Cluster API count again while the MachinePool's counters are wrong", func() {
			Consistently(current(one.infraMachine)).ShouldNot(haveAnnotation(annotationRecount))
			one.setStatus(func(status *clusterv1.MachineStatus) {
				status.Conditions = []metav1.Condition{condition("Ready", "True", "Ready")}
			})
			Eventually(current(one.infraMachine)).Should(haveAnnotation(annotationRecount))
		})

		Describe("with a failed health check", func() {
			It("replace it", func() {
				one.judge("False", clusterv1.MachineHealthCheckUnhealthyNodeReason)
				Eventually(current(one.source)).Should(beAskedToLeave())
				Expect(current(one.core)()).To(beDeleted())
			})

			It("spare it for a late provider ID, and forget the call once it has recovered", func() {
				one.judge("False", clusterv1.MachineHealthCheckNodeStartupTimeoutReason)
				Consistently(current(one.core)).ShouldNot(beDeleted())
				one.judge("True", clusterv1.MachineHealthCheckSucceededReason)
				Eventually(current(one.core)).Should(HaveField("Status.Conditions", HaveLen(1)))

				By("too many are unhealthy, so the check fails and calls for nothing")
				one.setStatus(func(status *clusterv1.MachineStatus) {
					status.Conditions[0].Status, status.Conditions[0].Reason = "False", clusterv1.MachineHealthCheckUnhealthyNodeReason
				})
				Consistently(current(one.core)).ShouldNot(beDeleted())
			})
		})

		DescribeTable("replace nothing when switched off, and on again after the door has died", func(write int32) {
			var sent atomic.Int32
			recovers := sabotage(func(request *http.Request) error {
				if request.Method != http.MethodGet && strings.HasSuffix(request.URL.Path, "machines/one") &&
					strings.Contains(request.URL.Path, m.namespace) && sent.Add(1) > write {
					return errors.New("connection reset")
				}
				return nil
			})
			m.showMachines(false)
			Eventually(sent.Load).Should(BeNumerically(">", write))
			m.showMachines(true)
			recovers()
			one.awaitRenewed()
			Expect(current(one.source)()).NotTo(beAskedToLeave())
		},
			Entry("having deleted the FurrowMachine", int32(1)),
			Entry("having removed its finalizer", int32(2)),
			Entry("having deleted the Machine", int32(3)),
		)

		It("do not take the door's own deletion for a request while the cache still has the FurrowMachine", func() {
			one.hold(one.core)
			catchUp := lag("furrowmachines")
			m.showMachines(false)
			Eventually(current(one.core)).Should(beDeleted())
			m.showMachines(true)
			Consistently(current(one.source)).ShouldNot(beAskedToLeave())
			catchUp()
			Consistently(gone(one.infraMachine)).Should(BeTrue())
		})

		It("pass on a deletion from a pause, even if they are switched off by its end", func() {
			catchUp := lag("clusters")
			change(m.cluster, func(c *clusterv1.Cluster) { c.Spec.Paused = new(true) })
			remove(one.core)
			Consistently(current(one.source)).ShouldNot(beAskedToLeave())
			catchUp()
			m.showMachines(false)
			change(m.cluster, func(c *clusterv1.Cluster) { c.Spec.Paused = nil })
			one.awaitDropped()
			Expect(current(one.source)()).To(beAskedToLeave())
		})

		It("pass to the next FurrowMachinePool", func() {
			next := m.draftInfra("next")
			next.Spec.MachinePoolMachines = true
			create(next)
			change(m.pool, func(p *clusterv1.MachinePool) { p.Spec.Template.Spec.InfrastructureRef.Name = "next" })
			Eventually(current(next)).Should(m.list("one"))
			remove(m.infra)
			Eventually(gone(m.infra)).Should(BeTrue())
			Expect(current(one.infraMachine)()).To(And(HaveField("UID", one.infraMachine.UID), Not(beDeleted())))
			remove(one.core)
			Eventually(current(one.source)).Should(beAskedToLeave())
		})

		DescribeTable("go, and ask for nothing, when the garbage collector deletes them", func(first func()) {
			catchUp := lag("machinepools")
			first()
			Expect(api.Delete(ctx, one.core)).To(Or(Succeed(), MatchError(ContainSubstring("not found"))))
			Consistently(current(one.source)).ShouldNot(beAskedToLeave())
			catchUp()
			one.awaitDropped()
			Expect(current(one.source)()).NotTo(beAskedToLeave())
		},
			Entry("with their MachinePool", func() { one.hold(m.pool); remove(m.pool) }),
			Entry("after their MachinePool", func() { remove(m.pool) }),
			Entry("with their Cluster", func() { one.hold(m.cluster); remove(m.cluster) }),
		)

		It("ask for nothing when clusterctl has deleted them for a move that was given up", func() {
			change(m.cluster, func(c *clusterv1.Cluster) { c.Spec.Paused = new(true) })
			change(one.core, func(machine *clusterv1.Machine) { annotate(machine, annotationDeleteForMove, "") })
			remove(one.core)
			change(m.cluster, func(c *clusterv1.Cluster) { c.Spec.Paused = nil })
			one.awaitRenewed()
			Expect(current(one.source)()).NotTo(beAskedToLeave())
		})

		It("wait for MCM's Machine while its Node serves, as after a move", func() {
			remove(one.source)
			Eventually(current(one.infraMachine)).Should(Satisfy(func(infraMachine *infrav1.FurrowMachine) bool {
				infraMachine.Status = infrav1.FurrowMachineStatus{}
				return api.Status().Update(ctx, infraMachine) == nil
			}))
			Consistently(current(one.infraMachine)).ShouldNot(beDeleted())
			m.newMachine("one", machinev1.MachineRunning)
			Eventually(current(one.infraMachine)).Should(And(beReady(), HaveField("UID", one.infraMachine.UID)))
			Expect(current(one.core)()).NotTo(beDeleted())
		})

		It("cannot speak for another pool's machine", func() {
			other := m.newPool("batch")
			other.newGroup()
			other.newNode("theirs", corev1.ConditionTrue)
			theirs := other.newMachine("theirs", machinev1.MachineRunning)
			infraMachine, core := one.infraMachine.DeepCopy(), one.core.DeepCopy()
			infraMachine.Name, infraMachine.ResourceVersion = "theirs", ""
			core.Name, core.ResourceVersion, core.Spec.InfrastructureRef.Name = "theirs", "", "theirs"
			create(infraMachine, core)
			remove(core)
			Eventually(current(core)).Should(haveAnnotation(preDrainHook))
			Consistently(current(theirs)).ShouldNot(beAskedToLeave())
		})
	})
})

var _ = DescribeTable("A MachinePool's label is Cluster API's", func(name, label string) {
	Expect(poolLabel(name)).To(Equal(label))
},
	Entry("for a short name", "web", "web"),
	Entry("for a long name", strings.Repeat("web", 22), "hash_q-eQdQ_z"),
)
