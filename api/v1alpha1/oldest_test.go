package v1alpha1_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
)

func outputOf(ctx context.Context, program string, args ...string) []byte {
	GinkgoHelper()
	command := exec.CommandContext(ctx, program, args...)
	command.Stderr = GinkgoWriter
	output, err := command.Output()
	Expect(err).NotTo(HaveOccurred())
	return output
}

// installOnOldest has the server compile every rule of a manifest, and returns the kinds that it checked.
func installOnOldest(ctx context.Context, stream []byte) (kinds []string) {
	GinkgoHelper()
	objects, err := manifest.Decode[unstructured.Unstructured](stream)
	Expect(err).NotTo(HaveOccurred())
	for _, object := range objects {
		if object.GetNamespace() != "" {
			object.SetNamespace("default")
		}
		err := client.NewNamespacedClient(oldest.Client, "default").Create(ctx, object, client.DryRunAll, client.FieldValidation("Strict"))
		// Kinds of other projects, such as cert-manager's, are not installed here.
		if meta.IsNoMatchError(err) && !strings.HasSuffix(object.GroupVersionKind().Group, "k8s.io") {
			continue
		}
		// The server validates an object before it finds that it has one of that name.
		Expect(client.IgnoreAlreadyExists(err)).To(Succeed(), "%s %s", object.GetKind(), object.GetName())
		kinds = append(kinds, object.GetKind())
	}
	return kinds
}

var _ = Describe("The oldest Kubernetes", func() {
	It("is the one that the chart and the manual name", func() {
		version, err := discovery.NewDiscoveryClientForConfigOrDie(oldest.Config).ServerVersion()
		Expect(err).NotTo(HaveOccurred())
		Expect(os.ReadFile("../../config/charts/furrow/Chart.yaml")).To(ContainSubstring(fmt.Sprintf(`kubeVersion: ">=1.%s.0-0"`, version.Minor)))
		Expect(os.ReadFile("../../docs/install.md")).To(ContainSubstring(fmt.Sprintf("Kubernetes 1.%s or later", version.Minor)))
	})

	DescribeTable("takes the kustomize base", func(ctx SpecContext, base string) {
		kubectl := filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl")
		Expect(installOnOldest(ctx, outputOf(ctx, kubectl, "kustomize", "../../config/"+base))).
			To(ContainElements("CustomResourceDefinition", "ValidatingAdmissionPolicy", "ValidatingWebhookConfiguration"))
	}, Entry(nil, "default"), Entry(nil, "clusterapi"))

	It("takes the chart", func(ctx SpecContext) {
		Expect(os.Getenv("HELM")).NotTo(BeEmpty(), "HELM is not set: run the tests through make")
		chart := outputOf(ctx, os.Getenv("HELM"), "template", "furrow", "../../config/charts/furrow", "--set=clusterAPI.enabled=true,gardener.workerTypes={sim}")
		Expect(installOnOldest(ctx, chart)).To(ContainElements("Deployment", "ValidatingAdmissionPolicy", "ValidatingWebhookConfiguration"))
	})
})
