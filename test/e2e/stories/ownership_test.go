package stories_test

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// confirmAdoption waits until Furrow asks, and does what it says.
func confirmAdoption(s *framework.Story, w *v1alpha1.Worker) {
	asking := s.Await(w, beStalled(v1alpha1.ReasonAdoptionPending, v1alpha1.AnnotationAdopt+"="+string(w.UID)))
	s.Annotate(s.Control, asking, v1alpha1.AnnotationAdopt, string(w.UID))
}

// handWritten returns a Secret, a class and an MD like those of the pool "general", as a person would write them.
func handWritten(s *framework.Story, name string, replicas int32) (*corev1.Secret, *machinev1.MachineClass, *machinev1.MachineDeployment) {
	secret, class, md, err := framework.HandWritten(s.Namespace, name, replicas)
	s.Expect(err).NotTo(HaveOccurred())
	return secret, class, md
}

// runOwnMCM deploys the MCM of an External Worker.
func runOwnMCM(s *framework.Story, args ...string) {
	labels, mcm := map[string]string{mcmpod.RoleLabel: mcmpod.RoleValue}, mcmDeployment(s)
	mcm.Spec = appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "sandbox.invalid/mcm:v1", Args: args}}},
	}}
	s.Create(&rbacv1.RoleBinding{
		ObjectMeta: objectIn(s, "mcm"), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: "default"}},
	}, mcm)
}

var _ = suite.Story("a hand-written group is adopted", func(s *framework.Story) {
	secret, class, md := handWritten(s, "by-hand", 1)
	md.Labels = map[string]string{v1alpha1.LabelPool: "general", v1alpha1.LabelZone: "north-a"}
	s.Create(secret, class, md)
	runOwnMCM(s)
	s.Eventually(s.Machines).Should(ConsistOf(HaveField("Status.CurrentStatus.Phase", machinev1.MachineRunning)))
	uids := machineUIDs(s)

	stop := forbidRoll(s)
	w := newWorker(s, withImage("1.1"), func(w *v1alpha1.Worker) {
		w.Spec.MachineController.Mode, w.Spec.Pools[0].MachineType = v1alpha1.MachineControllerExternal, "large"
	})
	confirmAdoption(s, w)
	s.Await(w, beStalled(v1alpha1.ReasonAdoptionRefused, "machineType", "machineImage"))
	s.Expect(s.MachineDeployments()).To(ConsistOf(HaveField("Annotations", Not(HaveKey(v1alpha1.AnnotationOwnerUID)))))
	s.Edit(w, withPools(pool("general", 1, "north-a")))
	s.AwaitReady(w)
	s.Expect(machineUIDs(s)).To(Equal(uids))
	s.Expect(s.MachineDeployments()).To(ConsistOf(And(
		HaveField("Name", md.Name), HaveField("Spec.Selector", md.Spec.Selector),
		HaveField("Spec.Template.ObjectMeta", md.Spec.Template.ObjectMeta), HaveField("Spec.Template.Spec.Class.Name", class.Name))))
	stop()

	s.Logf("it rolls like any other, and an External MCM is restarted too")
	rollWithFrozenMCM(s, w)
	s.Expect(s.VMs()).To(ConsistOf(runImage("2.0")))
	s.Expect(s.Control.Get(s.Ctx, s.Key(secret.Name), secret)).To(Succeed())
	s.Expect(secret.DeletionTimestamp).To(BeNil())
})

var _ = suite.Story("restore", func(s *framework.Story) {
	w := newWorker(s, withPools(pool("rolling", 1, "north-a"), pool("settled", 1, "north-a")), withSecrets(s))
	s.AwaitReady(w)
	s.SetSim("neverJoin", "2.0")
	s.Edit(w, withImage("2.0"))
	s.Await(w, framework.HaveBlocker("rolling", v1alpha1.BlockerNodeNotJoined))
	vms := listOf(s, s.VMs)
	names := vmNames(s)
	s.Expect(vms).To(HaveLen(3))

	// The Worker comes back before its machine objects, which is the order that could do harm.
	var backup []client.Object
	for _, list := range []client.ObjectList{
		&corev1.SecretList{}, &corev1.ServiceAccountList{}, &v1alpha1.WorkerList{}, &rbacv1.RoleList{}, &rbacv1.RoleBindingList{},
		&machinev1.MachineClassList{}, &machinev1.MachineDeploymentList{}, &machinev1.MachineList{}, &machinev1.MachineSetList{},
	} {
		backup = append(backup, objectsOf(s, list)...)
	}
	backup = slices.DeleteFunc(backup, func(object client.Object) bool { return object.GetName() == "default" })
	loseEverything(s, w, backup)
	for _, object := range backup {
		object.SetUID("")
		object.SetResourceVersion("")
		object.SetOwnerReferences(nil)
		s.Create(object) // The API server drops the status.
	}
	w = s.Stored(w)
	s.Await(w, beStalled(v1alpha1.ReasonAdoptionPending, "MachineDeployment"))
	s.Consistently(s.MCMPods, 3*time.Second).Should(BeEmpty())

	uids := machineUIDs(s)
	s.WatchBudget("", 3, 0)
	confirmAdoption(s, w)
	s.Await(w, And(HaveField("Status.Ready", BeEquivalentTo(2)), framework.HaveBlocker("rolling", v1alpha1.BlockerNodeNotJoined)))
	s.Expect(vmNames(s)).To(Equal(names))
	s.Expect(machineUIDs(s)).To(Equal(uids))
	s.SetSim("neverJoin", "")
	s.AwaitReady(w)
	s.Expect(s.VMs()).To(ConsistOf(runImage("1.0"), runImage("2.0")))
	s.Expect(names).To(ContainElements(vmNames(s)), "no VM is new")
})

