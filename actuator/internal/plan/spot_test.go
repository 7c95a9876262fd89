package plan_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

func spot(pool v1alpha1.Pool, policy v1alpha1.RebalancePolicy, fallbacks ...string) v1alpha1.Pool {
	pool.CapacityType, pool.Interruption.Rebalance = v1alpha1.CapacitySpot, policy
	for _, machineType := range fallbacks {
		pool.Fallbacks = append(pool.Fallbacks, v1alpha1.Fallback{MachineType: machineType})
	}
	return pool
}

func (c *cluster) hint(name string) {
	c.annotate(name, v1alpha1.AnnotationNoticeRebalance, c.Now.Format(time.RFC3339))
}

func (c *cluster) interrupt(name string) {
	c.annotate(name, v1alpha1.AnnotationNoticeInterruption, c.Now.Add(2*time.Minute).Format(time.RFC3339))
}

var _ = Describe("replacing one machine", func() {
	DescribeTable("takes that machine and no other, new one first, whichever write is the last before a crash",
		func(annotation string, fallbacks ...string) {
			c := settled(spot(newPool("general", 3), v1alpha1.RebalanceReplace, fallbacks...))
			originals, seen := c.names(), c.track()
			c.annotate(originals[1], annotation, c.Now.Format(time.RFC3339))
			for range 40 {
				c.apply(plan.Make(c.input(c.snapshot())), 1)
				c.Step()
				c.watch()
			}
			c.finish()
			Expect(c.names()).To(And(HaveLen(3), ContainElements(originals[0], originals[2]), Not(ContainElement(originals[1]))))
			Expect(*seen).To(Equal(extremes{most: 4, fewestReady: 3}))
			Expect(c.status().Standing.Roll).To(BeEmpty())
		},
		Entry("for a person", v1alpha1.AnnotationReplace),
		Entry("for maintenance", v1alpha1.AnnotationNoticeMaintenance),
		Entry("for a hint", v1alpha1.AnnotationNoticeRebalance, "spare"),
	)

	It("keeps what an autoscaler adds meanwhile", func() {
		c := settled(autoscaled(newPool("general", 0), 2, 5))
		c.annotate(c.names()[0], v1alpha1.AnnotationReplace, "true")
		c.react()
		c.editMD(0, func(md *machinev1.MachineDeployment) { md.Spec.Replicas++ })
		c.finish()
		Expect(c.Machines).To(HaveLen(3))
	})

	It("for its age obeys the budget and a pause", func() {
		pool := newPool("general", 3)
		pool.ExpireAfter, pool.Rollout.Paused = v1alpha1.NewDuration(24*time.Hour), true
		c := settled(pool)
		originals, seen := c.names(), c.track()
		c.run(30 * time.Hour)
		Expect(c.names()).To(Equal(originals))
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerPaused))
		c.pool().Rollout.Paused = false
		c.run(time.Hour)
		Expect(c.names()).To(And(HaveLen(3), Not(ContainElement(BeElementOf(originals)))))
		Expect(*seen).To(Equal(extremes{most: 4, fewestReady: 3}))
	})
})

var _ = Describe("a notice", func() {
	DescribeTable("of interruption starts the replacement and the drain at once, whatever holds the pool",
		func(lands string, fallbacks ...string) {
			pool := spot(newPool("general", 3), v1alpha1.RebalanceIgnore, fallbacks...)
			pool.Rollout.Paused = true
			c := settled(pool)
			originals := c.names()
			c.interrupt(originals[0])
			c.interrupt(originals[1])
			c.react()
			Expect(c.names(running)).To(Equal(originals[2:]))
			Expect(slices.DeleteFunc(c.names(c.ofType(lands)), func(name string) bool { return name == originals[2] })).To(HaveLen(2))
			Expect(c.plan.Query.Changes[originals[0]].Deadline).To(Equal(c.Now.Add(2 * time.Minute)))
		},
		Entry("with a fallback", "spare", "spare"),
		Entry("in the same place if there is no other", "small"),
	)

	It("that is a hint moves a machine to another zone with room, whose minimum returns after the cooldown", func() {
		c := settled(spot(autoscaled(newPool("general", 0, "a", "b"), 2, 4), v1alpha1.RebalanceReplace))
		seen := c.track()
		c.hint(c.names(c.inZone("a"))[0])
		c.run(25 * time.Minute)
		Expect(c.perZone("a", "b")).To(Equal([]int{0, 2}))
		Expect(c.status().Groups[0].AvoidedUntil).NotTo(BeNil())
		moved := c.names()
		c.run(10 * time.Minute)
		Expect(c.perZone("a", "b")).To(Equal([]int{1, 1}))
		Expect(c.names()).To(ContainElement(BeElementOf(moved)))
		Expect(*seen).To(Equal(extremes{most: 3, fewestReady: 2}))
	})

	DescribeTable("that is a hint leaves a machine in service",
		func(pool v1alpha1.Pool, events int) {
			c := settled(pool)
			originals := c.names()
			c.hint(originals[0])
			c.run(3 * time.Hour)
			Expect(c.names()).To(Equal(originals))
			Expect(c.events).To(HaveLen(events))
			Expect(c.done()).To(BeTrue())
		},
		Entry("under Ignore", spot(newPool("general", 2), v1alpha1.RebalanceIgnore, "spare"), 0),
		Entry("under Auto, if its pods stop quickly", spot(newPool("general", 2), v1alpha1.RebalanceAuto, "spare"), 1),
		Entry("if the other zones are at their maximum", spot(newPool("general", 2, "a", "b"), v1alpha1.RebalanceReplace), 1),
		Entry("if nothing else is free", spot(newPool("general", 2), v1alpha1.RebalanceReplace), 1),
	)

	It("that is a hint leaves a machine in service if its replacement is sold out", func() {
		c := settled(spot(newPool("general", 2), v1alpha1.RebalanceReplace, "spare"))
		originals := c.names()
		c.soldOut["spare/*"] = true
		c.hint(originals[0])
		c.run(3 * time.Hour)
		Expect(c.names()).To(Equal(originals))
		Expect(c.machine(originals[0]).Annotations).NotTo(HaveKey(v1alpha1.AnnotationLeaving))
	})
})

