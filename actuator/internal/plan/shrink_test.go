package plan_test

import (
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// runsPods gives every node three pods of a Deployment, and then lets special change one node.
func (c *cluster) runsPods(name string, special func(*target.Node)) {
	c.node = func(asked string, node *target.Node) {
		if !node.PodsRead {
			return
		}
		node.Pods = slices.Repeat([]target.Pod{{Name: "shop/web", Ready: true, Workload: record.Workload{UID: "web"}}}, 3)
		if asked == name {
			special(node)
		}
	}
}

func emptied(node *target.Node) { node.Pods = nil }

var _ = Describe("a pool that shrinks by one", func() {
	onNode := func(special func(*target.Node)) func(*cluster, string) {
		return func(c *cluster, name string) { c.runsPods(name, special) }
	}
	annotated := func(key, value string) func(*cluster, string) {
		return func(c *cluster, name string) { c.annotate(name, key, value) }
	}
	// Each machine of each layout is tried as the special one, so that no order of names or ages can pass.
	eachMachine := func(special func(*cluster, string), check func(name string, gone []string)) {
		for _, pool := range []v1alpha1.Pool{newPool("general", 2), newPool("general", 2, "a", "b"), newPool("general", 6, "a", "b", "c")} {
			for i := range pool.Minimum {
				c := settled(pool)
				originals := c.names()
				c.runsPods("", nil)
				special(c, originals[i])
				c.resize("general", pool.Minimum-1, pool.Minimum-1)
				c.finish()
				Expect(c.names()).To(HaveEach(BeElementOf(originals)))
				Expect(c.Machines).To(HaveEach(HaveField("Annotations", Not(HaveKey(v1alpha1.AnnotationLeaving)))))
				check(originals[i], without(originals, c.names()...))
			}
		}
	}

	DescribeTable("loses the machine",
		func(special func(*cluster, string)) {
			eachMachine(special, func(name string, gone []string) { Expect(gone).To(ConsistOf(name)) })
		},
		Entry("that is cordoned and empty", onNode(func(node *target.Node) { node.Cordoned, node.Pods = true, nil })),
		Entry("that is cordoned", onNode(func(node *target.Node) { node.Cordoned = true })),
		Entry("that is empty", onNode(emptied)),
		Entry("with the fewest pods", onNode(func(node *target.Node) { node.Pods = node.Pods[1:] })),
		Entry("whose pods have finished", onNode(func(node *target.Node) { node.Pods = slices.Repeat([]target.Pod{{Stopped: true}}, 9) })),
		Entry("whose node is dead", func(c *cluster, name string) { c.SetPhase(name, machinev1.MachineUnknown) }),
		Entry("that a person wants replaced", annotated(v1alpha1.AnnotationReplace, "true")),
		Entry("that a person has given a low priority", annotated(world.AnnotationPriority, "2")),
	)

	DescribeTable("keeps the machine",
		func(special func(*cluster, string)) {
			eachMachine(special, func(name string, gone []string) { Expect(gone).To(ConsistOf(Not(Equal(name)))) })
		},
		Entry("whose only pod cannot be evicted", onNode(func(node *target.Node) {
			node.Pods = []target.Pod{{Workload: record.Workload{UID: "db"}, Obstacle: target.Obstacle{Kind: target.ShutBudget}}}
		})),
		Entry("whose only pod nothing would start again", onNode(func(node *target.Node) { node.Pods = []target.Pod{{Name: "shop/bare"}} })),
		Entry("whose node cannot be read", onNode(func(node *target.Node) { *node = target.Node{Error: "forbidden"} })),
		Entry("that MCM preserves", func(c *cluster, name string) { c.runsPods(name, emptied); c.preserve(name) }),
		Entry("that a person has given a high priority", annotated(world.AnnotationPriority, "5")),
	)

	It("takes a cheap machine of the first choice before a fallback's", func() {
		c := settled(spot(newPool("general", 2), v1alpha1.RebalanceIgnore, "spare"))
		c.interrupt(c.names()[0])
		c.finish()
		c.runsPods(c.names(c.ofType("small"))[0], emptied)
		c.resize("general", 1, 1)
		c.finish()
		Expect(c.names()).To(And(HaveLen(1), Equal(c.names(c.ofType("spare")))))
	})

	It("takes nothing from a zone that is at its minimum", func() {
		c := settled(newPool("general", 3, "a", "b"))
		c.runsPods(c.names(c.inZone("b"))[0], emptied)
		c.resize("general", 2, 2)
		c.finish()
		Expect(c.perZone("a", "b")).To(Equal([]int{1, 1}))
	})

	It("takes the same machine whichever write is the last before a crash", func() {
		c := settled(withBudget(newPool("general", 4, "a", "b"), 1, 2))
		originals := c.names()
		c.runsPods(c.names(c.inZone("a"))[1], emptied)
		want := c.names(c.inZone("a"))[1]
		c.resize("general", 3, 3)
		for i := range 30 {
			c.apply(plan.Make(c.input(c.snapshot())), 1)
			if i%3 == 2 {
				c.view = target.View{}
			}
			if i%5 == 4 {
				c.Step()
			}
		}
		c.finish()
		Expect(without(originals, c.names()...)).To(ConsistOf(want))
	})

	It("does not choose blindly while the cluster cannot be read", func() {
		c := settled(newPool("general", 2))
		c.unreachable = "connection refused"
		c.resize("general", 1, 1)
		c.run(time.Hour)
		Expect(c.names()).To(HaveLen(2))
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerTargetUnreachable))
	})

	It("removes a machine that never came up, although a serving one has a lower priority", func() {
		c := settled(newPool("general", 2))
		originals := c.names()
		c.annotate(originals[0], world.AnnotationPriority, "1")
		c.soldOut["small/*"] = true
		c.resize("general", 3, 3)
		c.run(time.Minute)
		c.resize("general", 2, 2)
		c.finish()
		Expect(c.names()).To(Equal(originals))
	})
})

var _ = It("moves the cheapest machine of the whole pool into a new zone", func() {
	for i := range 4 {
		c := settled(newPool("general", 4, "a", "b"))
		originals := c.names()
		c.runsPods(originals[i], emptied)
		c.pool().Zones = []string{"a", "b", "c"}
		c.finish()
		Expect(without(originals, c.names()...)).To(ConsistOf(originals[i]))
	}
})
