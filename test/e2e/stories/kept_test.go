package stories_test

import (
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// One pool gets an image that never joins, while a node of the other dies.
var _ = suite.Story("post-mortem", func(s *framework.Story) {
	s.SetSim("neverJoin", "2.0")
	rolled, aging := pool("general", 1, "north-a"), pool("aging", 1, "north-a")
	rolled.KeepFailed, aging.KeepFailed = &v1alpha1.KeepFailed{}, &v1alpha1.KeepFailed{}
	w := newWorker(s, withPools(rolled, aging))
	s.AwaitReady(w)
	serving, dead := machineOfPool(s, "general").Name, machineOfPool(s, "aging").Name
	s.WatchBudget("general", 2, 1)
	s.WatchBudget("aging", 2, 0)

	cutOff(s, dead)
	s.Edit(w, withImage("2.0"))
	// The short times come once each machine is where the story needs it.
	s.Eventually(s.Machines).Should(ContainElement(And(HaveField("Name", dead), HaveField("Annotations", HaveKey(v1alpha1.AnnotationKeepWhenFailed)))))
	culprit := awaitBlocker(s, w, "general", v1alpha1.BlockerNodeNotJoined).Machine
	s.Edit(w, func(w *v1alpha1.Worker) {
		w.Spec.Pools[0].ProgressDeadline, w.Spec.Pools[1].HealthTimeout = new(v1alpha1.Duration("10s")), new(v1alpha1.Duration("10s"))
	})
	s.Await(w, And(haveHalted(v1alpha1.BlockerProgressDeadlineExceeded, culprit), framework.HaveBlocker("general", v1alpha1.BlockerMachineKept, culprit)))
	s.Logf("the roll has halted")
	awaitBlocker(s, w, "aging", v1alpha1.BlockerMachineKept, dead)
	s.Await(w, HaveField("Status.Pools", HaveEach(And(HaveField("Kept", int32(1)), HaveField("Ready", int32(1))))))
	s.Consistently(polled(s, vmNames)).Should(And(HaveLen(4), ContainElements(serving, culprit, dead)))
	s.Expect(s.Machines()).To(ContainElements(And(HaveField("Name", culprit), beKept()), And(HaveField("Name", dead), beKept())))

	s.Logf("a kept node that comes alive takes no pods")
	reconnect(s, dead)
	s.Eventually(s.Nodes).Should(ContainElement(And(HaveField("Name", dead), haveTaint(v1alpha1.TaintKept))))

	s.Logf("a person removes one, and the other's time is up")
	furrow(s, "remove", culprit)
	s.Edit(w, func(w *v1alpha1.Worker) { w.Spec.Pools[1].KeepFailed.Time = new(v1alpha1.Duration("10s")) })
	s.Eventually(polled(s, vmNames)).Should(And(HaveLen(2), ContainElement(serving), Not(ContainElement(BeElementOf(culprit, dead)))))
	s.Eventually(s.Machines).Should(HaveLen(2))
	s.Expect(s.Stored(w)).To(haveHalted(v1alpha1.BlockerProgressDeadlineExceeded))
})
