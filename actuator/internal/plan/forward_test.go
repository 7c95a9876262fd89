package plan_test

import (
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

var _ = Describe("a pool whose earlier revisions cannot join", func() {
	var (
		c         *cluster
		originals []string
	)
	withdrawFor := func(image string, pool v1alpha1.Pool) {
		c = settled(pool)
		originals = c.names()
		c.pool().MachineImage.Version, c.pool().Rollout.ForwardOnly, c.neverJoin = image, true, "1"
		c.watch = func() {
			Expect(without(c.names(c.onImage("1")), originals...)).To(BeEmpty(), "a machine was made of the withdrawn image")
		}
	}
	paused := func(pool v1alpha1.Pool) v1alpha1.Pool {
		pool.Rollout.Paused = true
		return pool
	}

	DescribeTable("repairs and grows a zone that waits on the wanted revision, and replaces nothing else", func(size int32) {
		withdrawFor("2", paused(newPool("general", size, "a")))
		c.react()
		c.SetPhase(originals[0], machinev1.MachineFailed)
		c.run(5 * time.Minute)
		Expect(c.names(running, c.onImage("2"))).To(HaveLen(1))

		c.pool().Minimum, c.pool().Maximum = size+3, size+3
		c.run(5 * time.Minute)
		Expect(c.names(running, c.onImage("2"))).To(HaveLen(4))
		Expect(c.names(c.onImage("1"))).To(ConsistOf(originals[1:]))

		c.pool().Rollout.Paused = false
		c.finish()
	}, Entry("of one", int32(1)), Entry("of three", int32(3)))

	It("serves an autoscaler in a zone that waits for its turn", func() {
		pool := newPool("general", 4, "a", "b")
		pool.Maximum = 10
		withdrawFor("2", pool)
		c.Drain = func(*machinev1.Machine) bool { return false }
		c.run(5 * time.Minute)
		Expect(c.names(c.inZone("b"), c.onImage("2"))).To(BeEmpty())
		c.editMD(1, func(md *machinev1.MachineDeployment) { md.Spec.Replicas += 3 })
		c.syncOnce()
		c.run(5 * time.Minute)
		Expect(c.names(running, c.inZone("b"), c.onImage("2"))).To(HaveLen(3))
		Expect(c.names(running, c.inZone("b"), c.onImage("1"))).To(HaveLen(2))
		c.Drain = nil
		c.finish()
		Expect(c.names()).To(HaveLen(7))
	})

	It("removes nothing after a halt, and does not go back for a repair", func() {
		withdrawFor(badImage, newPool("general", 4, "a", "b"))
		c.until(c.halted)
		c.run(5 * time.Minute)
		Expect(c.names()).To(Equal(originals))
		c.SetPhase(originals[3], machinev1.MachineFailed)
		c.run(time.Hour)
		Expect(c.halted()).To(BeTrue())
		Expect(c.names(running)).To(Equal(originals[:3]))
		Expect(c.names(c.onImage(badImage))).To(HaveLen(1))

		c.pool().MachineImage.Version = "3"
		c.finish()
	})

	It("makes machines of a revision again once that is the wanted one", func() {
		withdrawFor("2", paused(newPool("general", 2, "a")))
		c.react()
		c.pool().MachineImage.Version, c.neverJoin, c.watch = "1", "", func() {}
		c.pool().Minimum, c.pool().Maximum = 3, 3
		c.finish()
		Expect(c.names(running)).To(And(HaveLen(3), ContainElements(originals)))
	})

	It("fills the places of dropped nodes that take no pods only as they go", func() {
		withdrawFor(taintedImage, withBudget(newPool("general", 3, "a"), 0, 1))
		c.barTaintedNodes()
		c.run(time.Minute)
		seen := c.track()
		c.pool().MachineImage.Version = "2"
		c.finish()
		Expect(seen.most).To(Equal(3))
	})

	It("does not give one new machine to two moves that have deleted first", func() {
		c = settled(withBudget(newPool("general", 4, "a"), 0, 2))
		old := c.names()
		c.Drain = func(*machinev1.Machine) bool { return false }
		c.annotate(old[0], v1alpha1.AnnotationReplace, "true")
		c.annotate(old[1], v1alpha1.AnnotationReplace, "true")
		c.react()
		c.pool().MachineImage.Version, c.pool().Rollout.ForwardOnly = "2", true
		seen := c.track()
		c.Drain = func(machine *machinev1.Machine) bool { return machine.Name == old[1] }
		c.run(time.Minute)
		c.Drain = nil
		c.finish()
		Expect(seen.most).To(Equal(4))
	})

	It("lets a repair wait for the failed machine while the pool has a move's surge", func() {
		c = settled(withBudget(newPool("general", 2, "a"), 1, 0))
		old := c.names()
		c.annotate(old[0], v1alpha1.AnnotationReplace, "true")
		c.react()
		c.pool().MachineImage.Version, c.pool().Rollout.ForwardOnly, c.pool().Rollout.Paused = "2", true, true
		c.react()
		seen := c.track()
		c.SetPhase(old[1], machinev1.MachineFailed)
		c.run(5 * time.Minute)
		Expect(seen.most).To(Equal(3))
		Expect(c.names(running)).To(HaveLen(2))
	})

	It("replaces a dead node that a person has named, in a zone that waits", func() {
		withdrawFor("2", paused(newPool("general", 2, "a")))
		c.react()
		c.cutOff(originals[0])
		c.annotate(originals[0], v1alpha1.AnnotationReplace, "true")
		c.run(5 * time.Minute)
		Expect(c.names()).To(And(HaveLen(2), Not(ContainElement(originals[0])), ContainElement(originals[1])))
	})

	It("fills no place that MCM has opened above a zone's size", func() {
		withdrawFor("2", paused(newPool("general", 2, "a")))
		c.react()
		c.annotateTemplate(0)
		c.SyncDeployment(c.Deployments[0].Name)
		stopped := c.Sets[1].DeepCopy()
		metav1.SetMetaDataLabel(&stopped.ObjectMeta, world.LabelScaleUpDisabled, "true")
		Expect(c.Write(&c.Sets[1], stopped)).To(Succeed())
		c.run(time.Minute)
		Expect(c.names()).To(Equal(originals))
	})

	It("replaces an emptied node that the minimum keeps with one machine, in a zone that waits", func() {
		withdrawFor("2", paused(newPool("general", 1, "a")))
		c.react()
		c.annotate(originals[0], v1alpha1.AnnotationRemove, v1alpha1.RemoveDrained)
		c.react()
		first := c.names(c.onImage("2"))
		c.run(5 * time.Minute)
		Expect(c.names()).To(And(HaveLen(1), Equal(first)))
	})
})
