package autoscaler_test

import (
	"time"

	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// startCanary begins a roll that stays at its canary, and returns that machine's name once it has a VM.
func startCanary(s *framework.Story, worker *v1alpha1.Worker) (name string) {
	s.Edit(worker, func(w *v1alpha1.Worker) {
		w.Spec.Pools[0].Rollout.Canary = &v1alpha1.Canary{Soak: v1alpha1.NewDuration(time.Hour)}
		w.Spec.Pools[0].MachineImage.Version = "2.0"
	})
	var canary cloud.VM
	s.Eventually(s.VMs).Should(ContainElement(HaveField("ImageVersion", "2.0"), &canary))
	return canary.Name
}

var soaking = framework.HaveBlocker("general", v1alpha1.BlockerCanarySoaking, "soaks until")

var _ = suite.Story("busy-roll", func(s *framework.Story) {
	// The surge boots and idles for longer than the autoscaler lets a node be unneeded.
	s.SetSim("bootTime", "15s")
	worker, app := startWorker(s, 10*time.Second, s.AppPool("general", 2, 6, "north-a", "north-b")), &framework.App{Name: "web", Replicas: 3, CPUs: wholeNode}
	s.Deploy(app)
	app.ExpectSettled()
	s.AwaitReady(worker)
	h := watchHistory(s)
	// The pods never need more than 5 nodes, or fewer than 3, and the surge is 1.
	s.WatchBudget("general", 6, 3)
	comeAndGo := func(counts ...int32) {
		for _, replicas := range counts {
			app.Scale(replicas)
			app.ExpectSettled()
		}
	}

	canary := startCanary(s, worker)
	comeAndGo(5, 3)
	s.Await(worker, soaking)
	s.Eventually(s.Machines).Should(HaveLen(3))
	s.Expect(h.names(marked)()).To(And(Not(BeEmpty()), Not(ContainElement(canary))))

	s.Edit(worker, func(w *v1alpha1.Worker) { w.Spec.Pools[0].Rollout.Canary.Soak = v1alpha1.NewDuration(time.Second) })
	comeAndGo(5, 4)
	s.Eventually(s.VMs).Should(And(HaveLen(4), HaveEach(HaveField("ImageVersion", "2.0"))))
	s.AwaitReady(worker)
	app.ExpectSettled()
})

// startFull returns a Worker with three nodes, each of which has one of the app's pods.
func startFull(s *framework.Story) (*v1alpha1.Worker, *framework.App) {
	worker, app := startWorker(s, 10*time.Second, s.AppPool("general", 1, 3, "north-a")), &framework.App{Name: "web", Replicas: 3, CPUs: wholeNode}
	s.Deploy(app)
	app.ExpectSettled()
	s.AwaitReady(worker)
	return worker, app
}

var _ = suite.Story("named-node in mid-roll", func(s *framework.Story) {
	worker, app := startFull(s)
	startCanary(s, worker)
	s.Await(worker, soaking)
	s.Eventually(s.Machines).Should(HaveLen(3))
	app.ExpectSettled()

	// The canary's node is left empty too, and has to stay.
	h := watchHistory(s)
	app.Scale(0)
	s.Eventually(s.VMs).Should(ConsistOf(HaveField("ImageVersion", "2.0")))
	s.Consistently(s.VMs, 30*time.Second).Should(HaveLen(1))
	s.Expect(h.names(deleted)()).To(And(HaveLen(2), ConsistOf(h.names(marked)())))
	s.Expect(h.of(created)).To(BeEmpty())
})

var _ = suite.StoryAlone("named-node while the manager is down", func(s *framework.Story) {
	worker, app := startFull(s)
	h := watchHistory(s)
	s.Sandbox.KillManager()
	app.Scale(2)
	s.Eventually(h.names(marked)).Should(HaveLen(1))
	s.Consistently(h.names(marked), 20*time.Second).Should(HaveLen(1))
	s.Expect(s.Sandbox.StartManager()).To(Succeed())

	s.Eventually(s.Machines).Should(HaveLen(2))
	s.AwaitReady(worker)
	s.Consistently(h.names(deleted), 20*time.Second).Should(Equal(h.names(marked)()))
	s.Expect(h.of(created)).To(BeEmpty())
})
