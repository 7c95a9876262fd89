package guard

import (
	"cmp"
	"context"
	"os"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
)

func helmTemplate(args ...string) ([]byte, error) {
	helm := cmp.Or(os.Getenv("HELM"), "helm")
	args = append([]string{"template", "guard", "../../config/charts/furrow-guard", "--namespace", guardNamespace}, args...)
	return exec.Command(helm, args...).CombinedOutput()
}

func render[T any](args ...string) []*T {
	GinkgoHelper()
	stream, err := helmTemplate(args...)
	Expect(err).NotTo(HaveOccurred(), "%s", stream)
	objects, err := manifest.Decode[T](stream)
	Expect(err).NotTo(HaveOccurred())
	return objects
}

var _ = Describe("The chart", func() {
	It("holds exactly the roles and the webhook that these tests and the sandbox run under", func() {
		Expect(manifest.Decode[unstructured.Unstructured](config.Guard())).To(ConsistOf(render[unstructured.Unstructured](
			"-s", "templates/rbac.yaml", "-s", "templates/certificate.yaml", "-s", "templates/webhook.yaml",
		)))
	})

	DescribeTable("is accepted by the API server",
		func(ctx context.Context, args ...string) {
			for _, object := range render[unstructured.Unstructured](args...) {
				if object.GroupVersionKind().Group != "cert-manager.io" {
					// The server validates before it notices that an object exists.
					Expect(client.IgnoreAlreadyExists(env.Client.Create(ctx, object, client.DryRunAll, client.FieldValidation("Strict")))).To(Succeed())
				}
			}
		},
		Entry("by default"),
		Entry("with every option", "--set", "certManager.enabled=true,podLabels.a=b,podAnnotations.a=b,nodeSelector.a=b",
			"--set", "tolerations[0].operator=Exists,imagePullSecrets[0].name=pull", "--set-string", "excludedNamespaces={no,123}"),
	)

	It("runs two restricted pods apart, which the guard does not hold", func(ctx context.Context) {
		deployment := render[appsv1.Deployment]("-s", "templates/deployment.yaml")[0]
		Expect(deployment.Annotations).To(HaveKeyWithValue(v1alpha1.AnnotationGuard, v1alpha1.GuardNever))
		Expect(deployment.Spec.Replicas).To(HaveValue(BeEquivalentTo(2)))
		pod := deployment.Spec.Template.Spec
		Expect(pod.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution).To(ConsistOf(HaveField("TopologyKey", corev1.LabelHostname)))

		restricted := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			GenerateName: "restricted-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
		}}
		Expect(env.Client.Create(ctx, restricted)).To(Succeed())
		Expect(env.Client.Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: restricted.Name, Name: "guard"}, Spec: pod}, client.DryRunAll)).To(Succeed())
	})

	It("has the command's own defaults", func() {
		args := render[appsv1.Deployment]("-s", "templates/deployment.yaml")[0].Spec.Template.Spec.Containers[0].Args
		flags := NewCommand().Flags()
		Expect(flags.Parse(args[1:])).To(Succeed())
		for _, name := range []string{"hold-timeout", "room-timeout", "linger"} {
			Expect(flags.Lookup(name).Value.String()).To(Equal(flags.Lookup(name).DefValue), name)
		}
	})

	It("names a value that is wrong", func() {
		out, err := helmTemplate("--set", "linger=90")
		Expect(err).To(HaveOccurred())
		Expect(string(out)).To(ContainSubstring("linger"))
	})
})
