package plan_test

import (
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = DescribeTable("an interruption is heeded",
	func(edit func(*cluster), machines int) {
		pool := newPool("general", 2)
		c := settled(pool, newPool("other", 0))
		originals := c.names()
		edit(c)
		c.react()
		c.interrupt(originals[1])
		c.react()
		Expect(c.terminating()).To(Equal(originals[1:]))
		Expect(c.events).To(ContainElement(HaveField("Message", ContainSubstring("the cloud is taking it"))))
		c.run(10 * time.Minute)
		Expect(c.names(running, inPool("general"))).To(HaveLen(machines))
	},
	Entry("in an invalid pool", func(c *cluster) { c.pool().Fallbacks = []v1alpha1.Fallback{{}} }, 2),
	Entry("in a Worker that is invalid as a whole", func(c *cluster) { c.worker.Spec.ProviderConfig = raw(`{"unknown":1}`) }, 2),
	Entry("in a pool whose record is unreadable", func(c *cluster) {
		c.editMD(0, func(md *machinev1.MachineDeployment) { md.Annotations[v1alpha1.AnnotationProgress] = "{" })
	}, 2),
	Entry("in a removed pool that waits for its successor", func(c *cluster) { c.pool().Name, c.pool().MachineImage.Version = "main", badImage }, 2),
	Entry("in a removed pool that is free to go", func(c *cluster) { c.removePool("general") }, 0),
)

var _ = Describe("a pool that the cloud has driven out of a zone", func() {
	driven := func(change func(*v1alpha1.Pool)) *cluster {
		pool := spot(autoscaled(newPool("general", 0, "a", "b", "c"), 3, 6), v1alpha1.RebalanceReplace)
		change(&pool)
		c := settled(pool)
		c.interrupt(c.names(c.inZone("a"))[0])
		return c
	}

	DescribeTable("returns there at the size that it has",
		func(meanwhile func(*cluster), want []int) {
			c := driven(func(*v1alpha1.Pool) {})
			c.run(10 * time.Minute)
			Expect(c.perZone("a", "b", "c")).To(Equal([]int{0, 2, 1}))
			meanwhile(c)
			c.run(3 * time.Hour)
			Expect(c.perZone("a", "b", "c")).To(Equal(want))
			Expect(c.done()).To(BeTrue())
		},
		Entry("after the cooldown", func(*cluster) {}, []int{1, 1, 1}),
		Entry("after a second interruption", func(c *cluster) { c.interrupt(c.names(c.inZone("c"))[0]) }, []int{1, 1, 1}),
		Entry("once it has a fallback", func(c *cluster) { c.pool().Fallbacks = []v1alpha1.Fallback{{MachineType: "spare"}} }, []int{1, 1, 1}),
		Entry("after a roll", func(c *cluster) { c.pool().MachineImage.Version = "2" }, []int{1, 1, 1}),
		Entry("once the zone is no longer sold out", func(c *cluster) {
			c.soldOut["small/a"] = true
			c.run(2 * time.Hour)
			Expect(c.names(running)).To(HaveLen(3))
			clear(c.soldOut)
		}, []int{1, 1, 1}),
		Entry("with what an autoscaler has added", func(c *cluster) {
			c.editMD(2, func(md *machinev1.MachineDeployment) { md.Spec.Replicas++ })
		}, []int{1, 1, 2}),
		Entry("with a raised minimum", func(c *cluster) { c.pool().Minimum = 6 }, []int{2, 2, 2}),
	)

	It("keeps its size whichever write is the last before a crash, even with no cooldown to speak of", func() {
		c := driven(func(pool *v1alpha1.Pool) { pool.Interruption.Cooldown = v1alpha1.NewDuration(time.Second) })
		for range 60 {
			c.apply(plan.Make(c.input(c.snapshot())), 1)
			c.Step()
			c.Now = c.Now.Add(time.Minute)
		}
		c.finish()
		Expect(c.perZone("a", "b", "c")).To(Equal([]int{1, 1, 1}))
	})

	It("is done while a window keeps it from returning", func() {
		c := driven(func(pool *v1alpha1.Pool) { pool.Rollout.Windows = atMidnight })
		c.run(11 * time.Hour)
		Expect(c.perZone("a", "b", "c")).To(Equal([]int{0, 2, 1}))
		Expect(c.status()).To(And(HaveField("Standing.Done", true), blockedBy(v1alpha1.BlockerWaitingForWindow)))
		c.run(2 * time.Hour)
		Expect(c.perZone("a", "b", "c")).To(Equal([]int{1, 1, 1}))
	})
})