// loseEverything removes the objects as a lost control cluster would, with no controller tidying up.
func loseEverything(s *framework.Story, w *v1alpha1.Worker, objects []client.Object) {
	s.Edit(w, withPolicy(v1alpha1.DeletionPolicyOrphan))
	s.Expect(s.Control.Delete(s.Ctx, w)).To(Succeed())
	awaitGone(s, w.DeepCopy())
	s.Expect(s.Control.Delete(s.Ctx, mcmDeployment(s))).To(Succeed())
	s.Eventually(s.MCMPods).Should(BeEmpty())
	for _, object := range objects {
		victim := object.DeepCopyObject().(client.Object)
		release := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
		s.Expect(client.IgnoreNotFound(s.Control.Delete(s.Ctx, victim))).To(Succeed())
		s.Expect(client.IgnoreNotFound(s.Control.Patch(s.Ctx, victim, release))).To(Succeed())
		awaitGone(s, victim)
	}
}

var _ = suite.Story("drift", func(s *framework.Story) {
	secret, foreignClass, foreignMD := handWritten(s, "foreign", 0)
	// MCM races Furrow once the MD names this class, and must not win.
	foreignClass.ProviderSpec.Raw = bytes.ReplaceAll(foreignClass.ProviderSpec.Raw, []byte(`"1.0"`), []byte(`"broken"`))
	s.SetSim("neverJoin", "broken")
	s.Create(secret, foreignClass, foreignMD)
	w := newWorker(s, withSecrets(s))
	md := &machinev1.MachineDeployment{ObjectMeta: objectIn(s, s.AwaitReady(w).Status.MachineDeployments[0].Name)}
	s.Expect(s.Control.Get(s.Ctx, s.Key(md.Name), md)).To(Succeed())
	class := &machinev1.MachineClass{ObjectMeta: objectIn(s, md.Spec.Template.Spec.Class.Name)}
	s.Expect(s.Control.Get(s.Ctx, s.Key(class.Name), class)).To(Succeed())
	reread := func(object client.Object) func() (client.Object, error) {
		return func() (client.Object, error) {
			stored := object.DeepCopyObject().(client.Object)
			return stored, s.Control.Get(s.Ctx, s.Key(object.GetName()), stored)
		}
	}
	original, wantedSpec, wantedClass := machines(s)[0], md.Spec.DeepCopy(), class.DeepCopy()
	stop := s.WatchBudget("general", 2, 1)

	mergePatch(s, class, `{"providerSpec":{"machineType":"huge"},"nodeTemplate":null}`)
	s.Eventually(reread(class)).Should(And(HaveField("ProviderSpec.Raw", MatchJSON(wantedClass.ProviderSpec.Raw)), HaveField("NodeTemplate", Not(BeNil()))))
	for _, object := range []client.Object{class, &corev1.Secret{ObjectMeta: objectIn(s, class.SecretRef.Name)}, mcmDeployment(s)} {
		s.Expect(s.Control.Get(s.Ctx, s.Key(object.GetName()), object)).To(Succeed())
		s.Expect(s.Control.Delete(s.Ctx, object)).To(Succeed())
		s.Eventually(reread(object)).Should(HaveField("UID", Not(Equal(object.GetUID()))), "%T", object)
	}
	for _, patch := range []string{
		`{"metadata":{"labels":{"team":"shop","furrow.dev/pool":"other"}},"spec":{"paused":true}}`,
		`{"spec":{"selector":{"matchLabels":{"name":"other"}}}}`,
		`{"spec":{"strategy":{"rollingUpdate":{"maxSurge":0,"maxUnavailable":5}}}}`,
		`{"spec":{"template":{"spec":{"nodeTemplate":{"metadata":{"labels":{"stray":"true"}}}}}}}`,
		fmt.Sprintf(`{"spec":{"template":{"spec":{"class":{"name":%q}}}}}`, foreignClass.Name),
	} {
		mergePatch(s, md.DeepCopy(), patch)
		s.Eventually(reread(md)).Should(HaveField("Spec", *wantedSpec), patch)
	}
	s.Expect(reread(md)()).To(HaveField("Labels", And(HaveKeyWithValue("team", "shop"), HaveKeyWithValue(v1alpha1.LabelPool, "general"))))
	s.Eventually(func() []types.UID { return machineUIDs(s) }).Should(ConsistOf(original.UID))
	s.AwaitReady(w)
	stop()

	s.Annotate(s.Control, md.DeepCopy(), v1alpha1.AnnotationAllowDeletion, "true")
	s.Expect(s.Control.Delete(s.Ctx, md)).To(Succeed())
	s.Eventually(reread(md)).Should(HaveField("UID", Not(Equal(md.UID))))
	s.Await(w, And(HaveField("Status.Ready", BeEquivalentTo(1)), framework.HaveCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, "")))
	for _, object := range []client.Object{secret, foreignClass, foreignMD} {
		s.Expect(reread(object)()).To(And(
			HaveField("Generation", object.GetGeneration()), HaveField("DeletionTimestamp", BeNil()), HaveField("Labels", BeEmpty()),
			HaveField("Annotations", Not(HaveKey(HavePrefix("furrow.dev/"))))), "%T", object)
	}
})
