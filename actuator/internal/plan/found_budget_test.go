package plan_test

import (
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

func neverDrains(*machinev1.Machine) bool { return false }

// Each of these is the shortest form of a random life that failed.
var _ = Describe("a rare overlap at the edge of the budget", func() {
	It("shares a lowered surge among the zones that are at the end of their roll", func() {
		c := settled(withBudget(newPool("general", 4, "a", "b"), 2, 2))
		c.Drain, c.pool().MachineImage.Version = neverDrains, "2"
		c.until(func() bool { return len(c.terminating()) == 4 })
		*c.pool() = withBudget(*c.pool(), 1, 2)
		c.react()
		c.Drain = nil
		c.step(c.terminating()[0], 1)
		Expect(c.Machines).To(HaveLen(5))
		c.finish()
	})

	It("gives no surge to a pool without one that is removed in mid-roll", func() {
		c := settled(withBudget(newPool("general", 3), 0, 1))
		c.Drain, c.pool().MachineImage.Version = neverDrains, "2"
		c.until(func() bool { return len(c.terminating()) == 1 })
		c.pool().Name = "batch"
		c.watch = func() { Expect(len(c.names(inPool("general")))).To(BeNumerically("<=", 2)) }
		c.run(2 * time.Minute)
	})

	DescribeTable("fills the gap that an abandoned revision has left, for which another zone's canary waits", func(annotated bool) {
		c := settled(autoscaled(newPool("general", 0, "a", "b"), 0, 4))
		grow := func(i int) {
			c.editMD(i, func(md *machinev1.MachineDeployment) { md.Spec.Replicas = 2 })
			c.run(time.Minute)
		}
		grow(1)
		c.pauseInMidRoll(1)
		grow(0)
		c.neverJoin, c.pool().MachineImage.Version = "2", "3"
		c.pool().Rollout = v1alpha1.Rollout{Canary: &v1alpha1.Canary{}}
		c.react()
		c.SetPhase(c.names(c.inZone("b"), c.onImage("2"))[0], machinev1.MachineUnknown)
		if annotated {
			c.annotateTemplate(1)
		}
		c.finish()
	}, Entry("as it is", false), Entry("after someone has annotated the template", true))

	It("starts a canary without a surge by its unready surplus alone, while a move has used maxUnavailable", func() {
		c := settled(withBudget(newPool("general", 4, "a", "b"), 1, 0))
		c.neverJoin, c.pool().MachineImage.Version = "2", "2"
		c.react()
		c.pool().Rollout.Paused = true
		c.run(time.Minute)
		*c.pool() = withBudget(*c.pool(), 0, 1)
		c.annotate(c.names(c.inZone("b"))[0], v1alpha1.AnnotationReplace, "true")
		c.run(5 * time.Minute)
		Expect(c.names(running)).To(HaveLen(3))
		seen := c.track()
		c.pool().MachineImage.Version, c.pool().Rollout = "3", v1alpha1.Rollout{Canary: &v1alpha1.Canary{}}
		c.finish()
		Expect(seen.fewestReady).To(Equal(3))
	})

	It("keeps a dropped zone's new machine while the pool is short, though a move has begun there", func() {
		c := settled(withBudget(newPool("general", 4, "a", "b"), 2, 0))
		c.pool().MachineImage.Version = "2"
		c.react()
		c.pool().Rollout.Paused = true
		c.run(time.Minute)
		c.cutOff(c.names(c.inZone("a"), c.onImage("1"))...)
		*c.pool() = withBudget(*c.pool(), 3, 0)
		// With no protection to read first, the move begins in the pass that drops the zone.
		c.pool().Protection = &v1alpha1.Protection{MaxTime: v1alpha1.NewDuration(0)}
		c.pool().Zones, c.pool().Rollout.Paused = []string{"a", "c"}, false
		seen := c.track()
		c.finish()
		Expect(seen.fewestReady).To(Equal(4))
	})

	It("keeps a new node of the wanted class that takes no pods, though someone has annotated the template", func() {
		c := settled(withBudget(newPool("general", 4), 2, 0))
		c.barTaintedNodes()
		c.cutOff(c.names()[:2]...)
		c.pool().MachineImage.Version, c.pool().Rollout.ForwardOnly = taintedImage, true
		c.react()
		first := c.names(c.onImage(taintedImage))[0]
		seen := c.track()
		c.annotateTemplate(0)
		c.react()
		for _, name := range c.terminating() {
			c.step(name, 1)
		}
		c.step(first, 2)
		Expect(seen.most).To(Equal(6))
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerNodeNotInService))
	})

	It("makes no forward-only repair while another zone has a machine past a lowered surge", func() {
		c := settled(withBudget(newPool("general", 4, "a", "b"), 1, 0))
		c.pool().MachineImage.Version, c.pool().Rollout.ForwardOnly = "2", true
		c.react()
		c.pool().Rollout.Paused = true
		c.run(time.Minute)
		*c.pool() = withBudget(*c.pool(), 0, 1)
		c.SetPhase(c.names(c.inZone("b"))[0], machinev1.MachineUnknown)
		c.run(5 * time.Minute)
		Expect(c.names()).To(HaveLen(4))
		c.pool().Rollout.Paused = false
		c.finish()
	})

	It("replaces an interrupted machine of a forward-only pool at once, though another zone is past the surge", func() {
		c := settled(withBudget(newPool("general", 4, "a", "b"), 1, 0))
		c.pool().MachineImage.Version, c.pool().Rollout.ForwardOnly = "2", true
		c.react()
		c.pool().Rollout.Paused = true
		c.run(time.Minute)
		*c.pool() = withBudget(*c.pool(), 0, 1)
		c.Drain = neverDrains
		c.annotate(c.names(c.inZone("b"))[0], v1alpha1.AnnotationNoticeInterruption, c.Now.Add(10*time.Minute).Format(time.RFC3339))
		c.react()
		Expect(c.names(c.inZone("b"), c.onImage("2"))).To(HaveLen(1))
	})

	It("starts no roll that would fill a vacant place while another zone has a machine past a lowered surge", func() {
		c := settled(withBudget(newPool("general", 4, "a", "b"), 1, 0))
		failed := c.names(c.inZone("b"))[0]
		c.pool().MachineImage.Version, c.pool().Rollout.ForwardOnly = "2", true
		c.Drain = func(machine *machinev1.Machine) bool { return machine.Name == failed }
		c.until(func() bool { return len(c.terminating()) > 0 })
		*c.pool() = withBudget(*c.pool(), 0, 2)
		c.SetPhase(failed, machinev1.MachineFailed)
		c.run(5 * time.Minute)
		Expect(c.names(c.inZone("b"), c.onImage("2"))).To(BeEmpty())
		c.Drain = nil
		c.finish()
	})

	It("replaces the last node that takes no pods in a zone for which another stands in", func() {
		c := settled(autoscaled(newPool("general", 0, "a", "b"), 0, 4))
		c.barTaintedNodes()
		c.requestSize("general", "a", 2)
		c.finish()
		c.pool().MachineImage.Version = "2"
		c.react()
		c.pool().Rollout.Paused = true
		c.run(time.Minute)
		c.pool().MachineImage.Version, c.pool().Rollout = taintedImage, v1alpha1.Rollout{Paused: true, ForwardOnly: true}
		c.requestSize("general", "b", 2)
		c.run(time.Minute)
		Expect(c.names(c.inZone("b"), c.onImage(taintedImage))).To(HaveLen(2))
		c.pool().MachineImage.Version, c.pool().Rollout = "2", v1alpha1.Rollout{}
		c.until(func() bool { return len(c.names(c.inZone("b"), c.onImage("2"))) > 0 })
		c.pool().Rollout.Paused = true
		c.run(time.Minute)
		Expect(c.names(c.inZone("b"), c.onImage(taintedImage))).To(HaveLen(1))
		Expect(c.names(c.inZone("a"))).To(HaveLen(3))
		c.pool().Rollout.Paused = false
		c.finish()
	})

	It("gives the successor of two pools all its size at once, though the first is still there", func() {
		c := settled(autoscaled(newPool("batch", 0, "a"), 1, 3), newPool("general", 5, "a"))
		c.annotate(c.names(inPool("batch"))[0], v1alpha1.AnnotationDoNotDisrupt, "true")
		web, general := c.worker.Spec.Pools[0], c.worker.Spec.Pools[1]
		web.Name, c.worker.Spec.Pools = "web", []v1alpha1.Pool{general}
		c.run(10 * time.Second)
		c.worker.Spec.Pools = []v1alpha1.Pool{web, general}
		c.run(2 * time.Minute)
		c.worker.Spec.Pools = c.worker.Spec.Pools[:1]
		c.run(time.Minute)
		Expect(c.names(inPool("web"))).To(HaveLen(3))
	})

	It("keeps its size after an outage in which a stand-in was interrupted", func() {
		c := settled(autoscaled(newPool("general", 0, "a", "b", "c"), 4, 8))
		c.worker.Spec.ZoneOutage = &v1alpha1.ZoneOutage{Action: v1alpha1.OutageFailover, RecoveryTime: v1alpha1.NewDuration(time.Minute)}
		c.requestSize("general", "a", 3)
		c.finish()
		c.cutOff(c.names(c.inZone("a"))...)
		c.run(2 * time.Minute)
		c.interrupt(c.names(c.inZone("b"))[2])
		c.react()
		c.reconnect()
		c.run(time.Hour)
		Expect(c.names()).To(HaveLen(5))
	})

	DescribeTable("fills a kept machine's place only once another zone's machine past a lowered surge has gone", func(forwardOnly bool) {
		c := settled(withBudget(newPool("general", 6, "a", "b"), 2, 0))
		c.pool().MachineImage.Version, c.pool().Rollout.ForwardOnly = badImage, true
		c.react()
		c.SetPhase(c.names(c.inZone("a"), running)[0], machinev1.MachineUnknown)
		c.run(time.Minute)
		*c.pool() = withBudget(*c.pool(), 0, 1)
		c.Drain, c.pool().Rollout.ForwardOnly = neverDrains, forwardOnly
		c.until(c.halted)
		c.run(time.Minute)
		Expect(c.kept()).To(HaveLen(1))
		Expect(c.names(c.inZone("a"))).To(HaveLen(2))
		c.Drain = nil
		c.run(time.Minute)
		Expect(c.names(c.inZone("a"))).To(HaveLen(3))
	}, Entry("in its own set", true), Entry("on the way back", false))

	It("replaces a machine that is removed from a pool which has just inherited its size", func() {
		c := grown(newPool("general", 3))
		c.pool().Name = "batch"
		c.react()
		removed := c.names(inPool("batch"))[0]
		c.planned = func() { Expect(c.status().Status.Desired).To(BeEquivalentTo(3)) }
		c.remove(removed)
		c.finish()
		Expect(c.names()).To(And(HaveLen(3), Not(ContainElement(removed))))
	})

	It("lets MCM finish no roll of its own while another zone's node takes no pods, and then replaces that node first", func() {
		c := settled(autoscaled(newPool("general", 0, "a", "b"), 1, 3))
		c.barTaintedNodes()
		old := c.names()[0]
		c.annotate(old, v1alpha1.AnnotationDoNotDisrupt, "true")
		c.pool().MachineImage.Version, c.pool().Rollout.Canary = taintedImage, &v1alpha1.Canary{}
		c.react()
		c.editMD(1, func(md *machinev1.MachineDeployment) { md.Spec.Replicas = 1 })
		c.run(time.Minute)
		c.annotateTemplate(0)
		c.Sync()
		c.run(time.Minute)
		Expect(c.names(running, c.inZone("a"))).To(HaveLen(2))
		c.pool().MachineImage.Version = "2"
		c.finish()
	})

	It("takes a zone back to its own old set after an interruption, though the template has a foreign annotation", func() {
		c := settled(withBudget(newPool("general", 3, "a", "b"), 3, 0))
		old := c.names(c.inZone("b"))[0]
		c.pool().MachineImage.Version = badImage
		c.run(10 * time.Second)
		c.annotateTemplate(1)
		c.run(10 * time.Second)
		c.interrupt(old)
		made := sets.New[string]()
		for range 5 {
			c.pass()
			c.Sync()
			made.Insert(c.names(c.inZone("b"), c.onImage("1"))...)
		}
		Expect(made.Delete(old)).To(HaveLen(1))
	})

	It("fills a move's place only once an evacuated zone has dropped the node past its size that takes no pods", func() {
		c := settled(withBudget(newPool("general", 3, "a", "b"), 1, 0))
		c.barTaintedNodes()
		c.pool().MachineImage.Version = taintedImage
		c.run(10 * time.Second)
		*c.pool() = withBudget(*c.pool(), 0, 2)
		c.Drain, c.pool().Zones = neverDrains, []string{"d", "a"}
		c.run(10 * time.Second)
		Expect(c.names(running, c.inZone("b"))).To(BeEmpty())
		c.Drain = func(machine *machinev1.Machine) bool { return c.inZone("b")(*machine) }
		c.run(10 * time.Second)
		Expect(c.Machines).To(HaveLen(3))
		c.worker.Spec.EvacuatedZones = []string{"a"}
		c.run(10 * time.Second)
		Expect(c.Machines).To(HaveLen(3))
		c.Drain = nil
		c.until(func() bool { return len(c.names(c.inZone("d"))) > 0 })
	})

	It("lets MCM roll a grown group only once its old set has made its machines, which MCM would not count before", func() {
		c := settled(withBudget(newPool("general", 1), 0, 1))
		c.pool().MachineImage.Version = "2"
		c.pass()
		c.pass()
		c.pool().Minimum, c.pool().Maximum = 3, 3
		c.pass()
		c.SyncDeployment(c.Deployments[0].Name)
		Expect(c.Sets[0].Spec.Replicas).To(BeEquivalentTo(3))
		for range 3 {
			c.pass()
		}
		Expect(c.Deployments[0].Spec.Paused).To(BeTrue())
		c.finish()
	})

	DescribeTable("starts no roll in a group that has just grown", func(counted func(*cluster)) {
		c := settled(withBudget(newPool("general", 2), 0, 1))
		c.worker.Spec.Hibernated = true
		c.finish()
		c.worker.Spec.Hibernated = false
		c.pass()
		c.SyncDeployment(c.Deployments[0].Name)
		counted(c)
		c.pool().MachineImage.Version = "2"
		for range 3 {
			c.pass()
			Expect(c.Deployments[0].Spec.Paused || c.Deployments[0].Spec.Template.Spec.Class == c.Sets[0].Spec.Template.Spec.Class).To(BeTrue())
		}
		c.Sets[0].Status.Replicas = 2
		c.finish()
	},
		Entry("before its machines exist", func(*cluster) {}),
		Entry("before its set's status has them", func(c *cluster) {
			c.SyncSet(c.Sets[0].Name)
			c.Sets[0].Status.ObservedGeneration = 1
		}),
	)

	It("gives up no serving machine for an unread one when its zone lets the others go first", func() {
		c := settled(withBudget(newPool("general", 6, "a", "b"), 1, 0))
		c.barTaintedNodes()
		c.pool().MachineImage.Version = "2"
		c.until(func() bool { return len(c.names(running, c.onImage("2"))) == 1 })
		c.pool().MachineImage.Version = taintedImage
		c.run(time.Minute)
		c.interrupt(c.names(c.inZone("a"), c.onImage("1"))[0])
		c.run(time.Minute)
		serving := c.names(running, c.onImage("2"))
		Expect(serving).To(HaveLen(1))
		c.view = target.View{} // The manager restarts.
		c.pass()
		c.Sync()
		Expect(c.names(running)).To(ContainElements(serving))
	})
})
