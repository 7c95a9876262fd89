package autoscaler_test

import (
	"time"

	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// soldOutZone lets two pods wait for a pool whose first choice cannot be had in one of its zones.
func soldOutZone(s *framework.Story, fallbacks ...v1alpha1.Fallback) {
	s.SetSim("soldOut", "small/north-a")
	pool := described(s.AppPool("general", 0, 4, "north-a", "north-b"))
	pool.Fallbacks = fallbacks
	worker, app := startWorker(s, 30*time.Second, pool), &framework.App{Name: "web", Replicas: 2, CPUs: wholeNode}
	h, start := watchHistory(s), time.Now()
	s.Deploy(app)
	app.ExpectSettled()
	s.Logf("the pods ran after %.0f s", time.Since(start).Seconds())
	s.Expect(h.of(refused)).NotTo(BeEmpty())

	s.Eventually(s.Machines).Should(HaveLen(2))
	s.AwaitReady(worker)
	s.Consistently(h.names(created), 10*time.Minute, 5*time.Second).Should(Equal(h.names(created)()))
	s.Expect(s.VMs()).To(HaveLen(2))
}

var _ = suite.Story("sold-out-zone without a fallback", func(s *framework.Story) {
	soldOutZone(s)
	s.Expect(s.VMs()).To(HaveEach(HaveField("Zone", "north-b")))
})

var _ = suite.Story("sold-out-zone with a fallback", func(s *framework.Story) {
	soldOutZone(s, v1alpha1.Fallback{MachineType: "spare"})
	s.Expect(s.VMs()).To(ConsistOf(HaveField("Type", "spare"), HaveField("Type", "small")))
})

var _ = suite.Story("from-zero", func(s *framework.Story) {
	worker := startWorker(s, 10*time.Second, s.AppPool("batch", 0, 3, "north-a"))
	furrow(s, "scale", "--to=1")
	s.Eventually(s.Nodes).Should(HaveLen(1))
	s.Eventually(s.Machines).Should(BeEmpty())
	// A new autoscaler has never seen a node of the pool.
	first := onlyPod(s)
	s.Expect(s.Control.Delete(s.Ctx, first)).To(Succeed())
	s.Eventually(autoscalerPods(s)).Should(ConsistOf(HaveField("UID", Not(Equal(first.UID)))))

	h, app := watchHistory(s), &framework.App{Name: "job", Replicas: 2, CPUs: wholeNode}
	s.Deploy(app)
	app.ExpectSettled()
	app.Scale(0)
	s.Eventually(s.Machines).Should(BeEmpty())
	s.AwaitReady(worker)
	s.Expect(h.of(created)).To(HaveLen(2))
})

var _ = suite.Story("new-pool", func(s *framework.Story) {
	worker := startWorker(s, time.Hour, s.AppPool("general", 1, 1, "north-a"))
	web, job := &framework.App{Name: "web", Replicas: 2, CPUs: wholeNode, Pool: "general"}, &framework.App{Name: "job", Replicas: 1, CPUs: wholeNode, Pool: "batch"}
	before := onlyPod(s)
	s.Deploy(web, job)
	s.Eventually(func() string { return furrow(s, "why") }).Should(ContainSubstring("maximum"))

	s.Edit(worker, func(w *v1alpha1.Worker) {
		w.Spec.Pools[0].Maximum = 2
		w.Spec.Pools = append(w.Spec.Pools, described(s.AppPool("batch", 0, 2, "north-b")))
	})
	web.ExpectSettled()
	job.ExpectSettled()
	s.Expect(s.Machines()).To(HaveLen(3))
	s.Expect(onlyPod(s)).To(And(HaveField("UID", before.UID), HaveField("Status.ContainerStatuses", HaveEach(HaveField("RestartCount", BeZero())))))
})

// This story has the sandbox to itself, and logs the delays that the manual gives.
var _ = suite.StoryAlone("an order and a fallback follow at once", func(s *framework.Story) {
	s.SetSim("soldOut", "small/*")
	var pools []v1alpha1.Pool
	for _, zone := range []string{"a", "b", "c", "d", "e"} {
		pool := described(s.AppPool(zone, 0, 1, zone))
		pool.Fallbacks = []v1alpha1.Fallback{{MachineType: "spare"}}
		pools = append(pools, pool)
	}
	worker := startWorker(s, time.Hour, pools...)
	for _, pool := range pools {
		h, app, start := watchHistory(s), &framework.App{Name: pool.Name, Replicas: 1, Pool: pool.Name}, time.Now()
		s.Deploy(app)
		app.ExpectSettled()
		s.Logf("the pod ran after %.1f s", time.Since(start).Seconds())
		h.logDelay(s, requested)
		h.logDelay(s, refused)
		s.AwaitReady(worker)
	}
})
