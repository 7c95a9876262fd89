package guard

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/guard/internal/decide"
)

var _ = Describe("A hold", func() {
	var a *app
	BeforeEach(func() { a = newApp() })

	Describe("under the real disruption controller", func() {
		DescribeTable("meets a budget with the extra pod, and the held pod is not counted as unmanaged",
			func(minAvailable, maxUnavailable string, expected int) {
				a.budget(minAvailable, maxUnavailable)
				pod := a.held()
				replacement := a.startOn(a.fresh)
				Eventually(a.budgetStatus).Should(And(HaveField("CurrentHealthy", int32(2)), HaveField("ExpectedPods", int32(expected))))
				a.drain(pod)
				a.expectOnly(replacement)
				Expect(api.CoreV1().Events(a.namespace).List(a.ctx, metav1.ListOptions{FieldSelector: "reason=UnmanagedPods"})).
					To(HaveField("Items", BeEmpty()))
			},
			Entry("minAvailable 1", "1", "", 2),
			Entry("minAvailable 50%", "50%", "", 1),
			Entry("maxUnavailable 1", "", "1", 1),
		)

		DescribeTable("does not begin under a budget that means never",
			func(minAvailable, maxUnavailable string) {
				a.budget(minAvailable, maxUnavailable)
				pod := a.deploy(a.old)[0]
				a.cordon()
				Expect(a.evict(pod)).To(beRefused("disruption budget"))
				a.expectOnly(pod)
			},
			Entry("maxUnavailable 0", "", "0"), Entry("minAvailable 100%", "100%", ""),
		)

		It("is cancelled by such a budget", func() {
			pod := a.held()
			a.pending()
			a.budget("", "0")
			a.expectOnly(pod)
		})

		It("leaves a shut budget shut when it lapses, and opens it when room appears", func() {
			a.budget("1", "")
			pod := a.held()
			a.pending()
			a.retryFor(pod, 3*time.Minute)
			Expect(a.evict(pod)).To(beRefused("disruption budget"))
			Expect(a.get(pod)).NotTo(HaveField("Annotations", HaveKey(v1alpha1.AnnotationHeldSince)))
			replacement := a.startOn(a.fresh)
			a.drain(pod)
			a.expectOnly(replacement)
		})
	})

	Describe("leaves no stray pod", func() {
		It("when the node is uncordoned", func() {
			pod := a.held()
			a.pending()
			a.uncordon()
			a.expectOnly(pod)
			a.expectEvent(decide.HoldCancelled, "no longer cordoned")
		})

		It("when the drain stops and the replacement becomes Ready", func() {
			a.held()
			replacement := a.startOn(a.fresh)
			testTime.skip(45 * time.Second)
			a.expectOnly(replacement)
			a.expectEvent(decide.EvictedByGuard, "")
		})

		It("when the drain stops and there is no room", func() {
			pod := a.held()
			a.pending()
			testTime.skip(3 * time.Minute)
			a.expectOnly(pod)
		})

		It("when the drain stops and a budget stays shut", func() {
			a.budget("5", "")
			a.held()
			a.startOn(a.fresh)
			testTime.skip(2 * time.Minute)
			Eventually(a.pods).Should(ConsistOf(HaveField("Annotations", Not(HaveKey(decide.AnnotationHold)))))
		})

		It("when somebody removes the record", func() {
			pod := a.held()
			a.pending()
			a.patch(pod.DeepCopy(), `{"metadata":{"annotations":{"furrow.dev/hold":null}}}`)
			a.expectOnly(pod)
		})

		It("when a rollout replaces the ReplicaSet", func() {
			pod := a.held()
			a.pending()
			a.patch(a.deployment, `{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":1}},"template":{"metadata":{"labels":{"version":"2"}}}}}`)
			Eventually(a.pods).Should(ConsistOf(HaveField("UID", pod.UID), HaveField("Labels", HaveKey("version"))))
			Expect(a.evict(pod)).To(beHeld())
			replacement := a.startOn(a.fresh)
			a.drain(pod)
			a.expectOnly(replacement)
		})

		It("when the guard is down for a while", func() {
			pod := a.held()
			a.pending()
			for _, r := range replicas {
				r.stop()
			}
			a.uncordon()
			for _, r := range replicas {
				r.start()
			}
			a.expectOnly(pod)
		})

		It("when the Deployment is deleted, even with the guard down", func() {
			a.held()
			for _, r := range replicas {
				r.stop()
				DeferCleanup(r.start)
			}
			Expect(a.deleteDeployment()).To(Succeed())
			Eventually(a.pods).Should(BeEmpty())
		})
	})

	Describe("with linger", func() {
		inService := HaveField("Labels", HaveKey("app"))
		BeforeEach(func() {
			a.deployment.Annotations[v1alpha1.AnnotationLinger] = "90s"
			a.create(&corev1.Service{
				ObjectMeta: metav1.ObjectMeta{Name: "web"},
				Spec:       corev1.ServiceSpec{Selector: appLabels, Ports: []corev1.ServicePort{{Port: 80}}},
			})
		})

		It("leaves the Service after the replacement is Ready, and then keeps the pod for that long", func() {
			pod := a.held()
			Expect(a.get(pod)).To(inService)
			replacement := a.startOn(a.fresh)
			Eventually(a.get).WithArguments(pod).ShouldNot(inService)
			Expect(a.get(pod)).To(HaveField("Annotations", HaveKey(v1alpha1.AnnotationHeldSince)))
			a.retryFor(pod, 90*time.Second)
			a.drain(pod)
			a.expectOnly(replacement)
		})

		It("takes no more pods out of the Service than the budget allows", func() {
			a.budget("", "1")
			pods := a.deploy(a.old, a.old, a.fresh)
			a.cordon()
			Expect(a.evict(pods[0])).To(beHeld())
			Expect(a.evict(pods[1])).To(beHeld())
			a.expectEvent(decide.LingeringPod, "")
			a.expectEvent(decide.WaitingForBudget, "web")
			lingering := func() (n int) {
				for _, pod := range pods[:2] {
					now, err := a.get(pod)
					Expect(err).NotTo(HaveOccurred())
					if now.Labels["app"] == "" {
						n++
					}
				}
				return n
			}
			Consistently(lingering, 3*lookEvery).Should(Equal(1))
			a.startOn(a.fresh)
			Eventually(lingering).Should(Equal(2))
		})

		It("keeps the labels that a NetworkPolicy depends on", func() {
			a.create(&networkingv1.NetworkPolicy{
				ObjectMeta: metav1.ObjectMeta{Name: "fence"},
				Spec:       networkingv1.NetworkPolicySpec{PodSelector: metav1.LabelSelector{MatchLabels: appLabels}},
			})
			pod := a.held()
			a.startOn(a.fresh)
			a.expectEvent(decide.CannotLinger, "fence")
			Expect(a.get(pod)).To(inService)
			a.drain(pod)
		})
	})
})
