package plan_test

import (
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// step moves one machine on by some phases, and lets Furrow and MCM answer each.
func (c *cluster) step(name string, phases int) {
	for range phases {
		c.Now = c.Now.Add(time.Second)
		c.StepMachine(name)
		c.watch()
		c.react()
	}
}

func (c *cluster) terminating() (names []string) {
	for _, machine := range c.Machines {
		if machine.DeletionTimestamp != nil {
			names = append(names, machine.Name)
		}
	}
	return names
}

func starting(machine machinev1.Machine) bool { return !running(machine) }

func (c *cluster) annotateTemplate(i int) {
	c.editMD(i, func(md *machinev1.MachineDeployment) {
		metav1.SetMetaDataAnnotation(&md.Spec.Template.ObjectMeta, "restarted-at", c.Now.String())
	})
}

var _ = Describe("changes that overlap", func() {
	It("start one machine for each that has gone first, also from zones that hold the surge", func() {
		pool := withBudget(newPool("general", 6, "a", "b"), 4, 2)
		pool.KubernetesVersion = "1.34.3"
		c := settled(pool)
		seen := c.track()
		c.pool().MachineImage.Version = "2"
		c.react()
		c.pool().Zones = []string{"a", "b", "c"}
		c.react()
		Expect(c.terminating()).To(HaveLen(2))
		c.step(c.terminating()[1], 1)
		Expect(c.names(c.inZone("c"))).To(HaveLen(1))
		c.finish()
		Expect(*seen).To(Equal(extremes{most: 10, fewestReady: 4}))
	})

	It("keep the size and the budget when a machine has gone first, and then its new zone goes", func() {
		c := settled(withBudget(newPool("general", 4, "a"), 0, 1))
		*c.pool() = autoscaled(*c.pool(), 2, 6)
		seen := c.track()
		c.pool().Zones = []string{"b"}
		c.react()
		Expect(c.terminating()).To(HaveLen(1))
		c.pool().Zones = []string{"c"}
		c.finish()
		Expect(c.names(c.inZone("c"))).To(HaveLen(4))
		Expect(*seen).To(Equal(extremes{most: 4, fewestReady: 3}))
	})

	It("start nothing for a machine that has yet to go from a group of one, while a trial holds the surge", func() {
		pool := withBudget(newPool("general", 2, "a", "b"), 1, 2)
		pool.KubernetesVersion, pool.Fallbacks = "1.34.3", []v1alpha1.Fallback{{MachineType: "spare"}}
		c := settled(pool)
		seen := c.track()
		c.pool().MachineImage.Version = badImage
		c.react()
		c.annotate(c.names(c.inZone("b"))[0], v1alpha1.AnnotationReplace, "true")
		for range 5 {
			c.pass()
		}
		c.react()
		Expect(c.terminating()).To(HaveLen(1))
		Expect(seen.most).To(Equal(3))
	})

	It("remove no ready machine from a rolling zone whose share has gone to a dead node", func() {
		c := settled(withBudget(newPool("general", 4, "a", "b"), 0, 2))
		c.pool().MachineImage.Version = "2"
		c.react()
		kept := c.names(c.inZone("a"))
		Expect(kept).To(HaveLen(1))
		c.SetPhase(c.names(c.inZone("b"))[0], machinev1.MachineUnknown)
		c.react()
		Expect(c.names(c.inZone("a"))).To(Equal(kept))
		c.finish()
	})

	It("keep the old machine of a zone of one while a node elsewhere is dead", func() {
		c := settled(withBudget(newPool("general", 2, "a", "b"), 2, 0))
		kept := c.names(c.inZone("a"))
		c.pool().MachineImage.Version = "2"
		c.react()
		c.SetPhase(c.names(c.inZone("b"), running)[0], machinev1.MachineUnknown)
		c.react()
		c.step(c.names(c.inZone("a"), starting)[0], 2)
		Expect(c.names()).To(ContainElements(kept))
		c.finish()
	})

	It("do not grow the pool when a move is given up that carried a zone's remainder", func() {
		c := settled(spot(autoscaled(newPool("general", 0, "a", "b"), 1, 4), v1alpha1.RebalanceReplace))
		c.hint(c.names()[0])
		c.react()
		Expect(c.names(c.inZone("b"))).To(HaveLen(1))
		c.pool().MachineImage.Version = "2"
		for range 5 {
			c.pass()
			Expect(c.status().Status.Desired).To(BeEquivalentTo(1))
		}
		c.finish()
		Expect(c.Machines).To(HaveLen(1))
	})

	It("do not empty a zone of one at once whose surge an earlier revision holds", func() {
		pool := withBudget(newPool("general", 2, "a", "b"), 1, 1)
		pool.Rollout.Canary = &v1alpha1.Canary{}
		c := settled(pool)
		c.pool().MachineImage.Version = "2"
		c.run(time.Minute)
		c.pool().MachineImage.Version = badImage
		c.react()
		seen := c.track()
		c.pool().MachineImage.Version = "1"
		c.finish()
		Expect(seen.most).To(Equal(3))
	})

	It("begin no roll beside terminating machines until MCM has seen the group's new size", func() {
		c := settled(withBudget(autoscaled(newPool("general", 0), 3, 4), 2, 2))
		Expect(c.Write(&c.Machines[0], nil)).To(Succeed())
		c.react()
		seen := c.track()
		c.editMD(0, func(md *machinev1.MachineDeployment) { md.Spec.Replicas++ })
		c.pool().MachineImage.Version = "2"
		c.finish()
		Expect(seen.most).To(Equal(6))
	})

	It("remove no ready machine for a victim that its set drops anyway", func() {
		c := settled(newPool("general", 2, "a", "b"))
		originals := c.names()
		c.editMD(0, func(md *machinev1.MachineDeployment) { md.Spec.Replicas = 2 })
		c.Sync()
		c.editMD(0, func(md *machinev1.MachineDeployment) { md.Spec.Replicas = 1 })
		c.SyncDeployment(c.Deployments[0].Name)
		c.annotate(c.names(starting)[0], v1alpha1.AnnotationReplace, "true")
		for range 5 {
			c.pass()
		}
		c.finish()
		Expect(c.names()).To(Equal(originals))
	})

	It("keep the ready machines while a new revision overtakes the machines that change zones", func() {
		for ticks := range 4 {
			c := settled(withBudget(newPool("general", 6, "a", "b"), 3, 0))
			seen := c.track()
			c.pool().Zones = []string{"c"}
			c.react()
			c.step(c.names(starting)[0], ticks)
			c.annotateTemplate(slices.IndexFunc(c.Deployments, func(md machinev1.MachineDeployment) bool { return md.Name == "shop-general-c" }))
			c.SyncDeployment("shop-general-c")
			c.pool().MachineImage.Version = "2"
			c.finish()
			Expect(seen.fewestReady).To(Equal(6))
		}
	})

	It("give MCM no negative share for an outdated group that is scaled to nothing", func() {
		c := settled(withBudget(newPool("general", 2, "a", "b"), 1, 0))
		*c.pool() = autoscaled(*c.pool(), 1, 2)
		c.pool().MachineImage.Version = "2"
		c.react()
		c.editMD(1, func(md *machinev1.MachineDeployment) { md.Spec.Replicas = 0 })
		c.editMD(0, func(md *machinev1.MachineDeployment) { md.Spec.Replicas = 1 })
		c.pool().MaxSurge = new(intstr.FromInt32(2))
		c.pool().MaxUnavailable = new(intstr.FromInt32(1))
		c.pass()
		Expect(c.Deployments).To(HaveEach(HaveField("Spec.Strategy.RollingUpdate.MaxUnavailable.IntVal", BeNumerically(">=", 0))))
		c.finish()
	})

	It("keep the ready machines above a zone's size while another zone is short", func() {
		pool := withBudget(newPool("general", 4, "a", "b"), 4, 0)
		c := settled(pool)
		c.pool().MachineImage.Version = "2"
		c.react()
		c.SetPhase(c.names(c.inZone("a"), running)[0], machinev1.MachineUnknown)
		c.react()
		c.step(c.names(c.inZone("b"), starting)[0], 2)
		kept := c.names(c.inZone("b"), running)
		Expect(kept).To(HaveLen(3))
		c.pool().MachineImage.Version = "3"
		c.react()
		Expect(c.names()).To(ContainElements(kept))
		c.finish()
	})

	It("start a canary in a paused group that a foreign annotation keeps MCM from growing", func() {
		c := settled(autoscaled(newPool("general", 0), 3, 6))
		c.pool().MachineImage.Version = "2"
		c.until(func() bool { return c.status().Status.Terminating == 1 })
		c.pool().Rollout.Paused = true
		c.run(time.Minute)
		c.annotateTemplate(0)
		c.editMD(0, func(md *machinev1.MachineDeployment) { md.Spec.Replicas = 5 })
		c.pool().Rollout.Paused, c.pool().Rollout.Canary, c.pool().MachineImage.Version = false, &v1alpha1.Canary{}, "3"
		c.finish()
		Expect(c.names(c.onImage("3"))).To(HaveLen(5))
	})
})

var _ = Describe("a roll with no share to give", func() {
	It("refills the gaps that an abandoned revision left, and then shrinks the pool", func() {
		pool := withBudget(autoscaled(newPool("general", 0, "a", "b", "c"), 6, 12), 3, 1)
		pool.KubernetesVersion = "1.34.3"
		c := settled(pool)
		c.pool().MachineImage.Version = badImage
		c.react()
		c.editMD(0, func(md *machinev1.MachineDeployment) { md.Spec.Replicas += 2 })
		c.react()
		c.pool().MachineImage.Version = "2"
		*c.pool() = withBudget(autoscaled(*c.pool(), 1, 1), 1, 1)
		c.finish()
		Expect(c.names()).To(And(HaveLen(1), Equal(c.names(c.onImage("2")))))
	})

	It("rests in an avoided zone whose sets differ only by a foreign annotation", func() {
		pool := withBudget(autoscaled(newPool("general", 0, "a", "b", "c"), 3, 6), 4, 0)
		pool.KubernetesVersion, pool.Interruption.Rebalance = "1.34.3", v1alpha1.RebalanceReplace
		pool.Interruption.Cooldown = new(v1alpha1.Duration("10h"))
		c := settled(pool)
		c.annotate(c.names(c.inZone("c"))[0], v1alpha1.AnnotationNoticeRebalance, c.Now.Format(time.RFC3339))
		c.finish()
		c.pool().MachineImage.Version = badImage
		c.react()
		*c.pool() = autoscaled(*c.pool(), 6, 9)
		c.react()
		c.annotateTemplate(2)
		c.react()
		version := c.Version
		c.pass()
		Expect(c.Version).To(Equal(version))
	})
})
