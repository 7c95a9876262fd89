package plan_test

import (
	"slices"
	"time"

	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmmodel"
)

// barTaintedNodes keeps every ordinary pod off the nodes of taintedImage.
func (c *cluster) barTaintedNodes() {
	c.node = func(name string, node *target.Node) {
		if c.onImage(taintedImage)(*c.machine(name)) {
			node.Taints = []corev1.Taint{{Key: taintUninitialized, Effect: corev1.TaintEffectNoSchedule}}
		}
	}
}

// Each of these is the shortest form of a random life or a soak that failed.
var _ = Describe("a rare overlap", func() {
	DescribeTable("removes the nodes that take no pods before any that serves, when their image is corrected",
		func(surge, unavailable int32, templateAnnotations map[string]string) {
			c := settled(withBudget(newPool("general", 3), surge, unavailable))
			c.barTaintedNodes()
			c.pool().MachineImage.Version = taintedImage
			c.run(time.Minute)
			c.editMD(0, func(md *machinev1.MachineDeployment) { md.Spec.Template.Annotations = templateAnnotations })
			c.pool().MachineImage.Version = "2"
			c.watch = func() {
				Expect(len(c.names(running)) - len(c.names(running, c.onImage(taintedImage)))).To(BeNumerically(">=", 3-unavailable))
			}
			c.finish()
		},
		Entry("with a surge", int32(1), int32(0), nil),
		Entry("without one", int32(0), int32(1), nil),
		Entry("after someone has annotated the template", int32(0), int32(1), map[string]string{"restarted": "today"}),
	)

	It("counts a terminating machine against the surge when the minimum rises in mid-roll", func() {
		c := settled(autoscaled(newPool("general", 0), 2, 5))
		c.pool().MachineImage.Version = "2"
		c.until(func() bool { return len(c.names()) < len(c.Machines) })
		seen := c.track()
		c.pool().Minimum = 3
		c.finish()
		Expect(seen.most).To(Equal(4))
	})

	It("keeps its mark on one machine when a pool shrinks while its new machines are sold out", func() {
		c := settled(withBudget(newPool("general", 5), 2, 1))
		c.soldOut["small/*"], c.pool().MachineImage.Version = true, "2"
		c.run(time.Minute)
		*c.pool() = autoscaled(*c.pool(), 4, 4)
		c.run(10 * time.Minute)
		Expect(c.status().Status.Desired).To(BeEquivalentTo(4))
	})

	It("creates nothing beside terminating machines when the maximum falls at the end of a roll", func() {
		c := settled(withBudget(newPool("general", 6), 1, 3))
		c.Drain = func(*machinev1.Machine) bool { return false }
		c.pool().MachineImage.Version = "2"
		c.run(time.Minute)
		// Drains end one by one, until the last old machines have begun theirs.
		for len(c.names(c.onImage("1"))) > 0 {
			first := c.Machines[slices.IndexFunc(c.Machines, func(machine machinev1.Machine) bool { return machine.DeletionTimestamp != nil })].Name
			c.Drain = func(machine *machinev1.Machine) bool { return machine.Name == first }
			c.run(time.Minute)
		}
		seen := c.track()
		*c.pool() = autoscaled(*c.pool(), 5, 5)
		c.react()
		c.Drain = nil
		c.finish()
		Expect(seen.most).To(Equal(7))
	})

	It("removes the nodes that take no pods first, where two earlier revisions serve", func() {
		c := settled(newPool("general", 3))
		c.barTaintedNodes()
		c.pool().MachineImage.Version = "2"
		c.until(func() bool { return len(c.names(c.onImage("1"))) == 2 })
		c.pool().MachineImage.Version = taintedImage
		c.run(time.Minute)
		Expect(c.names(running, c.onImage(taintedImage))).To(HaveLen(1))
		c.pool().MachineImage.Version = "3"
		c.watch = func() {
			Expect(len(c.names(running)) - len(c.names(running, c.onImage(taintedImage)))).To(BeNumerically(">=", 3))
			Expect(len(c.Machines)).To(BeNumerically("<=", 4))
		}
		c.finish()
	})

	It("keeps a zone's only machine through a pause, though MCM has begun its replacement", func() {
		c := settled(newPool("general", 1))
		originals := c.names()
		c.pool().Rollout.Paused = true
		c.editMD(0, func(md *machinev1.MachineDeployment) {
			md.Spec.Template.Annotations = map[string]string{"restarted": "today"}
		})
		c.Sync()
		c.run(time.Hour)
		Expect(c.names()).To(ContainElements(originals))
		c.pool().Rollout.Paused = false
		c.finish()
		Expect(c.names()).To(And(HaveLen(1), Not(Equal(originals))))
	})

	It("holds a roll while MCM preserves an unready machine, since a serving one would go in its place", func() {
		c := settled(newPool("general", 2))
		broken := c.names()[1]
		c.preserve(broken)
		c.CutOff = map[string]bool{broken: true}
		c.SetPhase(broken, machinev1.MachineUnknown)
		c.pool().MachineImage.Version = "2"
		c.run(5 * time.Minute)
		Expect(c.names(c.onImage("1"))).To(HaveLen(2))
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerMachinePreserved))
		c.annotate(broken, mcmmodel.AnnotationPreserve, "false")
		c.finish()
	})

	It("names the window that holds a dropped zone in mid-roll", func() {
		c := settled(newPool("general", 1, "a"))
		c.pool().MachineImage.Version = "2"
		c.react()
		c.pool().Rollout.Windows, c.pool().Zones = []v1alpha1.Window{window}, []string{"b"}
		c.run(time.Minute)
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerWaitingForWindow))
	})

	It("reads the first new node before a corrected image lets MCM remove anything", func() {
		c := settled(newPool("general", 3))
		c.barTaintedNodes()
		c.pool().MachineImage.Version = taintedImage
		c.react()
		for c.Step() {
		}
		originals := c.names(c.onImage("1"))
		c.pool().MachineImage.Version = "2"
		c.react()
		Expect(c.names()).To(ContainElements(originals))
	})

	It("lets no further machine go without a surge, until a new node has been seen in service", func() {
		c := settled(withBudget(newPool("general", 3), 0, 2))
		c.barTaintedNodes()
		// One drain hangs, so that MCM is still short of a machine when the first new one runs.
		stuck := c.names()[0]
		c.Drain = func(machine *machinev1.Machine) bool { return machine.Name != stuck }
		c.pool().MachineImage.Version = taintedImage
		c.react()
		for c.tick(); c.Step(); {
		}
		Expect(c.names(running, c.onImage("1"))).To(HaveLen(1))
	})

	It("takes back a move into a zone that is dropped before its machine has come", func() {
		c := settled(newPool("general", 2, "a"))
		c.Cloud = func(*machinev1.MachineClass) mcmmodel.Fate { return mcmmodel.NeverJoins }
		c.pool().Zones = []string{"b"}
		c.run(time.Minute)
		Expect(c.names(c.inZone("b"))).To(HaveLen(1))
		c.pool().Zones = []string{"c"}
		c.run(time.Minute)
		Expect(c.perZone("a", "b", "c")).To(Equal([]int{2, 0, 1}))
	})

	It("leaves the surge to a repair that MCM is about to begin", func() {
		c := settled(newPool("general", 2))
		seen := c.track()
		c.SetPhase(c.names()[0], machinev1.MachineFailed)
		c.pool().MachineImage.Version = "2"
		c.finish()
		Expect(seen.most).To(Equal(3))
	})

	It("adds nothing for a move while MCM's overshoot has filled its place", func() {
		c := settled(withBudget(newPool("general", 4, "a", "b"), 0, 2))
		c.pool().Rollout.Canary = &v1alpha1.Canary{}
		c.Drain = func(*machinev1.Machine) bool { return false }
		c.pool().Zones = []string{"b"}
		c.react()
		c.Overshoot, c.Drain = true, nil
		c.editMD(1, func(md *machinev1.MachineDeployment) {
			md.Spec.Template.Annotations = map[string]string{"restarted": "today"}
		})
		for c.Overshot == 0 && c.Step() {
		}
		Expect(c.Overshot).To(Equal(1))
		seen := c.track()
		c.react()
		Expect(seen.most).To(Equal(4))
	})

	DescribeTable("keeps the budget when MCM removes one more machine in the instant of a pause", func(size, surge, unavailable int32) {
		c := settled(withBudget(newPool("general", size, "a"), surge, unavailable))
		c.pool().MachineImage.Version = "2"
		c.until(func() bool { return len(c.names(c.onImage("2"))) == 2 })
		seen := c.track()
		for len(c.names(c.onImage("2"), running)) < 2 {
			c.StepMachine(c.names(c.onImage("2"))[1])
		}
		c.pool().Rollout.Paused = true
		pausing := plan.Make(c.input(c.snapshot()))
		c.syncOnce()
		c.apply(pausing, noCrash)
		c.syncOnce()
		Expect(c.names(c.onImage("1"))).To(HaveLen(int(size - 2 - unavailable)))

		c.run(10 * time.Minute)
		Expect(c.names(c.onImage("1"))).To(HaveLen(int(size - 2 - unavailable)))
		Expect(c.names(running)).To(HaveLen(int(size)))
		Expect(seen.most).To(BeEquivalentTo(size + surge))
		c.pool().Rollout.Paused = false
		c.finish()
	},
		Entry("with a surge", int32(4), int32(1), int32(0)),
		Entry("when that is the last old one", int32(2), int32(1), int32(0)),
		Entry("without a surge", int32(5), int32(0), int32(1)),
	)

	It("takes back no lowered size before a slow MCM has acted on it", func() {
		c := settled(withBudget(newPool("general", 1), 0, 1))
		c.annotate(c.names()[0], v1alpha1.AnnotationReplace, "true")
		var sizes []int32
		for range 6 {
			c.pass()
			sizes = append(sizes, c.Deployments[0].Spec.Replicas)
		}
		Expect(slices.Compact(sizes)).To(Equal([]int32{1, 0}))
		c.finish()
	})

	It("replaces nodes that take no pods without a surge, though each zone's gaps use up the other's budget", func() {
		pool := withBudget(newPool("general", 4, "a", "b"), 0, 2)
		pool.MachineImage.Version = taintedImage
		c := newCluster(Default, pool)
		c.barTaintedNodes()
		c.run(time.Minute)
		c.pool().MachineImage.Version = "2"
		c.finish()
	})

	It("replaces two machines of one group in turn, though the budget has room for the second as the first goes", func() {
		c := settled(withBudget(newPool("general", 2, "a"), 2, 0))
		old := c.names()
		c.annotate(old[0], v1alpha1.AnnotationReplace, "true")
		for c.react(); len(c.names(running)) < 3; {
			c.StepMachine(c.names()[2])
		}
		c.annotate(old[1], v1alpha1.AnnotationReplace, "true")
		c.pool().MaxSurge = new(intstr.FromInt32(1))
		c.pass()
		c.pass()
		c.pool().MaxSurge = new(intstr.FromInt32(2))
		c.pass()
		c.syncOnce()
		Expect(c.machine(old[0]).DeletionTimestamp).NotTo(BeNil())
		c.finish()
		Expect(c.names()).NotTo(ContainElement(BeElementOf(old)))
	})

	It("keeps a probe parked whose node is unread when someone annotates the template", func() {
		c := settled(withBudget(newPool("general", 2), 1, 0))
		c.barTaintedNodes()
		c.pool().MachineImage.Version = taintedImage
		for c.react(); len(c.names(running)) < 3; {
			c.StepMachine(c.names()[2])
		}
		c.editMD(0, func(md *machinev1.MachineDeployment) {
			md.Spec.Template.Annotations = map[string]string{"restarted": "today"}
		})
		c.pool().MaxSurge = new(intstr.FromInt32(2))
		c.view = target.View{}
		c.pass()
		Expect(c.Deployments[0].Spec.Paused).To(BeTrue())
		Expect(c.status().States).To(HaveEach(draft.Parked))
	})

	It("goes on with a replacement after another one was given up in a group whose template someone has annotated", func() {
		c := settled(withBudget(newPool("general", 4, "a"), 1, 1))
		old := c.names()
		c.soldOut["small/a"] = true
		c.annotate(old[0], v1alpha1.AnnotationReplace, "true")
		c.annotate(old[1], v1alpha1.AnnotationReplace, "true")
		c.run(30 * time.Second)
		c.editMD(0, func(md *machinev1.MachineDeployment) {
			md.Spec.Template.Annotations = map[string]string{"restarted": "today"}
		})
		c.pool().MachineImage.Version = "2"
		c.react()
		clear(c.soldOut)
		c.finish()
		Expect(c.names(c.onImage("2"))).To(HaveLen(4))
	})

	It("empties a removed pool that has a set whose nodes take no pods", func() {
		c := settled(withBudget(newPool("general", 3, "a"), 0, 1))
		c.barTaintedNodes()
		c.pool().MachineImage.Version = taintedImage
		c.run(time.Minute)
		c.SetPhase(c.names(c.onImage("1"))[0], machinev1.MachineUnknown)
		c.pool().Name, c.pool().MachineImage.Version = "web", "2"
		c.finish()
		Expect(c.names()).To(HaveEach(ContainSubstring("web")))
	})

	It("replaces a dropped set of nodes that take no pods only as they go", func() {
		c := settled(withBudget(newPool("general", 4, "a"), 0, 1))
		c.barTaintedNodes()
		c.pauseInMidRoll(1)
		c.pool().Rollout.Paused, c.pool().MachineImage.Version = false, taintedImage
		c.until(func() bool { return len(c.names(c.onImage(taintedImage))) > 0 })
		c.pool().MachineImage.Version = "3"
		c.watch = func() { Expect(len(c.Machines)).To(BeNumerically("<=", 4)) }
		c.finish()
	})

	It("picks one canary while a shrink waits for a drain that hangs", func() {
		pool := withBudget(newPool("general", 6, "a", "b"), 0, 2)
		pool.Rollout.Canary = &v1alpha1.Canary{}
		c := settled(pool)
		c.Drain = func(*machinev1.Machine) bool { return false }
		*c.pool() = autoscaled(*c.pool(), 3, 3)
		c.react()
		c.pool().MachineImage.Version = "2"
		c.react()
		c.Drain = nil
		c.finish()
		Expect(c.names(c.onImage("2"))).To(HaveLen(3))
	})

	It("takes a node for serving that has booted with a taint which its set never got", func() {
		c := settled(newPool("general", 2))
		c.annotate(c.names()[0], v1alpha1.AnnotationReplace, "true")
		c.react()
		c.editMD(0, func(md *machinev1.MachineDeployment) {
			md.Spec.Template.Annotations = map[string]string{"restarted": "today"}
		})
		c.pool().Taints = []v1alpha1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
		c.node = func(_ string, node *target.Node) {
			node.Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
		}
		c.planned = func() { Expect(c.status()).NotTo(blockedBy(v1alpha1.BlockerNodeNotInService)) }
		c.finish()
	})

	It("ends a canary that had begun when the pool goes back to the revision that it ran", func() {
		pool := newPool("general", 1)
		pool.Rollout.Canary = &v1alpha1.Canary{}
		c := settled(pool)
		c.pool().MachineImage.Version = "2"
		c.until(func() bool { return len(c.names(c.onImage("2"))) == 1 })
		c.pool().MachineImage.Version = "1"
		c.editMD(0, func(md *machinev1.MachineDeployment) {
			progress, err := record.Of(md)
			Expect(err).NotTo(HaveOccurred())
			progress.Shelved = []record.Canary{{Revision: progress.From, Replaces: "gone"}}
			progress.Store(&md.ObjectMeta)
		})
		c.finish()
	})

	It("keeps to a maxSurge that is lowered while the last old machines terminate", func() {
		c := settled(withBudget(newPool("general", 4), 2, 2))
		c.Drain = func(*machinev1.Machine) bool { return false }
		c.pool().MachineImage.Version = "2"
		c.until(func() bool { return len(c.names(c.onImage("1"))) == 0 })
		c.pool().MaxSurge = new(intstr.FromInt32(1))
		c.react()
		c.Drain = nil
		c.StepMachine(c.Machines[0].Name)
		c.react()
		Expect(c.Machines).To(HaveLen(5))
	})

	It("keeps a halted revision's serving machine through a pause", func() {
		c := settled(withBudget(newPool("general", 3), 2, 0))
		c.pool().MachineImage.Version = "2"
		c.react()
		good, bad := c.names(c.onImage("2"))[0], c.names(c.onImage("2"))[1]
		c.pool().Rollout.Paused = true
		c.node = func(name string, node *target.Node) { node.Cordoned = name == bad }
		c.until(c.halted)
		c.run(time.Hour)
		Expect(c.names()).To(ContainElement(good))
	})

	It("keeps the old machines when a move leaves as many replicas as there are new ones that take no pods", func() {
		c := settled(withBudget(newPool("general", 3, "a"), 2, 1))
		c.barTaintedNodes()
		c.pool().MachineImage.Version = taintedImage
		c.run(time.Minute)
		c.pool().Zones = []string{"a", "b"}
		c.run(time.Minute)
		Expect(len(c.names(running, c.onImage("1")))).To(BeNumerically(">=", 2))
	})

	It("keeps a dropped zone's new machine while it stands in for a dead one elsewhere", func() {
		c := settled(newPool("general", 4, "a", "b"))
		c.pool().MachineImage.Version = "2"
		c.react()
		c.cutOff(c.names(c.inZone("b"))[0])
		c.until(func() bool { return len(c.names(running, c.onImage("2"))) == 1 })
		c.pool().Zones = []string{"b"}
		c.watch = func() { Expect(len(c.names(running))).To(BeNumerically(">=", 4)) }
		c.run(time.Minute)
	})

	It("moves a dropped zone's node that takes no pods, for whose budget the canary waits", func() {
		pool := withBudget(newPool("general", 3, "a", "b", "c"), 0, 1)
		pool.Rollout.Canary = &v1alpha1.Canary{}
		c := settled(pool)
		c.barTaintedNodes()
		c.pool().MachineImage.Version = taintedImage
		c.run(time.Minute)
		c.pool().Zones, c.pool().MachineImage.Version = []string{"b", "c"}, "2"
		c.finish()
		Expect(c.names(c.onImage("2"))).To(HaveLen(3))
	})

	It("unpauses a group only once MCM has seen the end of its padding", func() {
		c := settled(withBudget(newPool("general", 2), 2, 0))
		c.pool().MachineImage.Version = "2"
		c.react()
		first := c.names(c.onImage("2"))[0]
		c.StepMachine(first)
		c.StepMachine(first)
		// The sets still show the size from before the padding, as they do while MCM lags.
		for i := range c.Sets {
			unseen := c.Sets[i].DeepCopy()
			unseen.Annotations[world.AnnotationDesiredReplicas] = "2"
			Expect(c.Write(&c.Sets[i], unseen)).To(Succeed())
		}
		for range 5 {
			c.pass()
		}
		Expect(c.Deployments[0].Spec).To(And(HaveField("Replicas", int32(2)), HaveField("Paused", true)))
		c.finish()
	})

	It("starts no roll beside the repair of a machine that Gardener's autoscaler has taken below the minimum", func() {
		c := settled(newPool("general", 1))
		name := c.names()[0]
		c.pool().MachineImage.Version = "2"
		c.annotate(name, world.AnnotationPriority, "1")
		c.annotate(name, mcmmodel.AnnotationMarkedForDeletion, c.Now.Format(time.RFC3339))
		c.editMD(0, func(md *machinev1.MachineDeployment) { md.Spec.Replicas = 0 })
		seen := c.track()
		c.finish()
		Expect(seen.most).To(Equal(2))
	})

	It("finishes a roll whose new node an autoscaler gives up before it has served", func() {
		c := settled(withBudget(newPool("general", 3), 1, 0))
		c.editMD(0, func(md *machinev1.MachineDeployment) {
			metav1.SetMetaDataAnnotation(&md.Spec.Template.ObjectMeta, "restarted-at", "now")
		})
		old := c.names()
		c.Sync()
		arrival := c.names(func(machine machinev1.Machine) bool { return !slices.Contains(old, machine.Name) })[0]
		c.node = func(name string, node *target.Node) {
			if name == arrival {
				node.Cordoned, node.Taints = true, []corev1.Taint{{Key: taintToBeDeleted, Effect: corev1.TaintEffectNoSchedule}}
			}
		}
		c.until(func() bool { return running(*c.machine(arrival)) })
		c.annotate(arrival, v1alpha1.AnnotationRemove, v1alpha1.RemoveDrained)
		c.finish()
		Expect(c.names()).To(And(HaveLen(3), Not(ContainElement(arrival))))
	})

	It("passes on the size of a renamed pool that runs on its fallback alone", func() {
		pool := autoscaled(newPool("general", 0), 3, 3)
		pool.Fallbacks = []v1alpha1.Fallback{{MachineType: "spare"}}
		c := newCluster(Default, pool)
		c.soldOut["small/*"] = true
		c.finish()
		c.pool().Minimum = 0
		c.react()
		c.removePool("general")
		c.run(20 * time.Second)
		pool.Name, pool.Minimum = "web", 0
		c.addPool(pool)
		c.run(time.Hour)
		Expect(c.names(inPool("web"))).To(HaveLen(3))
	})

	It("removes no serving machine in one zone for a new one, while another zone is down", func() {
		c := settled(withBudget(newPool("general", 2, "a", "b"), 2, 0), newPool("web", 3, "a"))
		old := c.names(c.inZone("b"))
		c.pool().MachineImage.Version = "2"
		c.react()
		first := c.names(c.onImage("2"), c.inZone("a"))[0]
		c.StepMachine(first)
		c.StepMachine(first)
		c.react()
		c.cutOff(c.names(c.inZone("a"), running)...)
		c.react()
		// MCM sees the new machine run before Furrow does.
		second := c.names(c.onImage("2"), c.inZone("b"))[0]
		c.StepMachine(second)
		c.StepMachine(second)
		c.Sync()
		c.run(5 * time.Minute)
		Expect(c.names(running)).To(ContainElements(old))
	})

	It("takes no taint off a Node that an edit has put back together with a new image", func() {
		taints := []v1alpha1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
		pool := newPool("general", 2, "a")
		pool.Taints = taints
		c := settled(pool)
		c.pool().Taints = nil
		c.pass()
		c.pool().Taints, c.pool().MachineImage.Version = taints, "2"
		c.pass()
		c.watch = func() {
			for _, change := range c.plan.Query.Changes {
				Expect(change.Remove.Taints).To(BeEmpty())
			}
		}
		c.finish()
	})

	It("keeps none of the machines that MCM orders for a moment when an autoscaler lowers a rolling group", func() {
		c := settled(withBudget(autoscaled(newPool("general", 0), 4, 5), 4, 1))
		c.Drain = func(*machinev1.Machine) bool { return false }
		c.pool().MachineImage.Version = "2"
		c.react()
		for _, name := range c.names(starting)[:2] {
			c.step(name, 2)
			c.react()
		}
		c.editMD(0, func(md *machinev1.MachineDeployment) { md.Spec.Replicas-- })
		c.SyncDeployment(c.Deployments[0].Name)
		seen := c.track()
		c.react()
		c.Drain = nil
		c.finish()
		Expect(seen.most).To(Equal(8))
	})

	It("keeps the pool's size when the manager dies just as an evacuation is undone", func() {
		c := settled(autoscaled(newPool("general", 0, "a", "b"), 4, 6))
		c.pool().MaxSurge, c.worker.Spec.EvacuatedZones = new(intstr.FromInt32(2)), []string{"b"}
		c.Drain = func(*machinev1.Machine) bool { return false }
		c.run(time.Minute)
		c.Drain, c.worker.Spec.EvacuatedZones = nil, nil
		made := plan.Make(c.input(c.snapshot()))
		c.apply(made, 1+slices.IndexFunc(made.Pools[0].Writes, func(write effect.Write) bool {
			_, isGroup := write.After.(*machinev1.MachineDeployment)
			return isGroup
		}))
		c.finish()
		Expect(c.perZone("a", "b")).To(Equal([]int{2, 2}))
	})

	It("gives a pool that is past its surge one stand-in for each dark node, and no more", func() {
		c := settled(withBudget(newPool("general", 6, "a", "b"), 2, 0))
		c.worker.Spec.ZoneOutage = &v1alpha1.ZoneOutage{Action: v1alpha1.OutageFailover}
		c.pool().MachineImage.Version = badImage
		c.react()
		*c.pool() = withBudget(*c.pool(), 0, 1)
		before := len(c.names())
		c.cutOff(c.names(running, c.inZone("a"))...)
		c.run(time.Minute)
		Expect(c.names()).To(HaveLen(before + 3))
	})

	DescribeTable("adds nothing for a move whose source keeps a machine past the surge", func(renewed int) {
		c := settled(newPool("general", 4, "a"))
		c.pool().MachineImage.Version = "2"
		c.until(func() bool { return len(c.names(c.onImage("2"))) == renewed })
		c.pool().Rollout.Paused = true
		c.run(time.Minute)
		*c.pool() = withBudget(*c.pool(), 0, 1)
		c.pool().Rollout.Paused, c.pool().Zones = false, []string{"a", "b"}
		c.until(func() bool { return len(c.names()) == 4 })
		c.watch = func() { Expect(len(c.names())).To(BeNumerically("<=", 4)) }
		c.finish()
		Expect(c.perZone("a", "b")).To(Equal([]int{2, 2}))
	}, Entry("when MCM takes the move's machine", 1), Entry("when it takes another", 3))

	It("removes no serving machine of an evacuated zone for one whose Node cannot be read", func() {
		c := settled(newPool("general", 4, "a", "b"))
		old := c.names()
		c.node = func(name string, node *target.Node) {
			if !slices.Contains(old, name) {
				*node = target.Node{Error: "the stored object cannot be decrypted"}
			}
		}
		c.pool().MachineImage.Version = "2"
		c.run(time.Minute)
		c.annotateTemplate(0)
		c.worker.Spec.EvacuatedZones = []string{"a"}
		c.run(time.Minute)
		Expect(c.names()).To(ContainElements(old))
		c.node = nil
		c.finish()
	})

	It("empties a pool that is removed while a set still counts its kept machine", func() {
		pool := newPool("batch", 1)
		pool.Drain.DeregistrationDelay = v1alpha1.NewDuration(20 * time.Second)
		l := settledWithPods(newPool("general", 1), pool)
		l.neverJoin = "1"
		l.annotateTemplate(l.firstChoiceOf("batch", ""))
		l.until(func() bool { return len(l.kept()) > 0 })
		l.removePool("batch")
		l.finish()
		Expect(l.names(inPool("batch"))).To(BeEmpty())
	})

	It("counts the cordon of a removal that is called off against the roll's next one", func() {
		l := settledWithPods(withHook(newPool("general", 4, "a", "b"), ""))
		l.pool().Minimum = 0
		l.remove(l.names(l.inZone("b"))[0])
		l.react()
		l.pool().MachineImage.Version = "2"
		l.react()
		l.step(l.names(starting)[0], 2)
		l.pool().Minimum = 4
		// While MCM lags, no departure is taken back.
		l.editMD(1, func(md *machinev1.MachineDeployment) { md.Spec.MinReadySeconds++ })
		for range 10 {
			l.pass()
			Expect(l.inService()).To(BeNumerically(">=", 4))
		}
	})

	It("refills no group of several old sets beside its dropped machines that take no pods", func() {
		c := settled(withBudget(autoscaled(newPool("general", 0), 2, 3), 1, 0))
		c.annotateTemplate(0)
		c.until(func() bool { return len(c.terminating()) > 0 })
		c.barTaintedNodes()
		c.pool().MachineImage.Version = taintedImage
		c.run(time.Minute)
		c.pool().Minimum = 3
		c.run(time.Minute)
		Expect(c.names(c.onImage(taintedImage))).To(HaveLen(2))
		seen := c.track()
		c.pool().MachineImage.Version = "2"
		c.finish()
		Expect(seen.most).To(Equal(4))
	})

	It("adds nothing for a move whose source is padded past a lowered maxSurge", func() {
		c := settled(withBudget(newPool("general", 5, "a"), 4, 1))
		c.barTaintedNodes()
		c.pool().MachineImage.Version = taintedImage
		c.run(time.Minute)
		c.pool().Zones = []string{"a", "b"}
		c.until(func() bool { return len(c.terminating()) > 0 })
		*c.pool() = withBudget(*c.pool(), 3, 1)
		c.watch = func() { Expect(len(c.names())).To(BeNumerically("<=", 8)) }
		c.run(time.Minute)
		c.pool().MachineImage.Version = "2"
		c.finish()
	})

	It("starts just the machines that a zone grows by, while one waits there for a drain and another zone has the surge", func() {
		c := settled(withBudget(autoscaled(newPool("general", 0, "a", "b"), 6, 10), 1, 2))
		c.Drain = func(machine *machinev1.Machine) bool { return c.inZone("a")(*machine) }
		c.pool().MachineImage.Version = "2"
		c.until(func() bool { return len(c.names(c.inZone("a"))) == 4 && len(c.names(c.inZone("b"))) < 3 })
		seen := c.track()
		c.requestSize("general", "b", 4)
		c.react()
		Expect(c.Machines).To(HaveLen(8))
		c.Drain = nil
		c.finish()
		Expect(seen.most).To(Equal(8))
		Expect(c.perZone("a", "b")).To(Equal([]int{3, 4}))
	})

	It("gives only one of two emptied zones its machine back while a third has one past the surge", func() {
		c := settled(withBudget(newPool("general", 3, "a", "b", "c"), 3, 1))
		c.pool().MachineImage.Version = "2"
		c.react()
		// Zone c keeps its probe. The other two give their machines up, and are owed them.
		for i := range 2 {
			c.editMD(i, func(md *machinev1.MachineDeployment) {
				stored, err := record.Of(md)
				Expect(err).NotTo(HaveOccurred())
				md.Spec.Replicas, md.Spec.Paused, stored.Padding = 0, false, -1
				stored.Store(&md.ObjectMeta)
			})
		}
		for c.Step() {
		}
		Expect(c.perZone("a", "b", "c")).To(Equal([]int{0, 0, 2}))
		*c.pool() = withBudget(*c.pool(), 0, 1)
		c.watch = func() { Expect(len(c.names())).To(BeNumerically("<=", 3)) }
		c.finish()
	})

	It("does not roll a dropped zone's only machine for an annotation on its template", func() {
		c := settled(withBudget(newPool("general", 2, "a", "b"), 0, 1))
		c.pool().Rollout.Paused, c.pool().Zones = true, []string{"a"}
		c.react()
		c.annotateTemplate(1)
		c.react()
		c.cutOff(c.names(c.inZone("b"))...)
		seen := c.track()
		c.run(time.Minute)
		c.pool().Rollout.Paused = false
		c.finish()
		Expect(seen.most).To(Equal(2))
	})

	It("does not read the pods again and again while the cheapest machine's group is busy with a move", func() {
		for _, zone := range []string{"a", "b"} {
			c := settled(withBudget(newPool("general", 4, "a", "b"), 1, 2))
			machines := c.names(c.inZone(zone))
			c.runsPods(machines[1], emptied)
			c.annotate(machines[0], v1alpha1.AnnotationReplace, "true")
			c.react()
			c.resize("general", 1, 1)
			c.finish()
			Expect(c.names()).To(HaveLen(1))
		}
	})

	It("does not refill a kept machine's place beside terminating ones, after the surge was lowered", func() {
		c := settled(withBudget(newPool("general", 7), 2, 2))
		c.Drain, c.pool().MachineImage.Version = func(*machinev1.Machine) bool { return false }, "2"
		c.react()
		fresh := c.names(c.onImage("2"))
		c.step(fresh[0], 3)
		c.step(fresh[1], 1)
		leaving := c.terminating()[0]
		c.Drain = func(machine *machinev1.Machine) bool { return machine.Name == leaving }
		c.step(leaving, 5)
		Expect(c.names(c.onImage("2"))).To(HaveLen(3))
		*c.pool() = withBudget(*c.pool(), 1, 2)
		c.Now = c.Now.Add(25 * time.Minute)
		c.react()
		Expect(c.kept()).To(HaveLen(1))
		Expect(len(c.Machines)-1).To(Equal(8), "the pool's size and its surge")
	})

	It("gives back MCM's overshoot when it keeps the canary's emptied zone from getting a machine", func() {
		c := settled(withBudget(newPool("general", 3, "a", "b"), 0, 2))
		stays := []string{c.names(c.inZone("a"))[0], c.names(c.inZone("b"))[0]}
		for _, name := range stays {
			c.annotate(name, v1alpha1.AnnotationDoNotDisrupt, "true")
		}
		c.pool().MachineImage.Version = "2"
		c.run(time.Minute)
		renewed := c.names(c.onImage("2"))[0]
		c.annotate(renewed, v1alpha1.AnnotationDoNotDisrupt, "true")
		c.annotate(stays[1], v1alpha1.AnnotationDoNotDisrupt, "false")
		c.pool().MachineImage.Version, c.pool().Rollout.Canary = "3", &v1alpha1.Canary{Soak: v1alpha1.NewDuration(time.Second)}
		c.react()
		Expect(c.terminating()).To(ConsistOf(stays[1]))

		By("adding a machine too many")
		set := &c.Sets[slices.IndexFunc(c.Sets, func(set machinev1.MachineSet) bool { return metav1.IsControlledBy(c.machine(renewed), &set) })]
		raised := set.DeepCopy()
		raised.Spec.Replicas++
		Expect(c.Write(set, raised)).To(Succeed())
		c.SyncSet(raised.Name)
		c.editMD(0, func(md *machinev1.MachineDeployment) { md.Spec.Paused = false })
		c.pass()
		c.annotate(renewed, v1alpha1.AnnotationDoNotDisrupt, "false")
		c.run(time.Minute)
		c.annotate(stays[0], v1alpha1.AnnotationDoNotDisrupt, "false")
		c.finish()
	})

	It("gives back a stand-in that a new zone keeps, from the zone that was to hand it a machine", func() {
		pool := newPool("general", 6, "a", "b")
		pool.Maximum = 10
		c := settled(pool)
		c.worker.Spec.ZoneOutage = &v1alpha1.ZoneOutage{Action: v1alpha1.OutageFailover}
		c.pool().Zones, c.pool().Rollout.Paused = []string{"a", "b", "c"}, true
		c.react()
		c.cutOff(c.names(c.inZone("b"))...)
		c.run(10 * time.Minute)
		Expect(c.names(c.inZone("c"))).NotTo(BeEmpty())
		c.reconnect()
		c.run(time.Hour)
		c.pool().Rollout.Paused = false
		c.finish()
		Expect(c.perZone("a", "b", "c")).To(Equal([]int{2, 2, 2}))
	})

	It("frees the surge that a bad image holds in a pool whose nodes take no pods", func() {
		pool := newPool("general", 4, "a", "b")
		pool.MachineImage.Version = taintedImage
		c := newCluster(Default, pool)
		c.barTaintedNodes()
		c.run(time.Minute)
		c.pool().MachineImage.Version = badImage
		c.run(time.Minute)
		c.pool().MachineImage.Version = "2"
		c.finish()
	})

	It("still answers for the startup gate of a removed pool, whose repairs come with its taint", func() {
		gated := newPool("gated", 1, "a")
		gated.StartupGate = &v1alpha1.StartupGate{DaemonSets: []v1alpha1.DaemonSetReference{{Namespace: "kube-system", Name: "cni"}}}
		c := settled(gated, newPool("other", 1, "a"))
		c.removePool("gated")
		c.react()
		Expect(c.records(func(g record.Group) bool { return g.GatedSince != nil })()).To(BeTrue())
	})

	It("leaves a zone that has only nodes that take no pods, and machines that never join", func() {
		c := settled(withBudget(newPool("general", 2, "a"), 4, 0))
		c.barTaintedNodes()
		c.pool().MachineImage.Version = badImage
		c.run(time.Minute)
		for _, name := range c.names(c.onImage("1")) {
			c.SetPhase(name, machinev1.MachineUnknown)
		}
		c.pool().MachineImage.Version = taintedImage
		c.run(time.Minute)
		c.pool().MachineImage.Version, c.pool().Zones = "2", []string{"b"}
		c.finish()
	})

	It("empties a removed pool of one that is padded for its roll", func() {
		c := settled(withBudget(newPool("general", 1, "a"), 1, 2), newPool("other", 1, "a"))
		c.pool().MachineImage.Version = "2"
		c.tick()
		c.removePool("general")
		c.finish()
		Expect(c.names()).To(HaveLen(1))
	})

	It("keeps to one victim when a pool shrinks while its roll cordons several nodes", func() {
		pool := withBudget(newPool("general", 5, "a", "b"), 2, 2)
		pool.Drain.DeregistrationDelay = v1alpha1.NewDuration(20 * time.Second)
		l := settledWithPods(pool)
		l.Drain = func(*machinev1.Machine) bool { return false }
		l.resize("general", 4, 4)
		l.until(func() bool { return len(l.terminating()) > 0 })
		l.pool().MachineImage.Version, l.pool().MaxSurge = "2", new(intstr.FromInt32(3))
		l.until(func() bool { return len(l.names(running, l.onImage("2"))) == 2 })
		l.resize("general", 1, 1)
		l.react()
		l.Drain = nil
		l.finish()
		Expect(l.names()).To(HaveLen(1))
	})

	It("forgets the canary of a roll whose outdated machine goes before its first step", func() {
		pool := newPool("general", 1)
		pool.Rollout.Canary = &v1alpha1.Canary{}
		c := settled(pool)
		c.editMD(0, func(md *machinev1.MachineDeployment) {
			stored, err := record.Of(md)
			Expect(err).NotTo(HaveOccurred())
			stored.Canary = &record.Canary{Revision: c.status().Status.Revision}
			stored.Store(&md.ObjectMeta)
		})
		c.finish()
		Expect(c.records(func(g record.Group) bool { return g.Canary != nil })()).To(BeFalse())
	})

	It("leaves a zone in which MCM would wait for the place of a kept machine", func() {
		c := settled(newPool("general", 1, "a", "b"))
		c.neverJoin = "1"
		c.annotateTemplate(0)
		c.until(func() bool { return len(c.kept()) > 0 })
		c.pool().Zones = []string{"b"}
		c.react()
		c.pool().MachineImage.Version, c.neverJoin = "2", ""
		c.finish()
	})

	It("keeps a dropped zone's only machine through a pause, though MCM has begun its replacement", func() {
		c := settled(newPool("general", 2, "a", "b"))
		originals := c.names()
		c.pool().Rollout.Paused, c.pool().Zones = true, []string{"a"}
		c.react()
		c.annotateTemplate(1)
		c.Sync()
		c.run(time.Hour)
		Expect(c.names()).To(ContainElements(originals))
		c.pool().Rollout.Paused = false
		c.finish()
	})

	It("does not roll a dropped zone on for an annotation on its template, while the pool is short", func() {
		c := settled(withBudget(newPool("general", 2, "a"), 4, 0))
		originals := c.names()
		c.annotateTemplate(0)
		c.Sync()
		c.soldOut["small/b"], c.pool().Zones = true, []string{"b"}
		c.resize("general", 4, 4)
		c.react()
		for c.Step() {
		}
		Expect(c.names()).To(ContainElements(originals))
		clear(c.soldOut)
		c.finish()
	})

	It("does not let a roll's mark draw a waiting shrink to its zone", func() {
		pool := withBudget(newPool("general", 3, "a", "b"), 0, 1)
		pool.Drain.DeregistrationDelay = v1alpha1.NewDuration(time.Second)
		l := settledWithPods(pool)
		l.Drain = func(*machinev1.Machine) bool { return false }
		l.resize("general", 1, 1)
		l.run(time.Minute)
		l.pool().MachineImage.Version = "2"
		l.run(time.Minute)
		l.Drain = nil
		l.finish()
	})

	It("keeps a removed pool's serving machine from a new one that takes no pods", func() {
		c := settled(withBudget(newPool("general", 1, "a"), 1, 0))
		originals := c.names()
		c.pool().MachineImage.Version = taintedImage
		c.barTaintedNodes()
		// The pass after the one that starts the new machine would pad the group.
		for len(c.Sets) < 2 {
			c.pass()
		}
		c.annotate(originals[0], v1alpha1.AnnotationReplace, "true") // That ends no wait for a successor.
		c.pool().Name = "web"
		c.run(time.Minute)
		Expect(c.names()).To(ContainElements(originals))
	})

	It("waits for its dropped nodes that take no pods, in a group whose template someone has annotated", func() {
		c := settled(withBudget(newPool("general", 4, "a"), 0, 2))
		c.barTaintedNodes()
		c.pool().MachineImage.Version = taintedImage
		c.run(time.Minute)
		// The wanted revision gets a machine beside them, which keeps the MD paused as its canary.
		c.pool().Rollout.Canary = &v1alpha1.Canary{}
		c.pool().MachineImage.Version, c.pool().Rollout.ForwardOnly, c.pool().Rollout.Paused = "2", true, true
		c.annotateTemplate(0)
		c.react()
		c.SetPhase(c.names(c.onImage("1"))[0], machinev1.MachineFailed)
		c.run(time.Minute)
		seen := c.track()
		c.pool().Rollout.Paused = false
		c.finish()
		Expect(seen.most).To(Equal(4))
	})
})
