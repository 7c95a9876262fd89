package plan_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// endDrainsIn lets the terminating machines of one zone go, while no other machine moves on.
func (c *cluster) endDrainsIn(zone string) {
	for range 5 {
		for _, machine := range c.Machines {
			if machine.DeletionTimestamp != nil && c.inZone(zone)(machine) {
				c.StepMachine(machine.Name)
			}
		}
		c.Sync()
		c.react()
	}
}

// overshootIn lets a zone's roll order two machines in the place of one.
func (c *cluster) overshootIn(zone string) {
	c.Overshoot = true
	c.endDrainsIn(zone)
	c.Overshoot = false
	Expect(c.Overshot).To(Equal(1))
}

// keepTo fails the test when a pool with so many machines gets another.
func (c *cluster) keepTo(most int) {
	had := len(c.Machines)
	c.watch = func() {
		c.require(len(c.Machines) <= max(had, most), "the pool is past its surge")
		had = len(c.Machines)
	}
}

var _ = Describe("a vacant place, while MCM's overshoot in another zone has the pool at its limit", func() {
	It("is filled once the overshoot has gone", func() {
		c := settled(withBudget(newPool("general", 3, "a", "b"), 0, 2))
		c.pool().MachineImage.Version = badImage
		seen := c.track()
		c.react()
		c.overshootIn("a")
		c.endDrainsIn("b")
		Expect(c.names(c.inZone("b"))).To(BeEmpty())
		c.pool().MachineImage.Version = "2"
		c.finish()
		Expect(seen.most).To(BeNumerically("<=", 3+c.Overshot))
	})

	It("takes the room of a machine that the cloud has refused", func() {
		c := settled(withBudget(newPool("general", 3, "a", "b"), 0, 2))
		c.pool().MachineImage.Version, c.soldOut["small/*"] = "2", true
		c.react()
		c.overshootIn("a")
		c.run(20 * time.Second)
		c.keepTo(3)
		c.endDrainsIn("b")
		c.run(time.Minute)
		Expect(c.perZone("a", "b")).To(Equal([]int{2, 1}))
	})

	It("is not filled for a move, though the overshoot is of an abandoned revision", func() {
		c := settled(withBudget(newPool("general", 6, "a", "b", "c"), 0, 1))
		c.annotate(c.names(c.inZone("c"))[0], v1alpha1.AnnotationReplace, "true")
		c.react()
		c.cutOff(c.names(c.inZone("a"))[0])
		c.pool().MachineImage.Version = badImage
		c.react()
		c.overshootIn("a")
		c.pool().MachineImage.Version = "2"
		c.keepTo(6)
		c.endDrainsIn("c")
		Expect(c.Machines).To(HaveLen(6))
		c.watch = func() {}
		c.finish()
	})

	It("stays vacant in a group that has dropped the nodes that take no pods", func() {
		c := settled(withBudget(newPool("general", 7, "a", "b"), 1, 0))
		c.barTaintedNodes()
		c.pauseInMidRoll(1)
		*c.pool() = withBudget(*c.pool(), 0, 2)
		c.pool().MachineImage.Version, c.pool().Rollout = taintedImage, v1alpha1.Rollout{Canary: &v1alpha1.Canary{}}
		c.run(time.Minute)
		c.pool().MachineImage.Version = "3"
		c.react()
		c.overshootIn("b")
		c.keepTo(7)
		c.endDrainsIn("a")
		Expect(c.Machines).To(HaveLen(7))
		c.watch = func() {}
		c.finish()
	})
})
