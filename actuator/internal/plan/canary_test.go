package plan_test

import (
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
)

var _ = Describe("a canary whose pod stays down", func() {
	failing := func(size int32) *cluster {
		pool := newPool("general", size, "a", "b")
		pool.Rollout.Canary = &v1alpha1.Canary{}
		c := settled(pool)
		c.node = func(_ string, node *target.Node) {
			node.Pods = []target.Pod{{Name: "shop/cart-1", Ready: true, Workload: record.Workload{Namespace: "shop", UID: "cart"}}}
		}
		c.unready = []string{"shop/cart-2"}
		return c
	}
	expectHaltAtOneMachine := func(c *cluster) {
		GinkgoHelper()
		c.run(2 * time.Hour)
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerCanaryFailed, "shop/cart-2"))
		Expect(c.names(c.onImage("2"))).To(HaveLen(1))
	}

	It("is not judged by the pods of its soak's last minutes, which may be waiting for an autoscaler", func() {
		c := failing(6)
		c.pool().MachineImage.Version = "2"
		c.run(5 * time.Minute)
		end := c.status().Status.Blockers[0].Until.Time
		c.Now = end
		c.pass()
		Expect(c.plan.Query.Workloads).To(ConsistOf(HaveField("Until", BeTemporally("==", end.Add(-5*time.Minute)))))
	})

	DescribeTable("fails again after another image was set for a moment", func(size int32, between string) {
		c := failing(size)
		c.pool().MachineImage.Version = "2"
		expectHaltAtOneMachine(c)
		c.pool().MachineImage.Version = between
		c.react()
		c.pool().MachineImage.Version = "2"
		expectHaltAtOneMachine(c)
	},
		Entry("in zones of one", int32(2), "3"),
		Entry("in larger zones", int32(6), "3"),
		Entry("if that was the old image", int32(6), "1"),
	)

	It("fails in a zone of one, though the manager died as the new machine was ordered", func() {
		c := failing(2)
		c.pool().MachineImage.Version = "2"
		for sets := len(c.Sets); len(c.Sets) == sets; {
			c.pass()
		}
		for c.Step() {
		}
		Expect(c.names(c.inZone("a"))).To(HaveLen(2), "MCM must not finish the zone by itself")
		expectHaltAtOneMachine(c)
	})

	It("fails though MCM preserves the oldest machine, and so removes another", func() {
		c := failing(6)
		oldest := c.names(c.inZone("a"))[0]
		c.preserve(oldest)
		withPod := c.node
		c.node = func(name string, node *target.Node) {
			if name != oldest {
				withPod(name, node)
			}
		}
		c.pool().MachineImage.Version = "2"
		expectHaltAtOneMachine(c)
		Expect(c.names()).To(ContainElement(oldest))
	})

	It("is judged by its own node's pods if the old machine went unrecorded", func() {
		c := failing(6)
		c.node = func(_ string, node *target.Node) {
			node.Pods = []target.Pod{{Name: "shop/cart-2", Workload: record.Workload{Namespace: "shop", UID: "cart"}}}
		}
		c.pool().MachineImage.Version = "2"
		c.react()
		c.editMD(0, func(md *machinev1.MachineDeployment) {
			md.Spec.Strategy.RollingUpdate.MaxSurge.IntVal, md.Spec.Strategy.RollingUpdate.MaxUnavailable.IntVal = 0, 1
		})
		for c.Step() {
		}
		expectHaltAtOneMachine(c)
	})

	It("is not skipped because the new image's machine is the oldest", func() {
		pool := newPool("general", 1, "a", "b")
		pool.Maximum, pool.Rollout.Canary = 4, &v1alpha1.Canary{}
		c := settled(pool)
		c.pool().MachineImage.Version, c.pool().Rollout.Paused = "2", true
		c.react()
		c.editMD(1, func(md *machinev1.MachineDeployment) { md.Spec.Replicas = 1 })
		c.run(time.Minute)
		c.SetPhase(c.names(c.onImage("1"))[0], machinev1.MachineUnknown)
		c.run(time.Minute)
		Expect(c.names(running, c.onImage("2"))).To(HaveLen(1))
		c.pool().Rollout.Paused = false
		c.finish()
		Expect(c.events).To(ContainElement(HaveField("Reason", "CanaryPassed")))
	})
})

var _ = Describe("a canary with manual approval", func() {
	It("replaces one node and waits, and one revision's approval does not pass the next", func() {
		pool := newPool("general", 4, "a", "b")
		pool.Rollout.Canary = &v1alpha1.Canary{Approval: v1alpha1.ApprovalManual}
		c := settled(pool)
		for _, image := range []string{"2", "3"} {
			c.pool().MachineImage.Version = image
			c.run(24 * time.Hour)
			Expect(c.names(c.onImage(image))).To(HaveLen(1))
			Expect(c.status().Status.Blockers).To(ConsistOf(And(
				HaveField("Reason", v1alpha1.BlockerWaitingForApproval), HaveField("Machine", c.names(c.onImage(image))[0]), HaveField("Remedy", ContainSubstring("furrow promote")))))
			c.worker.Annotations = map[string]string{v1alpha1.AnnotationPromotePrefix + "general": c.names(c.onImage(image))[0]}
			c.finish()
		}
	})

	It("halts if its node fails while it waits, whatever is approved then", func() {
		pool := newPool("general", 2)
		pool.Rollout.Canary = &v1alpha1.Canary{Approval: v1alpha1.ApprovalManual}
		c := settled(pool)
		c.pool().MachineImage.Version = "2"
		c.run(time.Hour)
		canary := c.names(c.onImage("2"))[0]
		c.cutOff(canary)
		c.worker.Annotations = map[string]string{v1alpha1.AnnotationPromotePrefix + "general": canary}
		c.react()
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerCanaryFailed))
	})
})
