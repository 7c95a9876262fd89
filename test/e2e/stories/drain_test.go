package stories_test

import (
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var _ = suite.Story("drain: waits by default, but not for a deleted Worker", func(s *framework.Story) {
	w := newWorker(s, withDrain("20s", ""))
	s.AwaitReady(w)
	deploy(s, w, "cart", 1, 0)
	protect(s, "cart", "cart", sparing(0))
	pod := &podsOf(s, "cart")[0]
	s.Edit(w, withImage("2.0"))
	s.Eventually(func() *v1alpha1.Worker {
		s.Expect(undisturbed(s, pod)()).To(BeTrue(), "the budget was overridden")
		return s.Stored(w)
	}).Should(framework.HaveBlocker("general", v1alpha1.BlockerDrainBlocked, "onTimeout is Wait", pod.Name, "force-drain"))
	s.Consistently(undisturbed(s, pod)).WithTimeout(30 * time.Second).Should(BeTrue())
	s.Expect(s.Control.Delete(s.Ctx, w)).To(Succeed())
	expectNothingLeft(s, w)
})

var _ = suite.Story("drain: an interruption keeps a budget until time is up", func(s *framework.Story) {
	const grace, margin = 90 * time.Second, 10 * time.Second
	w := newWorker(s, withDrain("2h", v1alpha1.DrainWait), inFirstPool(func(p *v1alpha1.Pool) { p.CapacityType = v1alpha1.CapacitySpot }))
	s.AwaitReady(w)
	guarded := runPod(s, w, "guarded", stopsIn(15*time.Second, grace))
	protect(s, "guarded", "guarded", keeping(1))
	share := withShare(s)
	first, second := runPod(s, w, "first", share, stopsIn(time.Hour, time.Minute)), runPod(s, w, "second", share, stopsIn(time.Hour, time.Minute))
	history, doomed := s.WatchPods(), &machines(s)[0]
	s.Annotate(s.Control, doomed, v1alpha1.AnnotationNoticeInterruption, time.Now().Add(time.Hour).Format(time.RFC3339))

	s.Logf("pods with a claim do not wait for each other")
	s.Eventually(undisturbed(s, first)).Should(BeFalse())
	s.Eventually(undisturbed(s, second)).Should(BeFalse())
	s.Expect(undisturbed(s, guarded)()).To(BeTrue(), "the budget was overridden at once")
	s.Expect([]*corev1.Pod{podNow(s, first), podNow(s, second)}).NotTo(ContainElement(BeNil()))

	// The time draws near only now, however long the drain took to begin.
	lastChance := time.Now().Add(30 * time.Second).Truncate(time.Second)
	taken := lastChance.Add(grace + margin)
	s.Annotate(s.Control, doomed, v1alpha1.AnnotationNoticeInterruption, taken.Format(time.RFC3339))
	s.Expect(awaitGracefulDeletion(s, history, guarded)).To(And(BeTemporally(">=", lastChance), BeTemporally("<", taken)))
	expectTimeToStop(s, history, guarded, 15*time.Second)
	s.Eventually(workerEvents(s, "DrainForced")).Should(ConsistOf(ContainSubstring("the cloud is about to take")))
	s.AwaitReady(w)
})

var _ = suite.Story("drain: replicas that tolerate every taint", func(s *framework.Story) {
	w := newWorker(s, withSize(3))
	s.AwaitReady(w)
	s.CreateInTarget(&appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "dns", Annotations: map[string]string{v1alpha1.AnnotationGuard: v1alpha1.GuardNever}},
		Spec: appsv1.DeploymentSpec{Replicas: new(int32(6)), Selector: selectApp("dns"), Template: podTemplate(w, "dns", func(t *corev1.PodTemplateSpec) {
			t.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		})},
	})
	// A pod serves while it is Ready and its VM exists. The VMs are read first, so a pod is never blamed for a later loss.
	serving := func() (count int) {
		vms := vmNames(s)
		for _, pod := range podsOf(s, "dns") {
			isReady := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
			if pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, isReady) && (slices.Contains(vms, pod.Spec.NodeName) || hasVM(s, pod.Spec.NodeName)) {
				count++
			}
		}
		return count
	}
	s.Eventually(serving).Should(Equal(6))
	protect(s, "dns", "dns", sparing(1))
	s.Edit(w, withImage("2.0"))
	s.Eventually(func() *v1alpha1.Worker {
		s.Expect(serving()).To(BeNumerically(">=", 5))
		return s.Stored(w)
	}).Should(framework.HaveCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, ""))
})