var _ = Describe("a fallback", func() {
	It("steps in for a scale-up, in order, and stays when the first choice returns", func() {
		c := settled(spot(newPool("general", 2, "a", "b"), v1alpha1.RebalanceIgnore, "spare", "last"))
		c.soldOut["small/a"], c.soldOut["spare/a"] = true, true
		*c.pool() = autoscaled(*c.pool(), 6, 6)
		c.finish()
		Expect(c.names(c.ofType("last"), c.inZone("a"))).To(HaveLen(2))
		Expect(c.status().Status).To(And(HaveField("OnFallback", int32(2)), HaveField("Desired", int32(6))))
		Expect(c.events).To(ContainElement(HaveField("Reason", "UsingFallback")))

		machines := c.names()
		clear(c.soldOut)
		c.run(3 * time.Hour)
		Expect(c.names()).To(Equal(machines))
	})

	It("steps in for a roll", func() {
		c := settled(spot(newPool("general", 4, "a", "b"), v1alpha1.RebalanceIgnore, "spare"))
		seen := c.track()
		c.soldOut["small/a"], c.pool().MachineImage.Version = true, "2"
		c.finish()
		Expect(c.names(c.ofType("spare"), c.inZone("a"), c.onImage("2"))).To(HaveLen(2))
		Expect(*seen).To(Equal(extremes{most: 5, fewestReady: 4}))
	})

	It("counts towards its zone's maximum", func() {
		c := settled(spot(autoscaled(newPool("general", 0), 1, 3), v1alpha1.RebalanceIgnore, "spare"))
		c.editMD(0, func(md *machinev1.MachineDeployment) { md.Spec.Replicas = 3 })
		c.editMD(1, func(md *machinev1.MachineDeployment) { md.Spec.Replicas = 3 })
		c.finish()
		Expect(c.Machines).To(HaveLen(3))
	})
})

// The numbers are those of one fleet's day. Each notice falls on a random machine of its own.
var _ = DescribeTable("a day of 803 hints and 139 interruptions on 100 machines",
	func(policy v1alpha1.RebalancePolicy, replaced OmegaMatcher) {
		c := settled(spot(withBudget(newPool("general", 100, "a", "b", "c"), 5, 0), policy, "medium", "large", "huge"))
		random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // A fixed sequence is the point.
		c.node = func(name string, node *target.Node) { node.Pods = []target.Pod{{SlowToStop: name[len(name)-3] < '2'}} }
		notices := slices.Concat(slices.Repeat([]bool{true}, 139), make([]bool, 803))
		random.Shuffle(len(notices), func(i, j int) { notices[i], notices[j] = notices[j], notices[i] })

		seen := map[string]bool{}
		avoidedUntil := map[string]time.Time{}
		market := func(machine *machinev1.Machine) string { return c.vm(*machine).MachineType + "/" + c.vm(*machine).Zone }
		for _, name := range c.names() {
			seen[name] = true
		}
		start := c.Now
		for i, interruption := range notices {
			c.Now = start.Add(24 * time.Hour * time.Duration(i) / time.Duration(len(notices)))
			c.catchUp(seen, func(*machinev1.Machine) {})
			names := c.names(running)
			victim := c.machine(names[random.IntN(len(names))])
			if interruption || policy != v1alpha1.RebalanceIgnore {
				avoidedUntil[market(victim)] = c.Now.Add(v1alpha1.DefaultCooldown)
			}
			if interruption {
				c.interrupt(victim.Name)
			} else {
				c.hint(victim.Name)
			}
			c.catchUp(seen, func(launched *machinev1.Machine) {
				if !interruption {
					Expect(c.Now).To(BeTemporally(">=", avoidedUntil[market(launched)]), "a hint launched into %s", market(launched))
				}
			})
			Expect(c.names(running)).To(HaveLen(100))
		}
		AddReportEntry(fmt.Sprintf("machines replaced under %s: %d", policy, len(seen)-100))
		Expect(len(seen) - 100).To(replaced)
	},
	Entry("under Ignore", v1alpha1.RebalanceIgnore, Equal(139)),
	Entry("under Auto", v1alpha1.RebalanceAuto, And(BeNumerically(">", 139), BeNumerically("<", 139+803/2))),
	Entry("under Replace", v1alpha1.RebalanceReplace, And(BeNumerically(">", 139), BeNumerically("<", 139+803))),
)

// catchUp runs Furrow and MCM until neither has anything to do, without time passing, and shows each new machine.
func (c *cluster) catchUp(seen map[string]bool, launched func(*machinev1.Machine)) {
	if at := c.plan.Recheck; c.Version == c.caughtUp && (at.IsZero() || at.After(c.Now)) {
		return
	}
	for busy := true; busy; {
		version, answers := c.Version, c.view
		c.pass()
		if version != c.Version || !c.done() {
			c.Step()
		}
		for i := range c.Machines {
			if !seen[c.Machines[i].Name] {
				seen[c.Machines[i].Name] = true
				launched(&c.Machines[i])
			}
		}
		busy = version != c.Version || len(c.view.Nodes) > 0 && !sameAnswers(c.view, answers)
	}
	c.caughtUp = c.Version
}
