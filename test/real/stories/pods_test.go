package stories_test

import (
	"io"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/traffic"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var _ = suite.Story("gate-and-job", func(s *framework.Story) {
	const agentStartTime = 30 * time.Second
	labels := map[string]string{"app": "agent"}
	s.CreateInTarget(&appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "agent"}, Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			NodeSelector: map[string]string{v1alpha1.LabelWorker: s.Namespace},
			Tolerations:  []corev1.Toleration{{Key: v1alpha1.TaintStartupGate, Operator: corev1.TolerationOpExists}},
			Containers:   []corev1.Container{traffic.Server(agentStartTime)},
		}},
	}})
	w := newWorker(s, withNodes(1), inPool(func(p *v1alpha1.Pool) {
		p.StartupGate = &v1alpha1.StartupGate{DaemonSets: []v1alpha1.DaemonSetReference{{Namespace: v1alpha1.ObjectName(s.Namespace), Name: "agent"}}}
	}))
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "sum"}, Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "sum"}}, Spec: shell(w, "echo $((6 * 7))"),
	}}}
	s.CreateInTarget(job)

	s.Await(w, framework.HaveBlocker(w.Spec.Pools[0].Name, v1alpha1.BlockerStartupGate))
	s.AwaitReady(w)
	agents, err := podsOf(s, "agent")()
	s.Expect(agents, err).To(ConsistOf(beReadyPod()))
	s.Eventually(func() (int32, error) {
		err := s.Target.Get(s.Ctx, s.Key(job.Name), job)
		return job.Status.Succeeded, err
	}).Should(BeEquivalentTo(1))

	pods, err := podsOf(s, "sum")()
	s.Expect(pods, err).To(HaveLen(1))
	s.Expect(targetAPI(s).CoreV1().Pods(s.Namespace).GetLogs(pods[0].Name, &corev1.PodLogOptions{}).DoRaw(s.Ctx)).To(BeEquivalentTo("42\n"))
	agentStarted := agents[0].Status.ContainerStatuses[0].State.Running.StartedAt
	s.Expect(pods[0].Status.StartTime.Time).To(BeTemporally(">=", agentStarted.Add(agentStartTime)), "the Job's pod must wait for the agent's probe")
})

var _ = suite.Story("grace-period", func(s *framework.Story) {
	w := newWorker(s, withNodes(1))
	s.AwaitReady(w)
	old := vmNames(s)[0]
	// MCM asks again every few seconds, so 45 s is longer than anything that it would take by chance.
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "slow-to-stop", Labels: map[string]string{"app": "slow-to-stop"}},
		Spec:       shell(w, `trap 'sleep 45; echo saved; sleep 2; exit' TERM; echo started; while :; do sleep 1; done`),
	}
	pod.Spec.TerminationGracePeriodSeconds = new(int64(120))
	s.CreateInTarget(pod)
	s.Eventually(podsOf(s, pod.Name)).Should(ConsistOf(beReadyPod()))
	output, err := targetAPI(s).CoreV1().Pods(s.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Follow: true}).Stream(s.Ctx)
	s.Expect(err).NotTo(HaveOccurred())
	defer output.Close()

	s.Edit(w, withNextImage)
	s.Expect(io.ReadAll(output)).To(BeEquivalentTo("started\nsaved\n"))
	s.AwaitReady(w)
	s.Expect(vmNames(s)).To(ConsistOf(Not(Equal(old))))
})
