package actuator_test

import (
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// ownMCM creates a Deployment that Furrow did not make.
func (b *bench) ownMCM() *appsv1.Deployment {
	labels := map[string]string{"app": "mcm"}
	deployment := &appsv1.Deployment{ObjectMeta: b.named("machine-controller-manager"), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "mcm", Image: "mcm"}}}},
	}}
	b.create(deployment)
	return b.mcm()
}

func confirm(w *v1alpha1.Worker) {
	metav1.SetMetaDataAnnotation(&w.ObjectMeta, v1alpha1.AnnotationAdopt, string(w.UID))
}

var _ = Describe("Ownership", func() {
	var b *bench
	BeforeEach(func() { b = newBench() })

	It("stalls a second Worker, which touches nothing, even when deleted", func() {
		b.apply(b.managed())
		b.settle()
		b.key.Name = "a-second"
		b.apply(b.managed())
		Expect(b.pass()).To(stallOn(v1alpha1.ReasonNamespaceTaken, "shop"))
		b.remove(b.worker())
		Expect(b.pass()).To(BeNil())
		Expect(b.writes).To(HaveEach(HavePrefix("status")))
	})

	It("never takes over a foreign Deployment, and goes on once that is gone", func() {
		foreign := b.ownMCM()
		b.apply(b.managed())
		Expect(b.pass()).To(stallOn(v1alpha1.ReasonNameTaken, "Deployment machine-controller-manager", "External"))
		Expect(b.writes).To(HaveEach(ContainSubstring("Worker")))
		b.remove(foreign)
		b.settle()
	})

	It("leaves a foreign Deployment alone in a deletion too", func() {
		b.apply(b.managed())
		b.settle()
		b.remove(b.mcm())
		foreign := b.ownMCM()
		b.remove(b.worker())
		Eventually(b.step).Should(BeNil())
		Expect(b.mcm()).To(Equal(foreign))
	})

	It("puts a Managed MCM right after a hand edit, and keeps foreign annotations", func() {
		b.apply(b.managed())
		b.settle()
		want := b.mcm().Spec
		b.patch(b.mcm(), `{"metadata":{"annotations":{"note":"mine"}},"spec":{"replicas":3,"template":{"spec":{"affinity":null,"containers":[{"name":"x","image":"x"}]}}}}`)
		b.pass()
		Expect(b.mcm()).To(And(HaveField("Spec", want), HaveField("Annotations", HaveKey("note"))))
	})

	Describe("of what an earlier Worker left", func() {
		BeforeEach(func() {
			b.apply(b.managed(), b.withSecrets(), policy(v1alpha1.DeletionPolicyOrphan))
			b.settle()
			b.remove(b.worker())
			Expect(b.pass()).To(BeNil())
			b.key.Name = "heir"
		})

		It("needs the new Worker's own UID, and then keeps the group, the class and the VMs' tags", func() {
			group, class := b.groups()[0], b.classes()[0]
			w := b.apply(b.managed(), namingSecrets, func(w *v1alpha1.Worker) {
				w.Annotations = map[string]string{v1alpha1.AnnotationAdopt: group.Annotations[v1alpha1.AnnotationOwnerUID]}
			})
			Expect(b.pass()).To(stallOn(v1alpha1.ReasonAdoptionPending, group.Name, fmt.Sprint("furrow.dev/adopt=", w.UID)))
			Expect(b.writes).To(HaveEach(ContainSubstring("Worker")))
			b.edit(confirm)
			for range 3 {
				Expect(b.pass()).NotTo(beRolling())
			}
			Expect(b.groups()).To(ConsistOf(And(HaveField("UID", group.UID), HaveField("Spec.Template.Spec.Class", group.Spec.Template.Spec.Class))))
			Expect(b.classes()).To(ConsistOf(HaveField("ProviderSpec", class.ProviderSpec)))
			Expect(b.content("shop-furrow-credentials", "token")).To(BeEmpty(), "the earlier Worker's credentials are gone")
			Expect(b.content(b.classes()[0].CredentialsSecretRef.Name, "token")).To(Equal(marker))
		})

		It("does not take it along when deleted before the adoption", func() {
			b.apply(b.managed(), namingSecrets)
			b.pass()
			b.remove(b.worker())
			Eventually(b.pass).Should(BeNil())
			Expect(b.writes).To(HaveEach(ContainSubstring("Worker")))
		})

		DescribeTable("is refused for", func(cause string, differ change) {
			b.apply(b.managed(), namingSecrets, differ)
			b.edit(confirm)
			Expect(b.pass()).To(stallOn(v1alpha1.ReasonAdoptionRefused, cause))
			Expect(b.writes).To(HaveEach(ContainSubstring("Worker")))
		},
			Entry("another image", "machineImage.version", image("B")),
			Entry("another type", "machineType", func(w *v1alpha1.Worker) { w.Spec.Pools[0].MachineType = "large" }),
			Entry("another volume", "volume", func(w *v1alpha1.Worker) { w.Spec.Pools[0].Volume = &v1alpha1.Volume{Type: "ssd"} }),
			Entry("another zone", `zone "north-a"`, func(w *v1alpha1.Worker) { w.Spec.Pools[0].Zones = []string{"north-b"} }),
			Entry("another cluster", "clusterID", func(w *v1alpha1.Worker) { w.Spec.ClusterID = "other" }),
			Entry("another owner tag", "ownerTag", func(w *v1alpha1.Worker) { w.Spec.OwnerTag = "other" }),
			Entry("a missing class", "does not exist", func(*v1alpha1.Worker) { b.remove(&b.classes()[0]) }),
			Entry("Machines that the garbage collector has deleted", "ownerReferences", func(*v1alpha1.Worker) { b.remove(&b.machines()[0]) }),
			Entry("a hand-written group in mid-roll", "mid-roll", func(*v1alpha1.Worker) {
				b.patch(&b.groups()[0], `{"metadata":{"annotations":null},"spec":{"template":{"metadata":{"annotations":{"restart":"now"}}}}}`)
			}),
		)
	})
})

