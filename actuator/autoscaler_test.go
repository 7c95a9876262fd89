package actuator_test

import (
	"context"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = Describe("A Managed autoscaler", func() {
	var b *bench
	deployment := func() (*appsv1.Deployment, error) {
		found := &appsv1.Deployment{ObjectMeta: b.named("furrow-autoscaler")}
		b.step()
		return found, b.read(found)
	}
	BeforeEach(func() {
		b = newBench()
		// The actuator learns the cluster's version from a watch, which it keeps only while it has a lifetime.
		lifetime, end := context.WithCancel(b.ctx)
		DeferCleanup(end)
		b.options.Lifetime = lifetime
		b.restart()
		b.apply(b.managed(), bounds(0, 1), func(w *v1alpha1.Worker) { w.Spec.Autoscaler = &v1alpha1.Autoscaler{Mode: v1alpha1.AutoscalerManaged} })
		Eventually(deployment).Should(HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(1))))
	})

	It("has the cluster's minor version, the chart's own server, and no token in the autoscaler's container", func() {
		server, err := discovery.NewDiscoveryClientForConfigOrDie(env.Config).ServerVersion()
		Expect(err).NotTo(HaveOccurred())
		chart, err := os.ReadFile("../config/charts/furrow/Chart.yaml")
		Expect(err).NotTo(HaveOccurred())
		_, rest, _ := strings.Cut(string(chart), "appVersion: ")
		Expect(deployment()).To(HaveField("Spec.Template.Spec", And(HaveField("AutomountServiceAccountToken", HaveValue(BeFalse())), HaveField("Containers", HaveExactElements(
			And(HaveField("Image", ContainSubstring("cluster-autoscaler:v1.%d.", version.MustParse(server.GitVersion).Minor())), HaveField("VolumeMounts", Not(ContainElement(HaveField("Name", "token"))))),
			HaveField("Image", HaveSuffix("/furrow:"+strings.Fields(rest)[0])),
		)))))
	})

	It("passes on the server's last words", func() {
		Expect(b.step()).To(has(v1alpha1.ConditionAutoscalerHealthy, metav1.ConditionFalse, v1alpha1.ReasonStarting))
		found, err := deployment()
		Expect(err).NotTo(HaveOccurred())
		pod := &corev1.Pod{ObjectMeta: b.named("autoscaler"), Spec: found.Spec.Template.Spec}
		pod.Labels = labels.Merge(found.Spec.Template.Labels, labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: "abc"})
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: found.Name + "-abc", UID: "set", Controller: new(true)}}
		b.create(pod)
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "server", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: "may not list jobs"}}}}
		Expect(env.Client.Status().Update(b.ctx, pod)).To(Succeed())
		Eventually(b.step).Should(has(v1alpha1.ConditionAutoscalerHealthy, metav1.ConditionFalse, v1alpha1.ReasonCrashing, "may not list jobs"))
	})

	DescribeTable("stops for", func(stop func(*v1alpha1.Worker)) {
		b.edit(stop)
		Eventually(deployment).Should(HaveField("Spec.Replicas", HaveValue(BeZero())))
	},
		Entry("hibernation", func(w *v1alpha1.Worker) { w.Spec.Hibernated = true }),
		Entry("suspend", func(w *v1alpha1.Worker) { w.Spec.Suspend = true }),
		Entry("a stopped MCM", func(w *v1alpha1.Worker) { w.Spec.MachineController.Stopped = true }),
	)

	It("goes with its condition when it is switched off", func() {
		b.edit(func(w *v1alpha1.Worker) { w.Spec.Autoscaler = nil })
		Eventually(func() error { _, err := deployment(); return err }).Should(MatchError(ContainSubstring("not found")))
		Eventually(b.step).Should(HaveField("Status.Conditions", Not(ContainElement(HaveField("Type", v1alpha1.ConditionAutoscalerHealthy)))))
	})
})
