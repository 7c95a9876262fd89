package target_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var roomForPods = resource.MustParse("110")

func withClaim(pod *corev1.Pod) {
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pod.Name}}}}
}

func withGrace(seconds int64) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = &seconds }
}

func tolerating(toleration corev1.Toleration) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Spec.Tolerations = []corev1.Toleration{toleration} }
}

func markedAsHeld(pod *corev1.Pod) {
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.AnnotationHeldSince, "2026-01-01T00:00:00Z")
}

var _ = Describe("A drain", func() {
	var s *site
	BeforeEach(func(ctx context.Context) { s = newSite(ctx) })
	deleted := func(ctx context.Context, pod *corev1.Pod) bool { return reread(ctx, pod).DeletionTimestamp != nil }
	obstacle := func(kind target.ObstacleKind, text string) OmegaMatcher {
		return HaveField("Pods", ConsistOf(HaveField("Obstacle", And(HaveField("Kind", kind), HaveField("Text", ContainSubstring(text))))))
	}
	evict := target.Drain{Method: target.Evict}

	It("cordons, evicts, and leaves the pods of DaemonSets", func(ctx context.Context) {
		web := s.addPod(ctx, "web")
		agent := s.addPod(ctx, "agent", func(pod *corev1.Pod) {
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "agent", UID: "agent", Controller: new(true)}}
		})
		Expect(s.drain(ctx, evict)).To(And(HaveField("Cordoned", true), HaveField("Pods", HaveLen(1))))
		Expect([]bool{deleted(ctx, web), deleted(ctx, agent)}).To(Equal([]bool{true, false}))
	})

	It("changes nothing once the node may be another machine's", func(ctx context.Context) {
		web := s.addPod(ctx, "web")
		s.mayChange = false
		Expect(s.drain(ctx, target.Drain{Method: target.Abandon}).Cordoned).To(BeFalse())
		Expect(deleted(ctx, web)).To(BeFalse())
	})

	DescribeTable("moves pods with a claim", func(ctx context.Context, method target.Method, together bool) {
		first, second := s.addPod(ctx, "a", withClaim), s.addPod(ctx, "b", withClaim)
		s.drain(ctx, target.Drain{Method: method})
		s.drain(ctx, target.Drain{Method: method})
		Expect([]bool{deleted(ctx, first), deleted(ctx, second)}).To(Equal([]bool{true, together}))
	}, Entry("one at a time", target.Evict, false), Entry("all at once in a hurry", target.EvictAtOnce, true))

	It("does not let a protected pod with a claim hold up the others", func(ctx context.Context) {
		s.addPod(ctx, "a", withClaim)
		s.addBudget(ctx, "a", "a", 0)
		second := s.addPod(ctx, "b", withClaim)
		s.drain(ctx, evict)
		Expect(deleted(ctx, second)).To(BeTrue())
	})

	DescribeTable("overrides a budget only when told to", func(ctx context.Context, drain target.Drain, urgent bool, grace int) {
		db := s.addPod(ctx, "db", withGrace(600))
		s.addBudget(ctx, "db", "db", 0)
		if urgent {
			drain.Urgent = []string{s.name + "/db"}
		}
		Expect(s.drain(ctx, drain)).To(obstacle(target.ShutBudget, s.name+"/db allows 0"))
		if grace == 0 {
			Expect(deleted(ctx, db)).To(BeFalse())
		} else {
			Expect(reread(ctx, db).DeletionGracePeriodSeconds).To(HaveValue(BeEquivalentTo(grace)))
		}
	},
		Entry("not by watching", target.Drain{}, false, 0),
		Entry("not by evicting", target.Drain{Method: target.EvictAtOnce}, false, 0),
		Entry("for an urgent pod", target.Drain{Method: target.EvictAtOnce}, true, 600),
		Entry("with the whole grace period", target.Drain{Method: target.Delete, MaxGrace: time.Hour}, false, 600),
		Entry("with a bounded one", target.Drain{Method: target.Delete, MaxGrace: 2 * time.Minute}, false, 120),
	)

	It("shortens a grace period under way, and removes the pod only when that is over", func(ctx context.Context) {
		slow := s.addPod(ctx, "slow", withGrace(3600))
		force := target.Drain{Method: target.Delete, MaxGrace: 2 * time.Minute}
		s.drain(ctx, evict)
		s.drain(ctx, force)
		Expect(s.drain(ctx, force).Pods).To(ConsistOf(HaveField("StopsBy", BeTemporally("~", time.Now().Add(2*time.Minute), time.Minute))))
		s.now = reread(ctx, slow).DeletionTimestamp.Add(target.StopMargin)
		Expect(s.drain(ctx, evict)).To(obstacle(target.NotStopped, "kubelet"))
		s.drain(ctx, force)
		Expect(env.Client.Get(ctx, client.ObjectKeyFromObject(slow), slow)).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})

	It("names two budgets that are both open", func(ctx context.Context) {
		s.addPod(ctx, "web")
		s.addBudget(ctx, "one", "web", 1)
		s.addBudget(ctx, "two", "web", 1)
		Expect(s.drain(ctx, evict)).To(And(obstacle(target.SeveralBudgets, "/two both select"), HaveField("ChangeError", "")))
	})

	It("names the finalizer of a stopped pod at once, whatever its grace period", func(ctx context.Context) {
		pod := s.addPod(ctx, "kept", withGrace(3600), func(pod *corev1.Pod) { pod.Finalizers = []string{"example.com/backup"} })
		s.drain(ctx, evict)
		Expect(s.drain(ctx, evict)).To(obstacle(target.NoObstacle, ""))
		s.setPhase(ctx, pod, corev1.PodSucceeded, corev1.ConditionFalse)
		Expect(s.drain(ctx, evict)).To(obstacle(target.Finalizer, "example.com/backup"))
	})

	It("quotes a webhook that refuses an eviction", func(ctx context.Context) {
		s.addPod(ctx, "vm")
		s.addBudget(ctx, "vm", "vm", 0)
		s.refuse("/eviction", 429, status(429, "TooManyRequests", `admission webhook "virt.example.com" denied the request: migrating`))
		Expect(s.drain(ctx, evict)).To(obstacle(target.Refused, "denied the request: migrating"))
	})

	DescribeTable("that has timed out spares a pod", func(ctx context.Context, guardAnswers bool) {
		web := s.addPod(ctx, "web", markedAsHeld)
		s.addBudget(ctx, "web", "web", 0)
		if guardAnswers {
			s.refuse("/eviction", 429, status(429, "TooManyRequests", `admission webhook "guard.furrow.dev" denied the request: Waiting`))
		}
		Expect(s.drain(ctx, target.Drain{Method: target.DeleteUnlessHeld, MaxGrace: time.Hour}).Pods).To(ConsistOf(HaveField("Held", guardAnswers)))
		Expect(deleted(ctx, web)).To(Equal(!guardAnswers))
	}, Entry("that the guard holds", true), Entry("but not one that only has the guard's annotation", false))

	DescribeTable("tells the scheduler that the node is full", func(ctx context.Context, change func(*corev1.Pod), full bool) {
		if change != nil {
			s.addPod(ctx, "web", change)
		}
		s.drain(ctx, evict)
		Expect(reread(ctx, s.node).Status.Allocatable.Pods().IsZero()).To(Equal(full))
	},
		Entry("when it is empty", nil, true),
		Entry("for a pod that tolerates everything", tolerating(corev1.Toleration{Operator: corev1.TolerationOpExists}), true),
		Entry("for one that tolerates the cordon", tolerating(corev1.Toleration{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists}), true),
		Entry("not for one that tolerates another taint", tolerating(corev1.Toleration{Key: "gpu", Operator: corev1.TolerationOpExists}), false),
		Entry("not for one that names its node", func(pod *corev1.Pod) {
			pod.Spec.NodeName, pod.Spec.Tolerations = s.name, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		}, false),
	)

	It("waits for a pod that came late only while it serves, and never for one that keeps coming back", func(ctx context.Context) {
		s.addPod(ctx, "a-scheduled")
		pinned := s.addPod(ctx, "b-pinned", func(pod *corev1.Pod) { pod.Spec.NodeName = s.name })
		late := target.Drain{Method: target.Evict, Since: s.now.Add(-time.Minute)}
		Expect(s.drain(ctx, late).Pods).To(HaveExactElements(HaveField("Incidental", false), HaveField("Incidental", true)))
		Expect(s.drain(ctx, late).Pods).To(HaveEach(HaveField("Incidental", true)))
		Expect(deleted(ctx, pinned)).To(BeFalse())
	})
})
