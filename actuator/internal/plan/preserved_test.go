package plan_test

import (
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmmodel"
	"github.com/furrow-dev/furrow/internal/world"
)

func (c *cluster) preserve(name string) {
	c.annotate(name, mcmmodel.AnnotationPreserve, "now")
	c.StepMachine(name)
}

func without(names []string, gone ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(gone, name) })
}

var _ = Describe("a machine that MCM preserves", func() {
	DescribeTable("waits to be replaced, and no other goes in its place",
		func(ask func(c *cluster, name string)) {
			c := settled(spot(newPool("general", 3), v1alpha1.RebalanceReplace, "spare"))
			originals := c.names()
			c.preserve(originals[1])
			ask(c, originals[1])
			c.run(20 * time.Minute)
			Expect(c.names()).To(Equal(originals))
			Expect(c.status()).To(blockedBy(v1alpha1.BlockerMachinePreserved, "until"))
			c.run(100 * time.Hour)
			Expect(c.names()).To(And(HaveLen(3), ContainElements(originals[0], originals[2]), Not(ContainElement(originals[1]))))
		},
		Entry("for a person", func(c *cluster, name string) { c.annotate(name, v1alpha1.AnnotationReplace, "true") }),
		Entry("for maintenance", func(c *cluster, name string) {
			c.annotate(name, v1alpha1.AnnotationNoticeMaintenance, c.Now.Format(time.RFC3339))
		}),
		Entry("for a hint", (*cluster).hint),
	)

	DescribeTable("gives up its place once it has failed, and is kept until the preservation ends", func(keep *v1alpha1.KeepFailed) {
		pool := newPool("general", 2)
		pool.KeepFailed = keep
		c := settled(pool)
		broken := c.names()[0]
		c.annotate(broken, mcmmodel.AnnotationPreserve, "when-failed")
		c.SetPhase(broken, machinev1.MachineUnknown)
		c.run(3 * time.Hour)
		Expect(c.done()).To(BeTrue())
		Expect(c.names(running)).To(HaveLen(2))
		Expect(c.kept()).To(ConsistOf(broken))

		c.annotate(broken, mcmmodel.AnnotationPreserve, "false")
		c.run(time.Minute)
		Expect(c.Machines).To(HaveLen(2))
	}, Entry("by default", nil), Entry("in a pool that keeps none", &v1alpha1.KeepFailed{Count: new(int32(0))}))

	It("names its set while it is kept, where Gardener's autoscaler may look for that", func() {
		c := newCluster(Default, newPool("general", 1))
		c.pool().Maximum, c.worker.Spec.MachineController.Mode = 2, v1alpha1.MachineControllerExternal
		c.finish()
		broken := c.names()[0]
		c.annotate(broken, mcmmodel.AnnotationPreserve, "when-failed")
		c.SetPhase(broken, machinev1.MachineUnknown)
		c.run(time.Hour)
		Expect(c.kept()).To(ConsistOf(broken))
		Expect(c.machine(broken).OwnerReferences).To(ConsistOf(And(HaveField("Name", c.Sets[0].Name), HaveField("Controller", BeNil()))))
	})

	It("expires last", func() {
		c := settled(newPool("general", 3))
		originals := c.names()
		c.preserve(originals[0])
		c.pool().ExpireAfter = v1alpha1.NewDuration(24 * time.Hour)
		c.run(25 * time.Hour)
		renewed := c.names()
		Expect(without(originals, renewed...)).To(Equal(originals[1:]))
		c.run(time.Hour)
		Expect(c.names()).To(Equal(renewed))
	})

	DescribeTable("costs no other machine if that begins while its replacement",
		func(phases int) {
			c := settled(newPool("general", 3))
			originals := c.names()
			c.annotate(originals[1], v1alpha1.AnnotationReplace, "true")
			c.react()
			replacement := c.names(starting)[0]
			for range phases {
				c.StepMachine(replacement)
			}
			c.annotate(originals[1], mcmmodel.AnnotationPreserve, "now")
			c.run(time.Hour)
			Expect(c.names(running)).To(ContainElements(originals))
			Expect(c.status()).To(blockedBy(v1alpha1.BlockerMachinePreserved))
		},
		Entry("boots", 1),
		Entry("is ready", 2),
	)

	It("is drained at once when the cloud takes it", func() {
		c := settled(spot(newPool("general", 3), v1alpha1.RebalanceIgnore, "spare"))
		originals := c.names()
		c.preserve(originals[1])
		c.interrupt(originals[1])
		c.react()
		Expect(c.terminating()).To(Equal(originals[1:2]))
		c.finish()
		Expect(c.names()).To(And(HaveLen(3), ContainElements(originals[0], originals[2])))
	})

	DescribeTable("is the last to change zones",
		func(zones []string, stays bool) {
			c := settled(newPool("general", 2, "a"))
			kept, seen := c.names()[0], c.track()
			c.preserve(kept)
			c.pool().Zones = zones
			c.until(func() bool { return len(c.terminating()) > 0 })
			Expect(c.names()).To(ContainElement(kept))
			c.finish()
			Expect(slices.Contains(c.names(), kept)).To(Equal(stays))
			Expect(*seen).To(Equal(extremes{most: 3, fewestReady: 2}))
		},
		Entry("and stays where its zone does", []string{"a", "b"}, true),
		Entry("and leaves with its zone", []string{"b"}, false),
	)
})

var _ = It("replaces the named machine although a person has given another a lower priority", func() {
	c := settled(newPool("general", 3))
	originals := c.names()
	c.annotate(originals[0], world.AnnotationPriority, "1")
	c.annotate(originals[1], v1alpha1.AnnotationReplace, "true")
	c.finish()
	Expect(without(originals, c.names()...)).To(Equal(originals[1:2]))
})
