package workloads_test

import (
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

const workloadStartTime = 30 * time.Second

var _ = suite.Story("lone-replica and same-node", func(s *framework.Story) {
	worker := startWorkloadWorker(s)
	guarded := []*servedApp{
		{name: "lone", replicas: 1, startTime: workloadStartTime},
		{name: "lone-with-budget", replicas: 1, startTime: workloadStartTime, minAvailable: 1},
		{name: "same-node", replicas: 2, startTime: workloadStartTime},
	}
	unguarded := []*servedApp{
		{name: "lone-unguarded", replicas: 1, startTime: workloadStartTime, annotations: unguardedApp},
		{name: "same-node-unguarded", replicas: 2, startTime: workloadStartTime, annotations: unguardedApp},
	}
	serveApps(s, append(guarded, unguarded...)...)

	rollWorkloadWorker(s, worker)
	s.Eventually(func() (*v1alpha1.Worker, error) {
		return worker, s.Control.Get(s.Ctx, s.Key(worker.Name), worker)
	}).Should(HaveField("Status.Pools", ConsistOf(HaveField("Blockers", And(
		Not(BeEmpty()), HaveEach(HaveField("Reason", v1alpha1.BlockerWaitingForReplacement)),
	)))))
	s.Logf("blockers: %+v", worker.Status.Pools[0].Blockers)
	for _, app := range guarded {
		app.expectNoOutage()
	}
	for _, app := range unguarded {
		app.expectOutage()
	}
	s.Eventually(s.VMs).Should(ConsistOf(HaveField("ImageVersion", "2.0")))
})

var _ = suite.Story("a drain's timeout spares a pod that the guard holds", func(s *framework.Story) {
	worker, app := startWorkloadWorker(s), &servedApp{name: "lone", replicas: 1, startTime: workloadStartTime}
	s.Edit(worker, func(w *v1alpha1.Worker) {
		w.Spec.Pools[0].Drain = v1alpha1.Drain{Timeout: v1alpha1.NewDuration(workloadStartTime / 2), OnTimeout: v1alpha1.DrainForce}
	})
	serveApps(s, app)
	rollWorkloadWorker(s, worker)
	app.expectHeld()
	app.expectNoOutage()
	s.AwaitReady(worker)
	var forced corev1.EventList
	s.Expect(s.Control.List(s.Ctx, &forced, client.InNamespace(s.Namespace), client.MatchingFields{"reason": "DrainForced"})).To(Succeed())
	s.Expect(forced.Items).To(BeEmpty())
})

// An eviction passes while no guard answers. In a cluster the second replica does; here both drainers stand still meanwhile.
var _ = suite.StoryAlone("lone-replica with the guard killed midway", func(s *framework.Story) {
	worker := startWorkloadWorker(s)
	apps := []*servedApp{
		{name: "lone", replicas: 1, startTime: workloadStartTime},
		{name: "lone-with-budget", replicas: 1, startTime: workloadStartTime, minAvailable: 1},
	}
	serveApps(s, apps...)

	rollWorkloadWorker(s, worker)
	for _, app := range apps {
		app.expectHeld()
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
		app.expectNoOutage()
	}
})

// startWorkloadWorker creates a pool of one node, which all of the story's pods therefore share.
func startWorkloadWorker(s *framework.Story) *v1alpha1.Worker {
	pool := v1alpha1.Pool{Name: "general", Zones: []string{"north-a"}, Minimum: 1, Maximum: 1}
	pool.MachineType = "small"
	pool.MachineImage = v1alpha1.MachineImage{Name: "linux", Version: "1.0"}
	pool.Labels = v1alpha1.Labels{workloadNodeKey: v1alpha1.LabelValue(s.Namespace)}
	pool.Taints = []v1alpha1.Taint{{Key: workloadNodeKey, Value: v1alpha1.LabelValue(s.Namespace), Effect: corev1.TaintEffectNoSchedule}}
	worker := &v1alpha1.Worker{ObjectMeta: metav1.ObjectMeta{Name: "shop"}, Spec: v1alpha1.WorkerSpec{
		Type: "sim", ClusterID: s.Namespace, Region: "north", Pools: []v1alpha1.Pool{pool},
		KubeconfigSecretRef: &v1alpha1.KubeconfigReference{Name: sandbox.KubeconfigSecret},
	}}
	s.Create(worker)
	return worker
}

func rollWorkloadWorker(s *framework.Story, worker *v1alpha1.Worker) {
	patch := `[{"op":"replace","path":"/spec/pools/0/machineImage/version","value":"2.0"}]`
	s.Expect(s.Control.Patch(s.Ctx, worker, client.RawPatch(types.JSONPatchType, []byte(patch)))).To(Succeed())
}
