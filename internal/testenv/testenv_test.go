package testenv_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/testenv"
)

func TestEnv(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Test environment")
}

var _ = It("says what to do without KUBEBUILDER_ASSETS", func() {
	GinkgoT().Setenv("KUBEBUILDER_ASSETS", "")
	Expect(testenv.Start(testenv.Options{})).Error().To(MatchError(ContainSubstring("run the tests through make")))
})

var _ = It("serves Workers, and runs the controller manager and the scheduler on request", func(ctx SpecContext) {
	env, err := testenv.Start(testenv.Options{ControllerManager: true, Scheduler: true})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
	Expect(env.Client.List(ctx, &v1alpha1.WorkerList{})).To(Succeed())

	labels := map[string]string{"app": "web"}
	Expect(env.Client.Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "any"}}},
			},
		},
	})).To(Succeed())
	Eventually(func() ([]corev1.Pod, error) {
		var pods corev1.PodList
		err := env.Client.List(ctx, &pods)
		return pods.Items, err
	}, "3m", "250ms").Should(ConsistOf(HaveField("Status.Conditions", ContainElement(HaveField("Reason", corev1.PodReasonUnschedulable)))))
})