var _ = suite.Story("drain: a pod on a file share has time to stop", func(s *framework.Story) {
	w := newWorker(s)
	s.AwaitReady(w)
	pod := runPod(s, w, "files", withShare(s), stopsIn(45*time.Second, time.Minute))
	history := s.WatchPods()
	s.Edit(w, withImage("2.0"))
	s.Await(w, HaveField("Status.Terminating", BeEquivalentTo(1)))
	expectTimeToStop(s, history, pod, 45*time.Second)
	s.AwaitReady(w)
})

var _ = suite.Story("drain: forcing leaves time to stop", func(s *framework.Story) {
	w := newWorker(s, withDrain("10s", v1alpha1.DrainForce))
	history := s.WatchPods()
	for i, force := range []func(*v1alpha1.Worker){withImage("2.0"), func(w *v1alpha1.Worker) { w.Spec.Hibernated = true }} {
		s.AwaitReady(w)
		name := fmt.Sprint("database-", i)
		pod := runPod(s, w, name, stopsIn(25*time.Second, time.Minute))
		protect(s, name, name, keeping(1))
		s.Edit(w, force)
		expectTimeToStop(s, history, pod, 25*time.Second)
	}
	s.AwaitReady(w)
})

var _ = suite.Story("drain: a node that was NotReady at its deletion", func(s *framework.Story) {
	w := newWorker(s, withDrain("2h", v1alpha1.DrainWait))
	s.AwaitReady(w)
	pod := runPod(s, w, "cart")
	protect(s, "cart", "cart", keeping(1))
	s.Edit(w, withImage("2.0"))
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerDrainBlocked, "cart"))
	old := awaitDeleted(s)
	expectCorrection := func(age time.Duration) {
		stale := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":"False","lastTransitionTime":%q}]}}`, time.Now().Add(-age).Format(time.RFC3339))
		s.Expect(s.Control.Status().Patch(s.Ctx, old, client.RawPatch(types.MergePatchType, stale))).To(Succeed())
		s.Eventually(s.Machines).Should(ContainElement(And(HaveField("Name", old.Name),
			HaveField("Status.Conditions", ConsistOf(HaveField("Status", corev1.ConditionTrue))))))
	}

	s.Logf("MCM's copy of the condition is from the deletion, and old enough to force the drain once the lease ends")
	expectCorrection(time.Hour)
	leaveDrainToMCM(s, old)
	s.Consistently(undisturbed(s, pod)).WithTimeout(25 * time.Second).Should(BeTrue())

	s.Logf("the copy is corrected beside MCM's own drain too")
	expectCorrection(0)
	s.Expect(undisturbed(s, pod)()).To(BeTrue())
})

var _ = suite.Story("drain: MCM keeps evicting a name that has moved", func(s *framework.Story) {
	w := newWorker(s, withStuckAfter("30s"))
	s.AwaitReady(w)
	s.CreateInTarget(&appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "db"}, Spec: appsv1.StatefulSetSpec{Selector: selectApp("db"), Template: podTemplate(w, "db")}})
	// A sibling that finds no node keeps the budget shut, and keeps MCM from giving its drain up as hopeless.
	sick := podTemplate(w, "db", func(t *corev1.PodTemplateSpec) { t.Name, t.Spec.NodeSelector["missing"] = "sick", "true" })
	s.CreateInTarget(&corev1.Pod{ObjectMeta: sick.ObjectMeta, Spec: sick.Spec})
	protect(s, "db", "db", keeping(1))
	s.Edit(w, withImage("2.0"))
	old := awaitDeleted(s)
	leaveDrainToMCM(s, old)
	s.Eventually(s.Nodes).Should(ContainElement(HaveField("Status.Conditions", ContainElement(HaveField("Type", BeEquivalentTo("Terminating"))))))
	s.Annotate(s.Control, old, v1alpha1.AnnotationForceDrain, "true")
	s.AwaitReady(w)
})

