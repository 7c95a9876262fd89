package plan_test

import (
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmmodel"
	"github.com/furrow-dev/furrow/internal/world"
)

// grown returns a settled pool that is above its minimum.
func grown(pool v1alpha1.Pool) *cluster {
	GinkgoHelper()
	size := pool.Minimum
	c := settled(autoscaled(pool, size, 2*size))
	c.pool().Minimum = 0
	c.react()
	return c
}

// pauseInMidRoll leaves a group with a number of new machines, and nothing under way.
func (c *cluster) pauseInMidRoll(renewed int) {
	GinkgoHelper()
	c.pool().MachineImage.Version = "2"
	c.until(func() bool {
		return len(c.names(c.onImage("1"))) == len(c.names())-renewed && len(c.names()) < len(c.Machines)
	})
	c.pool().Rollout.Paused = true
	c.run(5 * time.Minute)
}

func (c *cluster) remove(names ...string) {
	for _, name := range names {
		c.annotate(name, v1alpha1.AnnotationRemove, "true")
	}
}

var _ = Describe("a request for a size", func() {
	DescribeTable("is the pool's size when zones are added before it is served", func(size int) {
		c := settled(autoscaled(newPool("general", 0, "a"), 8, 9))
		c.pool().Minimum, c.pool().Zones = 3, []string{"a", "b", "c"}
		c.requestSize("general", "a", size)
		c.finish()
		Expect(c.names()).To(HaveLen(size))
	}, Entry("for fewer machines", 7), Entry("for as many", 8))

	It("goes once it is served, though the zone is still due machines from another", func() {
		c := settled(autoscaled(newPool("general", 0, "a"), 6, 8))
		c.pool().Zones, c.pool().Rollout.Paused = []string{"a", "b"}, true
		c.react()
		c.requestSize("general", "b", 1)
		c.react()
		Expect(c.Deployments[1].Annotations).NotTo(HaveKey(v1alpha1.AnnotationSize))
		c.pool().Rollout.Paused = false
		c.finish()
		Expect(c.names()).To(HaveLen(7))
	})

	It("is in the replicas after one pass, and then goes", func() {
		c := grown(newPool("general", 4, "a", "b"))
		c.requestSize("general", "b", 4)
		c.pass()
		Expect(c.Deployments).To(HaveExactElements(HaveField("Spec.Replicas", int32(2)), HaveField("Spec.Replicas", int32(4))))
		c.finish()
		Expect(c.Deployments).To(HaveEach(HaveField("Annotations", Not(HaveKey(v1alpha1.AnnotationSize)))))
		Expect(c.events).To(ContainElement(And(HaveField("Reason", "ScalingGroup"), HaveField("Message", ContainSubstring("a size of 4 was asked for")))))
	})

	It("is served once by a manager that dies after each write, also on a fallback", func() {
		c := grown(spot(newPool("general", 2, "a"), v1alpha1.RebalanceReplace, "spare"))
		c.hint(c.names()[0])
		c.finish()
		c.requestSize("general", "a", 3)
		for range 20 {
			c.apply(plan.Make(c.input(c.snapshot())), 1)
			c.syncOnce()
		}
		c.finish()
		Expect(c.names(c.ofType("spare"))).To(HaveLen(2))
		Expect(c.names()).To(HaveLen(3))
	})

	DescribeTable("ends within the bounds", func(asked, want int) {
		c := settled(autoscaled(newPool("general", 0, "a"), 2, 4))
		c.requestSize("general", "a", 3)
		c.finish()
		c.requestSize("general", "a", asked)
		c.finish()
		Expect(c.names()).To(HaveLen(want))
		Expect(c.Deployments[0].Annotations).NotTo(HaveKey(v1alpha1.AnnotationSize))
	}, Entry("above the maximum", 9, 4), Entry("below the minimum", 0, 2), Entry("if it is no size", -1, 3))

	It("takes a remainder of the maximum to its zone", func() {
		c := settled(autoscaled(newPool("general", 0, "a", "b", "c"), 0, 1))
		c.requestSize("general", "c", 1)
		c.finish()
		Expect(c.perZone("a", "b", "c")).To(Equal([]int{0, 0, 1}))
	})

	DescribeTable("does not take that remainder from a zone that has the machine", func(minimum int32) {
		pool := newPool("general", 2, "a", "b")
		pool.Maximum = 3
		c := settled(pool)
		c.requestSize("general", "b", 2)
		c.finish()
		before := c.names()
		c.pool().Minimum = minimum
		c.requestSize("general", "a", 2)
		c.finish()
		Expect(c.names()).To(Equal(before))
	}, Entry("above the minimum", int32(2)), Entry("at it", int32(3)))

	It("grows a paused pool on the revision that it runs", func() {
		c := grown(newPool("general", 2, "a"))
		c.pool().Rollout.Paused, c.pool().MachineImage.Version = true, "2"
		c.requestSize("general", "a", 3)
		c.run(5 * time.Minute)
		Expect(c.names(running, c.onImage("1"))).To(HaveLen(3))
	})

	It("does not outlast a hibernation", func() {
		c := grown(newPool("general", 2, "a"))
		c.requestSize("general", "a", 4)
		c.worker.Spec.Hibernated = true
		c.finish()
		c.worker.Spec.Hibernated = false
		c.finish()
		Expect(c.Machines).To(BeEmpty())
	})
})

