package plan_test

import (
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

func (c *cluster) perZone(zones ...string) (counts []int) {
	for _, zone := range zones {
		counts = append(counts, len(c.names(c.inZone(zone))))
	}
	return counts
}

// mostTerminating records how many machines drain at once from now on.
func (c *cluster) mostTerminating() *int {
	most, also := new(0), c.watch
	c.watch = func() {
		also()
		*most = max(*most, len(c.Machines)-len(c.names()))
	}
	return most
}

func autoscaled(pool v1alpha1.Pool, minimum, maximum int32) v1alpha1.Pool {
	pool.Minimum, pool.Maximum = minimum, maximum
	return pool
}

var _ = Describe("a pool's size", func() {
	It("gives a remainder to the first zone of the list, and wakes up where it slept", func() {
		c := settled(newPool("general", 1, "b", "a"))
		machines := c.names(c.inZone("b"))
		c.pool().Zones = []string{"a", "b"}
		c.finish()
		Expect(c.names()).To(And(HaveLen(1), Equal(machines)))
		for _, c.worker.Spec.Hibernated = range []bool{true, false} {
			c.finish()
		}
		Expect(c.perZone("a", "b")).To(Equal([]int{0, 1}))
	})

	It("is split evenly, and a remainder stays where it is", func() {
		c := settled(autoscaled(newPool("general", 0, "b", "c"), 3, 5))
		Expect(c.perZone("b", "c")).To(Equal([]int{2, 1}))
		Expect(c.status().Groups).To(HaveExactElements(
			And(HaveField("Minimum", int32(2)), HaveField("Maximum", int32(3))), And(HaveField("Minimum", int32(1)), HaveField("Maximum", int32(2)))))
		c.editMD(1, func(md *machinev1.MachineDeployment) { md.Spec.Replicas = 3 })
		c.editMD(0, func(md *machinev1.MachineDeployment) { md.Spec.Replicas = 1 })
		c.finish()
		Expect(c.perZone("b", "c")).To(Equal([]int{1, 3}))
	})

	DescribeTable("comes down to a lowered maximum in steps",
		func(unavailable int32, atOnce int) {
			c := settled(withBudget(newPool("general", 7, "a", "b"), 1, unavailable))
			most := c.mostTerminating()
			*c.pool() = autoscaled(*c.pool(), 1, 3)
			c.pass()
			Expect(c.status().Standing.Roll).To(BeEmpty())
			c.finish()
			Expect(c.Machines).To(HaveLen(3))
			Expect(*most).To(Equal(atOnce))
		},
		Entry("one at a time", int32(0), 1),
		Entry("by maxUnavailable", int32(3), 3),
	)

	DescribeTable("is kept while zones change, new machine first",
		func(minimum, maximum int32, zones []string, want []int) {
			c := settled(newPool("general", 6, "a", "b"))
			seen := c.track()
			*c.pool() = autoscaled(*c.pool(), minimum, maximum)
			c.pool().Zones = zones
			c.finish()
			Expect(c.perZone(zones...)).To(Equal(want))
			Expect(c.Deployments).To(HaveLen(len(zones)))
			Expect(*seen).To(Equal(extremes{most: 7, fewestReady: 6}))
		},
		Entry("a zone is added", int32(6), int32(6), []string{"a", "b", "c"}, []int{2, 2, 2}),
		Entry("a zone is added above the minimum", int32(3), int32(12), []string{"a", "b", "c"}, []int{2, 3, 1}),
		Entry("a zone is dropped", int32(2), int32(12), []string{"a"}, []int{6}),
		Entry("a zone is swapped", int32(2), int32(12), []string{"a", "c"}, []int{3, 3}),
	)

	It("moves no machine to make up for an MD that was deleted by hand", func() {
		c := settled(newPool("general", 4, "a", "b"))
		*c.pool() = autoscaled(*c.pool(), 2, 8)
		kept := c.names(c.inZone("a"))
		Expect(c.Write(&c.Deployments[1], nil)).To(Succeed())
		c.finish()
		Expect(c.names()).To(And(HaveLen(3), ContainElements(kept)))
	})

	It("passes to a renamed pool, which is ready before the old machines leave one by one", func() {
		c := settled(newPool("general", 6, "a", "b"))
		*c.pool() = autoscaled(*c.pool(), 2, 10)
		c.finish()
		seen := c.track()
		most := c.mostTerminating()
		c.pool().Name = "main"
		c.finish()
		Expect(c.plan.Pools).To(HaveLen(1))
		Expect(c.Machines).To(And(HaveLen(6), HaveEach(HaveField("Name", HavePrefix("shop-main-")))))
		Expect(seen.fewestReady).To(Equal(6))
		Expect(*most).To(Equal(1))
	})

	It("stays with a removed pool whose successors never become ready", func() {
		c := settled(newPool("general", 2))
		originals := c.names()
		for _, name := range []string{"second", "third"} {
			c.pool().Name, c.pool().MachineImage.Version = name, badImage
			c.run(time.Hour)
			Expect(c.names(running)).To(Equal(originals))
			Expect(c.status("general")).To(blockedBy(v1alpha1.BlockerWaitingForPool, name))
		}
	})

	It("leaves with a removed pool although an older pool is broken", func() {
		broken := newPool("broken", 1)
		broken.MachineImage.Version = badImage
		c := newCluster(Default, broken, newPool("general", 2))
		c.run(time.Minute)
		c.worker.Spec.Pools = c.worker.Spec.Pools[:1]
		c.run(5 * time.Minute)
		Expect(c.Deployments).To(HaveLen(1))
	})

	It("is nothing in hibernation, even from mid-roll, and the minimum of the new revision afterwards", func() {
		c := settled(newPool("general", 4, "a", "b"))
		*c.pool() = autoscaled(*c.pool(), 2, 6)
		c.pool().MachineImage.Version = "2"
		c.run(30 * time.Second)
		c.worker.Spec.Hibernated = true
		c.react()
		Expect(c.Machines).To(HaveEach(HaveField("DeletionTimestamp", Not(BeNil()))))
		c.finish()
		Expect(c.Machines).To(BeEmpty())

		c.worker.Spec.Hibernated = false
		c.watch = func() { Expect(c.status().Standing.Roll).To(BeEmpty()) }
		c.finish()
		Expect(c.names(c.onImage("2"))).To(HaveLen(2))
	})
})
