package admission

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/actuator"
	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/internal/testenv"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/sim"
)

// The keeper counts the Workers of a whole cluster, so it gets an API server of its own. Nothing else is installed there.
var _ = It("The keeper's policies last as long as there are machines to lose", func(ctx context.Context) {
	own, err := testenv.Start(testenv.Options{CRDPaths: []string{"../../../config/clusterapi/crd"}})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(own.Stop)
	admin := own.Client
	install(ctx, admin, config.RBAC())
	impersonating := rest.CopyConfig(own.Config)
	impersonating.Impersonate.UserName = "system:serviceaccount:furrow-system:furrow-manager"
	account, err := client.New(impersonating, client.Options{Scheme: own.Scheme})
	Expect(err).NotTo(HaveOccurred())
	// pass returns the resource versions of the keeper's policies.
	pass := func() (versions []string) {
		GinkgoHelper()
		Eventually(func() error {
			_, err := keeper{writer: account, reader: account}.Reconcile(ctx, reconcile.Request{})
			return err
		}).Should(Succeed())
		var policies admissionregistrationv1.ValidatingAdmissionPolicyList
		Expect(admin.List(ctx, &policies, client.HasLabels{labelKept})).To(Succeed())
		for _, policy := range policies.Items {
			versions = append(versions, policy.ResourceVersion)
		}
		return versions
	}
	crd := func(name string) client.Object {
		return &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}}
	}
	deleteCRD := func(name string) error { return admin.Delete(ctx, crd(name), client.DryRunAll) }
	const pools = "furrowmachinepools.infrastructure.cluster.x-k8s.io"
	Expect(pass()).To(BeEmpty())

	By("a Worker brings them, and a second pass writes nothing")
	worker := &v1alpha1.Worker{}
	Expect(yaml.Unmarshal(config.Sample(), worker)).To(Succeed())
	worker.Namespace = metav1.NamespaceDefault
	Expect(admin.Create(ctx, worker)).To(Succeed())
	first := pass()
	Expect(first).To(HaveLen(5))
	Expect(pass()).To(Equal(first))
	for _, name := range []string{"workers.furrow.dev", "machines.machine.sapcloud.io", "machinesets.machine.sapcloud.io",
		"machinedeployments.machine.sapcloud.io", "machineclasses.machine.sapcloud.io"} {
		Eventually(deleteCRD).WithArguments(name).Should(refused("delete every Worker first", "allow-deletion=true"))
	}
	Expect(deleteCRD(pools)).To(Succeed())

	By("a Cluster's Worker brings one more")
	worker.Labels = map[string]string{infrav1.LabelCluster: "shop"}
	Expect(admin.Update(ctx, worker)).To(Succeed())
	Expect(pass()).To(HaveLen(6))
	Eventually(deleteCRD).WithArguments(pools).Should(refused("belongs to a Cluster"))
	Expect((&user{Client: admin}).patch(ctx, crd(pools), allowDeletion)).To(Succeed())
	Expect(deleteCRD(pools)).To(Succeed())

	By("they stay for orphaned machines, and go with the last")
	rendered, err := actuator.Render(worker, providers.NewRegistry(sim.Backend{}))
	Expect(err).NotTo(HaveOccurred())
	orphan := rendered[len(rendered)-1]
	Expect(admin.Create(ctx, orphan)).To(Succeed())
	Expect(admin.Delete(ctx, worker)).To(Succeed())
	Expect(pass()).To(Equal(first))
	Eventually(admin.Delete).WithArguments(ctx, orphan).Should(Succeed())
	Expect(pass()).To(BeEmpty())
	Eventually(deleteCRD).WithArguments("workers.furrow.dev").Should(Succeed())
})
