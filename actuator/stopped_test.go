package actuator_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = DescribeTable("A Worker that hibernates, with a pod of MCM that is", func(phase corev1.PodPhase, want OmegaMatcher) {
	b := newBench()
	b.apply(b.managed(), bounds(0, 0))
	b.settle()
	deployment := b.mcm()
	pod := &corev1.Pod{ObjectMeta: b.named("mcm"), Spec: deployment.Spec.Template.Spec}
	pod.Labels = labels.Merge(deployment.Spec.Template.Labels, labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: "abc"})
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: deployment.Name + "-abc", UID: "set", Controller: new(true)}}
	b.create(pod)
	pod.Status.Phase = phase
	Expect(env.Client.Status().Update(b.ctx, pod)).To(Succeed())

	b.edit(func(w *v1alpha1.Worker) { w.Spec.Hibernated = true })
	Eventually(func() int32 {
		b.step()
		return *b.mcm().Spec.Replicas
	}).Should(BeZero())
	b.restart() // A new manager writes its status at once.
	Expect(b.step()).To(want)
},
	Entry("evicted", corev1.PodFailed, has(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonHibernated)),
	Entry("ended by its node's shutdown", corev1.PodSucceeded, has(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonHibernated)),
	Entry("running", corev1.PodRunning, waitBecause(v1alpha1.ReasonHibernating, "MCM's pod")),
	Entry("on a node that does not report", corev1.PodUnknown, waitBecause(v1alpha1.ReasonHibernating, "MCM's pod")),
)
