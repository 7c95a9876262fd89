package plan_test

import (
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// atMidnight is closed for the first twelve hours of a test.
var atMidnight = []v1alpha1.Window{{Schedule: "0 0 * * *", Duration: "2h", TimeZone: "UTC"}}

// timeHold is a way in which a person says when machines may be replaced.
type timeHold struct {
	name      string
	reason    v1alpha1.BlockerReason
	set, lift func(*cluster)
}

var timeHolds = []timeHold{
	{"a closed window, until it opens", v1alpha1.BlockerWaitingForWindow,
		func(c *cluster) { c.pool().Rollout.Windows = atMidnight }, func(c *cluster) { c.Now = c.Now.Truncate(24 * time.Hour).Add(24 * time.Hour) }},
	{"a closed window, until it is taken out", v1alpha1.BlockerWaitingForWindow,
		func(c *cluster) { c.pool().Rollout.Windows = atMidnight }, func(c *cluster) { c.pool().Rollout.Windows = nil }},
	{"a pause", v1alpha1.BlockerPaused,
		func(c *cluster) { c.pool().Rollout.Paused = true }, func(c *cluster) { c.pool().Rollout.Paused = false }},
}

func (c *cluster) addPool(pool v1alpha1.Pool) {
	c.worker.Spec.Pools = append(c.worker.Spec.Pools, pool)
}

func (c *cluster) removePool(name string) {
	c.worker.Spec.Pools = slices.DeleteFunc(c.worker.Spec.Pools, func(pool v1alpha1.Pool) bool { return pool.Name == name })
}

func inPool(name string) func(machinev1.Machine) bool {
	return func(machine machinev1.Machine) bool {
		return machine.Spec.NodeTemplateSpec.Labels[v1alpha1.LabelPool] == name
	}
}

var _ = Describe("serving machines", func() {
	for _, hold := range timeHolds {
		DescribeTable("stay during "+hold.name,
			func(edit func(*cluster)) {
				c := settled(spot(autoscaled(newPool("general", 0, "a", "b"), 4, 8), v1alpha1.RebalanceIgnore, "spare"))
				c.interrupt(c.names()[0]) // Its replacement runs on the fallback.
				c.run(time.Hour)
				c.hint(c.names(c.inZone("b"))[0])
				hold.set(c)
				c.run(time.Hour)
				originals := c.names()

				edit(c)
				c.run(3 * time.Hour)
				Expect(c.names()).To(ContainElements(originals))
				Expect(c.status("general")).To(blockedBy(hold.reason))

				hold.lift(c)
				c.run(time.Hour)
				Expect(c.names()).NotTo(ContainElements(originals))
				Expect(c.done()).To(BeTrue())
			},
			Entry("when a zone is swapped", func(c *cluster) { c.pool().Zones = []string{"a", "c"} }),
			Entry("when a zone is added", func(c *cluster) { c.pool().Zones = []string{"a", "b", "c"} }),
			Entry("when a zone is dropped", func(c *cluster) { c.pool().Zones = []string{"a"} }),
			Entry("when the zones are taken out", func(c *cluster) { c.pool().Zones = nil }),
			Entry("when a zone is swapped in two edits, each with new bounds", func(c *cluster) {
				c.pool().Zones, c.pool().Minimum = []string{"a", "b", "c"}, 6
				c.finish()
				c.pool().Zones, c.pool().Minimum, c.pool().Maximum = []string{"a", "c"}, 4, 4
			}),
			Entry("when a fallback is swapped", func(c *cluster) { c.pool().Fallbacks[0].MachineType = "other" }),
			Entry("when the fallbacks are taken out", func(c *cluster) { c.pool().Fallbacks = nil }),
			Entry("when they expire", func(c *cluster) { c.pool().ExpireAfter = v1alpha1.NewDuration(90 * time.Minute) }),
			Entry("when an old hint begins to count", func(c *cluster) { c.pool().Interruption.Rebalance = v1alpha1.RebalanceReplace }),
			Entry("when the pool is renamed", func(c *cluster) { c.pool().Name = "main" }),
			Entry("when the pool is renamed twice", func(c *cluster) {
				c.pool().Name = "main"
				c.run(time.Hour)
				c.pool().Name = "third"
			}),
			Entry("when the pool is renamed in two edits", func(c *cluster) {
				renamed := *c.pool().DeepCopy()
				renamed.Name = "main"
				c.addPool(renamed)
				c.finish()
				c.removePool("general")
			}),
			Entry("when their number passes to another pool", func(c *cluster) {
				c.addPool(newPool("main", 4))
				c.finish()
				c.pool().Minimum, c.pool().Maximum = 1, 1
			}),
		)

		DescribeTable("stay beside a new machine that was ordered before "+hold.name,
			func(edit func(*cluster)) {
				c := settled(newPool("general", 2, "a"))
				originals := c.names()
				edit(c)
				c.react()
				Expect(c.names(starting)).To(HaveLen(1))
				hold.set(c)
				c.run(time.Hour)
				Expect(c.names(running)).To(And(HaveLen(3), ContainElements(originals)))
				Expect(c.status()).To(blockedBy(hold.reason))
				hold.lift(c)
				c.until(func() bool { return len(c.terminating()) == 1 })
			},
			Entry("for another zone", func(c *cluster) { c.pool().Zones = []string{"b"} }),
			Entry("for their age", func(c *cluster) {
				c.pool().ExpireAfter, c.Now = v1alpha1.NewDuration(2*time.Hour), c.Now.Add(3*time.Hour)
			}),
		)

		DescribeTable("stay in a roll that waits for "+hold.name,
			func(size int32, version string, edit func(*cluster)) {
				pool := newPool("general", size, "a")
				pool.KubernetesVersion = version
				c := settled(pool)
				c.pool().MachineImage.Version = "2"
				c.react()
				hold.set(c)
				c.run(10 * time.Minute)
				serving := c.names(running)
				edit(c)
				c.run(time.Hour)
				Expect(c.names(running)).To(ContainElements(serving))
			},
			Entry("when their zone is swapped", int32(3), "", func(c *cluster) { c.pool().Zones = []string{"b"} }),
			Entry("when the pool is renamed", int32(3), "", func(c *cluster) { c.pool().Name = "main" }),
			Entry("when a zone of one is swapped", int32(1), "1.34.3", func(c *cluster) { c.pool().Zones = []string{"b"} }),
			Entry("when a pool of one is renamed", int32(1), "1.34.3", func(c *cluster) { c.pool().Name = "main" }),
		)

		It("stay in a pool that turns invalid in mid-roll, during "+hold.name, func() {
			c := settled(newPool("general", 4))
			originals := c.names()
			c.pool().MachineImage.Version = "2"
			c.react()
			c.pool().Fallbacks = []v1alpha1.Fallback{{}}
			hold.set(c)
			c.run(time.Hour)
			Expect(c.names(running)).To(ContainElements(originals))
			Expect(c.status()).To(blockedBy(hold.reason))
			c.pool().Fallbacks = nil
			hold.lift(c)
			c.finish()
		})

		DescribeTable("are all that is held by "+hold.name,
			func(edit func(*cluster), inA, inB int) {
				c := settled(newPool("general", 2, "a"), newPool("other", 1, "c"))
				hold.set(c)
				c.finish()
				edit(c)
				c.run(10 * time.Minute)
				Expect([]int{len(c.names(running, c.inZone("a"))), len(c.names(running, c.inZone("b")))}).To(Equal([]int{inA, inB}))
			},
			Entry("and not a scale-down", func(c *cluster) { *c.pool() = autoscaled(*c.pool(), 0, 0) }, 0, 0),
			Entry("and not a scale-up into a new zone", func(c *cluster) {
				c.pool().Zones, c.pool().Minimum, c.pool().Maximum = []string{"b"}, 3, 3
			}, 2, 1),
			Entry("and not a machine that its zone could not deliver", func(c *cluster) {
				c.soldOut["small/a"], *c.pool() = true, autoscaled(*c.pool(), 3, 3)
				c.run(time.Minute)
				c.pool().Zones = []string{"b"}
			}, 2, 1),
			Entry("and not one that a person names in a dropped zone", func(c *cluster) {
				c.pool().Zones = []string{"b"}
				c.annotate(c.names(c.inZone("a"))[1], v1alpha1.AnnotationReplace, "true")
			}, 1, 1),
			Entry("and not one that a person names in a removed pool", func(c *cluster) {
				c.annotate(c.names(c.inZone("a"))[1], v1alpha1.AnnotationReplace, "true")
				c.removePool("general")
			}, 1, 0),
			Entry("and not the removal of every pool", func(c *cluster) { c.worker.Spec.Pools = nil }, 0, 0),
		)
	}

	It("stay with a removed pool until its own last window opens", func() {
		old := newPool("old", 2)
		old.Rollout.Windows = atMidnight
		c := settled(old, newPool("other", 1))
		c.removePool("old")
		c.run(11 * time.Hour)
		Expect(c.names(inPool("old"))).To(HaveLen(2))
		Expect(c.status("old")).To(blockedBy(v1alpha1.BlockerWaitingForWindow, "2026-03-03T00:00:00Z"))
		c.run(2 * time.Hour)
		Expect(c.Deployments).To(HaveLen(1))
	})

	It("stay with a pool that was removed while paused, until it is put back and resumed", func() {
		old := newPool("old", 2)
		old.Rollout.Paused = true
		c := settled(old, newPool("other", 1))
		originals := c.names()
		c.removePool("old")
		c.run(time.Hour)
		Expect(c.status("old")).To(blockedBy(v1alpha1.BlockerPaused, "was removed"))
		c.addPool(newPool("old", 2))
		c.finish()
		Expect(c.names()).To(Equal(originals))
		c.removePool("old")
		c.finish()
		Expect(c.Machines).To(HaveLen(1))
	})

	It("stay with a pool that was removed while paused, until its resume annotation gets a new value", func() {
		old := newPool("old", 2)
		old.Rollout.Paused = true
		c := settled(old, newPool("other", 1))
		c.worker.Annotations = map[string]string{v1alpha1.AnnotationResumePrefix + "old": "of an earlier removal"}
		c.finish()
		c.removePool("old")
		c.run(time.Hour)
		Expect(c.names(inPool("old"))).To(HaveLen(2))
		c.worker.Annotations[v1alpha1.AnnotationResumePrefix+"old"] = "now"
		c.finish()
		Expect(c.Machines).To(HaveLen(1))
	})

	It("stay when the edit that renames their pool also gives it a window", func() {
		c := settled(newPool("general", 2))
		originals := c.names()
		c.pool().Name, c.pool().Rollout.Windows = "main", atMidnight
		c.run(11 * time.Hour)
		Expect(c.names()).To(ContainElements(originals))
		c.run(2 * time.Hour)
		Expect(c.names()).To(HaveLen(2))
	})

	DescribeTable("stay when a halted pool is renamed, since its successor has the revision that failed",
		func(lift func(*cluster)) {
			pool := newPool("general", 2)
			pool.KubernetesVersion = "1.34.3"
			c := settled(pool)
			originals := c.names()
			c.kubelet, c.pool().MachineImage.Version = "v1.33.0", "2"
			c.until(c.halted)
			c.pool().Name = "main"
			c.run(time.Hour)
			Expect(c.names()).To(ContainElements(originals))
			Expect(c.status("general")).To(blockedBy(v1alpha1.BlockerKubeletVersionMismatch, "1.33.0"))
			c.kubelet = ""
			lift(c)
			c.finish()
			Expect(c.names()).To(And(HaveLen(2), Equal(c.names(inPool("main")))))
		},
		Entry("until that is corrected", func(c *cluster) { c.pool().MachineImage.Version = "3" }),
		Entry("until that is tried again", (*cluster).retry),
	)
})

var _ = DescribeTable("a forecast names the closed window", func(edit func(*cluster)) {
	pool := newPool("general", 2, "a")
	pool.Rollout.Windows = atMidnight
	c := settled(pool)
	edit(c)
	Expect(plan.Foresee(c.input(c.snapshot()))[0].Holds).To(ConsistOf(HaveField("Reason", v1alpha1.BlockerWaitingForWindow)))
},
	Entry("for a swapped zone", func(c *cluster) { c.pool().Zones = []string{"b"} }),
	Entry("for a rename", func(c *cluster) { c.pool().Name = "main" }),
	Entry("for a hand-over", func(c *cluster) { c.resize("general", 0, 0); c.addPool(newPool("main", 2)) }),
)

var _ = It("keeps a renamed pool's machines until a person lifts the pause that a command set", func() {
	c := settled(newPool("general", 2))
	originals := c.names()
	c.worker.Annotations = map[string]string{v1alpha1.AnnotationPausePrefix + "general": "true"}
	c.pool().Rollout.Paused = true // As the actuator hands it to the planner.
	c.finish()
	c.pool().Name, c.pool().Rollout.Paused = "main", false
	c.run(time.Hour)
	Expect(c.names()).To(ContainElements(originals))
	Expect(c.status("general").Status.Blockers).To(ConsistOf(HaveField("Remedy", ContainSubstring("furrow resume shop --pool general"))))
	c.worker.Annotations = nil
	c.finish()
})
