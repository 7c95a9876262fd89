package plan_test

import (
	"slices"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

func tainted(key string) func(machinev1.Machine) bool {
	return func(machine machinev1.Machine) bool {
		return slices.ContainsFunc(machine.Spec.NodeTemplateSpec.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
	}
}

var _ = Describe("a class that OnTrigger has edited in place", func() {
	// edited has machines of image 1, and so many more that were made after the image became 2.
	edited := func(later int32) (c *cluster, first, second []string) {
		pool := newPool("general", 2)
		pool.Rollout.Mode, pool.Maximum = v1alpha1.RolloutOnTrigger, 9
		c = settled(pool)
		first = c.names()
		c.pool().MachineImage.Version = "2"
		c.finish()
		c.pool().Minimum += later
		c.finish()
		return c, first, slices.DeleteFunc(c.names(), func(name string) bool { return slices.Contains(first, name) })
	}

	DescribeTable("has exactly its machines of another image replaced under Automatic", func(later int32, image string) {
		c, stay, leave := edited(later)
		if image == "2" {
			stay, leave = leave, stay
		}
		seen := c.track()
		c.pool().Rollout.Mode, c.pool().MachineImage.Version = v1alpha1.RolloutAutomatic, image
		c.pass()
		Expect(c.status().Status.Outdated).To(BeEquivalentTo(len(leave)))
		if len(leave) > 0 {
			Expect(c.status().Status.Changes).To(ConsistOf(And(HaveField("Field", "machineImage.version"), HaveField("To", image))))
		}
		c.finish()
		Expect(c.names(c.onImage(image))).To(And(HaveLen(int(2+later)), ContainElements(stay), Not(ContainElement(BeElementOf(leave)))))
		Expect(seen.fewestReady).To(Equal(int(2 + later)))
	},
		Entry("going on, when none has the new image", int32(0), "2"),
		Entry("going back, when none has the new image", int32(0), "1"),
		Entry("going on, when some have it", int32(2), "2"),
		Entry("going back, when some have it", int32(2), "1"),
	)

	It("keeps its old machines while the pool is paused", func() {
		c, first, _ := edited(1)
		c.pool().Rollout.Mode, c.pool().Rollout.Paused = v1alpha1.RolloutAutomatic, true
		c.run(time.Hour)
		Expect(c.names()).To(ContainElements(first))
		Expect(c.status().Standing.Roll).To(Equal(v1alpha1.ReasonPaused))
	})

	It("goes back to the image that works when the trigger's roll halts", func() {
		c, _, _ := edited(0)
		c.pool().MachineImage.Version = badImage
		c.finish()
		c.pool().Rollout.Trigger = "now"
		c.until(c.halted)
		c.pool().Minimum = 3
		c.run(time.Hour)
		Expect(c.names(running, c.onImage("1"))).To(HaveLen(3))
	})

	It("is named, and rolled only when told, if format 1 kept no origins", func() {
		c, first, _ := edited(0)
		for i := range c.Machines {
			delete(c.Machines[i].Annotations, v1alpha1.AnnotationRevision)
			delete(c.Machines[i].Annotations, v1alpha1.AnnotationInputs)
		}
		c.editMD(0, func(md *machinev1.MachineDeployment) {
			marked := `,"marked":["` + md.Spec.Template.Spec.Class.Name + `"]`
			Expect(md.Annotations[v1alpha1.AnnotationProgress]).To(ContainSubstring(marked))
			md.Annotations[v1alpha1.AnnotationProgress] = strings.Replace(md.Annotations[v1alpha1.AnnotationProgress], marked, "", 1)
		})
		c.pool().Rollout.Mode, c.pool().Minimum = v1alpha1.RolloutAutomatic, 3
		c.run(time.Hour)
		Expect(c.names()).To(ContainElements(first))
		Expect(c.status().Standing.Remarks).To(ConsistOf(And(
			HaveField("Reason", v1alpha1.ConditionOriginUnknown), HaveField("Message", And(HavePrefix("2 of"), ContainSubstring("furrow restart"))))))

		c.pool().Rollout.Trigger = "now"
		c.finish()
		Expect(c.names()).NotTo(ContainElement(BeElementOf(first)))
		Expect(c.status().Standing.Remarks).To(BeEmpty())
	})
})

var _ = Describe("a NoExecute taint", func() {
	evicting := func(value v1alpha1.LabelValue) []v1alpha1.Taint {
		return []v1alpha1.Taint{{Key: "batch", Value: value, Effect: corev1.TaintEffectNoExecute}}
	}

	DescribeTable("comes only with new machines, within the budget, and a forecast counts them", func(before []v1alpha1.Taint) {
		pool := newPool("general", 4, "a", "b")
		pool.Taints = before
		c := settled(pool)
		for range 2 {
			originals, seen := c.names(), c.track()
			track := c.watch
			c.watch = func() {
				track()
				for _, machine := range c.Machines {
					if slices.Contains(originals, machine.Name) {
						Expect(machine.Spec.NodeTemplateSpec.Spec.Taints).NotTo(ContainElement(HaveField("Value", "new")))
					}
				}
			}
			c.pool().Taints = evicting("new")
			forecast := plan.Foresee(c.input(c.snapshot()))[0]
			Expect(forecast.Zones).To(HaveEach(HaveField("Replaced", int32(2))))
			Expect(forecast.Changes).To(Equal([]v1alpha1.Change{{Field: "taints[batch]", To: "new:NoExecute"}}))
			c.finish()
			Expect(c.names(tainted("batch"))).To(And(HaveLen(4), Not(ContainElement(BeElementOf(originals)))))
			Expect(*seen).To(Equal(extremes{most: 5, fewestReady: 4}))

			By("taking it off in place")
			rolled := c.names()
			c.pool().Taints = nil
			c.finish()
			Expect(c.names()).To(Equal(rolled))
			Expect(c.names(tainted("batch"))).To(BeEmpty())
		}
	},
		Entry("when it is added", nil),
		Entry("when its value changes", evicting("old")),
	)

	It("replaces no further machine once it is withdrawn", func() {
		c := settled(newPool("general", 6, "a", "b"))
		c.pool().Taints = evicting("")
		c.until(func() bool { return len(c.names(tainted("batch"), running)) == 1 })
		untouched := c.names(func(machine machinev1.Machine) bool { return running(machine) && !tainted("batch")(machine) })
		c.pool().Taints = nil
		c.finish()
		Expect(c.names()).To(And(HaveLen(6), ContainElements(untouched[1:])))
	})

	It("waits for the trigger under OnTrigger, and says so", func() {
		pool := newPool("general", 2)
		pool.Rollout.Mode = v1alpha1.RolloutOnTrigger
		c := settled(pool)
		originals := c.names()
		c.pool().Taints = evicting("")
		c.run(time.Hour)
		Expect(c.names()).To(Equal(originals))
		Expect(c.names(tainted("batch"))).To(BeEmpty())
		Expect(c.status()).To(And(HaveField("Standing.Done", false), blockedBy(v1alpha1.BlockerWaitingForTrigger, "batch")))
		c.pool().Rollout.Trigger = "now"
		c.finish()
		Expect(c.names(tainted("batch"))).To(HaveLen(2))
	})
})

var _ = Describe("an outdated Node", func() {
	repelling := tainted(v1alpha1.TaintOutdated)

	DescribeTable("repels pods in every zone while the roll runs, and no longer", func(stop func(*cluster)) {
		pool := newPool("general", 6, "a", "b", "c")
		pool.Rollout.Canary = &v1alpha1.Canary{}
		c := settled(pool)
		originals := c.names()
		c.pool().MachineImage.Version = "2"
		c.react()
		Expect(c.names(repelling)).To(Equal(originals))
		for _, data := range c.status().UserData {
			Expect(data.NodeTaints).To(BeEmpty(), "MCM could not take off a taint that came with the user data")
		}
		stop(c)
		c.run(time.Hour)
		Expect(c.names(repelling)).To(BeEmpty())
	},
		Entry("after a revert", func(c *cluster) { c.pool().MachineImage.Version = "1" }),
		Entry("in a pause", func(c *cluster) { c.pool().Rollout.Paused = true }),
		Entry("in a halt", func(c *cluster) { c.neverJoin = "2" }),
	)
})

var _ = Describe("a wait for MCM", func() {
	It("is a plain step at first, and points at MCM once it lasts", func() {
		c := settled(newPool("general", 1))
		c.pool().Minimum, c.pool().Maximum = 2, 2
		report := func(after time.Duration) plan.Pool {
			c.Now = c.Now.Add(after)
			c.pass()
			c.worker.Status.Pools = []v1alpha1.PoolStatus{c.status().Status}
			return c.status()
		}
		began := c.Now
		Expect(report(0)).To(blockedBy(v1alpha1.BlockerNextStep))
		Expect(report(10 * time.Second)).To(blockedBy(v1alpha1.BlockerNextStep))
		for range 2 {
			Expect(report(10 * time.Second).Status.Blockers).To(ConsistOf(And(
				HaveField("Reason", v1alpha1.BlockerWaitingForMachineController), HaveField("Since.Time", BeTemporally("==", began)))))
		}
	})
})