var _ = Describe("Deletion", func() {
	var b *bench
	BeforeEach(func() {
		b = newBench()
		b.apply(b.managed(), b.withSecrets())
		b.settle()
	})

	It("keeps MCM, the classes and the Secrets until the last Machine is gone", func() {
		b.remove(b.worker())
		for range 3 {
			Expect(b.pass()).To(waitBecause(v1alpha1.ReasonDeleting, "1 machines"))
		}
		Expect(b.writes).To(HaveEach(Or(HavePrefix("status"), HavePrefix("delete *v1alpha1.MachineDeployment"))))
		Eventually(b.step).Should(BeNil())
		Expect(b.classes()).To(BeEmpty())
		Expect(listIn[appsv1.DeploymentList](b).Items).To(BeEmpty())
		Expect(listIn[corev1.ServiceAccountList](b).Items).To(BeEmpty())
		Expect(listIn[corev1.SecretList](b).Items).To(HaveLen(3), "the sources")
	})

	DescribeTable("leaves everything under", func(chosen v1alpha1.DeletionPolicy) {
		b.edit(policy(chosen))
		b.remove(b.worker())
		Expect(b.pass()).To(BeNil())
		Expect(b.writes).To(ConsistOf("patch *v1alpha1.Worker shop"))
	}, Entry("Orphan", v1alpha1.DeletionPolicyOrphan), Entry("Forbid, if it gets through", v1alpha1.DeletionPolicyForbid))

	It("leaves MCM's finalizer on no Secret, such as one that an adopted class came with", func() {
		secret := b.putSecret("by-hand", "userData", marker)
		b.patch(secret, fmt.Sprintf(`{"metadata":{"finalizers":[%q,"example.com/theirs"]}}`, world.FinalizerSecret))
		b.remove(b.worker())
		Eventually(b.step).Should(BeNil())
		Expect(b.read(secret)).To(Succeed())
		Expect(secret.Finalizers).To(ConsistOf("example.com/theirs"))
	})

	It("asks for a lost kubeconfig only when MCM cannot go on without it", func() {
		deployment := b.mcm()
		deployment.Status = appsv1.DeploymentStatus{Replicas: 1, ReadyReplicas: 1}
		Expect(env.Client.Status().Update(b.ctx, deployment)).To(Succeed())
		for _, name := range []string{"cloud", "target", "shop-furrow-kubeconfig"} {
			b.remove(&corev1.Secret{ObjectMeta: b.named(name)})
		}
		b.remove(b.worker())
		Expect(b.pass()).To(waitBecause(v1alpha1.ReasonDeleting))
		deployment.Status.ReadyReplicas = 0
		Expect(env.Client.Status().Update(b.ctx, deployment)).To(Succeed())
		Expect(b.pass()).To(stallOn(v1alpha1.ReasonSecretMissing, "Secret target"))
	})

	It("names a foreign group that uses one of its classes", func() {
		foreign := &machinev1.MachineDeployment{ObjectMeta: b.named("borrower"), Spec: b.groups()[0].Spec}
		foreign.Spec.Selector.MatchLabels["name"], foreign.Spec.Template.Labels["name"] = "borrower", "borrower"
		b.create(foreign)
		b.remove(b.worker())
		Eventually(b.pass).Should(waitBecause(v1alpha1.ReasonDeleting, "MachineDeployment borrower", "Orphan"))
		b.remove(foreign)
		Eventually(b.step).Should(BeNil())
	})

	It("lists the VMs that a deleted namespace leaves behind", func() {
		b.remove(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: b.key.Namespace}})
		b.remove(b.worker())
		Expect(b.pass()).To(stallOn(v1alpha1.ReasonNamespaceTerminating, b.machines()[0].Spec.ProviderID))
		b.edit(policy(v1alpha1.DeletionPolicyOrphan))
		Eventually(b.pass).Should(BeNil())
		Expect(b.machines()).To(ConsistOf(HaveField("Finalizers", BeEmpty())))
	})

	It("frees a set in a deleted namespace though its first write to it is overtaken", func() {
		var sets machinev1.MachineSetList
		Expect(env.Client.List(b.ctx, &sets, client.InNamespace(b.key.Namespace))).To(Succeed())
		for _, object := range []client.Object{&sets.Items[0], &b.groups()[0]} {
			object.SetFinalizers([]string{world.FinalizerManager})
			Expect(env.Client.Update(b.ctx, object)).To(Succeed())
		}
		b.remove(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: b.key.Namespace}})
		b.remove(b.worker())
		b.remove(&b.groups()[0])
		b.edit(policy(v1alpha1.DeletionPolicyOrphan))
		b.beforeWrite = func(object client.Object) {
			if set, isSet := object.(*machinev1.MachineSet); isSet {
				b.beforeWrite = nil
				b.remove(set.DeepCopy()) // As the garbage collector does.
			}
		}
		Eventually(b.pass).Should(BeNil())
		Expect(env.Client.List(b.ctx, &sets, client.InNamespace(b.key.Namespace))).To(Succeed())
		Expect(sets.Items).To(BeEmpty())
	})
})