var _ = suite.Story("drain: each remedy works", func(s *framework.Story) {
	w := newWorker(s)
	s.AwaitReady(w)
	runPod(s, w, "a-shut")
	runPod(s, w, "b-twice")
	kept := runPod(s, w, "c-kept", stopsIn(0, time.Hour), func(t *corev1.PodTemplateSpec) { t.Finalizers = []string{"example.com/backup"} })
	shut, extra := protect(s, "shut", "a-shut", keeping(1)), protect(s, "extra", "b-twice", keeping(0))
	protect(s, "open", "b-twice", keeping(0))
	s.Edit(w, withImage("2.0"))

	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerDrainBlocked, "/a-shut cannot", "relax the budget"))
	s.Expect(s.Target.Patch(s.Ctx, shut, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"minAvailable":0}}`)))).To(Succeed())
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerDrainBlocked, "/b-twice cannot", "/extra", "delete one of the budgets"))
	s.Expect(s.Target.Delete(s.Ctx, extra)).To(Succeed())
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerDrainBlocked, "/c-kept is deleted", "example.com/backup", "remove it from the pod"))
	s.Expect(s.Target.Patch(s.Ctx, kept, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))).To(Succeed())
	s.AwaitReady(w)
	s.Expect(workerEvents(s, "DrainForced")()).To(BeEmpty())
})

var _ = suite.Story("drain: force-drain ends an hour of grace", func(s *framework.Story) {
	w := newWorker(s)
	s.AwaitReady(w)
	slow := runPod(s, w, "slow", stopsIn(time.Hour, time.Hour))
	kept := runPod(s, w, "kept", stopsIn(0, time.Hour), func(t *corev1.PodTemplateSpec) { t.Finalizers = []string{"example.com/backup"} })
	defer func() {
		_ = s.Target.Patch(s.Ctx, kept, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))) // It would keep the namespace.
	}()
	s.Edit(w, withImage("2.0"))
	s.Eventually(undisturbed(s, slow)).Should(BeFalse())
	s.Annotate(s.Control, awaitDeleted(s), v1alpha1.AnnotationForceDrain, "true")
	s.AwaitReady(w)
})

var (
	_ = suite.Story("drain: the cluster is gone for good", func(s *framework.Story) { deleteWithoutCluster(s, false) })
	_ = suite.Story("drain: MCM cannot start without its cluster", func(s *framework.Story) { deleteWithoutCluster(s, true) })
)

func deleteWithoutCluster(s *framework.Story, restartMCM bool) {
	cut := routeThroughRelay(s)
	w := newWorker(s, withSecrets(s))
	s.AwaitReady(w)
	nodes := listOf(s, s.Nodes)
	cut()
	if restartMCM {
		s.Expect(s.Control.Delete(s.Ctx, mcmPod(s))).To(Succeed())
	}
	s.Annotate(s.Control, s.Stored(w), v1alpha1.AnnotationForceDrain, "true")
	s.Expect(s.Control.Delete(s.Ctx, w)).To(Succeed())
	expectNothingLeft(s, w)
	// The cluster is there after all, and is shared with other stories.
	s.Expect(s.Target.Patch(s.Ctx, &nodes[0], client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))).To(Succeed())
	s.Expect(client.IgnoreNotFound(s.Target.Delete(s.Ctx, &nodes[0]))).To(Succeed())
}
