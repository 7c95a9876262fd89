package workloads_test

import (
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

const workloadStartTime = 30 * time.Second

var unguardedApp = map[string]string{v1alpha1.AnnotationGuard: v1alpha1.GuardNever}

var _ = suite.Story("lone-replica and same-node", func(s *framework.Story) {
	worker := startWorkloadWorker(s)
	guarded := []*framework.App{
		{Name: "lone", Replicas: 1, StartTime: workloadStartTime},
		{Name: "lone-with-budget", Replicas: 1, StartTime: workloadStartTime, MinAvailable: 1},
		{Name: "same-node", Replicas: 2, StartTime: workloadStartTime},
	}
	unguarded := []*framework.App{
		{Name: "lone-unguarded", Replicas: 1, StartTime: workloadStartTime, Annotations: unguardedApp},
		{Name: "same-node-unguarded", Replicas: 2, StartTime: workloadStartTime, Annotations: unguardedApp},
	}
	s.Serve(append(guarded, unguarded...)...)

	rollWorkloadWorker(s, worker)
	s.Eventually(func() (*v1alpha1.Worker, error) {
		return worker, s.Control.Get(s.Ctx, s.Key(worker.Name), worker)
	}).Should(HaveField("Status.Pools", ConsistOf(HaveField("Blockers", And(
		Not(BeEmpty()), HaveEach(HaveField("Reason", v1alpha1.BlockerWaitingForReplacement)),
	)))))
	s.Logf("blockers: %+v", worker.Status.Pools[0].Blockers)
	for _, app := range guarded {
		app.ExpectNoOutage()
	}
	for _, app := range unguarded {
		app.ExpectOutage()
	}
	s.Eventually(s.VMs).Should(ConsistOf(HaveField("ImageVersion", "2.0")))
})

var _ = suite.Story("a drain's limits spare a pod that the guard holds", func(s *framework.Story) {
	worker, app := startWorkloadWorker(s), &framework.App{Name: "lone", Replicas: 1, StartTime: workloadStartTime}
	s.Serve(app)
	rollWorkloadWorker(s, worker)
	app.ExpectHeld()
	// The timeout comes only now. If it passed before the first eviction, there would be no hold to spare the pod.
	s.Edit(worker, func(w *v1alpha1.Worker) {
		w.Spec.Pools[0].Drain = v1alpha1.Drain{Timeout: v1alpha1.NewDuration(workloadStartTime / 2), OnTimeout: v1alpha1.DrainForce, MaxEvictRetries: new(int32(1))}
	})
	app.ExpectNoOutage()
	s.AwaitReady(worker)
	var forced corev1.EventList
	s.Expect(s.Control.List(s.Ctx, &forced, client.InNamespace(s.Namespace), client.MatchingFields{"reason": "DrainForced"})).To(Succeed())
	s.Expect(forced.Items).To(BeEmpty())
})

// An eviction passes while no guard answers. In a cluster the second replica does; here both drainers stand still meanwhile.
var _ = suite.StoryAlone("lone-replica with the guard killed midway", func(s *framework.Story) {
	worker := startWorkloadWorker(s)
	apps := []*framework.App{
		{Name: "lone", Replicas: 1, StartTime: workloadStartTime},
		{Name: "lone-with-budget", Replicas: 1, StartTime: workloadStartTime, MinAvailable: 1},
	}
	s.Serve(apps...)

	rollWorkloadWorker(s, worker)
	for _, app := range apps {
		app.ExpectHeld()
	}
	pods, err := s.MCMPods()
	s.Expect(pods, err).To(HaveLen(1))
	s.Freeze(&pods[0])
	s.Sandbox.StopManager()
	s.Sandbox.Component(sandbox.GuardComponent).Stop(0)
	restartGuard(s)
	s.Expect(s.Sandbox.StartManager()).To(Succeed())
	s.Annotate(s.Control, &pods[0], mcmpod.FrozenAnnotation, "false")
	for _, app := range apps {
		app.ExpectNoOutage()
	}
})

// startWorkloadWorker creates a pool of one node, which all of the story's pods therefore share.
func startWorkloadWorker(s *framework.Story) *v1alpha1.Worker {
	worker := s.DraftWorker(s.AppPool("general", 1, 1, "north-a"))
	s.Create(worker)
	return worker
}

func rollWorkloadWorker(s *framework.Story, worker *v1alpha1.Worker) {
	patch := `[{"op":"replace","path":"/spec/pools/0/machineImage/version","value":"2.0"}]`
	s.Expect(s.Control.Patch(s.Ctx, worker, client.RawPatch(types.JSONPatchType, []byte(patch)))).To(Succeed())
}
