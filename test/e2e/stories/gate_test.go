package stories_test

import (
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/kubelet"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

func daemonSet(name, worker string, tolerations ...corev1.Toleration) *appsv1.DaemonSet {
	labels := map[string]string{"app": name}
	return &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: appsv1.DaemonSetSpec{
		Selector:       &metav1.LabelSelector{MatchLabels: labels},
		UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			NodeSelector: map[string]string{v1alpha1.LabelWorker: worker}, Tolerations: tolerations,
			Containers: []corev1.Container{{Name: "agent", Image: "sandbox.invalid/agent:v1"}},
		}},
	}}
}

var _ = suite.Story("slow-network", func(s *framework.Story) {
	w := newWorker(s, inFirstPool(func(p *v1alpha1.Pool) {
		p.StartupGate = &v1alpha1.StartupGate{DaemonSets: []v1alpha1.DaemonSetReference{
			{Namespace: v1alpha1.ObjectName(s.Namespace), Name: "cni"}, {Namespace: v1alpha1.ObjectName(s.Namespace), Name: "gpu"},
		}}
	}))
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerStartupGateInvalid, "cni does not exist"))
	cni := daemonSet("cni", w.Name)
	s.CreateInTarget(cni, daemonSet("gpu", "another-worker"))
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerStartupGateInvalid, "cni does not tolerate"))
	editCNI := func(change func(*corev1.PodTemplateSpec)) {
		patch := client.MergeFrom(cni.DeepCopy())
		change(&cni.Spec.Template)
		s.Expect(s.Target.Patch(s.Ctx, cni, patch)).To(Succeed())
	}
	editCNI(func(pod *corev1.PodTemplateSpec) {
		pod.Spec.Tolerations = []corev1.Toleration{{Key: v1alpha1.TaintStartupGate, Operator: corev1.TolerationOpExists}}
	})
	s.AwaitReady(w)
	old := machines(s)[0].Name

	editCNI(func(pod *corev1.PodTemplateSpec) {
		pod.Annotations = map[string]string{kubelet.StartTimeAnnotation: "90s"}
	})
	s.WatchBudget("general", 2, 1)
	s.Edit(w, withImage("2.0"))
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerStartupGate, s.Namespace+"/cni"))
	deploy(s, w, "web", 6, 0)
	s.Eventually(func(g Gomega) {
		// The network's state is read last, so that what was seen before it was seen while it was not Ready.
		var pods corev1.PodList
		g.Expect(s.Target.List(s.Ctx, &pods, client.InNamespace(s.Namespace), client.MatchingLabels{"app": "web"})).To(Succeed())
		all := machines(s)
		var network corev1.PodList
		g.Expect(s.Target.List(s.Ctx, &network, client.InNamespace(s.Namespace), client.MatchingLabels{"app": "cni"})).To(Succeed())
		readyOnNewNode := ContainElement(And(HaveField("Spec.NodeName", Not(Equal(old))),
			HaveField("Status.Conditions", ContainElement(And(HaveField("Type", corev1.PodReady), HaveField("Status", corev1.ConditionTrue))))))
		if up, _ := readyOnNewNode.Match(network.Items); !up {
			s.Expect(pods.Items).To(HaveEach(HaveField("Spec.NodeName", old)))
			s.Expect(all).To(HaveEach(HaveField("DeletionTimestamp", BeNil())))
		}
		g.Expect(network.Items).To(readyOnNewNode)
	}).WithPolling(time.Second).Should(Succeed())
	s.AwaitReady(w)
})
