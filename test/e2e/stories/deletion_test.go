package stories_test

import (
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var foreground = client.PropagationPolicy(metav1.DeletePropagationForeground)

// withSecrets creates credentials and user data, and names them in the Worker.
func withSecrets(s *framework.Story) func(*v1alpha1.Worker) {
	s.Create(
		&corev1.Secret{ObjectMeta: objectIn(s, "cloud"), StringData: map[string]string{"token": "good"}},
		&corev1.Secret{ObjectMeta: objectIn(s, "boot"), StringData: map[string]string{"userData": "kubelet --node-labels=<<NODE_LABELS>>"}},
	)
	return func(w *v1alpha1.Worker) {
		w.Spec.SecretRef = &v1alpha1.SecretReference{Name: "cloud"}
		for i := range w.Spec.Pools {
			w.Spec.Pools[i].UserDataSecretRef = &v1alpha1.UserDataReference{Name: "boot"}
		}
	}
}

func withPolicy(policy v1alpha1.DeletionPolicy) func(*v1alpha1.Worker) {
	return func(w *v1alpha1.Worker) { w.Spec.DeletionPolicy = policy }
}

// expectNothingLeft also deletes the namespace, which a forgotten finalizer would keep.
func expectNothingLeft(s *framework.Story, w *v1alpha1.Worker) {
	awaitGone(s, w)
	s.Logf("the Worker is gone")
	s.Expect(s.VMs()).To(BeEmpty())
	for _, list := range []client.ObjectList{
		&machinev1.MachineDeploymentList{}, &machinev1.MachineSetList{}, &machinev1.MachineList{}, &machinev1.MachineClassList{},
		&appsv1.DeploymentList{}, &rbacv1.RoleList{}, &rbacv1.RoleBindingList{},
	} {
		s.Expect(objectsOf(s, list)).To(BeEmpty())
	}
	s.Expect(objectsOf(s, &corev1.SecretList{})).NotTo(ContainElement(HaveField("Labels", HaveKey(v1alpha1.LabelCopy))))
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}
	s.Eventually(func() error { return s.Control.Delete(s.Ctx, namespace) }).Should(Succeed()) // The policies learn of the Worker's end through a watch.
	awaitGone(s, namespace)
}

var _ = suite.Story("sweep under Delete", func(s *framework.Story) {
	w := newWorker(s, withPools(pool("general", 2, "north-a", "north-b")), withSecrets(s))
	s.AwaitReady(w)
	deploy(s, w, "app", 1, 1)
	s.Expect(s.Control.DeleteAllOf(s.Ctx, &corev1.Secret{}, client.InNamespace(s.Namespace), foreground)).To(Succeed())
	s.Expect(s.Control.Delete(s.Ctx, w, foreground)).To(Succeed())

	s.Logf("a budget holds the last node, until a person says otherwise")
	s.Await(w, And(HaveField("Status.Terminating", BeEquivalentTo(1)), framework.HaveBlocker("general", v1alpha1.BlockerDrainBlocked)))
	s.Expect(s.VMs()).NotTo(BeEmpty())
	s.Annotate(s.Control, s.Stored(w), v1alpha1.AnnotationForceDrain, "true")
	expectNothingLeft(s, w)
})

