package stories_test

import (
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/traffic"
	"github.com/furrow-dev/furrow/internal/sandbox/traffic/web"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// serve runs a server on the Worker's nodes, and sends it requests until the story ends.
func serve(s *framework.Story, w *v1alpha1.Worker, app *traffic.App, perSecond int) *traffic.App {
	app.Cluster, app.Namespace, app.Worker = s.Sandbox.Target, s.Namespace, w.Name
	s.Expect(app.Deploy(s.Ctx)).To(Succeed())
	s.Expect(app.StartLoad(s.Ctx, perSecond)).To(Succeed())
	return app
}

// settledCounts returns the counts once requests are being served, and none
// from before the call is still waiting for its timeout.
func settledCounts(s *framework.Story, app *traffic.App, atLeast int) (counts web.Counts) {
	var served int
	for _, pause := range []time.Duration{0, web.RequestTimeout} {
		time.Sleep(pause)
		s.Eventually(func() (_ int, err error) {
			counts, err = app.Counts(s.Ctx)
			return counts.Served(), err
		}).Should(BeNumerically(">", max(served, atLeast)))
		served = counts.Served()
	}
	s.Logf("%s: %s %q", app.Name, counts, counts.Failures)
	return counts
}

func expectNoFailure(s *framework.Story, app *traffic.App, atLeast int) {
	counts := settledCounts(s, app, atLeast)
	s.Expect(counts.Failed()).To(BeZero(), "%s: %s %q", app.Name, counts, counts.Failures)
	s.Expect([]int{counts.New.Served, counts.KeptAlive.Served}).To(HaveEach(BeNumerically(">", atLeast/4)))
}

var _ = suite.Story("under-load", func(s *framework.Story) {
	w := newWorker(s)
	s.AwaitReady(w)
	old := vmNames(s)
	s.Expect(old).To(HaveLen(3))
	guarded := serve(s, w, &traffic.App{Name: "guarded"}, 200)
	pair := serve(s, w, &traffic.App{Name: "pair", Replicas: 2}, 40)
	// This is the limit that docs/workloads.md states: no guard can end a connection in order for its server.
	abrupt := serve(s, w, &traffic.App{Name: "closes-idle-connections", ServerArgs: []string{"--close-idle"}}, 40)
	control := serve(s, w, &traffic.App{Name: "control", Annotations: map[string]string{v1alpha1.AnnotationGuard: v1alpha1.GuardNever}}, 40)
	s.Expect(control.Counts(s.Ctx)).To(HaveField("Failures", BeEmpty()), "the control must fail only because of the roll")

	s.Edit(w, withNextImage)
	s.AwaitReady(w)
	s.Expect(s.Nodes()).To(And(HaveLen(3), HaveEach(And(
		HaveField("Name", Not(BeElementOf(old))), HaveField("Status.NodeInfo.OSImage", "linux 1.1"),
		HaveField("Status.NodeInfo.ContainerRuntimeVersion", HavePrefix("containerd://")),
	))))
	expectNoFailure(s, guarded, 20_000)
	expectNoFailure(s, pair, 1_000)
	s.Expect(settledCounts(s, abrupt, 1_000)).To(And(HaveField("New.Failed", 0), HaveField("KeptAlive.Failed", BeNumerically(">", 0))))
	s.Expect(settledCounts(s, control, 0).Failed()).To(BeNumerically(">", 0))
})

var _ = suite.Story("own-upgrade", func(s *framework.Story) {
	w := newWorker(s, withNodes(2))
	s.AwaitReady(w)
	app := serve(s, w, &traffic.App{Name: "web"}, 80)
	seen := sets.New(vmNames(s)...)
	done := make(chan struct{})
	watched := make(chan struct{})
	s.Go(func() { // A VM lives for many seconds, so polling sees each.
		defer close(watched)
		for {
			select {
			case <-done:
				return
			case <-time.After(500 * time.Millisecond):
				seen.Insert(vmNames(s)...)
			}
		}
	})

	history := s.WatchPods() // A hold lasts for seconds only.
	s.Edit(w, withNextImage)
	s.Eventually(history).Should(ContainElement(HaveField("Annotations", HaveKey(v1alpha1.AnnotationHeldSince))))
	s.Logf("the guard holds the pod, and the upgrade begins")
	releases := s.Sandbox.Releases()
	s.Expect(releases).To(HaveLen(2))
	for _, release := range releases {
		s.Expect(s.Sandbox.Helm(s.Ctx, "upgrade", release, "--set", "image.tag=next")).To(Succeed())
	}
	for _, release := range releases {
		s.Eventually(func() ([]corev1.Pod, error) {
			// The manager's webhook fails closed, so an edit shows that one of its pods answers all along.
			s.Expect(s.Control.Patch(s.Ctx, w.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"deletionPolicy":"Forbid"}}`)), client.DryRunAll)).To(Succeed())
			var pods corev1.PodList
			err := s.Control.List(s.Ctx, &pods, client.InNamespace(release.Namespace))
			return pods.Items, err
		}).Should(And(HaveLen(2), HaveEach(And(beReadyPod(), HaveField("Spec.Containers", ConsistOf(HaveField("Image", HaveSuffix(":next"))))))))
	}
	s.Logf("both charts are upgraded")

	s.AwaitReady(w)
	close(done)
	<-watched
	s.Expect(s.VMs()).To(And(HaveLen(2), HaveEach(HaveField("ImageVersion", "1.1"))))
	s.Expect(sets.List(seen)).To(HaveLen(4), "two old machines and two new ones, and none redone")
	expectNoFailure(s, app, 2_000)
})
