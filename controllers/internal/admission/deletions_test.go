package admission

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const allowDeletion = `[{"op": "add", "path": "/metadata/annotations", "value": {"furrow.dev/allow-deletion": "true"}}]`

var _ = Describe("Deleting", func() {
	var (
		u         *user
		worker    *v1alpha1.Worker
		namespace *corev1.Namespace
		stop      func()
	)
	BeforeEach(func(ctx context.Context) {
		u, stop = newUser(), serve(nil)
		worker, namespace = sample(ctx)
	})

	Describe("a namespace", func() {
		dryRun := func(ctx context.Context) error { return u.Delete(ctx, namespace, client.DryRunAll) }

		It("is refused until its Worker is gone, with no manager", func(ctx context.Context) {
			worker.Finalizers = []string{v1alpha1.Finalizer}
			Expect(u.Create(ctx, worker)).To(Succeed())
			stop()
			Eventually(dryRun).WithArguments(ctx).Should(refused("holds Worker shop", "delete the Worker first"))
			Expect(u.Delete(ctx, worker)).To(Succeed())
			Eventually(dryRun).WithArguments(ctx).Should(refused("wait until the Worker is gone"))
			Expect(u.patch(ctx, worker, `[{"op": "remove", "path": "/metadata/finalizers"}]`)).To(Succeed())
			Eventually(dryRun).WithArguments(ctx).Should(Succeed())
		})

		It("is refused for an External Worker too, whose MCM also runs there", func(ctx context.Context) {
			worker.Spec.MachineController.Mode = v1alpha1.MachineControllerExternal
			Expect(u.Create(ctx, worker)).To(Succeed())
			Eventually(dryRun).WithArguments(ctx).Should(refused("delete the Worker first"))
			Expect(u.patch(ctx, worker, `[{"op": "add", "path": "/spec/deletionPolicy", "value": "Forbid"}]`)).To(Succeed())
			Eventually(dryRun).WithArguments(ctx).Should(refused("deletionPolicy is Forbid"))
		})
	})

	It("a CRD is let through by a webhook that cannot read", func(ctx context.Context) {
		stop()
		serve(unreachable)
		Expect(u.Delete(ctx, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "workers.furrow.dev"}}, client.DryRunAll)).To(Succeed())
		Expect(u.warnings).To(ConsistOf(ContainSubstring("could not look for Workers")))
	})

	DescribeTable("a CRD is refused while there is a Worker",
		func(ctx context.Context, name string) {
			Expect(u.Create(ctx, worker)).To(Succeed())
			crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}}
			Expect(u.Delete(ctx, crd, client.DryRunAll)).To(MatchError(ContainSubstring("delete every Worker first")))
		},
		Entry("for Workers", "workers.furrow.dev"),
		Entry("for Machines", "machines.machine.sapcloud.io"),
	)

	It("a CRD of Cluster API's kinds is refused only while a Cluster has a Worker", func(ctx context.Context) {
		remove := func(plural string) error {
			crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: plural + "." + infrav1.GroupVersion.Group}}
			return u.Delete(ctx, crd, client.DryRunAll)
		}
		Expect(u.Create(ctx, worker)).To(Succeed())
		Expect(remove("furrowmachinepools")).To(Succeed())
		worker.Labels = map[string]string{infrav1.LabelCluster: "shop"}
		Expect(u.Update(ctx, worker)).To(Succeed())
		Expect(remove("furrowmachinepools")).To(MatchError(ContainSubstring("belongs to a Cluster")))
		Expect(remove("furrowclusters")).To(MatchError(ContainSubstring("belongs to a Cluster")))
		Expect(remove("furrowmachinepooltemplates")).To(Succeed())
	})

	Describe("a Worker with deletionPolicy Forbid", func() {
		forbidden := MatchError(ContainSubstring("spec.deletionPolicy is Forbid"))
		BeforeEach(func(ctx context.Context) {
			worker.Spec.DeletionPolicy = v1alpha1.DeletionPolicyForbid
			Expect(u.Create(ctx, worker)).To(Succeed())
			Eventually(func() error { return u.Delete(ctx, worker, client.DryRunAll) }).Should(forbidden)
		})

		It("is refused without a manager, also as part of a collection", func(ctx context.Context) {
			stop()
			Expect(u.Delete(ctx, worker)).To(forbidden)
			Expect(u.DeleteAllOf(ctx, &v1alpha1.Worker{}, client.InNamespace(namespace.Name))).To(forbidden)
		})

		It("works once the policy is changed", func(ctx context.Context) {
			Expect(u.patch(ctx, worker, `[{"op": "add", "path": "/spec/deletionPolicy", "value": "Orphan"}]`)).To(Succeed())
			Expect(u.Delete(ctx, worker)).To(Succeed())
		})

		It("works in a namespace that is already going", func(ctx context.Context) {
			stop()
			Expect(u.patch(ctx, namespace, allowDeletion)).To(Succeed())
			Expect(u.Delete(ctx, namespace)).To(Succeed())
			Eventually(func() error { return u.Delete(ctx, worker) }).Should(Succeed())
		})
	})
})
