package gardener_test

import (
	"context"
	"os"

	corev1 "github.com/gardener/gardener/pkg/apis/core/v1"
	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/controllermanager/controller/controllerregistration/controllerinstallation"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
	"github.com/furrow-dev/furrow/test/e2e/framework"
	"github.com/furrow-dev/furrow/test/interop/upstream"
)

var _ = It("is installed in a seed with Workers by Gardener's own controller, and uninstalled again", func(ctx context.Context) {
	registration, deployment := readStrictly[core.ControllerRegistration]("controller-registration.yaml"), readStrictly[corev1.ControllerDeployment]("controller-deployment.yaml")
	registration.Finalizers = []string{"core.gardener.cloud/controllerregistration"}
	seed := &core.Seed{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: core.SeedSpec{Provider: core.SeedProvider{Type: "aws"}}}
	provider := &core.ControllerRegistration{ObjectMeta: metav1.ObjectMeta{Name: "provider-aws"}}
	for _, kind := range []string{"ControlPlane", "Infrastructure", "Worker"} {
		provider.Spec.Resources = append(provider.Spec.Resources, core.ControllerResource{Kind: kind, Type: "aws"})
	}
	garden := fakeGarden(seed, provider, &registration, &deployment)
	reconciler := &controllerinstallation.Reconciler{
		APIReader: garden, Client: garden, Kind: controllerinstallation.SeedKind, NewTargetObjectFunc: func() client.Object { return &core.Seed{} },
	}
	// gardenlet marks an installation as required, and so keeps it, while its seed has an object that the registration lists.
	installed := func() (names []string) {
		Expect(reconciler.Reconcile(ctx, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(seed)})).To(BeZero())
		var installations core.ControllerInstallationList
		Expect(garden.List(ctx, &installations)).To(Succeed())
		for _, installation := range installations.Items {
			var of core.ControllerRegistration
			Expect(garden.Get(ctx, client.ObjectKey{Name: installation.Spec.RegistrationRef.Name}, &of)).To(Succeed())
			if names = append(names, of.Name); len(of.Spec.Resources) > 0 {
				installation.Status.Conditions = []core.Condition{{Type: core.ControllerInstallationRequired, Status: core.ConditionTrue}}
				Expect(garden.Update(ctx, &installation)).To(Succeed())
			}
		}
		return names
	}
	Expect(installed()).To(ConsistOf("provider-aws", "furrow"))
	Expect(garden.Delete(ctx, &registration)).To(Succeed())
	Expect(installed()).To(ConsistOf("provider-aws"))
})

// fakeGarden has no API server, since the garden's kinds need Gardener's own.
func fakeGarden(seed *core.Seed, objects ...client.Object) client.Client {
	domain := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"namespace": "garden", "name": "domain"}}}
	seed.Spec.DNS.Internal = &core.SeedDNSProviderConfig{Type: "unmanaged", Domain: "example.com"}
	reference := &seed.Spec.DNS.Internal.CredentialsRef
	reference.APIVersion, reference.Kind, reference.Namespace, reference.Name = "v1", "Secret", "garden", "domain"
	none := func(client.Object) []string { return nil }
	return fake.NewClientBuilder().WithScheme(kubernetes.GardenScheme).WithObjects(append(objects, seed, domain)...).
		WithIndex(&core.BackupBucket{}, "spec.seedName", none).WithIndex(&core.BackupEntry{}, "spec.seedName", none).
		WithIndex(&core.Shoot{}, "spec.seedName", none).WithIndex(&core.Shoot{}, "status.seedName", none).Build()
}

// A CRD stands in for Gardener's API server, which takes the same policies.
var _ = suite.Story("the garden refuses in-place updates", func(s *framework.Story) {
	s.Create(&apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "shoots." + core.GroupName},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: core.GroupName, Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Shoot", Plural: "shoots"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{Name: "v1beta1", Served: true, Storage: true, Schema: &apiextensionsv1.CustomResourceValidation{
				OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
			}}},
		},
	})
	config := rest.CopyConfig(firstSeed.Config)
	config.ContentType = "application/json" // A CRD takes no protobuf.
	garden, err := client.New(config, client.Options{Scheme: kubernetes.GardenScheme})
	s.Expect(err).NotTo(HaveOccurred())
	shoot := func(name, cloud string, strategy core.MachineUpdateStrategy) *core.Shoot {
		pool := upstream.Pool("cpu", 1, 1)
		pool.UpdateStrategy = &strategy
		return &core.Shoot{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: name}, Spec: core.ShootSpec{Provider: core.Provider{Type: cloud, Workers: []core.Worker{pool}}}}
	}
	earlier := shoot("earlier", "aws", core.AutoInPlaceUpdate)
	s.Eventually(func() error { return garden.Create(s.Ctx, earlier) }).Should(Succeed())

	content, err := os.ReadFile(configDir + "/gardener/refuse-in-place.yaml")
	s.Expect(err).NotTo(HaveOccurred())
	policy, err := manifest.Decode[unstructured.Unstructured](content)
	s.Expect(err).NotTo(HaveOccurred())
	s.Create(policy[0], policy[1])
	s.Eventually(func() error {
		return garden.Create(s.Ctx, shoot("new", "aws", core.ManualInPlaceUpdate), client.DryRunAll)
	}).
		Should(MatchError(ContainSubstring("pool cpu asks for in-place updates")))
	s.Expect(garden.Create(s.Ctx, shoot("rolling", "aws", core.AutoRollingUpdate))).To(Succeed())
	s.Expect(garden.Create(s.Ctx, shoot("elsewhere", "gcp", core.AutoInPlaceUpdate))).To(Succeed())
	earlier.Spec.Purpose = new(core.ShootPurposeTesting)
	s.Expect(garden.Update(s.Ctx, earlier)).To(Succeed())
})
