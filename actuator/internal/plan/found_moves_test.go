package plan_test

import (
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmmodel"
	"github.com/furrow-dev/furrow/internal/record"
)

// Each of these is the shortest form of a random life that failed.
var _ = Describe("a rare overlap with a move", func() {
	DescribeTable("leaves a zone whose nodes take no pods, though the move there began on their image", func(wait time.Duration) {
		c := settled(withBudget(newPool("general", 2, "a"), 4, 0))
		c.barTaintedNodes()
		c.pool().MachineImage.Version = badImage
		c.run(time.Minute)
		for _, name := range c.names(c.onImage("1")) {
			c.SetPhase(name, machinev1.MachineUnknown)
		}
		c.pool().MachineImage.Version = taintedImage
		c.run(wait)
		c.pool().Zones = []string{"b"}
		c.run(time.Minute)
		c.pool().MachineImage.Version = "2"
		c.finish()
		Expect(c.perZone("a", "b")).To(Equal([]int{0, 2}))
	}, Entry("before a halt", time.Minute), Entry("after one", 30*time.Minute))

	DescribeTable("moves a dropped zone's dead node to a zone whose roll waits for it", func(surge, unavailable int32, renewed int) {
		c := settled(withBudget(newPool("general", 4, "a", "b"), surge, unavailable))
		c.pool().MachineImage.Version = "2"
		if renewed > 0 {
			c.until(func() bool { return len(c.names(c.onImage("2"))) == renewed })
		}
		c.cutOff(c.names(c.inZone("b"))...)
		c.worker.Spec.EvacuatedZones = []string{"b"}
		c.run(8 * time.Minute)
		Expect(c.names(running, c.inZone("a"), c.onImage("2"))).To(HaveLen(4))
	},
		Entry("before that roll has begun", int32(1), int32(0), 0),
		Entry("in mid-roll", int32(0), int32(1), 1),
	)

	It("keeps a dropped zone's last machine when MCM has taken another move's in its place", func() {
		c := settled(withBudget(newPool("general", 3, "a", "b"), 2, 0))
		c.pool().Zones = []string{"b", "c", "d"}
		c.react()
		c.cutOff(c.names(c.inZone("b"))...)
		// The first new Node has to be read again, so the older machine is marked in the pass that lowers the group for the younger.
		c.step(c.names(c.inZone("c"))[0], 2)
		c.step(c.names(c.inZone("d"))[0], 2)
		Expect(c.names(running)).To(HaveLen(3))
	})

	It("replaces an interrupted machine once, after MCM has taken another move's in its place", func() {
		c := settled(newPool("general", 2, "a"))
		c.pauseInMidRoll(1)
		*c.pool() = withBudget(*c.pool(), 1, 1)
		c.Drain, c.pool().Zones, c.pool().Rollout.Paused = neverDrains, []string{"b", "c"}, false
		c.react()
		seen := c.track()
		c.interrupt(c.names(c.inZone("a"))[0])
		c.react()
		Expect(seen.most).To(Equal(4))
	})

	It("takes its mark off a machine once MCM has taken another in its place", func() {
		c := settled(newPool("general", 2, "a"))
		c.pauseInMidRoll(1)
		renewed := c.names(c.onImage("2"))[0]
		*c.pool() = withBudget(*c.pool(), 0, 1)
		c.editMD(0, func(md *machinev1.MachineDeployment) {
			stored, err := record.Of(md)
			Expect(err).NotTo(HaveOccurred())
			md.Spec.Replicas, stored.Moves = 1, []record.Move{{Machine: renewed, Destination: md.Name, Cause: "Requested", DeleteFirst: true, IsLowered: true}}
			stored.Store(&md.ObjectMeta)
		})
		c.Sync()
		c.react()
		Expect(c.machine(renewed).Annotations).NotTo(HaveKey(v1alpha1.AnnotationLeaving))
	})

	It("goes on with a move whose new node an autoscaler empties, in a group that has no other to give", func() {
		l := settledWithPods(withHook(newPool("general", 1, "a"), v1alpha1.HookContinue))
		l.pool().Minimum = 0
		l.annotate(l.names()[0], v1alpha1.AnnotationReplace, "true")
		l.until(func() bool { return len(l.asked()) > 0 })
		arrival := l.names()[1]
		l.nodeOf(arrival).Spec.Taints = []corev1.Taint{{Key: taintToBeDeleted, Effect: corev1.TaintEffectNoSchedule}}
		l.annotate(arrival, v1alpha1.AnnotationRemove, v1alpha1.RemoveDrained)
		l.view = target.View{}
		l.finish()
		Expect(l.names()).To(BeEmpty())
	})

	It("does not take the pause of a move's destination for an autoscaler's step down", func() {
		l := settledWithPods(withHook(withBudget(newPool("general", 1, "a"), 2, 0), ""))
		l.pool().Zones = []string{"b"}
		l.until(func() bool { return len(l.asked()) > 0 })
		l.annotateTemplate(1)
		l.Sync()
		l.react()
		Expect(l.events).NotTo(ContainElement(HaveField("Reason", "EditUndone")))
	})

	It("leaves a zone in mid-roll whose best revision has stopped joining", func() {
		c := settled(newPool("general", 5, "a"))
		c.pool().MachineImage.Version = "2"
		c.until(func() bool { return len(c.names(c.onImage("2"))) == 4 })
		c.neverJoin, c.pool().Zones, c.pool().MachineImage.Version = "2", []string{"b"}, "3"
		seen := c.track()
		c.finish()
		Expect(*seen).To(Equal(extremes{most: 6, fewestReady: 5}))
	})

	It("ends two moves out of a zone whose roll waits for a protected machine", func() {
		l := settledWithPods(withHook(withBudget(newPool("general", 4, "a"), 2, 0), v1alpha1.HookContinue))
		l.protectPod(l.names()[0], "true")
		l.pool().MachineImage.Version = "2"
		l.until(func() bool { return len(l.names(l.onImage("1"))) == 1 && len(l.Machines) == 4 })
		l.pool().Zones = []string{"a", "b"}
		l.react()
		l.step(l.names(l.inZone("b"))[1], 2)
		l.finish()
		Expect(l.perZone("a", "b")).To(Equal([]int{2, 2}))
	})

	It("orders no machine for a move while a surplus of nodes that take no pods is about to go", func() {
		c := settled(withBudget(newPool("general", 3, "a", "b"), 1, 0))
		c.barTaintedNodes()
		c.pool().MachineImage.Version = taintedImage
		c.run(time.Minute)
		*c.pool() = withBudget(*c.pool(), 0, 1)
		// Zone b's machine has gone first, and its move has yet to order the new one.
		gone := c.names(c.inZone("b"))[0]
		c.editMD(1, func(md *machinev1.MachineDeployment) {
			stored, err := record.Of(md)
			Expect(err).NotTo(HaveOccurred())
			md.Spec.Replicas, stored.Moves = 0, []record.Move{{Machine: gone, Destination: md.Name, Cause: "Requested", DeleteFirst: true, IsLowered: true}}
			stored.Store(&md.ObjectMeta)
		})
		for c.Step() {
		}
		c.cutOff(c.names(c.onImage("1"))[0])
		c.pool().MachineImage.Version = "2"
		c.watch = func() { c.require(len(c.Machines) <= 3, "the pool is past its surge") }
		c.run(time.Minute)
	})

	It("gives up a move that was to delete first, once its source needs padding and so cannot be lowered", func() {
		c := settled(withBudget(newPool("general", 2, "a", "b"), 1, 0))
		old := c.names(c.inZone("b"))[0]
		c.pool().MachineImage.Version = "2"
		c.until(func() bool { return len(c.names(c.inZone("b"))) == 2 })
		c.pool().Rollout.Paused = true
		c.run(time.Minute)
		*c.pool() = withBudget(*c.pool(), 1, 1)
		c.pool().Rollout.Paused = false
		c.editMD(1, func(md *machinev1.MachineDeployment) {
			stored, err := record.Of(md)
			Expect(err).NotTo(HaveOccurred())
			Expect(stored.Padding).To(BeEquivalentTo(1))
			stored.Moves = []record.Move{{Machine: old, Destination: c.Deployments[0].Name, Cause: record.CauseZones, DeleteFirst: true}}
			stored.Store(&md.ObjectMeta)
		})
		c.finish()
		Expect(c.perZone("a", "b")).To(Equal([]int{1, 1}))
	})

	It("gives up a move whose new node an autoscaler empties, in a group that has to roll", func() {
		l := settledWithPods(withHook(newPool("general", 2, "a"), v1alpha1.HookContinue))
		l.annotate(l.names()[0], v1alpha1.AnnotationReplace, "true")
		l.until(func() bool { return len(l.asked()) > 0 })
		arrival := l.names()[2]
		l.nodeOf(arrival).Spec.Taints = []corev1.Taint{{Key: taintToBeDeleted, Effect: corev1.TaintEffectNoSchedule}}
		l.annotate(arrival, v1alpha1.AnnotationRemove, v1alpha1.RemoveDrained)
		l.annotateTemplate(0)
		l.view = target.View{}
		l.finish()
		Expect(l.names()).To(And(HaveLen(2), Not(ContainElement(arrival))))
	})

	It("keeps the place of a machine that has gone first until the pool's new zone has its MD", func() {
		c := settled(versioned(withBudget(newPool("general", 1, "a"), 0, 1)))
		c.annotate(c.names()[0], v1alpha1.AnnotationReplace, "true")
		c.react()
		c.pool().Minimum, c.pool().Zones, c.view = 0, []string{"b"}, target.View{}
		c.finish()
		Expect(c.perZone("a", "b")).To(Equal([]int{0, 1}))
	})

	It("moves no hinted machine out of a zone that has yet to shrink to its request", func() {
		c := grown(spot(newPool("general", 6, "a", "b"), v1alpha1.RebalanceReplace))
		c.Drain = neverDrains
		c.pool().MaxSurge = new(intstr.FromInt32(2))
		c.requestSize("general", "a", 1)
		c.react()
		c.hint(c.names(c.inZone("a"))[1])
		c.run(time.Minute)
		c.Drain = nil
		c.finish()
		Expect(c.names()).To(HaveLen(4))
	})

	DescribeTable("orders no machine for a move while a paused zone has one past a lowered surge", func(zones []string) {
		c := settled(withBudget(newPool("general", 4, "a", "b"), 1, 0))
		c.pool().MachineImage.Version = "2"
		c.react()
		c.pool().Rollout.Paused = true
		c.run(time.Minute)
		*c.pool() = withBudget(*c.pool(), 0, 1)
		c.pool().Zones = zones
		c.annotate(c.names(c.inZone("b"))[0], v1alpha1.AnnotationReplace, "true")
		c.run(5 * time.Minute)
		Expect(c.Machines).To(HaveLen(4))
		c.pool().Rollout.Paused = false
		c.finish()
	}, Entry("that stays", []string{"a", "b"}), Entry("that is dropped", []string{"b"}))

	It("orders no machine for a move while the canary that will shed a surplus has yet to be picked", func() {
		c := settled(withBudget(newPool("general", 4, "a", "b"), 1, 0))
		c.pool().MachineImage.Version = "2"
		c.react()
		c.pool().Rollout.Paused = true
		c.run(time.Minute)
		*c.pool() = withBudget(*c.pool(), 0, 1)
		c.annotate(c.names(c.inZone("b"))[0], v1alpha1.AnnotationReplace, "true")
		c.run(5 * time.Minute)
		seen := c.track()
		c.pool().MachineImage.Version, c.pool().Rollout = "3", v1alpha1.Rollout{Canary: &v1alpha1.Canary{}}
		c.finish()
		Expect(seen.most).To(Equal(4))
	})

	It("keeps the pool's size when the cloud refuses the hinted machine's move that was to fill a new zone", func() {
		c := settled(spot(autoscaled(newPool("general", 0, "a"), 2, 4), v1alpha1.RebalanceReplace))
		c.pool().Zones, c.pool().Rollout.Paused, c.soldOut["small/b"] = []string{"a", "b"}, true, true
		c.react()
		c.hint(c.names()[0])
		c.run(time.Minute)
		Expect(c.status().Status.Desired).To(BeEquivalentTo(2))
	})

	It("moves a dropped zone's dead nodes to a zone that is padded to stand in for them", func() {
		c := settled(newPool("general", 3, "b", "a"))
		c.pool().MachineImage.Version = "2"
		c.react()
		c.cutOff(c.names(c.inZone("b"))...)
		c.worker.Spec.EvacuatedZones = []string{"b"}
		c.run(8 * time.Minute)
		Expect(c.names(running, c.inZone("a"), c.onImage("2"))).To(HaveLen(3))
	})

	It("raises no group before MCM has deleted the machine that Gardener's autoscaler has named", func() {
		c := settled(withBudget(autoscaled(newPool("general", 0), 4, 6), 1, 1))
		old := c.names()
		c.pool().Minimum, c.Drain = 0, neverDrains
		c.annotate(old[0], v1alpha1.AnnotationReplace, "true")
		c.annotate(old[1], v1alpha1.AnnotationReplace, "true")
		c.react()
		seen := c.track()
		c.lowerFor(old[3])
		c.annotate(old[3], mcmmodel.AnnotationMarkedForDeletion, c.Now.Format(time.RFC3339))
		c.react()
		Expect(seen.most).To(Equal(5))
	})

	It("does not lower a dropped zone again for a machine that Gardener's autoscaler has lowered it for", func() {
		l := settledWithPods(withBudget(newPool("general", 5, "a", "b", "c"), 0, 2))
		l.pool().Zones, l.pool().Drain.DeregistrationDelay = []string{"b"}, v1alpha1.NewDuration(time.Minute)
		l.react()
		l.interrupt(l.names(l.inZone("c"))[0])
		l.react()
		leaver := l.names(l.inZone("a"))[0]
		l.lowerFor(leaver)
		l.annotate(leaver, mcmmodel.AnnotationMarkedForDeletion, l.Now.Format(time.RFC3339))
		l.apply(plan.Make(l.input(l.snapshot())), 1) // The manager dies after its first write.
		l.pass()
		Expect(l.Deployments[0].Spec.Replicas).To(BeEquivalentTo(1))
	})

	It("replaces an interrupted machine once if its move has made no step, and its group has two sets", func() {
		l := settledWithPods(withBudget(newPool("general", 3, "a"), 2, 1))
		l.pool().MachineImage.Version, l.pool().Rollout.Canary = "2", &v1alpha1.Canary{Approval: v1alpha1.ApprovalManual}
		l.run(time.Minute)
		canary := l.names(l.onImage("2"))[0]
		l.pool().Zones, l.pool().Drain.DeregistrationDelay = []string{"b"}, v1alpha1.NewDuration(time.Minute)
		l.until(func() bool { return l.nodeOf(canary).Spec.Unschedulable })
		before := len(l.names())
		l.interrupt(canary)
		l.react()
		Expect(l.Machines).To(HaveLen(before + 1))
	})

	It("keeps its size when a hint drives the machine that holds a remainder into a zone that holds one already", func() {
		c := settled(spot(autoscaled(newPool("general", 0, "a", "b", "c"), 5, 7), v1alpha1.RebalanceReplace))
		c.pool().Zones = []string{"a", "c", "b"}
		c.annotate(c.names(c.inZone("b"))[0], v1alpha1.AnnotationNoticeRebalance, c.Now.Format(time.RFC3339))
		c.run(time.Minute)
		Expect(c.names(c.inZone("a"))).To(HaveLen(3))
		Expect(c.names()).To(HaveLen(5))
		c.run(time.Hour)
		Expect(c.names()).To(HaveLen(5))
	})

	It("fills a freed place from a paused replacement once maxSurge has been lowered", func() {
		c := settled(withBudget(newPool("general", 4), 3, 1))
		c.Drain, c.pool().ExpireAfter = neverDrains, v1alpha1.NewDuration(time.Hour)
		c.Now = c.Now.Add(time.Hour)
		c.react()
		Expect(c.Machines).To(HaveLen(7))
		*c.pool() = withBudget(*c.pool(), 1, 1)
		c.Drain, c.pool().Rollout.Paused = nil, true
		c.run(time.Minute)
		Expect(c.Machines).To(HaveLen(6))
	})

	It("lets a machine leave a dropped zone before it cordons one of those that have come for it", func() {
		l := settledWithPods(withBudget(newPool("general", 3, "a"), 1, 2))
		l.pool().Zones, l.pool().Drain.DeregistrationDelay = []string{"b"}, v1alpha1.NewDuration(time.Minute)
		l.until(func() bool { return len(l.names(running, l.inZone("b"))) == 3 })
		Expect(l.names(l.inZone("a"))).To(HaveLen(1))
		l.remove(l.names(l.inZone("b"))[2])
		l.run(2 * time.Minute)
		Expect(l.names(l.inZone("a"))).To(BeEmpty())
		l.finish()
	})

	It("rolls no dropped zone back to a set that a move has emptied", func() {
		c := settled(withBudget(newPool("general", 2, "a"), 0, 2))
		c.annotateTemplate(0)
		c.soldOut["small/a"] = true
		c.until(func() bool { return len(c.names(starting)) > 0 })
		c.Drain, c.pool().Zones = neverDrains, []string{"b"}
		seen := c.track()
		c.run(time.Minute)
		c.Drain = nil
		c.finish()
		Expect(seen.most).To(Equal(2))
	})

	It("raises a zone for a machine that has gone first, though all that zone has is a withdrawn move's padding", func() {
		c := settled(withBudget(newPool("general", 2, "a"), 1, 1))
		c.barTaintedNodes()
		c.Drain, c.pool().MachineImage.Version, c.pool().Zones = neverDrains, taintedImage, []string{"b"}
		c.run(time.Minute)
		*c.pool() = withBudget(*c.pool(), 3, 1)
		c.annotateTemplate(1)
		c.run(time.Minute)
		c.Drain, c.pool().MachineImage.Version = nil, "2"
		c.finish()
		Expect(c.perZone("a", "b")).To(Equal([]int{0, 2}))
	})

	It("gives up all moves to a zone whose machines never join, though its template has been annotated", func() {
		c := settled(withBudget(newPool("general", 3, "a"), 3, 2))
		c.pool().MachineImage.Version, c.pool().Zones = badImage, []string{"b"}
		c.react()
		c.annotateTemplate(1)
		c.Sync()
		c.react()
		c.pool().MachineImage.Version = "2"
		c.finish()
	})
})
