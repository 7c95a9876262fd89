package plan_test

import (
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// drainCase is one deleted machine whose driver waits before its drain. Each pass gets exactly the answer that the test sets.
type drainCase struct {
	*cluster
	name    string
	deleted time.Time
	seen    target.Node
	outage  string
}

func newDrainCase() *drainCase {
	c := settled(newPool("general", 2))
	d := &drainCase{cluster: c, name: c.names()[0], deleted: c.Now}
	Expect(c.Write(c.machine(d.name), nil)).To(Succeed())
	c.SetPhase(d.name, machinev1.MachineTerminating)
	d.atStep(machineutils.GetVMStatus, machinev1.MachineStateProcessing)
	d.seen = target.Node{State: target.NodeReady, Cordoned: true, PodsRead: true, Pods: []target.Pod{{
		Name: "shop/db-0", Ready: true, Grace: 30 * time.Second, Obstacle: target.Obstacle{Kind: target.ShutBudget, Text: "cannot be evicted"},
	}}}
	return d
}

func (d *drainCase) change(edit func(*machinev1.Machine)) {
	changed := d.machine(d.name).DeepCopy()
	edit(changed)
	Expect(d.Write(d.machine(d.name), changed)).To(Succeed())
}

func (d *drainCase) atStep(description string, state machinev1.MachineState) {
	d.change(func(m *machinev1.Machine) {
		m.Status.LastOperation = machinev1.LastOperation{Description: description, State: state, Type: machinev1.MachineOperationDelete}
	})
}

// at makes two passes at a time after the deletion, since a machine gets one write in each.
func (d *drainCase) at(elapsed time.Duration) {
	d.Now = d.deleted.Add(elapsed)
	for range 2 {
		in := d.input(d.snapshot())
		in.Target = target.View{At: d.Now, Nodes: map[string]target.Node{d.name: d.seen}}
		if d.outage != "" {
			in.Target = target.View{At: d.Now, Error: d.outage}
		}
		d.apply(plan.Make(in), 1<<30)
	}
}

func (d *drainCase) order() *target.Drain { return d.plan.Query.Changes[d.name].Drain }
func (d *drainCase) labelled() bool       { return d.machine(d.name).Labels["force-deletion"] == "True" }
func (d *drainCase) lease() string {
	return d.machine(d.name).Annotations[v1alpha1.AnnotationDrainLease]
}
func (d *drainCase) after(elapsed time.Duration) string {
	return d.deleted.Add(elapsed).Format(time.RFC3339)
}

func (d *drainCase) blocker(reason v1alpha1.BlockerReason) v1alpha1.Blocker {
	GinkgoHelper()
	var found v1alpha1.Blocker
	Expect(d.status().Status.Blockers).To(ContainElement(HaveField("Reason", reason), &found))
	return found
}

var _ = Describe("a drain that Furrow makes", func() {
	var d *drainCase
	BeforeEach(func() { d = newDrainCase() })
	forcedEvent := HaveField("Reason", "DrainForced")

	It("holds MCM while pods are left, with few writes, and lets it go on when none is", func() {
		d.at(time.Second)
		Expect(d.order().Method).To(Equal(target.Evict))
		Expect(d.lease()).To(Equal(d.after(181 * time.Second)))
		d.at(time.Minute)
		Expect(d.lease()).To(Equal(d.after(181 * time.Second)))
		By("a stopping pod keeps its time even if the manager goes down")
		d.seen.Pods[0] = target.Pod{Name: "shop/db-0", StopsBy: d.deleted.Add(20 * time.Minute)}
		d.at(time.Minute)
		Expect(d.lease()).To(Equal(d.after(20*time.Minute + target.StopMargin)))
		Expect(d.blocker(v1alpha1.BlockerMachineTerminating)).To(And(
			HaveField("Message", ContainSubstring("shop/db-0")), HaveField("Until.Time", d.seen.Pods[0].StopsBy)))
		d.seen.Pods = nil
		d.at(2 * time.Minute)
		Expect(d.lease()).To(Equal("Released"))
		Expect(d.labelled()).To(BeFalse())
	})

	It("gives disks the rest of the lease to detach", func() {
		d.at(0)
		d.seen.Pods, d.seen.DisksAttached = nil, true
		d.at(2 * time.Minute)
		Expect(d.lease()).To(Equal(d.after(3 * time.Minute)))
	})

	It("moves no pod before the driver has begun, nor beside MCM's own drain", func() {
		d.atStep("Deleting machine from cloud provider", machinev1.MachineStateProcessing)
		d.at(0)
		Expect(d.order()).To(BeNil())
		d.atStep(machineutils.InitiateDrain, machinev1.MachineStateProcessing)
		d.at(0)
		Expect(d.order().Method).To(Equal(target.Watch))
	})

	It("leaves the drain to MCM where it may not evict, and says why", func() {
		d.seen.ChangeError = "draining node: forbidden"
		d.at(time.Second)
		Expect(d.lease()).To(BeEmpty())
		Expect(d.blocker(v1alpha1.BlockerTargetUnreachable).Message).To(ContainSubstring("forbidden"))
	})

	It("waits past its timeout by default, and says that it will not end by itself", func() {
		d.at(100 * time.Hour)
		Expect(d.order().Method).To(Equal(target.Evict))
		Expect(d.blocker(v1alpha1.BlockerDrainBlocked)).To(And(HaveField("Until", BeNil()), HaveField("Message", ContainSubstring("onTimeout is Wait"))))
	})

	DescribeTable("says when it will be forced, and is forced then", func(change func(), due time.Duration) {
		change()
		d.at(time.Second)
		Expect(d.blocker(v1alpha1.BlockerDrainBlocked).Until.Time).To(BeTemporally("==", d.deleted.Add(due)))
		d.at(due - time.Second)
		Expect(d.order()).To(And(HaveField("Method", BeNumerically("<", target.DeleteUnlessHeld)), HaveField("Urgent", BeEmpty())))
		Expect(d.events).NotTo(ContainElement(forcedEvent))
		d.at(due)
		Expect(d.order()).To(Or(HaveField("Method", BeNumerically(">=", target.DeleteUnlessHeld)), HaveField("Urgent", ConsistOf("shop/db-0"))))
		var events []effect.Event
		Expect(d.events).To(ContainElement(forcedEvent, &events))
		Expect(events).To(HaveLen(1))
	},
		Entry("under Force", func() { d.pool().Drain.OnTimeout = v1alpha1.DrainForce }, 2*time.Hour+time.Second),
		Entry("by maxEvictRetries", func() {
			d.pool().Drain.OnTimeout, d.pool().Drain.MaxEvictRetries = v1alpha1.DrainForce, new(int32(3))
		}, 61*time.Second),
		Entry("for a Worker that is deleted", func() { d.worker.DeletionTimestamp = &metav1.Time{Time: d.Now} }, 2*time.Hour+time.Second),
		Entry("on a node that stays NotReady", func() { d.seen.State, d.seen.Since = target.NodeNotReady, d.deleted }, 5*time.Minute),
		Entry("on a node that stays read-only", func() { d.seen.ReadOnlySince = d.deleted }, 5*time.Minute),
		Entry("just before an interruption", func() {
			d.annotate(d.name, v1alpha1.AnnotationNoticeInterruption, d.after(10*time.Minute))
		}, 10*time.Minute-40*time.Second),
	)

	DescribeTable("takes a node that it has not read for alive", func(seen target.Node) {
		d.annotate(d.name, v1alpha1.AnnotationNoticeInterruption, d.after(10*time.Minute))
		d.seen = seen
		d.at(6 * time.Minute)
		Expect(d.order().Method).To(Equal(target.EvictAtOnce))
		Expect(d.labelled()).To(BeFalse())
	},
		Entry("with an earlier answer", target.Node{KubeletVersion: "v1.34.3"}),
		Entry("with an error", target.Node{Error: "reading the node: no"}),
	)

	DescribeTable("is labelled for MCM only when its pods have had their time", func(change func(), grace time.Duration) {
		change()
		d.at(3 * time.Hour)
		Expect(d.order().MaxGrace).To(Equal(grace))
		d.seen.Pods[0] = target.Pod{Name: "shop/db-0", StopsBy: d.Now.Add(time.Minute)}
		d.at(3*time.Hour + time.Minute)
		Expect(d.labelled()).To(BeFalse())
		Expect(d.blocker(v1alpha1.BlockerDrainForced).Until.Time).To(Equal(d.seen.Pods[0].StopsBy))
		d.at(3*time.Hour + time.Minute + target.StopMargin)
		Expect(d.labelled()).To(BeTrue())
		Expect(d.lease()).To(Equal("Released"))
	},
		Entry("at its timeout", func() { d.pool().Drain.OnTimeout = v1alpha1.DrainForce }, 2*time.Hour),
		Entry("in hibernation", func() { d.worker.Spec.Hibernated = true }, 2*time.Hour),
		Entry("when a person asks", func() { d.annotate(d.name, v1alpha1.AnnotationForceDrain, "true") }, 2*time.Minute),
	)

	It("is not kept from being forced by a stopped pod's finalizer, nor by a cluster that stays out", func() {
		d.annotate(d.name, v1alpha1.AnnotationForceDrain, "true")
		d.outage = "connection refused"
		d.at(time.Second)
		Expect(d.labelled()).To(BeFalse())
		d.at(30 * time.Second)
		Expect(d.labelled()).To(BeTrue())

		d = newDrainCase()
		d.annotate(d.name, v1alpha1.AnnotationForceDrain, "true")
		d.seen.Pods[0] = target.Pod{Name: "shop/db-0", Stopped: true, StopsBy: d.Now.Add(time.Hour)}
		d.at(time.Second)
		Expect(d.labelled()).To(BeTrue())
	})

	It("lets the guard finish its hold past the timeout", func() {
		d.pool().Drain.OnTimeout, d.seen.Pods[0].Held = v1alpha1.DrainForce, true
		d.at(3 * time.Hour)
		Expect(d.order().Method).To(Equal(target.DeleteUnlessHeld))
		Expect(d.labelled()).To(BeFalse())
		Expect(d.events).NotTo(ContainElement(forcedEvent))
		Expect(d.blocker(v1alpha1.BlockerWaitingForReplacement).Message).To(ContainSubstring("shop/db-0"))

		By("nor is it forced while it stops, unless that takes too long")
		d.seen.Pods[0] = target.Pod{Name: "shop/db-0", Grace: time.Minute, StopsBy: d.Now.Add(time.Minute)}
		d.at(3*time.Hour + time.Second)
		Expect(d.events).NotTo(ContainElement(forcedEvent))
		d.seen.Pods[0].Obstacle.Kind = target.NotStopped
		d.at(3*time.Hour + time.Minute + target.StopMargin)
		Expect(d.events).To(ContainElement(forcedEvent))
	})

	It("takes away what would make MCM force it", func() {
		d.change(func(m *machinev1.Machine) {
			m.Spec.MachineConfiguration = nil
			m.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}, {Type: "ReadonlyFilesystem", Status: corev1.ConditionTrue}}
		})
		d.at(time.Second)
		Expect(d.machine(d.name).Status.Conditions).To(HaveExactElements(HaveField("Status", corev1.ConditionTrue), HaveField("Status", corev1.ConditionFalse)))
		Expect(d.machine(d.name).Spec.MachineDrainTimeout.Duration).To(BeNumerically(">", 1000*time.Hour))
	})

	It("is MCM's alone without a kubeconfig, and keeps to budgets there too", func() {
		d.worker.Spec.KubeconfigSecretRef = nil
		d.at(time.Second)
		Expect(d.lease()).To(Equal("Released"))
		Expect(d.Deployments[0].Spec.Template.Spec.MachineDrainTimeout.Duration).To(BeNumerically(">", 1000*time.Hour))
		d.at(100 * time.Hour)
		Expect(d.labelled()).To(BeFalse())
		d.worker.Spec.Hibernated = true
		d.at(100 * time.Hour)
		Expect(d.Machines).To(HaveEach(HaveField("Labels", HaveKeyWithValue("force-deletion", "True"))))
	})

	DescribeTable("gives up a Node that cannot be reached only when asked to", func(step string, state machinev1.MachineState) {
		d.atStep(step, state)
		d.outage = "connection refused"
		d.at(100 * time.Hour)
		Expect(d.machine(d.name).Labels).To(HaveKey("node"))
		Expect(d.status().Status.Blockers).To(ContainElement(HaveField("Remedy", ContainSubstring("force-drain "+d.name))))
		d.annotate(d.name, v1alpha1.AnnotationForceDrain, "true")
		d.at(100 * time.Hour)
		Expect(d.machine(d.name).Labels).NotTo(HaveKey("node"))
	},
		Entry("when MCM cannot delete it", machineutils.InitiateNodeDeletion, machinev1.MachineStateFailed),
		Entry("when MCM cannot detach its disks", machineutils.DelVolumesAttachments, machinev1.MachineStateProcessing),
	)
})
