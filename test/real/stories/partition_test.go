package stories_test

import (
	"time"

	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var _ = suite.Story("partition", func(s *framework.Story) {
	w := newWorker(s, withNodes(1), func(w *v1alpha1.Worker) {
		// Without a node that stays well, every zone would look down.
		well := *w.Spec.Pools[0].DeepCopy()
		well.Name, well.Zones = "well", []string{"north-b"}
		w.Spec.Pools[0].Minimum, w.Spec.Pools[0].Maximum = 3, 3
		w.Spec.Pools = append(w.Spec.Pools, well)
	})
	s.AwaitReady(w)
	vms, err := s.VMs()
	s.Expect(err).NotTo(HaveOccurred())
	originals := vmNames(s)
	setReachable := func(reachable bool) {
		for _, vm := range vms {
			if vm.Zone == "north-a" {
				s.Expect(s.Sandbox.RealNodes().VM(vm.Name).SetReachable(s.Ctx, reachable)).To(Succeed())
			}
		}
	}
	s.WatchBudget("", 4, 1)
	left := s.WatchDepartures(1)
	held := framework.HaveBlocker("general", v1alpha1.BlockerZoneOutage, "3 of the Worker's 3 nodes in north-a")

	setReachable(false)
	s.Await(w, held)
	s.Logf("the outage is named")
	// The short timeout comes only now, so that a slow manager does not race it. MCM visits an unhealthy machine each minute.
	s.Edit(w, inPool(func(p *v1alpha1.Pool) { p.HealthTimeout = new(v1alpha1.Duration("10s")) }))
	s.Consistently(left.Names, 70*time.Second).Should(BeEmpty())
	s.Expect(s.Stored(w)).To(held)

	setReachable(true)
	s.AwaitReady(w)
	s.Expect(left.Names()).To(BeEmpty())
	s.Expect(vmNames(s)).To(ConsistOf(originals))
})
