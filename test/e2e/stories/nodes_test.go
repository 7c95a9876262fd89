package stories_test

import (
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

func haveTaint(key string) OmegaMatcher {
	return HaveField("Spec.Taints", ContainElement(HaveField("Key", key)))
}

func podsOfApp(s *framework.Story, app string) []corev1.Pod {
	var pods corev1.PodList
	s.Expect(s.Target.List(s.Ctx, &pods, client.InNamespace(s.Namespace), client.MatchingLabels{"app": app})).To(Succeed())
	return pods.Items
}

var _ = suite.Story("evicting-taint", func(s *framework.Story) {
	w := newWorker(s, withPools(pool("general", 2, "north-a")))
	s.AwaitReady(w)
	_, budget := deploy(s, w, "web", 3, 2)
	s.WatchBudget("general", 3, 2)

	// The pods do not tolerate the taint. Those of the first old node can move to the second, but from there they
	// have nowhere to go, and the budget lets only one of them leave.
	s.Edit(w, inFirstPool(func(p *v1alpha1.Pool) {
		p.Taints = []v1alpha1.Taint{{Key: "batch", Effect: corev1.TaintEffectNoExecute}}
	}))
	serving := func() (count int) {
		for _, pod := range podsOfApp(s, "web") {
			if pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning {
				count++
			}
		}
		s.Expect(count).To(BeNumerically(">=", 2), "pods that serve")
		return count
	}
	s.Eventually(func(g Gomega) {
		g.Expect(serving()).To(Equal(2))
		g.Expect(s.Nodes()).To(ConsistOf(haveTaint("batch"), haveTaint("batch"), Not(haveTaint("batch"))))
	}).Should(Succeed())
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerDrainBlocked, "web"))
	s.Consistently(serving, 5*time.Second).Should(Equal(2))

	s.Expect(s.Target.Delete(s.Ctx, budget)).To(Succeed())
	s.AwaitReady(w)
	s.Expect(s.Nodes()).To(And(HaveLen(2), HaveEach(haveTaint("batch"))))
})

var _ = suite.Story("uninitialized-node", func(s *framework.Story) {
	const taint = "node.cloudprovider.kubernetes.io/uninitialized"
	w := newWorker(s, withPools(pool("general", 2, "north-a")))
	s.AwaitReady(w)
	originals := machineUIDs(s)
	s.Create(&corev1.Secret{ObjectMeta: objectIn(s, "external-cloud"), StringData: map[string]string{
		"userData": "kubelet --node-labels=<<NODE_LABELS>> --register-with-taints=" + taint + "=true:NoSchedule",
	}})
	s.Edit(w, inFirstPool(func(p *v1alpha1.Pool) { p.UserDataSecretRef = &v1alpha1.UserDataReference{Name: "external-cloud"} }))
	seen := s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerNodeNotInService, taint))
	s.Expect(seen.Status.Counts).To(Equal(v1alpha1.Counts{Desired: 2, Ready: 2, Outdated: 2}))
	s.Consistently(s.Machines, 20*time.Second).Should(And(HaveLen(3), HaveEach(HaveField("DeletionTimestamp", BeNil()))))

	s.Edit(w, inFirstPool(func(p *v1alpha1.Pool) { p.UserDataSecretRef = nil }))
	s.AwaitReady(w)
	s.Expect(machineUIDs(s)).To(Equal(originals))
	s.Expect(s.Nodes()).To(HaveEach(Not(haveTaint(v1alpha1.TaintOutdated))))
})

var _ = suite.Story("edit-in-place", func(s *framework.Story) {
	s.SetSim("bootTime", "20s")
	w := newWorker(s, inFirstPool(func(p *v1alpha1.Pool) {
		p.Labels, p.Taints = v1alpha1.Labels{"team": "shop"}, []v1alpha1.Taint{{Key: "booted", Effect: corev1.TaintEffectNoSchedule}}
	}))
	s.Eventually(s.VMs).Should(ConsistOf(HaveField("NodeLabels", HaveKey("team"))))
	s.Edit(w, inFirstPool(func(p *v1alpha1.Pool) { p.Labels, p.Taints = nil, nil }))
	s.AwaitReady(w)
	s.Expect(s.Nodes()).To(ConsistOf(And(Not(haveTaint("booted")), HaveField("Labels", Not(HaveKey("team"))))))

	awaitIdleMCM(s)
	s.Annotate(s.Control, mcmPod(s), mcmpod.FrozenAnnotation, "driver")
	s.Eventually(s.MCMProcesses(mcmpod.Driver.Command())).Should(ConsistOf(HaveField("Suspended", true)))
	s.Edit(w, inFirstPool(func(p *v1alpha1.Pool) {
		p.Taints = []v1alpha1.Taint{{Key: "later", Effect: corev1.TaintEffectNoSchedule}}
	}))
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerNodeNotUpdated, "later:NoSchedule"))
	s.Edit(w, withStuckAfter("25s")) // Any sooner, the restart could end the blocker unseen, or be blamed on MCM's manager.
	s.AwaitReady(w)
	s.Expect(s.Nodes()).To(ConsistOf(haveTaint("later")))
	s.Eventually(workerEvents(s, restartEvent)).Should(ContainElement(ContainSubstring("has not got its labels")))
})

var _ = suite.Story("moved-once", func(s *framework.Story) {
	w := newWorker(s, withPools(pool("general", 3, "north-a", "north-b", "north-c")))
	s.AwaitReady(w)
	deploy(s, w, "web", 12, 0)
	var old []string
	for _, node := range listOf(s, s.Nodes) {
		old = append(old, node.Name)
	}
	var pods corev1.PodList
	s.Expect(s.Target.List(s.Ctx, &pods, client.InNamespace(s.Namespace))).To(Succeed())
	first := map[types.UID]bool{}
	for _, pod := range pods.Items {
		first[pod.UID] = true
	}
	events, err := s.Target.Watch(s.Ctx, &corev1.PodList{}, client.InNamespace(s.Namespace))
	s.Expect(err).NotTo(HaveOccurred())
	s.Go(func() {
		for event := range events.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok && event.Type != watch.Deleted && !first[pod.UID] {
				s.Expect(old).NotTo(ContainElement(pod.Spec.NodeName), "pod %s has moved to a node that is due to leave", pod.Name)
			}
		}
	})
	s.Edit(w, withImage("2.0"))
	s.AwaitReady(w)
})
