package stories_test

import (
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// pastRemovalDelay is longer than a removed pool waits for a successor to be added.
const pastRemovalDelay = 35 * time.Second

// withClosedWindow gives a pool a window that opens in twelve hours.
func withClosedWindow(p v1alpha1.Pool) v1alpha1.Pool {
	p.Rollout.Windows = []v1alpha1.Window{{Schedule: fmt.Sprintf("0 %d * * *", (time.Now().UTC().Hour()+12)%24), Duration: "1h"}}
	return p
}

// staying lists the machines that are not terminating.
func staying(s *framework.Story) (names []string) {
	for _, m := range machines(s) {
		if m.DeletionTimestamp == nil {
			names = append(names, m.Name)
		}
	}
	return names
}

func machineOfPool(s *framework.Story, name string) *machinev1.Machine {
	all := machines(s)
	i := slices.IndexFunc(all, func(m machinev1.Machine) bool { return m.Spec.NodeTemplateSpec.Labels[v1alpha1.LabelPool] == name })
	s.Expect(i).NotTo(Equal(-1), "pool %s has no machine", name)
	return &all[i]
}

func interruptSoon(s *framework.Story, m *machinev1.Machine) {
	s.Annotate(s.Control, m, v1alpha1.AnnotationNoticeInterruption, time.Now().Add(2*time.Minute).Format(time.RFC3339))
}

var _ = suite.Story("closed-window", func(s *framework.Story) {
	w := newWorker(s, withPools(withClosedWindow(pool("swapped", 1, "north-a")), withClosedWindow(pool("renamed", 1, "north-a"))))
	s.AwaitReady(w)
	originals := staying(s)
	s.Edit(w, func(w *v1alpha1.Worker) { w.Spec.Pools[0].Zones, w.Spec.Pools[1].Name = []string{"north-b"}, "main" })
	s.Await(w, And(framework.HaveBlocker("swapped", v1alpha1.BlockerWaitingForWindow), framework.HaveBlocker("renamed", v1alpha1.BlockerWaitingForWindow),
		framework.HaveCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReasonWaitingForWindow), HaveField("Status.Ready", int32(3))))
	s.Consistently(polled(s, staying)).WithTimeout(pastRemovalDelay).Should(And(HaveLen(3), ContainElements(originals)))

	s.WatchBudget("", 4, 2)
	s.Edit(w, func(w *v1alpha1.Worker) { w.Spec.Pools[0].Rollout.Windows, w.Spec.Pools[1].Rollout.Windows = nil, nil })
	s.AwaitReady(w)
	s.Expect(staying(s)).To(And(HaveLen(2), Not(ContainElement(BeElementOf(originals)))))
})

var _ = suite.Story("bad-successor", func(s *framework.Story) {
	s.SetSim("neverJoin", "2.0")
	w := newWorker(s, withPools(pool("removed", 1, "north-a"), pool("lowered", 1, "north-a")))
	s.AwaitReady(w)
	originals := staying(s)
	successor := pool("next", 1, "north-a")
	successor.MachineImage.Version = "2.0"
	s.Edit(w, func(w *v1alpha1.Worker) { w.Spec.Pools = append(w.Spec.Pools, successor) })
	s.Await(w, framework.HaveBlocker("next", v1alpha1.BlockerNodeNotJoined))
	s.Edit(w, withPools(successor, pool("lowered", 0, "north-a")))
	s.Consistently(polled(s, staying)).WithTimeout(pastRemovalDelay).Should(ContainElements(originals))
	s.Await(w, And(framework.HaveBlocker("removed", v1alpha1.BlockerWaitingForPool, "next"), framework.HaveBlocker("lowered", v1alpha1.BlockerWaitingForPool, "next")))

	s.WatchBudget("", 4, 1)
	s.Edit(w, withImage("3.0"))
	s.AwaitReady(w)
	s.Expect(s.VMs()).To(HaveExactElements(runImage("3.0")))
})

var _ = suite.Story("least-harm", func(s *framework.Story) {
	w := newWorker(s, withPools(pool("general", 2, "north-a", "north-b")))
	s.AwaitReady(w)
	awaitNodesChecked(s)
	nodes := listOf(s, s.Nodes)
	first := slices.IndexFunc(nodes, func(node corev1.Node) bool { return node.Labels[corev1.LabelTopologyZone] == "north-a" })
	s.Expect(s.Target.Patch(s.Ctx, &nodes[first], client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`)))).To(Succeed())
	deploy(s, w, "web", 2, 0)
	s.Edit(w, withSize(1))
	s.Eventually(polled(s, staying)).Should(HaveExactElements(ContainSubstring("north-b")))
	s.AwaitReady(w)
	s.Expect(s.Nodes()).To(HaveExactElements(HaveField("Name", nodes[1-first].Name)))
})

var _ = suite.Story("scaled-by-hand", func(s *framework.Story) {
	w := newWorker(s)
	s.AwaitReady(w)
	deploy(s, w, "web", 1, 0)
	// If the extra machine joined between Furrow's write and MCM's answer, MCM would remove the older one.
	s.SetSim("neverJoin", "1.0")
	originals, md := staying(s), &listOf(s, s.MachineDeployments)[0]
	scale := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":2}}`))
	s.Expect(s.Control.SubResource("scale").Patch(s.Ctx, md.DeepCopy(), scale, client.FieldOwner("kubectl"), client.WithSubResourceBody(&autoscalingv1.Scale{}))).To(Succeed())
	s.Eventually(workerEvents(s, "EditUndone")).Should(ConsistOf(
		And(ContainSubstring(md.Name), ContainSubstring("kubectl"), ContainSubstring("from 2 to 1"), ContainSubstring("maximum"))))
	s.Eventually(polled(s, staying)).Should(Equal(originals))
})

