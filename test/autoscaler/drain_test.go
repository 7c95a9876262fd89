package autoscaler_test

import (
	"syscall"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// startScaleDown returns once the autoscaler drains a node whose lone pod the guard holds.
func startScaleDown(s *framework.Story, startTime time.Duration) (*v1alpha1.Worker, *framework.App) {
	worker := startWorker(s, 10*time.Second, s.AppPool("general", 1, 2, "north-a"))
	lone := &framework.App{Name: "lone", Replicas: 1, StartTime: startTime}
	first, second := &framework.App{Name: "first", Replicas: 1, CPUs: wholeNode}, &framework.App{Name: "second", Replicas: 1, CPUs: wholeNode}
	s.Serve(lone, first)
	s.Deploy(second)
	second.ExpectSettled()
	first.Scale(0)
	lone.ExpectHeld()
	return worker, lone
}

var _ = suite.Story("a scale-down waits for a pod that takes longer to start than the autoscaler's two minutes", func(s *framework.Story) {
	worker, lone := startScaleDown(s, 140*time.Second)
	lone.ExpectNoOutage()
	s.Eventually(s.Machines).Should(HaveLen(1))
	s.AwaitReady(worker)
})

func expectNodesFree(s *framework.Story) {
	s.Eventually(s.Nodes).Should(And(HaveLen(2), HaveEach(And(
		HaveField("Spec.Unschedulable", false), HaveField("Spec.Taints", Not(ContainElement(HaveField("Key", "ToBeDeletedByClusterAutoscaler")))),
	))))
}

// kill ends one process of the story's autoscaler pod, which the sandbox has started for it.
func kill(s *framework.Story, pod *corev1.Pod, word string) {
	found, err := framework.Processes(s.Sandbox.Path(), string(pod.UID), word)
	s.Expect(found, err).To(HaveLen(1))
	s.Expect(syscall.Kill(found[0].PID, syscall.SIGKILL)).To(Succeed())
}

var _ = suite.Story("both containers die in a scale-down", func(s *framework.Story) {
	worker, _ := startScaleDown(s, time.Minute)
	// The next autoscaler must not start the same scale-down again.
	s.Edit(worker, func(w *v1alpha1.Worker) { w.Spec.Autoscaler.ScaleDown.UnneededTime = v1alpha1.NewDuration(time.Hour) })
	pod := onlyPod(s)
	kill(s, pod, "autoscaler-server")
	kill(s, pod, "--cloud-provider=externalgrpc")
	expectNodesFree(s)
	s.Await(worker, responsive)
	s.Consistently(s.VMs, 20*time.Second).Should(HaveLen(2))
})

var _ = suite.Story("the autoscaler is switched off in a scale-down", func(s *framework.Story) {
	worker, _ := startScaleDown(s, time.Minute)
	s.Edit(worker, func(w *v1alpha1.Worker) { w.Spec.Autoscaler = nil })
	s.Eventually(autoscalerPods(s)).Should(BeEmpty())
	expectNodesFree(s)
	s.Consistently(s.VMs, 20*time.Second).Should(HaveLen(2))
})
