package plan_test

import (
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// lived is a cluster whose Nodes last from one reading to the next, each with one pod.
type lived struct {
	*cluster
	// evicted says when Furrow moved each node's pod.
	evicted map[string]time.Time
}

func settledWithPods(pools ...v1alpha1.Pool) *lived {
	GinkgoHelper()
	l := &lived{cluster: newCluster(Default, pools...), evicted: map[string]time.Time{}}
	l.lasting = newFakeTarget()
	l.Leased = func(machine *machinev1.Machine) bool {
		end, err := time.Parse(time.RFC3339, machine.Annotations[v1alpha1.AnnotationDrainLease])
		return machine.Annotations[v1alpha1.AnnotationDrainLease] == "" || err == nil && l.Now.Before(end)
	}
	l.planned = func() {
		for _, name := range slices.Concat(l.lasting.evicted, l.lasting.deleted) {
			l.evicted[name] = l.view.At
		}
		l.lasting.evicted, l.lasting.deleted = nil, nil
	}
	l.finish()
	l.events = nil
	return l
}

func (l *lived) nodeOf(name string) *fakeNode { return l.lasting.nodes[name] }

func (l *lived) protectPod(name, value string) {
	l.nodeOf(name).podAnnotations = map[string]string{v1alpha1.AnnotationDoNotDisrupt: value}
}

// asked names the machines whose hook has been asked, and has not answered.
func (l *lived) asked() []string {
	return slices.DeleteFunc(l.names(), func(name string) bool {
		return l.nodeOf(name) == nil || l.nodeOf(name).Annotations[hookKey] != v1alpha1.HookRequested
	})
}

// inService counts the Nodes that the scheduler can use.
func (l *lived) inService() int {
	return len(l.names(running, func(machine machinev1.Machine) bool {
		return l.nodeOf(machine.Name) == nil || !l.nodeOf(machine.Name).Spec.Unschedulable
	}))
}

func (l *lived) expectUnmarked(name string) {
	GinkgoHelper()
	node := l.nodeOf(name)
	Expect(node.Spec.Unschedulable).To(BeFalse())
	Expect(node.Labels).NotTo(HaveKey(corev1.LabelNodeExcludeBalancers))
	Expect(node.Annotations).NotTo(Or(HaveKey(hookKey), HaveKey(v1alpha1.AnnotationDeparture)))
}

func withHook(pool v1alpha1.Pool, onTimeout v1alpha1.HookAction) v1alpha1.Pool {
	pool.Drain.Hooks = []v1alpha1.Hook{{Name: "ceph", OnTimeout: onTimeout}}
	return pool
}

func blockedUntil(reason v1alpha1.BlockerReason, end time.Time) OmegaMatcher {
	return HaveField("Status.Blockers", ContainElement(And(HaveField("Reason", reason), HaveField("Until.Time", BeTemporally("~", end, 15*time.Second)))))
}

// causesOfLeaving each have the oldest machine of a pool of two zones leave, among others or alone.
var causesOfLeaving = []TableEntry{
	Entry("a roll", func(l *lived) { l.pool().MachineImage.Version = "2" }),
	Entry("a roll without a surge", func(l *lived) {
		*l.pool() = withBudget(*l.pool(), 0, 1)
		l.pool().MachineImage.Version = "2"
	}),
	Entry("a roll with a canary", func(l *lived) {
		l.pool().Rollout.Canary, l.pool().MachineImage.Version = &v1alpha1.Canary{Soak: v1alpha1.NewDuration(time.Minute)}, "2"
	}),
	Entry("expiry", func(l *lived) {
		l.Now = l.Now.Add(100 * time.Hour)
		l.pool().ExpireAfter = v1alpha1.NewDuration(100 * time.Hour)
	}),
	Entry("a replacement", func(l *lived) { l.annotate(l.names()[0], v1alpha1.AnnotationReplace, "true") }),
	Entry("a removal", func(l *lived) {
		l.pool().Minimum = 0
		l.annotate(l.names()[0], v1alpha1.AnnotationRemove, "true")
	}),
	Entry("a shrink", func(l *lived) { l.pool().Minimum, l.pool().Maximum = 0, 0 }),
	Entry("a change of zones", func(l *lived) { l.pool().Zones = []string{"b"} }),
	Entry("an evacuation", func(l *lived) { l.worker.Spec.EvacuatedZones = []string{"a"} }),
	Entry("a removed pool", func(l *lived) { l.pool().Name = "web" }),
}

var _ = Describe("a protected machine", func() {
	DescribeTable("stays in service while the others go, for maxTime only", func(cause func(*lived)) {
		l := settledWithPods(newPool("general", 4, "a", "b"))
		busy := l.names()[0]
		l.protectPod(busy, "true")
		cause(l)
		start := l.Now
		l.run(23 * time.Hour)
		l.expectUnmarked(busy)
		Expect(l.status("general")).To(blockedBy(v1alpha1.BlockerProtected, "pod shop/"+busy, v1alpha1.AnnotationDoNotDisrupt))
		Expect(l.status("general").Status).To(And(HaveField("Outdated", BeNumerically("<=", 1)), HaveField("Terminating", BeZero())))
		Expect(len(l.Machines)).To(BeNumerically("<=", 5), "no machine is started for it")
		l.until(func() bool { return !slices.Contains(l.names(), busy) })
		l.finish()
		Expect(l.evicted[busy].Sub(start)).To(BeNumerically("~", 24*time.Hour+10*time.Minute, 10*time.Minute))
		Expect(l.events).To(ContainElements(HaveField("Reason", "MachineProtected"), HaveField("Reason", "ProtectionEnded")))
	}, causesOfLeaving)

	DescribeTable("goes as soon as its protection is lifted", func(protect, lift func(l *lived, name string)) {
		pool := newPool("general", 3)
		pool.Protection = &v1alpha1.Protection{Annotations: []string{"karpenter.sh/do-not-disrupt"}}
		l := settledWithPods(pool)
		busy := l.names()[0]
		protect(l, busy)
		l.pool().MachineImage.Version = "2"
		start := l.Now
		l.run(time.Hour)
		Expect(l.names(l.onImage("1"))).To(ConsistOf(busy))
		Expect(l.status()).To(blockedUntil(v1alpha1.BlockerProtected, start.Add(24*time.Hour)))
		lift(l, busy)
		l.run(5 * time.Minute)
		Expect(l.done()).To(BeTrue())
	},
		Entry("on a pod", func(l *lived, name string) { l.protectPod(name, "true") }, func(l *lived, name string) { l.nodeOf(name).hasPod = false }),
		Entry("on the Node, by a further key",
			func(l *lived, name string) {
				metav1.SetMetaDataAnnotation(&l.nodeOf(name).ObjectMeta, "karpenter.sh/do-not-disrupt", "true")
			},
			func(l *lived, name string) { l.nodeOf(name).Annotations["karpenter.sh/do-not-disrupt"] = "False" }),
		Entry("on the Machine, without a kubeconfig",
			func(l *lived, name string) {
				l.worker.Spec.KubeconfigSecretRef = nil
				l.annotate(name, v1alpha1.AnnotationDoNotDisrupt, "true")
			},
			func(l *lived, name string) { l.annotate(name, v1alpha1.AnnotationDoNotDisrupt, "false") }),
		Entry("by a maxTime of zero", func(l *lived, name string) { l.protectPod(name, "true") },
			func(l *lived, _ string) { l.pool().Protection.MaxTime = v1alpha1.NewDuration(0) }),
		Entry("by force-drain", func(l *lived, name string) { l.protectPod(name, "true") },
			func(l *lived, name string) { l.annotate(name, v1alpha1.AnnotationForceDrain, "true") }),
		Entry("by the death of its node", func(l *lived, name string) { l.protectPod(name, "true") },
			func(l *lived, name string) { l.SetPhase(name, machinev1.MachineUnknown) }),
		Entry("by an interruption", func(l *lived, name string) { l.protectPod(name, "true") }, func(l *lived, name string) { l.interrupt(name) }),
		Entry("by the cloud's maintenance", func(l *lived, name string) { l.protectPod(name, "true") }, func(l *lived, name string) {
			l.annotate(name, v1alpha1.AnnotationNoticeMaintenance, l.Now.Add(time.Hour).Format(time.RFC3339))
		}),
	)

	It("is protected by a value that cannot be read, which an Event names", func() {
		l := settledWithPods(newPool("general", 2))
		busy := l.names()[0]
		l.protectPod(busy, "30m\n")
		l.pool().MachineImage.Version = "2"
		l.run(time.Hour)
		Expect(l.names(l.onImage("1"))).To(ConsistOf(busy))
		Expect(l.events).To(ContainElement(And(HaveField("Reason", "ProtectionUnreadable"), HaveField("Message", ContainSubstring(`"30m\n"`)))))
	})

	It("gives the surge to another zone if its protection begins after its replacement has come", func() {
		l := settledWithPods(newPool("general", 2, "a", "b"))
		busy := l.names(l.inZone("a"))[0]
		l.pool().MachineImage.Version = "2"
		l.react()
		l.protectPod(busy, "true")
		l.run(time.Hour)
		Expect(l.names(l.onImage("1"))).To(ConsistOf(busy))
		Expect(l.Machines).To(HaveLen(2))
	})

	It("is not taken for the canary's old machine by an MCM that is slow to shrink its set", func() {
		pool := newPool("general", 2)
		pool.Rollout.Canary = &v1alpha1.Canary{}
		l := settledWithPods(pool)
		busy := l.names()[0]
		l.protectPod(busy, "true")
		l.pool().MachineImage.Version = "2"
		l.until(func() bool { return len(l.names(l.onImage("2"))) == 1 })
		l.SetPhase(l.names()[2], machinev1.MachinePending)
		l.SetPhase(l.names()[2], machinev1.MachineRunning)
		for range 20 {
			l.pass()
			l.SyncDeployment(l.Deployments[0].Name)
		}
		l.Sync()
		Expect(l.names(l.onImage("1"))).To(ConsistOf(busy))
	})

	It("gets its whole time again in the next roll", func() {
		l := settledWithPods(newPool("general", 1))
		busy := l.names()[0]
		l.protectPod(busy, "true")
		for _, image := range []string{"2", "1", "3"} {
			l.pool().MachineImage.Version = image
			l.run(20 * time.Hour)
		}
		Expect(l.names()).To(ConsistOf(busy))
	})

	It("keeps its pods if it is deleted all the same, and its drain's timeout counts from the end of that", func() {
		pool := newPool("general", 2)
		pool.Drain.OnTimeout = v1alpha1.DrainForce
		l := settledWithPods(pool)
		busy := l.names()[0]
		l.protectPod(busy, "true")
		Expect(l.Write(l.machine(busy), nil)).To(Succeed())
		l.lasting.shut = true
		l.run(3 * time.Hour)
		Expect(l.status()).To(blockedBy(v1alpha1.BlockerProtected))
		l.protectPod(busy, "false")
		lifted := l.Now
		l.Drain = func(machine *machinev1.Machine) bool { return !l.nodeOf(machine.Name).hasPod }
		l.finish()
		Expect(l.evicted[busy].Sub(lifted)).To(BeNumerically("~", 2*time.Hour, time.Minute))
	})

	It("keeps its pods if its protection begins between the last reading and its deletion", func() {
		l := settledWithPods(newPool("general", 2))
		busy := l.names()[0]
		l.pool().MachineImage.Version = "2"
		l.react()
		l.protectPod(busy, "true")
		Expect(l.Write(l.machine(busy), nil)).To(Succeed())
		l.SetPhase(busy, machinev1.MachineTerminating)
		l.run(time.Minute)
		Expect(l.evicted).NotTo(HaveKey(busy))
	})

	It("holds a shrink for maxTime once, however many are protected", func() {
		l := settledWithPods(newPool("general", 4))
		for _, name := range l.names() {
			l.protectPod(name, "true")
		}
		*l.pool() = autoscaled(*l.pool(), 1, 1)
		l.run(25 * time.Hour)
		Expect(l.names()).To(HaveLen(1))
	})

	It("does not hold MCM's repair of a node that is Ready and unwell", func() {
		l := settledWithPods(withHook(newPool("general", 2), ""))
		name := l.names()[0]
		l.protectPod(name, "true")
		unwell := l.machine(name).DeepCopy()
		unwell.Status.CurrentStatus.Phase = machinev1.MachineUnknown
		Expect(l.Write(l.machine(name), unwell)).To(Succeed())
		l.finish()
		Expect(l.evicted).To(HaveKey(name))
	})

	It("is read in turns with very many others", func() {
		l := settledWithPods(newPool("general", 130))
		l.pool().MachineImage.Version = "2"
		for _, name := range l.names() {
			l.protectPod(name, "true")
		}
		l.react()
		l.Now = l.Now.Add(time.Minute)
		l.pass()
		fresh := 0
		for _, node := range l.view.Nodes {
			if node.Protection.At.Equal(l.Now) {
				fresh++
			}
		}
		Expect([]int{len(l.view.Nodes), fresh}).To(Equal([]int{130, 100}))
	})

	It("is not passed over while the target cannot be read", func() {
		l := settledWithPods(newPool("general", 3))
		originals := l.names()
		l.pool().MachineImage.Version, l.unreachable = "2", "connection refused"
		l.annotate(originals[0], v1alpha1.AnnotationReplace, "true")
		l.run(time.Hour)
		Expect(l.names()).To(Equal(originals))
		Expect(l.status()).To(blockedBy(v1alpha1.BlockerTargetUnreachable))
	})

	It("is looked for only among the machines that leave next, and no other pod is remembered", func() {
		l := settledWithPods(newPool("general", 60))
		Expect(l.plan.Query.Empty()).To(BeTrue(), "a settled Worker asks nothing")
		l.pool().MachineImage.Version = "2"
		l.react()
		Expect(l.view.Nodes).To(And(HaveLen(10), HaveEach(HaveField("Pods", BeEmpty()))))
		l.watch = func() { Expect(l.status().States).NotTo(ContainElement(BeElementOf(draft.Picking, draft.Guarded))) }
		l.run(5 * time.Minute)
	})
})

var _ = Describe("a node with steps before its drain", func() {
	DescribeTable("is drained only after its hook has answered and the load balancers have let it go", func(cause func(*lived)) {
		pool := withHook(newPool("general", 4, "a", "b"), "")
		pool.Drain.DeregistrationDelay = v1alpha1.NewDuration(3 * time.Minute)
		l := settledWithPods(pool)
		first := l.names()[0]
		cause(l)
		for slices.Contains(l.names(), first) {
			l.until(func() bool { return len(l.asked()) > 0 })
			name, marked := l.asked()[0], l.Now
			Expect(l.asked()).To(HaveLen(1), "the budget is one")
			Expect(l.nodeOf(name).Labels).To(HaveKey(corev1.LabelNodeExcludeBalancers))
			Expect(l.inService()).To(BeNumerically(">=", l.pool().Minimum-l.pool().MaxUnavailable.IntVal))
			Expect(l.status("general")).To(And(blockedBy(v1alpha1.BlockerWaitingForHook, "ceph"), blockedUntil(v1alpha1.BlockerDeregistering, marked.Add(3*time.Minute))))
			l.run(2 * time.Minute)
			l.view = target.View{} // The manager restarts.
			l.nodeOf(name).Annotations[hookKey] = v1alpha1.HookDone
			l.run(50 * time.Second)
			Expect(l.names()).To(ContainElement(name))
			l.until(func() bool { return !l.evicted[name].IsZero() })
			Expect(l.evicted[name].Sub(marked)).To(BeNumerically("~", 3*time.Minute+15*time.Second, 15*time.Second))
		}
		Expect(l.events).NotTo(ContainElement(HaveField("Reason", "NodeStaying")))
	}, causesOfLeaving)

	It("stays leaving while a new manager asks the API server for its version", func() {
		pool := withHook(withBudget(newPool("general", 2), 0, 1), "")
		pool.KubernetesVersion = "1.33.0"
		l := settledWithPods(pool)
		l.pool().KubernetesVersion = "1.34.3"
		l.until(func() bool { return len(l.asked()) > 0 })
		l.view = target.View{}
		l.react()
		Expect(l.events).NotTo(ContainElement(HaveField("Reason", "NodeStaying")))
	})

	It("waits past its hook's timeout, and says so", func() {
		l := settledWithPods(withHook(newPool("general", 2), ""))
		l.pool().MachineImage.Version = "2"
		l.run(48 * time.Hour)
		Expect(l.evicted).To(BeEmpty())
		Expect(l.status()).To(And(blockedBy(v1alpha1.BlockerWaitingForHook, "ceph", "timeout of 1h0m0s has passed"), HaveField("Status.Ready", int32(2))))
	})

	DescribeTable("goes on after the timeout if told to, with the whole budget at once", func(surge, unavailable int32, rounds int) {
		l := settledWithPods(withHook(withBudget(newPool("general", 6, "a", "b"), surge, unavailable), v1alpha1.HookContinue))
		l.watch = func() {
			Expect(len(l.Machines)).To(BeNumerically("<=", 6+surge))
			Expect(l.inService()).To(BeNumerically(">=", 6-unavailable))
		}
		start := l.Now
		l.pool().MachineImage.Version = "2"
		l.finish()
		Expect(l.events).To(ContainElement(HaveField("Reason", "HookTimedOut")))
		Expect(l.events).NotTo(ContainElement(HaveField("Reason", "NodeStaying")))
		Expect(l.Now.Sub(start).Round(time.Hour)).To(Equal(time.Duration(rounds) * time.Hour))
	},
		Entry("a surge of one", int32(1), int32(0), 6),
		Entry("a surge of six", int32(6), int32(0), 1),
		Entry("three unavailable", int32(0), int32(3), 2),
	)

	DescribeTable("is back in service with none of Furrow's marks", func(changeOfMind func(*lived)) {
		l := settledWithPods(withHook(newPool("general", 2), ""))
		l.pool().MachineImage.Version = "2"
		l.until(func() bool { return len(l.asked()) > 0 })
		name := l.asked()[0]
		changeOfMind(l)
		l.run(time.Minute)
		l.expectUnmarked(name)
		Expect(l.names()).To(ContainElement(name))
	},
		Entry("after a revert", func(l *lived) { l.pool().MachineImage.Version = "1" }),
		Entry("in a pause", func(l *lived) { l.pool().Rollout.Paused = true }),
		Entry("once its replacement has died", func(l *lived) { l.cutOff(l.names(l.onImage("2"))...) }),
		Entry("once a pod there is protected", func(l *lived) { l.protectPod(l.asked()[0], "true") }),
	)

	It("keeps a person's own marks, and takes no answer to a request that was taken back", func() {
		l := settledWithPods(withHook(newPool("general", 1), ""))
		name := l.names()[0]
		l.nodeOf(name).Spec.Unschedulable, l.nodeOf(name).Labels[corev1.LabelNodeExcludeBalancers] = true, ""
		l.pool().MachineImage.Version = "2"
		l.until(func() bool { return len(l.asked()) > 0 })
		l.pool().Rollout.Paused = true
		l.react()
		Expect(l.nodeOf(name).Node).To(And(HaveField("Spec.Unschedulable", true), HaveField("Labels", HaveKey(corev1.LabelNodeExcludeBalancers))))
		metav1.SetMetaDataAnnotation(&l.nodeOf(name).ObjectMeta, hookKey, v1alpha1.HookDone)
		l.pool().Rollout.Paused = false
		l.run(time.Minute)
		Expect(l.asked()).To(ConsistOf(name))
	})

	It("makes its steps after a deletion that Furrow did not prepare, also while the target is out", func() {
		l := settledWithPods(withHook(newPool("general", 2), ""))
		name := l.names()[0]
		Expect(l.Write(l.machine(name), nil)).To(Succeed())
		l.unreachable = "connection refused"
		l.run(time.Hour)
		l.unreachable = ""
		l.run(time.Hour)
		Expect(l.status()).To(blockedBy(v1alpha1.BlockerWaitingForHook))
		Expect(l.evicted).To(BeEmpty())
		l.nodeOf(name).Annotations[hookKey] = v1alpha1.HookDone
		l.finish()
		Expect(l.evicted).To(HaveKey(name))
	})

	It("goes straight to its drain, with the label, when the cloud takes it", func() {
		l := settledWithPods(withHook(newPool("general", 2), ""))
		name := l.names()[0]
		l.interrupt(name)
		l.run(20 * time.Second)
		Expect(l.evicted).To(HaveKey(name))
		Expect(l.nodeOf(name).Labels).To(HaveKey(corev1.LabelNodeExcludeBalancers))
	})

	It("is not removed in a zone of one if the manager dies as its replacement is ordered", func() {
		l := settledWithPods(withHook(newPool("general", 1), ""))
		originals := l.names()
		l.pool().MachineImage.Version = "2"
		for len(l.Sets) == 1 {
			l.pass()
		}
		for l.Step() {
		}
		Expect(l.names()).To(And(HaveLen(2), ContainElements(originals)))
	})

	It("is never removed while the manager is down", func() {
		l := settledWithPods(withHook(newPool("general", 3), v1alpha1.HookContinue))
		l.pool().MachineImage.Version = "2"
		l.until(func() bool { return len(l.names(l.onImage("2"))) == 3 })
		last := l.names(l.onImage("1"))
		for l.Step() {
		}
		Expect(l.names(l.onImage("1"))).To(And(HaveLen(1), Equal(last)))
	})
})
