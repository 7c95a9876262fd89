package stories_test

import (
	"io"
	"slices"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// runDatabase starts a pod that needs 40 s to save its data, and has a claim on a local volume, which MCM's driver does
// not know. It returns the pod's log, which ends with the pod or its VM.
func runDatabase(s *framework.Story, w *v1alpha1.Worker, name string) io.ReadCloser {
	size, modes := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")}, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	volume := s.Namespace + "-" + name
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}},
		Spec:       shell(w, `trap 'sleep 40; echo saved; sleep 2; exit' TERM; echo started; while :; do sleep 1; done`),
	}
	pod.Spec.TerminationGracePeriodSeconds = new(int64(90))
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}}}
	s.CreateInTarget(
		&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: volume}, Spec: corev1.PersistentVolumeSpec{
			Capacity: size, AccessModes: modes, PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/tmp"}},
		}},
		&corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: modes, VolumeName: volume, Resources: corev1.VolumeResourceRequirements{Requests: size},
		}},
		pod,
	)
	s.Eventually(podsOf(s, name)).Should(ConsistOf(beReadyPod()))
	output, err := targetAPI(s).CoreV1().Pods(s.Namespace).GetLogs(name, &corev1.PodLogOptions{Follow: true}).Stream(s.Ctx)
	s.Expect(err).NotTo(HaveOccurred())
	return output
}

func addBudget(s *framework.Story, app string, spec policyv1.PodDisruptionBudgetSpec) {
	spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
	s.CreateInTarget(&policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: app}, Spec: spec})
}

var _ = suite.Story("time-to-save", func(s *framework.Story) {
	w := newWorker(s, withNodes(1))
	s.AwaitReady(w)

	s.Logf("in a roll")
	evicted := runDatabase(s, w, "evicted")
	defer evicted.Close()
	s.Edit(w, withNextImage)
	s.Expect(io.ReadAll(evicted)).To(BeEquivalentTo("started\nsaved\n"))
	s.AwaitReady(w)

	s.Logf("in hibernation, behind a budget that never opens")
	forced := runDatabase(s, w, "forced")
	defer forced.Close()
	addBudget(s, "forced", policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(1))})
	s.Edit(w, func(w *v1alpha1.Worker) { w.Spec.Hibernated = true })
	s.Expect(io.ReadAll(forced)).To(BeEquivalentTo("started\nsaved\n"))
	s.AwaitReady(w)
})

// A real kubelet keeps undoing what tells the scheduler that its node is full.
var _ = suite.Story("tolerant-pods", func(s *framework.Story) {
	const replicas = 6
	w := newWorker(s, withNodes(1))
	s.AwaitReady(w)
	labels := map[string]string{"app": "dns"}
	spec := shell(w, `trap exit TERM; while :; do sleep 1; done`)
	spec.RestartPolicy, spec.Tolerations = corev1.RestartPolicyAlways, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	s.CreateInTarget(&appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "dns", Annotations: map[string]string{v1alpha1.AnnotationGuard: v1alpha1.GuardNever}},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(replicas)), Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec},
		},
	})
	serving := func() (count int) {
		pods, err := podsOf(s, "dns")()
		s.Expect(err).NotTo(HaveOccurred())
		vms := vmNames(s)
		for _, pod := range pods {
			if ready, _ := beReadyPod().Match(pod); ready && pod.DeletionTimestamp == nil && slices.Contains(vms, pod.Spec.NodeName) {
				count++
			}
		}
		return count
	}
	s.Eventually(serving).Should(Equal(replicas))
	addBudget(s, "dns", policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(1))})
	s.Edit(w, withNextImage)
	s.Eventually(func() bool {
		s.Expect(serving()).To(BeNumerically(">=", replicas-1))
		s.Expect(s.Control.Get(s.Ctx, client.ObjectKeyFromObject(w), w)).To(Succeed())
		return w.Status.ObservedGeneration == w.Generation && meta.IsStatusConditionTrue(w.Status.Conditions, v1alpha1.ConditionReady)
	}).Should(BeTrue())
})
