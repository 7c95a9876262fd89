package stories_test

import (
	"cmp"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

func beUnmarked() OmegaMatcher {
	return And(HaveField("Spec.Unschedulable", false), HaveField("Labels", Not(HaveKey(corev1.LabelNodeExcludeBalancers))),
		HaveField("Annotations", Not(Or(HaveKey(v1alpha1.AnnotationDeparture), HaveKey(HavePrefix(v1alpha1.AnnotationHookPrefix))))))
}

func beLeaving() OmegaMatcher {
	return And(HaveField("Spec.Unschedulable", true), HaveField("Labels", HaveKey(corev1.LabelNodeExcludeBalancers)))
}

func onNode(name string) func(*corev1.PodTemplateSpec) {
	return func(t *corev1.PodTemplateSpec) { t.Spec.NodeSelector[corev1.LabelHostname] = name }
}

func doNotDisrupt(t *corev1.PodTemplateSpec) { t.Annotations[v1alpha1.AnnotationDoNotDisrupt] = "true" }

func withDeregistrationDelay(delay time.Duration) func(*v1alpha1.Worker) {
	return inFirstPool(func(p *v1alpha1.Pool) { p.Drain.DeregistrationDelay = v1alpha1.NewDuration(delay) })
}

// leaveAfter matches the departure of a machine whose Node had its marks for that long. One that MCM chose by itself had none.
func leaveAfter(delay time.Duration) OmegaMatcher {
	return WithTransform(func(d framework.Departure) time.Duration { return d.Deleted.Sub(d.Untouched) }, BeNumerically(">=", delay))
}

var _ = suite.Story("long-job", func(s *framework.Story) {
	w := newWorker(s, withPools(pool("general", 3, "north-a")))
	s.AwaitReady(w)
	// Left to itself, MCM removes the oldest first.
	all := machines(s)
	slices.SortStableFunc(all, func(a, b machinev1.Machine) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	forever, busy, idle := all[0].Name, all[1].Name, all[2].Name
	endless, job := runPod(s, w, "endless", onNode(forever), doNotDisrupt), runPod(s, w, "job", onNode(busy), doNotDisrupt)
	s.WatchBudget("general", 4, 3)
	left := s.WatchDepartures(3)

	s.Edit(w, withImage("2.0"))
	s.Await(w, And(restWithUpToDate(1), HaveField("Status.Outdated", int32(2)),
		framework.HaveBlocker("general", v1alpha1.BlockerProtected, busy, "/job"), framework.HaveBlocker("general", v1alpha1.BlockerProtected, forever, "/endless")))
	s.Consistently(s.Nodes, 5*time.Second).Should(And(HaveLen(3), HaveEach(beUnmarked())))
	s.Expect(left.Names()).To(HaveExactElements(idle))

	s.Logf("the job ends")
	s.Expect(undisturbed(s, job)()).To(BeTrue())
	s.Expect(s.Target.Delete(s.Ctx, job)).To(Succeed())
	s.Await(w, And(restWithUpToDate(2), HaveField("Status.Outdated", int32(1))))
	s.Expect(nodeNamed(s, forever)).To(beUnmarked())
	s.Expect(undisturbed(s, endless)()).To(BeTrue())

	s.Logf("the other pod holds its node for maxTime only")
	since := awaitBlocker(s, w, "general", v1alpha1.BlockerProtected, forever).Since.Time
	maxTime := time.Since(since).Truncate(time.Second) + 10*time.Second
	s.Edit(w, inFirstPool(func(p *v1alpha1.Pool) { p.Protection = &v1alpha1.Protection{MaxTime: v1alpha1.NewDuration(maxTime)} }))
	s.AwaitReady(w)
	s.Eventually(left.Names).Should(HaveExactElements(idle, busy, forever))
	s.Expect(left.All()[2].Deleted).To(BeTemporally(">=", since.Add(maxTime)))
	s.Eventually(workerEvents(s, "ProtectionEnded")).Should(ContainElement(ContainSubstring(forever)))
})

var _ = suite.Story("change-of-mind and storage-node", func(s *framework.Story) {
	const hook = v1alpha1.AnnotationHookPrefix + "storage"
	w := newWorker(s, withPools(pool("general", 2, "north-a")), inFirstPool(func(p *v1alpha1.Pool) {
		p.Drain.Hooks = []v1alpha1.Hook{{Name: "storage", Timeout: new(v1alpha1.Duration("5s"))}}
	}))
	s.AwaitReady(w)
	originals := vmNames(s)
	s.WatchBudget("general", 3, 2)
	left := s.WatchDepartures(2)
	asked := func() (node *corev1.Node) {
		node = nodeNamed(s, awaitBlocker(s, w, "general", v1alpha1.BlockerWaitingForHook, "hook storage").Machine)
		s.Expect(node).To(And(beLeaving(), HaveField("Annotations", HaveKeyWithValue(hook, v1alpha1.HookRequested))))
		return node
	}

	s.Edit(w, withImage("2.0"))
	s.Expect(originals).To(ContainElement(asked().Name))
	s.Logf("a revert puts the node back, and the new one leaves by the same steps")
	s.Edit(w, withImage("1.0"))
	spare := vmsWithImage(s, "2.0")[0]
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerWaitingForHook, spare))
	s.Annotate(s.Target, nodeNamed(s, spare), hook, v1alpha1.HookDone)
	s.AwaitReady(w)
	s.Expect(vmNames(s)).To(ConsistOf(originals))
	s.Expect(s.Nodes()).To(HaveEach(And(beUnmarked(), Not(haveTaint(v1alpha1.TaintOutdated)))))

	s.Logf("Wait outlasts the timeout, and the answer starts the drain")
	s.Edit(w, withImage("3.0"))
	first := asked()
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerWaitingForHook, first.Name, "has passed"))
	s.Expect(left.Names()).To(HaveExactElements(spare))
	s.Annotate(s.Target, first, hook, v1alpha1.HookDone)
	s.Logf("the owner has answered")

	second := originals[1-slices.Index(originals, first.Name)]
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerWaitingForHook, second, "has passed"))
	s.Expect(left.Names()).To(HaveExactElements(spare, first.Name))
	s.Logf("Continue drains without an answer")
	s.Edit(w, inFirstPool(func(p *v1alpha1.Pool) { p.Drain.Hooks[0].OnTimeout = v1alpha1.HookContinue }))
	s.AwaitReady(w)
	s.Eventually(left.Names).Should(HaveExactElements(spare, first.Name, second))
	s.Eventually(workerEvents(s, "HookTimedOut")).Should(And(Not(BeEmpty()), HaveEach(ContainSubstring(second))))
})

