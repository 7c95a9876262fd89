package stories_test

import (
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

func spotPool(name string, policy v1alpha1.RebalancePolicy, fallbacks ...v1alpha1.Fallback) v1alpha1.Pool {
	p := pool(name, 1, "north-a")
	p.CapacityType, p.Interruption.Rebalance, p.Fallbacks = v1alpha1.CapacitySpot, policy, fallbacks
	return p
}

func nodesOfPool(s *framework.Story, name string) []corev1.Node {
	nodes := listOf(s, s.Nodes)
	return slices.DeleteFunc(nodes, func(node corev1.Node) bool { return node.Labels[v1alpha1.LabelPool] != name })
}

// hintEveryNode taints, as aws-node-termination-handler does, each spot node of the type small that it finds.
func hintEveryNode(s *framework.Story) {
	nodes := listOf(s, s.Nodes)
	hint := corev1.Taint{Key: "aws-node-termination-handler/rebalance-recommendation", Value: "event", Effect: corev1.TaintEffectNoSchedule}
	for _, node := range nodes {
		doomed := node.Labels[corev1.LabelInstanceTypeStable] == "small" && node.Labels[v1alpha1.LabelCapacityType] == string(v1alpha1.CapacitySpot)
		if doomed && !slices.Contains(node.Spec.Taints, hint) {
			patch := client.MergeFromWithOptions(node.DeepCopy(), client.MergeFromWithOptimisticLock{})
			node.Spec.Taints = append(node.Spec.Taints, hint)
			_ = s.Target.Patch(s.Ctx, &node, patch) // The caller comes back for a node that has changed meanwhile.
		}
	}
}

var _ = suite.Story("hint-storm and false-alarm", func(s *framework.Story) {
	w := newWorker(s, withPools(
		spotPool("replaces", v1alpha1.RebalanceReplace, v1alpha1.Fallback{CapacityType: v1alpha1.CapacityOnDemand}),
		spotPool("ignores", v1alpha1.RebalanceIgnore, v1alpha1.Fallback{MachineType: "medium"}),
		spotPool("cornered", v1alpha1.RebalanceReplace)))
	s.AwaitReady(w)
	awaitNodesChecked(s)
	s.WatchBudget("replaces", 2, 1)
	s.WatchBudget("ignores", 1, 1)
	s.WatchBudget("cornered", 1, 1)
	cordoned := nodesOfPool(s, "ignores")[0]
	s.Expect(s.Target.Patch(s.Ctx, &cordoned, client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"unschedulable":true}}`)))).To(Succeed())

	s.Eventually(func() []corev1.Node {
		hintEveryNode(s)
		return nodesOfPool(s, "replaces")
	}).WithPolling(time.Second).Should(HaveExactElements(HaveField("Labels", HaveKeyWithValue(v1alpha1.LabelCapacityType, "OnDemand"))))
	s.Eventually(s.Machines).Should(And(HaveLen(3), ContainElement(HaveField("Annotations", HaveKey(v1alpha1.AnnotationHintDeclined)))))
	s.Await(w, And(framework.HaveCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, ""),
		HaveField("Status.Pools", ContainElement(And(HaveField("Name", "replaces"), HaveField("OnFallback", int32(1)))))))

	settled := machineUIDs(s)
	s.Consistently(polled(s, machineUIDs)).Should(Equal(settled))
	s.Expect(nodesOfPool(s, "cornered")).To(HaveExactElements(HaveField("Spec.Unschedulable", false)))
	s.Expect(nodesOfPool(s, "ignores")).To(HaveExactElements(HaveField("Spec.Unschedulable", true)))
})

var _ = suite.Story("sold-out", func(s *framework.Story) {
	w := newWorker(s, withPools(spotPool("general", v1alpha1.RebalanceIgnore, v1alpha1.Fallback{MachineType: "medium"})))
	s.AwaitReady(w)
	s.SetSim("soldOut", "small/north-a")
	s.WatchBudget("general", 3, 1)
	s.Edit(w, inFirstPool(func(p *v1alpha1.Pool) { p.Minimum, p.Maximum = 2, 2 }))
	s.Expect(framework.PoolStatus(s.AwaitReady(w), "general").OnFallback).To(BeEquivalentTo(1))
	s.Expect(s.Nodes()).To(ContainElement(HaveField("Labels", HaveKeyWithValue(corev1.LabelInstanceTypeStable, "medium"))))

	settled := machineUIDs(s)
	s.SetSim("soldOut", "")
	s.Consistently(polled(s, machineUIDs)).Should(Equal(settled))
})

var _ = suite.Story("replace one machine, and lose one to the cloud", func(s *framework.Story) {
	w := newWorker(s, withPools(pool("general", 3, "north-a")))
	s.AwaitReady(w)
	originals := machines(s)
	named := func(m machinev1.Machine) OmegaMatcher { return ContainElement(HaveField("Name", m.Name)) }
	stop := s.WatchBudget("general", 4, 3)
	s.Annotate(s.Control, &originals[1], v1alpha1.AnnotationReplace, "true")
	s.Eventually(s.Machines).Should(And(HaveLen(3), named(originals[0]), Not(named(originals[1])), named(originals[2])))
	s.AwaitReady(w)
	stop()

	s.Edit(w, inFirstPool(func(p *v1alpha1.Pool) { p.Rollout.Paused = true }))
	s.SetSim("deleteTime", "1h") // The Node stays until the story has seen it.
	s.Annotate(s.Control, &originals[2], v1alpha1.AnnotationNoticeInterruption, time.Now().Add(2*time.Minute).Format(time.RFC3339))
	s.Eventually(s.Nodes).Should(ContainElement(HaveField("Annotations", HaveKey(v1alpha1.AnnotationDeadline))))
	s.SetSim("deleteTime", "")
	s.Eventually(s.Machines).Should(And(HaveLen(3), named(originals[0]), Not(named(originals[2]))))
	s.AwaitReady(w)
})
