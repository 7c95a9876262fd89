package plan_test

import (
	"encoding/json"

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
			Expect(outcomes).To(And(HaveLen(len(c.worker.Spec.Pools)), HaveEach(ConsistOf("InPlace"))))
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
