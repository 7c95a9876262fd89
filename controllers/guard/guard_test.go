package guard

import (
	"context"
	"fmt"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus/testutil"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	policyv1beta1 "k8s.io/api/policy/v1beta1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/guard/internal/decide"
)

var _ = Describe("An eviction", func() {
	var a *app
	BeforeEach(func() { a = newApp() })

	It("waits for a Ready replacement, with the pod's labels and the Deployment untouched", func() {
		started := testutil.ToFloat64(holdsTotal.WithLabelValues(stepStarted))
		pod := a.held()
		Expect(a.get(pod)).To(And(
			HaveField("Labels", pod.Labels),
			HaveField("Annotations", And(
				HaveKeyWithValue("example.com/note", "mine"),
				HaveKeyWithValue(v1alpha1.AnnotationHeldSince, testTime.Now().UTC().Format(time.RFC3339)),
			)),
		))
		a.pending()
		Expect(a.evict(pod)).To(beRefused("replacement from Deployment web"))
		Expect(testutil.ToFloat64(holdsTotal.WithLabelValues(stepStarted))).To(Equal(started + 1))
		Eventually(func() float64 { return testutil.ToFloat64(heldPods.WithLabelValues("Waiting")) }).Should(Equal(1.0))

		replacement := a.startOn(a.fresh)
		Eventually(a.get).WithArguments(pod).ShouldNot(HaveField("Annotations", HaveKey(v1alpha1.AnnotationHeldSince)))
		a.drain(pod)
		a.expectOnly(replacement)
		a.expectEvent(decide.WaitingForReplacement, "web")
		a.expectEvent(decide.ReplacementReady, "")
		Expect(api.AppsV1().Deployments(a.namespace).Get(a.ctx, "web", metav1.GetOptions{})).To(HaveField("Generation", int64(1)))
	})

	It("is held as policy/v1beta1 too", func() {
		pod := a.deploy(a.old)[0]
		a.cordon()
		Expect(api.PolicyV1beta1().Evictions(a.namespace).Evict(a.ctx, &policyv1beta1.Eviction{
			ObjectMeta: metav1.ObjectMeta{Namespace: a.namespace, Name: pod.Name},
		})).To(beHeld())
	})

	It("is held although the guard's view has missed the cordon", func() {
		pod := a.deploy(a.old)[0]
		replicas[0].stop()
		DeferCleanup(replicas[0].start)
		a.cordon()
		// Its context is cancelled too, as that of a request in flight at shutdown is.
		ctx, cancel := context.WithCancel(a.ctx)
		cancel()
		Expect(replicas[0].Handle(ctx, a.request(pod, `{"apiVersion":"policy/v1beta1"}`)).Result.Code).To(BeEquivalentTo(429))
		a.pending()
	})

	It("holds both replicas of a node when they are asked for at once, and frees one for each replacement", func() {
		pods := a.deploy(a.old, a.old)
		a.cordon()
		var asking sync.WaitGroup
		for _, pod := range append(pods, pods...) {
			asking.Go(func() {
				defer GinkgoRecover()
				Expect(a.evict(pod)).To(beHeld())
			})
		}
		asking.Wait()
		Eventually(a.pods).Should(HaveLen(4))
		Eventually(replicas[0].view.Marked).Should(HaveLen(2))

		a.startOn(a.fresh)
		if pods[1].UID < pods[0].UID {
			pods[0], pods[1] = pods[1], pods[0]
		}
		Expect(a.evict(pods[1])).To(beHeld())
		a.drain(pods[0])
		Expect(a.evict(pods[1])).To(beHeld())
		a.startOn(a.fresh)
		a.drain(pods[1])
		Eventually(a.pods).Should(HaveLen(2))
	})

	It("passes from a node that is not cordoned", func() {
		Expect(a.evict(a.deploy(a.old)[0])).To(Succeed())
	})

	It("passes in a namespace that opts out", func() {
		a.patch(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: a.namespace}}, `{"metadata":{"annotations":{"furrow.dev/guard":"never"}}}`)
		pod := a.deploy(a.old)[0]
		a.cordon()
		Expect(a.evict(pod)).To(Succeed())
	})

	DescribeTable("changes nothing as a dry run",
		func(inQuery bool) {
			pod := a.deploy(a.old)[0]
			a.cordon()
			eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: a.namespace, Name: pod.Name}}
			var opts []client.SubResourceCreateOption
			if inQuery {
				opts = append(opts, client.DryRunAll)
			} else {
				eviction.DeleteOptions = &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
			}
			Expect(env.Client.SubResource("eviction").Create(a.ctx, pod, eviction, opts...)).To(beHeld())
			Expect(a.get(pod)).To(HaveField("ResourceVersion", pod.ResourceVersion))
		},
		Entry("in the query", true), Entry("in the delete options", false),
	)

	It("starts no hold when it is meant for another pod of that name", func() {
		pod := a.deploy(a.old)[0]
		a.cordon()
		Expect(env.Client.SubResource("eviction").Create(a.ctx, pod, &policyv1.Eviction{
			DeleteOptions: metav1.NewPreconditionDeleteOptions("other"),
		})).To(MatchError(ContainSubstring("UID")))
		a.expectOnly(pod)
	})

	It("is protected by default despite a typo, which an Event names", func() {
		a.deployment.Annotations[v1alpha1.AnnotationGuard] = "100%s"
		a.held()
		a.expectEvent(decide.InvalidAnnotation, `furrow.dev/guard="100%s"`)
	})

	Describe("is plain, with an Event that says why,", func() {
		plain := func(pod *corev1.Pod, reason decide.Reason, text string) {
			GinkgoHelper()
			a.cordon()
			Expect(a.evict(pod)).To(Succeed())
			a.expectEvent(reason, text)
		}

		It("for a StatefulSet", func() {
			spec := a.deployment.Spec
			a.create(&appsv1.StatefulSet{
				ObjectMeta: metav1.ObjectMeta{Name: "db"}, Spec: appsv1.StatefulSetSpec{Selector: spec.Selector, Template: spec.Template},
			})
			pod := a.startOn(a.old)
			a.awaitCordon(pod)
			plain(pod, decide.NotADeployment, "StatefulSet db")
		})

		It("for a Rollout, which it names in place of the ReplicaSet", func() {
			spec := a.deployment.Spec
			rollout := metav1.OwnerReference{APIVersion: "argoproj.io/v1alpha1", Kind: "Rollout", Name: "shop", UID: "rollout", Controller: new(true)}
			a.create(&appsv1.ReplicaSet{
				ObjectMeta: metav1.ObjectMeta{Name: "shop-1", OwnerReferences: []metav1.OwnerReference{rollout}},
				Spec:       appsv1.ReplicaSetSpec{Selector: spec.Selector, Template: spec.Template},
			})
			pod := a.startOn(a.old)
			a.awaitCordon(pod, HaveField("SetOwner", Not(BeNil())))
			plain(pod, decide.NotADeployment, "Rollout shop")
		})

		It("for Recreate", func() {
			a.deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
			plain(a.deploy(a.old)[0], decide.RecreateStrategy, "Recreate")
		})

		It("for a single-attach volume", func() {
			a.mount("shared", corev1.ReadWriteMany)
			a.mount("disk", corev1.ReadWriteOnce)
			plain(a.deploy(a.old)[0], decide.SingleAttachVolume, "volume disk")
		})

		It("for a request that the guard cannot read", func() {
			pod := a.deploy(a.old)[0]
			a.cordon()
			Expect(replicas[0].Handle(a.ctx, a.request(pod, `{"deleteOptions":7}`)).Allowed).To(BeTrue())
			Expect(replicas[0].Handle(a.ctx, admission.Request{}).Allowed).To(BeTrue())
			a.expectEvent(decide.GuardError, "reading the eviction")
			a.expectOnly(pod)
		})

		It("once a quota has refused the replacement for long enough", func() {
			pod := a.deploy(a.old)[0]
			quota := &corev1.ResourceQuota{
				ObjectMeta: metav1.ObjectMeta{Name: "one"},
				Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1")}},
			}
			a.create(quota)
			Eventually(func() error {
				return env.Client.Create(a.ctx, &corev1.Pod{
					ObjectMeta: metav1.ObjectMeta{Namespace: a.namespace, Name: "probe"}, Spec: a.deployment.Spec.Template.Spec,
				}, client.DryRunAll)
			}).Should(MatchError(ContainSubstring("exceeded quota")))
			a.cordon()
			Expect(a.evict(pod)).To(beHeld())
			for _, r := range replicas {
				Eventually(func() (decide.Situation, error) { return r.view.Observe(a.ctx, pod) }).
					Should(HaveField("Deployment.Status.Conditions", Not(BeEmpty())))
			}
			a.retryFor(pod, 3*time.Minute)
			a.drain(pod)
			a.expectEvent(decide.NoRoom, "exceeded quota")
		})

		It("at the hold's deadline, and the replacement keeps its head start", func() {
			pod := a.held()
			replacement := a.bind(a.fresh)
			for _, r := range replicas {
				Eventually(r.view.Pod).WithArguments(client.ObjectKeyFromObject(replacement)).Should(HaveField("Spec.NodeName", a.fresh.Name))
			}
			a.retryFor(pod, 10*time.Minute)
			a.drain(pod)
			a.expectEvent(decide.HoldTimedOut, "10m")
			a.expectOnly(replacement)
		})

		It("before the node is taken, without waiting for a retry", func() {
			a.deployment.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(60))
			pod := a.held()
			deadline := testTime.Now().Add(65 * time.Second).Format(time.RFC3339)
			a.patch(a.old, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.AnnotationDeadline, deadline))
			Eventually(a.get).WithArguments(pod).Should(HaveField("DeletionGracePeriodSeconds", HaveValue(BeEquivalentTo(60))))
			a.expectEvent(decide.NodeDeadline, "grace period")
		})
	})
})

