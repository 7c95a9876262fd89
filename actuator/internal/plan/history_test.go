package plan_test

import (
	"encoding/json"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/furrow-dev/furrow/actuator/internal/history"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// firstHistory returns the outcomes that a Worker without a history gets, by pool, and what is remembered then.
func (c *cluster) firstHistory() (outcomes map[string][]string, _ history.Memory) {
	outcomes = map[string][]string{}
	writes, memory := history.Update(nil, c.present())
	for _, write := range writes {
		entry := write.After.(*appsv1.ControllerRevision)
		var course struct{ Outcome string }
		Expect(json.Unmarshal([]byte(entry.Annotations[v1alpha1.AnnotationCourse]), &course)).To(Succeed())
		outcomes[entry.Labels[v1alpha1.LabelPool]] = append(outcomes[entry.Labels[v1alpha1.LabelPool]], course.Outcome)
	}
	return outcomes, memory
}

func (c *cluster) present() history.Present {
	return history.Present{Worker: c.worker, Pools: plan.Make(c.input(c.snapshot())).Pools, Now: c.Now}
}

var _ = Describe("what a release stored gains a history", func() {
	It("and stays settled, with nothing more to write", func() {
		eachStored("settled", func(c *cluster) {
			outcomes, memory := c.firstHistory()
			Expect(outcomes).To(HaveLen(len(c.worker.Spec.Pools)))
			for _, pool := range c.present().Pools {
				want := "InPlace"
				if pool.Status.Desired == 0 {
					want = "NewMachinesOnly"
				}
				Expect(outcomes).To(HaveKeyWithValue(pool.Status.Name, ConsistOf(want)))
			}
			Expect(c.present().Pools).To(HaveEach(HaveField("Writes", BeEmpty())))
			Expect(memory.Covers(c.present())).To(BeTrue())
		})
	})

	It("with the revision that a halted roll has left", func() {
		eachStored("halted", func(c *cluster) {
			outcomes, _ := c.firstHistory()
			Expect(outcomes).To(HaveKeyWithValue(c.pool().Name, []string{"InPlace", "Halted"}))
		})
	})
})

var _ = Describe("a history that begins", func() {
	It("in mid-roll has the NoExecute taints that the old machines have, and not the one that the roll brings", func() {
		pool := newPool("general", 2, "a")
		pool.Taints = []v1alpha1.Taint{{Key: "dedicated", Effect: "NoExecute"}}
		c := settled(pool)
		c.pool().MachineImage.Version, c.pool().Taints = badImage, append(c.pool().Taints, v1alpha1.Taint{Key: "added", Effect: "NoExecute"})
		c.run(time.Minute)
		left, _ := c.present().Pools[0].Progress.Left()
		Expect(left.NoExecute).To(Equal(pool.Taints))
	})

	It("in an empty pool has nothing in place", func() {
		outcomes, _ := settled(newPool("general", 0, "a")).firstHistory()
		Expect(outcomes["general"]).To(ConsistOf("NewMachinesOnly"))
	})
})

var _ = DescribeTable("an undo under OnTrigger replaces only the machines that it names", func(left int) {
	pool := newPool("general", 9, "a", "b", "c")
	pool.Rollout.Mode = v1alpha1.RolloutOnTrigger
	c := settled(pool)
	seen := c.track()
	c.pool().MachineImage.Version, c.pool().Rollout.Trigger = "2", "now"
	c.until(func() bool { return len(c.names(c.onImage("1"))) == left })
	untouched := c.names(running, c.onImage("1"))
	c.pool().MachineImage.Version, c.pool().Rollout.Trigger = "1", ""
	for _, name := range c.names(c.onImage("2")) {
		c.annotate(name, v1alpha1.AnnotationReplace, "true")
	}
	c.finish()
	Expect(c.names(c.onImage("1"))).To(And(HaveLen(9), ContainElements(untouched)))
	Expect(*seen).To(Equal(extremes{10, 9}))
},
	Entry("early in the roll", 8), Entry("in its second zone", 5), Entry("after it", 0),
)

var _ = Describe("the inventory", func() {
	It("tells what a machine was made from, whatever its class says now", func() {
		pool := newPool("general", 1, "a")
		pool.Rollout.Mode = v1alpha1.RolloutOnTrigger
		c := settled(pool)
		c.pool().MachineImage.Version = "2"
		c.finish()
		c.pool().Minimum, c.pool().Maximum = 2, 2
		c.finish()
		Expect(plan.Inventory(c.input(c.snapshot()))).To(HaveExactElements(
			And(HaveField("Origin.MachineImage.Version", "1"), HaveField("Outdated", true)), And(HaveField("Origin.MachineImage.Version", "2"), HaveField("Outdated", false))))
		outcomes, _ := c.firstHistory()
		Expect(outcomes["general"]).To(ConsistOf("NewMachinesOnly"))
	})

	It("does not guess where format 1 has edited the class", func() {
		eachStored("edited-on-trigger", func(c *cluster) {
			Expect(plan.Inventory(c.input(c.snapshot()))).To(ContainElement(HaveField("Origin", BeNil())))
		})
	})

	It("has the machine that is kept after a halt", func() {
		c := settled(newPool("general", 1, "a"))
		c.pool().MachineImage.Version = badImage
		c.until(func() bool { return len(c.kept()) > 0 })
		c.pool().MachineImage.Version = "1"
		c.finish()
		Expect(plan.Inventory(c.input(c.snapshot()))).To(ContainElement(And(
			HaveField("Kept()", true), HaveField("Pool", "general"), HaveField("Zone", "a"), HaveField("Origin.MachineImage.Version", badImage), HaveField("Outdated", true))))
	})
})
