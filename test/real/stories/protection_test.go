package stories_test

import (
	"slices"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var _ = suite.Story("long-job", func(s *framework.Story) {
	w := newWorker(s, withNodes(1), inPool(func(p *v1alpha1.Pool) { p.Minimum, p.Maximum = 2, 2 }))
	s.AwaitReady(w)
	// The job ends by itself, once the story gives it a label.
	job := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "job", Labels: map[string]string{"app": "job"}, Annotations: map[string]string{v1alpha1.AnnotationDoNotDisrupt: "true"}},
		Spec:       shell(w, `until grep -q finish /pod/labels; do sleep 1; done`),
	}
	job.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "pod", MountPath: "/pod"}}
	job.Spec.Volumes = []corev1.Volume{{Name: "pod", VolumeSource: corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{
		Items: []corev1.DownwardAPIVolumeFile{{Path: "labels", FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels"}}},
	}}}}
	s.CreateInTarget(job)
	s.Eventually(podsOf(s, "job")).Should(ConsistOf(beReadyPod()))
	s.Expect(s.Target.Get(s.Ctx, s.Key("job"), job)).To(Succeed())
	busy := job.Spec.NodeName
	idle := slices.DeleteFunc(vmNames(s), func(name string) bool { return name == busy })[0]
	s.WatchBudget("general", 3, 2)
	left := s.WatchDepartures(2)

	s.Edit(w, withNextImage)
	s.Await(w, And(framework.HaveBlocker("general", v1alpha1.BlockerProtected, busy, "/job"),
		HaveField("Status.UpToDate", int32(1)), HaveField("Status.Outdated", int32(1)), HaveField("Status.Terminating", int32(0))))
	s.Eventually(left.Names).Should(HaveExactElements(idle))
	s.Expect(s.Nodes()).To(ContainElement(And(HaveField("Name", busy), HaveField("Spec.Unschedulable", false))))
	s.Expect(podsOf(s, "job")()).To(ConsistOf(And(beReadyPod(), HaveField("DeletionTimestamp", BeNil()))))

	s.Logf("the job ends, and its pod keeps the annotation")
	patch := client.MergeFrom(job.DeepCopy())
	job.Labels["finish"] = "now"
	s.Expect(s.Target.Patch(s.Ctx, job, patch)).To(Succeed())
	s.AwaitReady(w)
	s.Eventually(left.Names).Should(HaveExactElements(idle, busy))
})