var _ = suite.Story("slow-balancer, without a surge", func(s *framework.Story) {
	const delay = 8 * time.Second
	w := newWorker(s, withPools(pool("general", 3, "north-a")), withDeregistrationDelay(delay), inFirstPool(func(p *v1alpha1.Pool) {
		p.MaxSurge, p.MaxUnavailable = new(intstr.FromInt32(0)), new(intstr.FromInt32(1))
	}))
	s.AwaitReady(w)
	originals := vmNames(s)
	s.WatchBudget("general", 3, 2)
	left := s.WatchDepartures(2)

	s.Edit(w, withImage("2.0"))
	s.AwaitReady(w)
	s.Eventually(left.Names).Should(ConsistOf(originals))
	s.Expect(left.All()).To(HaveEach(leaveAfter(delay)))
})

// beginDeregistering is slow-balancer across a restart, for a Worker of one node whose delay is an hour. The caller restarts the
// manager once the node waits, and calls afterRestart, whose result waits for the end.
func beginDeregistering(s *framework.Story, w *v1alpha1.Worker) (afterRestart func() (atTheEnd func())) {
	s.AwaitReady(w)
	pod := runPod(s, w, "web")
	s.WatchBudget("general", 2, 1)
	left := s.WatchDepartures(1)
	var end time.Time
	stop := s.WatchWorker(func(w *v1alpha1.Worker) {
		for _, blocker := range framework.PoolStatus(w, "general").Blockers {
			if blocker.Reason != v1alpha1.BlockerDeregistering {
				continue
			}
			end = cmp.Or(end, blocker.Until.Time)
			s.Expect(blocker.Until.Time).To(BeTemporally("==", end), "the delay has begun anew")
		}
	})
	s.Edit(w, withImage("2.0"))
	return func() func() {
		stop()
		marked := end.Add(-time.Hour)
		delay := time.Since(marked).Truncate(time.Second) + 10*time.Second
		s.Expect(nodeNamed(s, pod.Spec.NodeName)).To(beLeaving())
		s.Expect(undisturbed(s, pod)()).To(BeTrue())
		s.WatchWorker(func(w *v1alpha1.Worker) {
			for _, blocker := range framework.PoolStatus(w, "general").Blockers {
				if blocker.Reason == v1alpha1.BlockerDeregistering {
					s.Expect(blocker.Until.Time).To(Or(BeTemporally("==", end), BeTemporally("==", marked.Add(delay))), "the delay has begun anew")
				}
			}
		})
		s.Edit(w, withDeregistrationDelay(delay))
		return func() {
			s.AwaitReady(w)
			s.Eventually(left.All).Should(HaveExactElements(And(HaveField("Name", pod.Spec.NodeName), leaveAfter(delay))))
		}
	}
}
