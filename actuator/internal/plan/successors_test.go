package plan_test

import (
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

func neverJoining(pool v1alpha1.Pool) v1alpha1.Pool {
	pool.MachineImage.Version = badImage
	return pool
}

func (c *cluster) poolNamed(name string) *v1alpha1.Pool {
	for i := range c.worker.Spec.Pools {
		if c.worker.Spec.Pools[i].Name == name {
			return &c.worker.Spec.Pools[i]
		}
	}
	Fail("the Worker has no pool " + name)
	return nil
}

func (c *cluster) resize(name string, minimum, maximum int32) {
	*c.poolNamed(name) = autoscaled(*c.poolNamed(name), minimum, maximum)
}

var _ = Describe("capacity", func() {
	type edit struct {
		name string
		make func(*cluster)
	}
	arrivals := []edit{
		{"a new pool", func(c *cluster) { c.addPool(neverJoining(newPool("next", 2))) }},
		{"two new pools, of which one serves", func(c *cluster) { c.addPool(newPool("fine", 1)); c.addPool(neverJoining(newPool("next", 1))) }},
		{"a new pool that is invalid", func(c *cluster) {
			c.addPool(newPool("next", 2))
			c.poolNamed("next").Fallbacks = []v1alpha1.Fallback{{}}
		}},
		{"an older pool that was empty", func(c *cluster) { c.resize("idle", 2, 2) }},
		{"an older pool that is sold out", func(c *cluster) { c.soldOut["small/z"] = true; c.resize("busy", 3, 3) }},
	}
	departures := []edit{
		{"removed", func(c *cluster) { c.removePool("old") }},
		{"lowered to nothing", func(c *cluster) { c.resize("old", 0, 0) }},
		{"lowered by one", func(c *cluster) { c.resize("old", 1, 1) }},
	}
	begin := func() *cluster {
		c := settled(neverJoining(newPool("idle", 0)), newPool("busy", 1, "z"))
		c.addPool(newPool("old", 2))
		c.finish()
		c.run(3 * time.Hour)
		return c
	}
	waitsAndThenLeaves := func(c *cluster, originals []string) {
		GinkgoHelper()
		c.run(3 * time.Hour)
		Expect(c.names(running)).To(ContainElements(originals))
		Expect(c.status("old")).To(blockedBy(v1alpha1.BlockerWaitingForPool))
		clear(c.soldOut)
		for i := range c.worker.Spec.Pools {
			c.worker.Spec.Pools[i].MachineImage.Version, c.worker.Spec.Pools[i].Fallbacks = "1", nil
		}
		c.finish()
		Expect(c.names()).NotTo(ContainElements(originals))
	}
	for _, arrival := range arrivals {
		for _, departure := range departures {
			DescribeTable("that is "+departure.name+" waits for "+arrival.name,
				func(between time.Duration) {
					c := begin()
					originals := c.names()
					if arrival.make(c); between > 0 {
						c.run(between)
					}
					departure.make(c)
					waitsAndThenLeaves(c, originals)
				},
				Entry("of the same edit", time.Duration(0)),
				Entry("of an edit just before", time.Second),
				Entry("of an edit hours before", 5*time.Hour),
			)
		}
		It("that is removed waits for "+arrival.name+" of an edit a moment later", func() {
			c := begin()
			originals := c.names()
			c.removePool("old")
			c.run(20 * time.Second)
			arrival.make(c)
			waitsAndThenLeaves(c, originals)
		})
	}

	It("that has begun to leave stops for a successor that is named late", func() {
		c := settled(newPool("old", 3))
		c.resize("old", 0, 0)
		c.until(func() bool { return len(c.terminating()) == 1 })
		rest := c.names()
		c.addPool(neverJoining(newPool("next", 3)))
		waitsAndThenLeaves(c, rest)
	})

	It("waits although the manager dies after each write", func() {
		c := settled(newPool("old", 2))
		originals := c.names()
		c.worker.Spec.Pools = []v1alpha1.Pool{neverJoining(newPool("next", 2))}
		for range 10 {
			c.apply(plan.Make(c.input(c.snapshot())), 1)
			c.Now = c.Now.Add(2 * time.Hour)
		}
		waitsAndThenLeaves(c, originals)
	})

	It("waits for the first machine of a successor that starts at zero, if nothing else would serve", func() {
		c := settled(newPool("old", 2))
		originals := c.names()
		c.worker.Spec.Pools = []v1alpha1.Pool{neverJoining(autoscaled(newPool("next", 0), 0, 5))}
		c.pool().MachineType = "large"
		waitsAndThenLeaves(c, originals)
		Expect(c.Machines).To(HaveLen(1))
	})

	DescribeTable("that an autoscaler added passes on",
		func(edit func(*cluster), want map[string]int) {
			web, batch := newPool("web", 5), newPool("batch", 3)
			web.Labels, batch.Labels = v1alpha1.Labels{"role": "web"}, v1alpha1.Labels{"role": "batch"}
			c := settled(web, batch)
			c.resize("web", 1, 10)
			c.resize("batch", 1, 10)
			c.finish()
			seen := c.track()
			edit(c)
			c.finish()
			for name, size := range want {
				Expect(c.names(inPool(name))).To(HaveLen(size), name)
			}
			Expect(c.Machines).To(HaveLen(8))
			Expect(seen.fewestReady).To(Equal(8))
		},
		Entry("when two pools are renamed at once", func(c *cluster) { c.poolNamed("web").Name, c.poolNamed("batch").Name = "front", "jobs" },
			map[string]int{"front": 5, "jobs": 3}),
		Entry("when two pools become one", func(c *cluster) { c.worker.Spec.Pools = []v1alpha1.Pool{autoscaled(newPool("all", 0), 1, 10)} },
			map[string]int{"all": 8}),
		Entry("when one pool becomes two", func(c *cluster) {
			c.removePool("web")
			c.addPool(autoscaled(newPool("left", 0), 4, 10))
			c.addPool(autoscaled(newPool("right", 0), 0, 10))
		}, map[string]int{"left": 4, "right": 1}),
		Entry("when the new pool comes first", func(c *cluster) {
			c.addPool(autoscaled(newPool("front", 0), 1, 10))
			c.run(10 * time.Minute)
			c.removePool("web")
		}, map[string]int{"front": 5}),
		Entry("when the new pool comes a moment later", func(c *cluster) {
			c.removePool("web")
			c.run(20 * time.Second)
			c.addPool(autoscaled(newPool("front", 0), 1, 10))
		}, map[string]int{"front": 5}),
	)

	DescribeTable("that a replacement has added or freed for a moment does not count",
		func(surge int32, edit func(*cluster)) {
			c := settled(withBudget(autoscaled(newPool("general", 0), 1, 5), surge, 1-surge))
			c.editMD(0, func(md *machinev1.MachineDeployment) { md.Spec.Replicas = 2 })
			c.finish()
			c.annotate(c.names()[0], v1alpha1.AnnotationReplace, "true")
			c.react()
			edit(c)
			c.run(time.Hour)
			Expect(c.Machines).To(HaveLen(2))
		},
		Entry("in a rename, new machine first", int32(1), func(c *cluster) { c.pool().Name = "web" }),
		Entry("in a rename, old machine first", int32(0), func(c *cluster) { c.pool().Name = "web" }),
		Entry("when the pool is removed and put back", int32(1), func(c *cluster) {
			pools := c.worker.Spec.Pools
			c.worker.Spec.Pools = nil
			c.run(20 * time.Second)
			c.worker.Spec.Pools = pools
		}),
	)

	It("passes between two pools in both directions without a deadlock", func() {
		c := settled(newPool("blue", 3), newPool("green", 0))
		seen := c.track()
		for _, blue := range []int32{0, 3, 1, 3} {
			c.resize("blue", blue, blue)
			c.resize("green", 3-blue, 3-blue)
			c.finish()
		}
		Expect(seen.fewestReady).To(Equal(3))
	})
})
