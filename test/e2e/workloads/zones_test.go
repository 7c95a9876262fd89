package workloads_test

import (
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var _ = suite.Story("rules about zones", func(s *framework.Story) {
	old := bootWorkloadNode(s, "old")
	bootWorkloadNodeIn(s, "b", "north-b")
	bootWorkloadNodeIn(s, "c", "north-c")
	app := func(name string, place func(*corev1.PodSpec, *metav1.LabelSelector)) *framework.App {
		return &framework.App{
			Name: name, Replicas: 3, StartTime: time.Second, Place: place, Annotations: map[string]string{v1alpha1.AnnotationGuard: v1alpha1.GuardAlways},
		}
	}
	apart := app("apart", func(pod *corev1.PodSpec, own *metav1.LabelSelector) {
		pod.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelTopologyZone, LabelSelector: own}},
		}}
	})
	spread := app("spread", func(pod *corev1.PodSpec, own *metav1.LabelSelector) {
		pod.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			TopologyKey: corev1.LabelTopologyZone, LabelSelector: own, MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule,
		}}
	})
	s.Serve(apart, spread)
	spare := bootWorkloadNode(s, "new")

	drainNode(s, old)
	apart.ExpectSettled()
	spread.ExpectSettled()
	s.Expect(apart.Pods()).To(ContainElement(HaveField("Spec.NodeName", spare)))
	// The end of roomTimeout has another message, and a spread leaves the replacement a place.
	s.Eventually(func() (messages []string, _ error) {
		var events corev1.EventList
		err := s.Target.List(s.Ctx, &events, client.InNamespace(s.Namespace), client.MatchingFields{"reason": "NoRoom"})
		for _, event := range events.Items {
			messages = append(messages, event.Message)
		}
		return messages, err
	}).Should(HaveEach(ContainSubstring("anti-affinity keeps the replacement out of zone north-a")))
})
