package stories_test

import (
	"os/exec"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var _ = suite.Story("night", func(s *framework.Story) {
	w := newWorker(s, withPools(pool("general", 2, "north-a", "north-b")))
	s.AwaitReady(w)
	deploy(s, w, "app", 2, 2)
	s.Edit(w, withImage("2.0"))
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerDrainBlocked))

	s.Edit(w, func(w *v1alpha1.Worker) { w.Spec.Hibernated = true })
	asleep := s.Await(w, framework.HaveCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonHibernated))
	s.Expect(s.VMs()).To(BeEmpty())
	s.Expect(s.MCMPods()).To(BeEmpty())
	s.Expect(asleep).To(framework.HaveCondition(v1alpha1.ConditionRollingUpdate, metav1.ConditionFalse, v1alpha1.ReasonNoRollingUpdate))
	s.Logf("asleep")

	forbidRoll(s)
	s.WatchBudget("general", 2, 0)
	s.Edit(w, func(w *v1alpha1.Worker) { w.Spec.Hibernated = false })
	s.AwaitReady(w)
	s.Expect(s.VMs()).To(ConsistOf(runImage("2.0"), runImage("2.0")))
})

var _ = suite.Story("rotate", func(s *framework.Story) {
	credentials := &corev1.Secret{ObjectMeta: objectIn(s, "cloud"), StringData: map[string]string{"token": "old"}}
	kubeconfig := &corev1.Secret{ObjectMeta: objectIn(s, sandbox.KubeconfigSecret)}
	useKubeconfig := func(content []byte) {
		kubeconfig.Data = map[string][]byte{sandbox.KubeconfigKey: content}
		s.Expect(s.Control.Update(s.Ctx, kubeconfig)).To(Succeed())
	}
	account, oldKubeconfig := revocableKubeconfig(s)
	useKubeconfig(oldKubeconfig)
	s.Create(credentials)
	w := newWorker(s, func(w *v1alpha1.Worker) { w.Spec.SecretRef = &v1alpha1.SecretReference{Name: "cloud"} })
	s.AwaitReady(w)
	holdNextBoot(s)
	_, pdb := deploy(s, w, "app", 1, 1)
	pod := mcmPod(s)
	s.WatchBudget("general", 2, 1)
	s.Edit(w, withImage("2.0"))
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerDrainBlocked))

	s.Logf("a kubeconfig for another cluster is refused")
	useKubeconfig(s.Sandbox.Control.Kubeconfig)
	s.Await(w, beStalled(v1alpha1.ReasonSecretInvalid, "another cluster"))
	s.Expect(mcmPod(s).UID).To(Equal(pod.UID))

	s.Logf("the old credentials are revoked before the new ones come")
	s.SetSim("revokedTokens", "old")
	s.Expect(s.Target.Delete(s.Ctx, pdb)).To(Succeed())
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerCredentialsRefused))
	s.Expect(s.Target.Delete(s.Ctx, account)).To(Succeed())
	useKubeconfig(s.Sandbox.NodeKubeconfig)
	mergePatch(s, credentials, `{"stringData":{"token":"new"}}`)
	s.AwaitReady(w)
	s.Expect(s.VMs()).To(ConsistOf(runImage("2.0")))
})

// revocableKubeconfig has the rights of the sandbox's own, for as long as its account exists.
func revocableKubeconfig(s *framework.Story) (*corev1.ServiceAccount, []byte) {
	account := &corev1.ServiceAccount{ObjectMeta: objectIn(s, "target")}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: s.Namespace, Name: account.Name}}
	name := metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: s.Namespace}
	s.CreateInTarget(account,
		&rbacv1.ClusterRoleBinding{ObjectMeta: name, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "furrow-target"}},
		&rbacv1.RoleBinding{ObjectMeta: name, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "furrow-bootstrap-tokens"}})
	content, err := s.Sandbox.Target.ServiceAccountKubeconfig(s.Ctx, s.Namespace, account.Name)
	s.Expect(err).NotTo(HaveOccurred())
	return account, content
}

var _ = suite.Story("slow-goodbye", func(s *framework.Story) {
	w := newWorker(s)
	s.AwaitReady(w)
	holdNextBoot(s)
	_, pdb := deploy(s, w, "app", 1, 1)
	old := machines(s)[0].Name
	before := w.Generation
	s.WatchWorker(func(w *v1alpha1.Worker) {
		done := meta.IsStatusConditionTrue(w.Status.Conditions, v1alpha1.ConditionReady) ||
			!meta.IsStatusConditionTrue(w.Status.Conditions, v1alpha1.ConditionRollingUpdate)
		if done && w.Status.ObservedGeneration > before {
			s.Expect(s.Machines()).NotTo(ContainElement(HaveField("Name", old)), "it is called done: %+v", w.Status)
		}
	})
	s.Edit(w, withImage("2.0"))
	held := s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerDrainBlocked, old))
	s.Expect(held.Status.Counts).To(Equal(v1alpha1.Counts{Desired: 1, Ready: 1, UpToDate: 1, Outdated: 1, Terminating: 1}))
	s.Consistently(s.Current(w)).Should(framework.HaveCondition(v1alpha1.ConditionRollingUpdate, metav1.ConditionTrue, v1alpha1.ReasonRolling))

	s.Expect(s.Target.Delete(s.Ctx, pdb)).To(Succeed())
	s.AwaitReady(w)
	s.Expect(s.VMs()).To(ConsistOf(runImage("2.0")))
	s.Eventually(workerEvents(s, "RollFinished")).Should(HaveLen(1))
	s.Eventually(polled(s, machineClasses)).Should(HaveLen(1))
})

