package plan_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = Describe("a zone whose nodes are all NotReady", func() {
	withAction := func(action v1alpha1.OutageAction, pools ...v1alpha1.Pool) *cluster {
		c := settled(pools...)
		c.worker.Spec.ZoneOutage = &v1alpha1.ZoneOutage{Action: action}
		return c
	}
	// MCM fails a machine by its own clock, which brings no pass.
	wait := func(c *cluster, length time.Duration) {
		for range length / time.Minute {
			c.run(time.Minute)
		}
	}

	DescribeTable("loses no machine in half an hour, and the wait is named", func(pools ...v1alpha1.Pool) {
		c := settled(pools...)
		originals, start := c.names(), c.Now
		c.cutOff(c.names(c.inZone("b"))...)
		wait(c, 30*time.Minute)
		Expect(c.status()).To(And(blockedBy(v1alpha1.BlockerZoneOutage, "3 of the Worker's 3 nodes in b"), blockedUntil(v1alpha1.BlockerZoneOutage, start.Add(time.Hour))))
		c.reconnect()
		c.finish()
		wait(c, 11*time.Minute)
		Expect(c.names()).To(Equal(originals))
		Expect(c.Machines).To(HaveEach(HaveField("Spec.MachineHealthTimeout.Duration", 10*time.Minute)))
		Expect(c.events).To(ContainElements(HaveField("Reason", "ZoneDown"), HaveField("Reason", "ZoneRecovered")))
	},
		Entry("in one pool", newPool("general", 9, "a", "b", "c")),
		Entry("over several pools", newPool("general", 4, "a", "b"), newPool("batch", 2, "a", "b")),
	)

	DescribeTable("is left to MCM", func(action v1alpha1.OutageAction, size int32, dark int, after time.Duration) {
		c := withAction(action, newPool("general", size, "a", "b"))
		cut := c.names(c.inZone("b"))[:dark]
		c.cutOff(cut...)
		wait(c, after-time.Minute)
		Expect(c.names()).To(ContainElements(cut))
		wait(c, 4*time.Minute)
		Expect(c.names()).NotTo(ContainElement(BeElementOf(cut)))
	},
		Entry("after maxTime", v1alpha1.OutageHold, int32(6), 3, time.Hour),
		Entry("with Ignore", v1alpha1.OutageIgnore, int32(6), 3, 10*time.Minute),
		Entry("if they are only two", v1alpha1.OutageHold, int32(4), 2, 10*time.Minute),
		Entry("if they are only half of its nodes", v1alpha1.OutageHold, int32(12), 3, 10*time.Minute),
	)

	It("keeps the last nodes to return, and those of an outdated set, and holds the roll", func() {
		c := settled(newPool("general", 8, "a", "b"))
		c.pauseInMidRoll(1)
		cut := c.names(c.inZone("a"))
		c.cutOff(cut...)
		c.pool().Rollout.Paused = false
		wait(c, 30*time.Minute)
		c.reconnect()
		c.cutOff(cut[0])
		wait(c, 9*time.Minute)
		Expect(c.names(c.inZone("a"))).To(Equal(cut))
		Expect(c.status()).To(blockedUntil(v1alpha1.BlockerZoneOutage, c.Now.Add(time.Minute)))
	})

	It("does not blame a roll for the machine that cannot join there", func() {
		c := settled(newPool("general", 6, "a", "b"))
		c.pool().MachineImage.Version, c.neverJoin = "2", "2"
		c.react()
		c.cutOff(c.names(running, c.inZone("a"))...)
		wait(c, 50*time.Minute)
		Expect(c.halted()).To(BeFalse())
	})

	DescribeTable("is made up for in the other zones with Failover, and the pool is then as before", func(maximum int32) {
		c := withAction(v1alpha1.OutageFailover, autoscaled(newPool("general", 0, "a", "b", "c"), 9, maximum))
		cut := c.names(c.inZone("b"))
		for range 2 {
			c.cutOff(cut...)
			wait(c, 30*time.Minute)
			Expect(c.names(running)).To(HaveLen(9))
			Expect(c.perZone("a", "b", "c")).To(Equal([]int{5, 3, 4}))
			Expect(c.status().Status.StandIns).To(BeEquivalentTo(3))
			c.reconnect()
			c.watch = func() { Expect(len(c.names(running))).To(BeNumerically(">=", 9)) }
			wait(c, 9*time.Minute)
			Expect(c.names(running)).To(HaveLen(12), "the zone has yet to stay well")
			wait(c, 5*time.Minute)
			c.watch = func() {}
			Expect(c.done()).To(BeTrue())
			Expect(c.perZone("a", "b", "c")).To(Equal([]int{3, 3, 3}))
		}
	}, Entry("in a pool of a fixed size", int32(9)), Entry("in one with room to grow", int32(30)))

	DescribeTable("gets nothing added or removed if every other is too", func(size int32, between time.Duration) {
		c := withAction(v1alpha1.OutageFailover, newPool("general", size, "a", "b", "c"))
		originals := c.names()
		c.cutOff(c.names(c.inZone("a"))...)
		c.run(between)
		c.cutOff(c.names(running)...)
		wait(c, 30*time.Minute)
		Expect(c.names()).To(Equal(originals))
		Expect(c.status().Status.Blockers).To(ContainElement(HaveField("Remedy", ContainSubstring("control plane"))))
	}, Entry("at once", int32(9), time.Duration(0)), Entry("some seconds later", int32(9), 10*time.Second), Entry("in zones of one", int32(3), time.Duration(0)))
})

var _ = Describe("an evacuated zone", func() {
	DescribeTable("is emptied and filled again, with never fewer in service than desired", func(paused bool) {
		c := settled(newPool("general", 6, "a", "b", "c"))
		seen := c.track()
		c.pool().Rollout.Paused, c.worker.Spec.EvacuatedZones = paused, []string{"b"}
		c.react()
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerEvacuating, "zone b"))
		c.finish()
		Expect(c.perZone("a", "b", "c")).To(Equal([]int{3, 0, 3}))
		c.pool().Rollout.Paused, c.worker.Spec.EvacuatedZones = false, nil
		c.finish()
		Expect(c.perZone("a", "b", "c")).To(Equal([]int{2, 2, 2}))
		Expect(*seen).To(Equal(extremes{most: 7, fewestReady: 6}))
	}, Entry("in an ordinary pool", false), Entry("in a paused one", true))

	It("leaves the pool's size alone though the other zones are uneven", func() {
		c := settled(autoscaled(newPool("general", 0, "a", "b", "c"), 0, 9))
		c.requestSize("general", "a", 3)
		c.requestSize("general", "c", 1)
		c.finish()
		c.pool().Minimum, c.worker.Spec.EvacuatedZones = 4, []string{"b"}
		c.finish()
		Expect(c.perZone("a", "b", "c")).To(Equal([]int{2, 0, 2}))
	})

	DescribeTable("is left though it is down, and the pool ends at its own size", func(minimum int32) {
		c := settled(autoscaled(newPool("general", 0, "a", "b", "c"), 9, 30))
		c.pool().Minimum, c.worker.Spec.ZoneOutage = minimum, &v1alpha1.ZoneOutage{Action: v1alpha1.OutageFailover}
		c.cutOff(c.names(c.inZone("b"))...)
		c.run(5 * time.Minute)
		c.worker.Spec.EvacuatedZones = []string{"b"}
		c.run(10 * time.Minute)
		Expect(c.done()).To(BeTrue())
		Expect(c.names()).To(HaveLen(9))
	}, Entry("at its minimum", int32(9)), Entry("above it", int32(3)))
})
