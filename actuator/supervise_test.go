package actuator_test

import (
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = Describe("An MCM that does nothing", func() {
	const stuckAfter = 200 * time.Millisecond
	var b *bench
	podOf := func(set string) *corev1.Pod {
		pod := &corev1.Pod{ObjectMeta: b.named(set + "-pod"), Spec: b.mcm().Spec.Template.Spec}
		pod.Labels = map[string]string{"app": "mcm", appsv1.DefaultDeploymentUniqueLabelKey: "abc"}
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: set + "-abc", UID: "set", Controller: new(true)}}
		return pod
	}
	BeforeEach(func() {
		b = newBench()
		deployment := b.ownMCM()
		deployment.Status = appsv1.DeploymentStatus{Replicas: 1, ReadyReplicas: 1}
		Expect(env.Client.Status().Update(b.ctx, deployment)).To(Succeed())
		b.create(podOf(deployment.Name))
		b.apply(func(w *v1alpha1.Worker) { w.Spec.MachineController.StuckAfter = v1alpha1.NewDuration(stuckAfter) })
	})
	pods := func() []corev1.Pod {
		b.pass()
		return listIn[corev1.PodList](b).Items
	}

	It("is restarted three times, however often Furrow is, and no other pod is touched", func() {
		b.create(podOf("neighbour"))
		for range 3 {
			Eventually(pods).Should(ConsistOf(HaveField("Name", "neighbour-pod")))
			Expect(b.events()).To(ContainElement(And(HavePrefix("Warning MachineControllerRestarted"), ContainSubstring("has no MachineSet"))))
			b.create(podOf("machine-controller-manager"))
			b.restart()
		}
		Eventually(b.pass).Should(stallOn(v1alpha1.ReasonRestartLimitReached, "shop-general-north-a"))
		b.restart()
		Consistently(b.pass, 2*time.Second, stuckAfter).Should(stallOn(v1alpha1.ReasonRestartLimitReached))
		Expect(pods()).To(HaveLen(2))

		b.settle()
		Expect(b.worker().Annotations).NotTo(HaveKey(v1alpha1.AnnotationRestarts))
	})

	DescribeTable("is not restarted", func(arrange func()) {
		arrange()
		b.restart()
		Consistently(pods, 2*time.Second, stuckAfter).Should(HaveLen(1))
	},
		Entry("at zero replicas", func() { b.patch(b.mcm(), `{"spec":{"replicas":0}}`) }),
		Entry("with stuckAfter 0s", func() { b.patch(b.worker(), `{"spec":{"machineController":{"stuckAfter":"0s"}}}`) }),
		Entry("while the Worker is suspended", func() {
			b.pass()
			b.patch(b.worker(), `{"spec":{"suspend":true}}`)
		}),
		Entry("after an outage of the API server", func() { b.options.RecoveredAt = time.Now }),
		Entry("while the target does not answer", func() {
			b.putSecret("target", "value", otherServer(http.StatusServiceUnavailable, `{}`))
			b.patch(b.worker(), `{"spec":{"kubeconfigSecretRef":{"name":"target"}}}`)
		}),
		Entry("while a container is young", func() {
			pod := &listIn[corev1.PodList](b).Items[0]
			started := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(time.Now().Add(time.Hour))}}
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "mcm", State: started}}
			Expect(env.Client.Status().Update(b.ctx, pod)).To(Succeed())
		}),
		Entry("when only the cache shows waiting work", func() {
			b.pass()
			b.options.Client = b.frozenCache()
			b.deliver()
		}),
	)
})