var _ = suite.Story("first-boot", func(s *framework.Story) {
	s.SetSim("soldOut", "small/north-b")
	forbidRoll(s)
	w := newWorker(s, withPools(pool("general", 3, "north-a", "north-b", "north-c")))
	short := s.Await(w, And(HaveField("Status.Ready", BeEquivalentTo(2)), framework.HaveBlocker("general", v1alpha1.BlockerNoCapacity, "north-b")))
	s.Expect(short).To(framework.HaveCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReasonCloudError, "no capacity"))
	s.Expect(s.VMs()).To(ConsistOf(HaveField("Zone", "north-a"), HaveField("Zone", "north-c")))
	s.SetSim("soldOut", "")
	s.AwaitReady(w)

	s.Logf("labels, annotations and taints come and go in place")
	uids := machineUIDs(s)
	decorated := []OmegaMatcher{
		HaveField("Labels", HaveKeyWithValue("tier", "web")), HaveField("Annotations", HaveKeyWithValue("example.com/note", "a b")),
		HaveField("Spec.Taints", ContainElement(HaveField("Key", "dedicated"))),
	}
	s.Edit(w, func(w *v1alpha1.Worker) {
		p := &w.Spec.Pools[0]
		p.Labels, p.Annotations = v1alpha1.Labels{"tier": "web"}, v1alpha1.Annotations{"example.com/note": "a b"}
		p.Taints = []v1alpha1.Taint{{Key: "dedicated", Value: "web", Effect: corev1.TaintEffectNoSchedule}}
	})
	s.AwaitReady(w)
	s.Eventually(s.Nodes).Should(And(HaveLen(3), HaveEach(And(decorated...))))
	s.Edit(w, withPools(pool("general", 3, "north-c", "north-a", "north-b")))
	s.AwaitReady(w)
	s.Eventually(s.Nodes).Should(And(HaveLen(3), HaveEach(Not(Or(decorated...)))))
	s.Expect(machineUIDs(s)).To(Equal(uids))
})

var _ = suite.Story("stop, suspend and the autoscaler", func(s *framework.Story) {
	w := newWorker(s, func(w *v1alpha1.Worker) { w.Spec.Pools[0].Maximum = 4 })
	s.AwaitReady(w)
	md := &listOf(s, s.MachineDeployments)[0]
	forbidRoll(s)

	s.Edit(w, func(w *v1alpha1.Worker) { w.Spec.MachineController.Stopped = true })
	s.Await(w, framework.HaveCondition(v1alpha1.ConditionMachineControllerHealthy, metav1.ConditionFalse, v1alpha1.ReasonScaledToZero))
	s.Eventually(s.MCMPods).Should(BeEmpty())
	mergePatch(s, md, `{"spec":{"replicas":2}}`)
	s.Await(w, framework.HaveCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReasonMachineControllerStopped))
	s.Consistently(s.VMs, 5*time.Second).Should(HaveLen(1))
	s.Edit(w, func(w *v1alpha1.Worker) { w.Spec.MachineController.Stopped = false })
	s.Expect(s.AwaitReady(w).Status.Ready).To(BeEquivalentTo(2), "the autoscaler's replicas stay")

	s.Edit(w, func(w *v1alpha1.Worker) { w.Spec.Suspend, w.Spec.Pools[0].Minimum = true, 3 })
	s.Await(w, framework.HaveCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReasonSuspended))
	s.Consistently(s.MachineDeployments, 5*time.Second).Should(ConsistOf(HaveField("Generation", md.Generation)))
	s.Expect(s.MCMPods()).To(HaveLen(1))
	s.Edit(w, func(w *v1alpha1.Worker) { w.Spec.Suspend = false })
	s.Expect(s.AwaitReady(w).Status.Ready).To(BeEquivalentTo(3))
})

var _ = suite.Story("kubectl waits for the sample", func(s *framework.Story) {
	kubectl := func(args ...string) {
		args = append(args, "--kubeconfig", s.Sandbox.Path(sandbox.Kubeconfig), "--cache-dir", s.Sandbox.Path("kubectl-cache"), "-f", "../../../config/samples/sim.yaml")
		out, err := exec.CommandContext(s.Ctx, s.Sandbox.Path(sandbox.Kubectl), args...).CombinedOutput()
		s.Expect(err).NotTo(HaveOccurred(), "kubectl %v: %s", args, out)
	}
	kubectl("apply")
	kubectl("wait", "--for=condition=Ready", "--timeout=5m")
	s.Expect(s.ClusterVMs("shop")).To(HaveLen(3))
	kubectl("wait", "--for=condition=RollingUpdate=false", "--timeout=1m")

	s.Logf("a wait right after an edit does not return on the old status")
	kubectl("patch", "--type=json", "-p", `[{"op":"add","path":"/spec/pools/0/minimum","value":4}]`)
	kubectl("wait", "--for=condition=Ready", "--timeout=5m")
	s.Expect(s.ClusterVMs("shop")).To(HaveLen(4))
	kubectl("delete", "--timeout=5m")
	s.Expect(s.ClusterVMs("shop")).To(BeEmpty())
})