func (a *app) request(pod *corev1.Pod, object string) admission.Request {
	return admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{
		Namespace: a.namespace, Name: pod.Name, Resource: metav1.GroupVersionResource{Version: "v1", Resource: "pods"},
		SubResource: "eviction", Object: runtime.RawExtension{Raw: []byte(object)},
	}}
}

func (a *app) mount(name string, mode corev1.PersistentVolumeAccessMode) {
	a.create(&corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{mode},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		},
	})
	pod := &a.deployment.Spec.Template.Spec
	pod.Volumes = append(pod.Volumes, corev1.Volume{
		Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}},
	})
}

// retryFor lets time pass while a drainer retries and is refused.
func (a *app) retryFor(pod *corev1.Pod, total time.Duration) {
	GinkgoHelper()
	const pause = 30 * time.Second
	for range total / pause {
		Expect(a.evict(pod)).To(beHeld())
		a.skip(pod, pause)
	}
}

var _ = It("names every setting that is out of range", func() {
	Expect(options{HoldTimeout: time.Second, RoomTimeout: time.Second, Linger: time.Hour}.validate()).To(Succeed())
	Expect(options{RoomTimeout: -time.Second, Linger: 2 * time.Hour}.validate()).
		To(MatchError(MatchRegexp(`(?s)hold-timeout.*room-timeout.*linger`)))
})
