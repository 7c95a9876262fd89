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

func (c *cluster) kept() (names []string) {
	for i := range c.Machines {
		if isKept(&c.Machines[i]) {
			names = append(names, c.Machines[i].Name)
		}
	}
	return names
}

var _ = Describe("a failed machine", func() {
	halted := func(pool v1alpha1.Pool) (_ *cluster, culprit string) {
		c := settled(pool)
		c.pool().MachineImage.Version = badImage
		c.until(c.halted)
		return c, c.status().Status.Blockers[0].Machine
	}

	DescribeTable("that halts a roll stays for an hour by default, and no other is made in its place", func(size, surge int32) {
		c := settled(withBudget(newPool("general", size), surge, max(1-surge, 0)))
		bad := map[string]bool{}
		c.watch = func() {
			for _, name := range c.names(c.onImage(badImage)) {
				bad[name] = true
			}
		}
		c.pool().MachineImage.Version = badImage
		c.until(c.halted)
		culprit, since := c.status().Status.Blockers[0].Machine, c.Now
		c.run(59 * time.Minute)
		Expect(bad).To(HaveLen(int(max(surge, 1))))
		Expect(c.kept()).To(ConsistOf(culprit))
		Expect(c.names(running, c.onImage("1"))).To(And(HaveLen(int(size)), Equal(c.names())))
		Expect(c.status()).To(And(blockedBy(v1alpha1.BlockerMachineKept, "model://"+culprit), blockedUntil(v1alpha1.BlockerMachineKept, since.Add(time.Hour)),
			HaveField("Status.Kept", int32(1)), HaveField("Status.Blockers", HaveExactElements(HaveField("Reason", v1alpha1.BlockerProgressDeadlineExceeded), Not(BeZero())))))
		Expect(c.Sets).To(HaveEach(HaveField("Labels", Not(HaveKey(world.LabelScaleUpDisabled)))))
		c.run(2 * time.Minute)
		Expect(c.kept()).To(BeEmpty())
	},
		Entry("with a surge", int32(3), int32(1)), Entry("with a surge of two", int32(3), int32(2)), Entry("in a zone of one", int32(1), int32(1)),
		Entry("without a surge", int32(3), int32(0)), Entry("without a surge, in a zone of one", int32(1), int32(0)),
	)

	DescribeTable("is not made again if the spec changes in the instant that it is kept", func(image string) {
		c, bad := settled(newPool("general", 2)), map[string]bool{}
		c.watch = func() {
			for _, name := range c.names(c.onImage(badImage)) {
				bad[name] = true
			}
			if len(c.kept()) > 0 {
				c.pool().MachineImage.Version = image
			}
		}
		c.pool().MachineImage.Version = badImage
		c.until(func() bool { return len(c.kept()) > 0 })
		c.finish()
		Expect(bad).To(HaveLen(1))
	}, Entry("to the next revision", "2"), Entry("back", "1"))

	It("is not made again in a zone that has healthy new machines too", func() {
		c := settled(newPool("general", 4))
		c.pool().MachineImage.Version = "2"
		c.until(func() bool { return len(c.names(running, c.onImage("2"))) == 2 })
		c.neverJoin = "2"
		c.until(c.halted)
		c.run(30 * time.Minute)
		Expect(c.kept()).To(HaveLen(1))
		Expect(c.names(running)).To(And(HaveLen(4), Equal(c.names())))
		c.neverJoin = ""
		c.retry()
		c.finish()
	})

	DescribeTable("that has a Node is kept by default only where no autoscaler of another's may run", func(maximum int32, kept int) {
		c := settled(autoscaled(newPool("general", 0), 2, maximum))
		c.barTaintedNodes()
		c.pool().MachineImage.Version = taintedImage
		c.until(c.halted)
		c.run(time.Minute)
		Expect(c.kept()).To(HaveLen(kept))
	}, Entry("in a pool of a fixed size", int32(2), 1), Entry("in one that can grow", int32(4), 0))

	It("is outside the budget, and does not keep the next roll from being done", func() {
		c, culprit := halted(newPool("general", 2))
		c.pool().MachineImage.Version = "2"
		c.finish()
		Expect(c.kept()).To(ConsistOf(culprit))
		Expect(c.plan.Query.Empty()).To(BeTrue())
		c.run(time.Hour)
		Expect(c.Machines).To(HaveLen(2))
		Expect(c.Classes).To(HaveLen(1))
	})

	DescribeTable("goes before its time", func(act func(c *cluster, name string)) {
		c, culprit := halted(newPool("general", 2))
		act(c, culprit)
		c.run(2 * time.Minute)
		Expect(c.kept()).To(BeEmpty())
	},
		Entry("when a person removes it", func(c *cluster, name string) { c.annotate(name, v1alpha1.AnnotationRemove, "true") }),
		Entry("when its pool is to keep none", func(c *cluster, _ string) { c.pool().KeepFailed = &v1alpha1.KeepFailed{Count: new(int32(0))} }),
		Entry("with its pool", func(c *cluster, _ string) { c.pool().Name = "web" }),
		Entry("in hibernation", func(c *cluster, _ string) { c.worker.Spec.Hibernated = true }),
		Entry("with the Worker", func(c *cluster, _ string) { c.worker.DeletionTimestamp = new(metav1.NewTime(c.Now)) }),
	)

	It("is kept and replaced when MCM gives it up, up to the pool's count", func() {
		pool := newPool("general", 4, "a", "b")
		pool.KeepFailed = &v1alpha1.KeepFailed{Time: v1alpha1.NewDuration(24 * time.Hour)}
		c := settled(pool)
		first, second := c.names()[0], c.names()[3]
		for _, name := range []string{first, second} {
			c.SetPhase(name, machinev1.MachineUnknown)
			c.finish()
		}
		Expect(c.kept()).To(ConsistOf(first))
		Expect(c.machine(first).Spec.NodeTemplateSpec.Spec.Taints).To(ConsistOf(HaveField("Key", v1alpha1.TaintKept)))
		Expect(c.names(running)).To(HaveLen(4))
		c.run(25 * time.Hour)
		Expect(c.Machines).To(HaveLen(4))
	})

	It("loses its mark if it recovers", func() {
		pool := newPool("general", 2)
		pool.KeepFailed = &v1alpha1.KeepFailed{}
		c := settled(pool)
		name := c.names()[0]
		c.cutOff(name)
		c.react()
		Expect(c.machine(name).Annotations).To(HaveKey(world.AnnotationPreserve))
		c.reconnect()
		c.react()
		Expect(c.machine(name).Annotations).NotTo(Or(HaveKey(world.AnnotationPreserve), HaveKey(v1alpha1.AnnotationKeepWhenFailed)))
	})
})
