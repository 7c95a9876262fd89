package autoscaler_test

import (
	"time"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var _ = suite.Story("the autoscaler stops and starts with its Worker", func(s *framework.Story) {
	worker := startWorker(s, time.Hour, s.AppPool("general", 1, 1, "north-a"))
	for _, stop := range []func(*v1alpha1.WorkerSpec, bool){
		func(spec *v1alpha1.WorkerSpec, stopped bool) { spec.Suspend = stopped },
		func(spec *v1alpha1.WorkerSpec, stopped bool) { spec.MachineController.Stopped = stopped },
		func(spec *v1alpha1.WorkerSpec, stopped bool) { spec.Hibernated = stopped },
	} {
		s.Edit(worker, func(w *v1alpha1.Worker) { stop(&w.Spec, true) })
		s.Eventually(autoscalerPods(s)).Should(BeEmpty())
		s.Edit(worker, func(w *v1alpha1.Worker) { stop(&w.Spec, false) })
		s.Await(worker, responsive)
	}
	s.Expect(s.Control.Delete(s.Ctx, worker)).To(Succeed())
	s.Eventually(autoscalerPods(s)).Should(BeEmpty())
})

var _ = suite.StoryAlone("an autoscaler without its rights says which it lacks", func(s *framework.Story) {
	var binding rbacv1.ClusterRoleBinding
	s.Expect(s.Target.Get(s.Ctx, client.ObjectKey{Name: "furrow-target-autoscaler"}, &binding)).To(Succeed())
	s.Expect(s.Target.Delete(s.Ctx, &binding)).To(Succeed())
	worker := s.DraftWorker(s.AppPool("general", 0, 1, "north-a"))
	worker.Spec.Autoscaler = &v1alpha1.Autoscaler{Mode: v1alpha1.AutoscalerManaged}
	s.Create(worker)
	s.Await(worker, framework.HaveCondition(v1alpha1.ConditionAutoscalerHealthy, metav1.ConditionFalse, v1alpha1.ReasonCrashing, "autoscaler.yaml", "list daemonsets"))

	binding.ResourceVersion = ""
	s.Expect(s.Target.Create(s.Ctx, &binding)).To(Succeed())
	s.Await(worker, responsive)
})