var _ = suite.Story("sweep under Forbid and Orphan", func(s *framework.Story) {
	w := newWorker(s, withSecrets(s), withPolicy(v1alpha1.DeletionPolicyForbid))
	s.AwaitReady(w)
	uids, vms := machineUIDs(s), vmNames(s)
	for _, name := range []string{"cloud", "boot", sandbox.KubeconfigSecret} {
		s.Expect(s.Control.Delete(s.Ctx, &corev1.Secret{ObjectMeta: objectIn(s, name)}, foreground)).To(Succeed())
	}
	s.Expect(s.Control.Delete(s.Ctx, w, foreground)).To(MatchError(ContainSubstring("Forbid")))
	s.Edit(w, withPolicy(v1alpha1.DeletionPolicyOrphan))
	s.Expect(s.Control.Delete(s.Ctx, w, foreground)).To(Succeed())
	awaitGone(s, w)
	s.Consistently(s.Machines).Should(ConsistOf(HaveField("DeletionTimestamp", BeNil())))
	s.Expect(s.MCMPods()).To(HaveLen(1))

	s.Logf("a Worker of another name takes the orphans")
	s.Create(&corev1.Secret{ObjectMeta: objectIn(s, sandbox.KubeconfigSecret), Data: map[string][]byte{sandbox.KubeconfigKey: s.Sandbox.NodeKubeconfig}})
	forbidRoll(s)
	heir := newWorker(s, withSecrets(s), func(w *v1alpha1.Worker) { w.Name = "heir" })
	confirmAdoption(s, heir)
	s.AwaitReady(heir)
	s.Expect(machineUIDs(s)).To(Equal(uids))
	s.Expect(vmNames(s)).To(Equal(vms))
	s.Expect(s.Control.Delete(s.Ctx, heir)).To(Succeed())
	expectNothingLeft(s, heir)
})

var _ = suite.Story("deleted while hibernated", func(s *framework.Story) {
	w := newWorker(s, withSecrets(s))
	s.AwaitReady(w)
	s.Edit(w, func(w *v1alpha1.Worker) { w.Spec.Hibernated = true })
	s.AwaitReady(w)
	s.Expect(s.MCMPods()).To(BeEmpty())
	s.Expect(s.Control.Delete(s.Ctx, w, foreground)).To(Succeed())
	expectNothingLeft(s, w)
})

var _ = suite.Story("the namespace is deleted first", func(s *framework.Story) {
	w := newWorker(s, withSecrets(s))
	s.AwaitReady(w)
	vm := listOf(s, s.VMs)[0]
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}
	s.Expect(framework.ForceDeleteNamespace(s.Ctx, s.Control, s.Namespace)).To(Succeed())
	s.Await(w, beStalled(v1alpha1.ReasonNamespaceTerminating, vm.Name, vm.ProviderID))
	s.Consistently(s.Current(w)).Should(beStalled(v1alpha1.ReasonNamespaceTerminating, vm.Name))
	s.Edit(w, withPolicy(v1alpha1.DeletionPolicyOrphan))
	awaitGone(s, namespace)
	s.Expect(vmNames(s)).To(ConsistOf(vm.Name))
})

var _ = suite.Story("twins", func(s *framework.Story) {
	plant := func(name, role string) {
		stored, err := framework.ForeignVM(s.Namespace+"-"+name, s.Namespace, s.Namespace, role)
		s.Expect(err).NotTo(HaveOccurred())
		s.Create(stored)
	}
	plant("control-plane", "master")
	plant("other-node", "node")
	other := s.NewNamespace("b")
	w, twin := newWorker(s), newWorker(other, func(twin *v1alpha1.Worker) { twin.Name, twin.Spec.ClusterID = s.Namespace+"-b", s.Namespace })
	s.AwaitReady(w)
	other.AwaitReady(twin)
	ours, theirs := vmNames(s), vmNames(other)
	s.Expect(s.ClusterVMs(s.Namespace)).To(HaveLen(4))

	s.Logf("a stray with each Worker's own tags shows that both collectors have run")
	plant("stray-a", listOf(s, s.MachineDeployments)[0].Annotations[v1alpha1.AnnotationOwnerTag])
	plant("stray-b", listOf(s, other.MachineDeployments)[0].Annotations[v1alpha1.AnnotationOwnerTag])
	s.Eventually(func() []string { return vmNames(s) }).Should(Equal(ours))
	s.Expect(vmNames(other)).To(Equal(theirs))

	s.Expect(s.Control.Delete(s.Ctx, twin)).To(Succeed())
	expectNothingLeft(other, twin)
	s.Expect(vmNames(s)).To(Equal(ours))
})