var _ = Describe("a machine that is marked to go", func() {
	DescribeTable("goes, and no other, though the manager dies after each write",
		func(arrange func(*cluster), image string) {
			c := grown(newPool("general", 5, "a"))
			arrange(c)
			before := c.names()
			victim := c.names(c.onImage(image))[0]
			c.remove(victim)
			c.watch = func() { Expect(c.names()).To(Or(Equal(before), Equal(without(before, victim)))) }
			for range 30 {
				c.apply(plan.Make(c.input(c.snapshot())), 1)
				c.syncOnce()
			}
			c.run(10 * time.Minute)
			Expect(c.names()).To(Equal(without(before, victim)))
			Expect(c.status().Status.Desired).To(Equal(int32(4)))
			c.watch, c.pool().Rollout.Paused = func() {}, false
			c.finish()
			Expect(c.names()).To(HaveLen(4))
		},
		Entry("from a settled pool", func(*cluster) {}, "1"),
		Entry("from the larger, old set of a paused roll", func(c *cluster) { c.pauseInMidRoll(2) }, "1"),
		Entry("from its smaller, new set", func(c *cluster) { c.pauseInMidRoll(2) }, "2"),
		Entry("from its smaller, old set", func(c *cluster) { c.pauseInMidRoll(3) }, "1"),
		Entry("as the only one of its set", func(c *cluster) { c.pauseInMidRoll(1) }, "2"),
	)

	DescribeTable("makes the pool one smaller at whatever moment of a roll it is marked", func(image, mark string) {
		for ticks := range 16 {
			c := grown(newPool("general", 4, "a"))
			c.pool().MachineImage.Version = "2"
			for range ticks {
				c.tick()
			}
			names := c.names(running, c.onImage(image))
			if len(names) == 0 {
				continue
			}
			c.annotate(names[0], v1alpha1.AnnotationRemove, mark)
			seen := c.track()
			c.finish()
			Expect(c.names()).To(And(HaveLen(3), Not(ContainElement(names[0]))), "after %d ticks", ticks)
			Expect(seen.most).To(BeNumerically("<=", 5), "after %d ticks", ticks)
			Expect(seen.fewestReady).To(BeNumerically(">=", 3), "after %d ticks", ticks)
		}
	}, Entry("an old one", "1", "true"), Entry("a new one", "2", "true"), Entry("a drained old one", "1", v1alpha1.RemoveDrained), Entry("a drained new one", "2", v1alpha1.RemoveDrained))

	It("leaves within the budget, unless an autoscaler has drained it", func() {
		for mark, atOnce := range map[string]int{"true": 1, v1alpha1.RemoveDrained: 3} {
			c := grown(newPool("general", 5, "a"))
			for _, name := range c.names()[:3] {
				c.annotate(name, v1alpha1.AnnotationRemove, mark)
			}
			most := c.mostTerminating()
			c.finish()
			Expect(*most).To(Equal(atOnce), mark)
			Expect(c.names()).To(HaveLen(2))
		}
	})

	It("still costs one step if MCM repairs it first", func() {
		c := grown(newPool("general", 3, "a"))
		victim := c.names()[0]
		c.remove(victim)
		c.SetPhase(victim, machinev1.MachineFailed)
		c.Sync()
		Expect(c.names()).To(And(HaveLen(3), Not(ContainElement(victim))))
		serving := c.names(running)
		c.finish()
		Expect(c.names()).To(Equal(serving))
	})

	It("is replaced first if the pool is at its minimum", func() {
		c := settled(newPool("general", 2, "a"))
		victim := c.names()[0]
		c.remove(victim)
		seen := c.track()
		c.finish()
		Expect(c.names()).To(And(HaveLen(2), Not(ContainElement(victim))))
		Expect(seen.fewestReady).To(Equal(2))
	})

	It("is replaced within the budget if a pool without a surge is at its minimum", func() {
		c := settled(withBudget(newPool("general", 3, "a"), 0, 1))
		victim := c.names()[0]
		c.remove(victim)
		c.watch = func() { Expect(len(c.Machines)).To(BeNumerically("<=", 3)) }
		c.finish()
		Expect(c.names()).To(And(HaveLen(3), Not(ContainElement(victim))))
	})

	It("keeps its pool from being done while MCM preserves it at the minimum", func() {
		c := settled(newPool("general", 1, "a"))
		c.annotate(c.names()[0], mcmmodel.AnnotationPreserve, "now")
		c.tick()
		c.remove(c.names()[0])
		c.run(time.Minute)
		Expect(c.done()).To(BeFalse())
	})

	It("ends no move for good if it is that move's new machine", func() {
		c := settled(newPool("general", 2, "a"))
		old := c.names()
		c.annotate(old[0], v1alpha1.AnnotationReplace, "true")
		c.react()
		arrival := without(c.names(), old...)[0]
		c.node = func(name string, node *target.Node) {
			if name == arrival && metav1.HasAnnotation(c.machine(name).ObjectMeta, v1alpha1.AnnotationNodeChecked) {
				node.Taints = []corev1.Taint{{Key: world.TaintToBeDeleted, Effect: corev1.TaintEffectNoSchedule}}
			}
		}
		c.run(time.Minute)
		c.annotate(arrival, v1alpha1.AnnotationRemove, v1alpha1.RemoveDrained)
		c.finish()
		Expect(c.names()).To(And(HaveLen(2), Not(ContainElement(BeElementOf(old[0], arrival)))))
	})

	It("stays if the mark is taken back in time, and waits while MCM preserves it", func() {
		c := grown(newPool("general", 3, "a"))
		before := c.names()
		c.preserve(before[0])
		c.remove(before[0])
		c.run(time.Minute)
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerMachinePreserved, "removed after that"))
		c.annotate(before[0], v1alpha1.AnnotationRemove, "false")
		c.finish()
		Expect(c.names()).To(Equal(before))
	})
})