// With two sets, MCM chooses for itself which machine a lower size takes.
var _ = suite.Story("removed-by-name in mid-roll", func(s *framework.Story) {
	p := pool("general", 1, "north-a")
	p.Maximum, p.Rollout.Canary = 3, &v1alpha1.Canary{Soak: v1alpha1.NewDuration(time.Hour)}
	w := newWorker(s, withPools(p))
	s.AwaitReady(w)
	s.Annotate(s.Control, &listOf(s, s.MachineDeployments)[0], v1alpha1.AnnotationSize, "3")
	s.Eventually(s.Nodes).Should(HaveLen(3))
	s.AwaitReady(w)
	s.Edit(w, withImage("2.0"))
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerCanarySoaking, "soaks until"))

	var old []cloud.VM
	s.Eventually(s.VMs).Should(And(HaveLen(3), ContainElement(Not(runImage("2.0")), &old)))
	s.Annotate(s.Control, &machinev1.Machine{ObjectMeta: objectIn(s, old[1].Name)}, v1alpha1.AnnotationRemove, "true")
	remaining := ConsistOf(HaveField("Name", old[0].Name), runImage("2.0"))
	s.Eventually(s.VMs).Should(remaining)
	s.Consistently(s.VMs, 10*time.Second).Should(remaining)
	s.Expect(s.Stored(w).Status.Desired).To(BeEquivalentTo(2))
})

var _ = suite.Story("driven-out", func(s *framework.Story) {
	p := pool("general", 3, "north-a", "north-b", "north-c")
	p.Maximum, p.Interruption.Cooldown = 6, new(v1alpha1.Duration("20s"))
	w := newWorker(s, withPools(p))
	s.AwaitReady(w)
	taken := machineOfPool(s, "general")
	s.Annotate(s.Control, taken, v1alpha1.AnnotationNoticeInterruption, time.Now().Add(10*time.Second).Format(time.RFC3339))
	s.WatchWorker(func(w *v1alpha1.Worker) { s.Expect(w.Status.Desired).To(BeEquivalentTo(3)) })
	awaitGone(s, taken)
	s.Eventually(s.MachineDeployments).Should(HaveEach(HaveField("Spec.Replicas", int32(1))))
	s.Eventually(polled(s, staying)).Should(ConsistOf(ContainSubstring("north-a"), ContainSubstring("north-b"), ContainSubstring("north-c")))
})

var _ = suite.Story("preserved", func(s *framework.Story) {
	const preserve = "node.machine.sapcloud.io/preserve"
	w := newWorker(s, withSize(2))
	s.AwaitReady(w)
	originals, kept := staying(s), machineOfPool(s, "general")
	s.Annotate(s.Control, kept, preserve, "now")
	s.Eventually(s.Machines).Should(ContainElement(HaveField("Status.CurrentStatus.PreserveExpiryTime", Not(BeNil()))))
	s.Annotate(s.Control, kept, v1alpha1.AnnotationReplace, "true")
	s.Consistently(polled(s, staying)).WithTimeout(20 * time.Second).Should(Equal(originals))
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerMachinePreserved, kept.Name, preserve+"=false"))

	s.Annotate(s.Control, kept, preserve, "false")
	s.Eventually(polled(s, staying)).Should(And(HaveLen(2), ContainElement(originals[1]), Not(ContainElement(kept.Name))))
})

var _ = suite.Story("late-notice", func(s *framework.Story) {
	w := newWorker(s, withPools(pool("invalid", 1, "north-a"), withClosedWindow(pool("removed", 1, "north-a"))))
	s.AwaitReady(w)
	originals := staying(s)
	// The webhook cannot know that this name is taken.
	invalid := pool("invalid", 1, "north-a", "north-b")
	invalid.MachineDeployment.Names = map[string]v1alpha1.MachineDeploymentName{"north-b": v1alpha1.MachineDeploymentName(machineOfPool(s, "removed").Labels["name"])}
	s.Edit(w, withPools(invalid))
	s.Await(w, framework.HaveBlocker("invalid", v1alpha1.BlockerInvalidSpec))
	interruptSoon(s, machineOfPool(s, "invalid"))
	interruptSoon(s, machineOfPool(s, "removed"))
	s.Eventually(polled(s, staying)).Should(And(HaveLen(2), Not(ContainElement(BeElementOf(originals)))))
})
