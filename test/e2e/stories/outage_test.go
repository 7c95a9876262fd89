package stories_test

import (
	"time"

	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// withHealthTimeout is for a Worker whose outage is named already, so that a slow manager does not race a short timeout.
func withHealthTimeout(timeout v1alpha1.Duration) func(*v1alpha1.Worker) {
	return func(w *v1alpha1.Worker) {
		for i := range w.Spec.Pools {
			w.Spec.Pools[i].HealthTimeout = &timeout
		}
	}
}

var _ = suite.Story("partition", func(s *framework.Story) {
	w := newWorker(s, withPools(pool("general", 3, "north-b"), pool("witness", 2, "north-a")))
	s.AwaitReady(w)
	zone, lone := vmsInZone(s, "north-b"), vmsInZone(s, "north-a")[0]
	s.WatchBudget("general", 3, 0)
	left := s.WatchDepartures(1)

	cutOff(s, zone...)
	s.Expect(awaitBlocker(s, w, "general", v1alpha1.BlockerZoneOutage, "3 of the Worker's 3 nodes in north-b").Until).NotTo(BeNil())
	s.Logf("a node that dies later, in a zone that is well, shows that MCM would have replaced them by now")
	s.Edit(w, withHealthTimeout("10s"))
	cutOff(s, lone)
	s.Eventually(polled(s, vmNames)).Should(And(HaveLen(5), Not(ContainElement(lone))))
	s.Expect(s.Stored(w)).To(framework.HaveBlocker("general", v1alpha1.BlockerZoneOutage))

	reconnect(s, zone...)
	s.AwaitReady(w)
	s.Expect(left.Names()).To(HaveExactElements(lone))
	s.Expect(vmsInZone(s, "north-b")).To(ConsistOf(zone))
})

// Zone north-b has its three nodes from two pools, of which one can fail over.
var _ = suite.Story("all-dark and failover", func(s *framework.Story) {
	w := newWorker(s, withPools(pool("general", 2, "north-a", "north-b"), pool("local", 2, "north-b")), func(w *v1alpha1.Worker) {
		w.Spec.Pools[0].Maximum = 6
		w.Spec.ZoneOutage = &v1alpha1.ZoneOutage{Action: v1alpha1.OutageFailover, RecoveryTime: new(v1alpha1.Duration("5s"))}
	})
	s.AwaitReady(w)
	originals, near, far := machineUIDs(s), vmsInZone(s, "north-a"), vmsInZone(s, "north-b")
	s.WatchBudget("general", 3, 0)
	s.WatchBudget("local", 2, 0)

	cutOff(s, near...)
	s.Await(w, HaveField("Status.Ready", int32(3)))
	cutOff(s, far...)
	awaitBlocker(s, w, "general", v1alpha1.BlockerZoneOutage, "north-a", "control plane")
	s.Edit(w, withHealthTimeout("10s"))
	// That is longer than a failover waits, and than MCM leaves an unhealthy machine unvisited.
	s.Consistently(polled(s, machineUIDs), 70*time.Second, 2*time.Second).Should(Equal(originals))
	s.Edit(w, withHealthTimeout("10m"))

	s.Logf("one zone returns, and makes up for the other")
	reconnect(s, near...)
	s.Await(w, HaveField("Status.Pools", ContainElement(And(HaveField("Name", "general"), HaveField("StandIns", int32(1)), HaveField("Ready", int32(2))))))
	s.Expect(vmsInZone(s, "north-a")).To(HaveLen(2))

	s.Logf("the other returns too")
	s.WatchBudget("general", 3, 2)
	reconnect(s, far...)
	s.Eventually(s.Machines).Should(HaveLen(4))
	s.Expect(framework.PoolStatus(s.AwaitReady(w), "general")).To(And(HaveField("Desired", int32(2)), HaveField("StandIns", BeZero())))
	s.Expect(vmsInZone(s, "north-a")).To(HaveLen(1))
	s.Expect(vmsInZone(s, "north-b")).To(ConsistOf(far))
})

var _ = suite.Story("evacuate", func(s *framework.Story) {
	w := newWorker(s, withPools(pool("general", 2, "north-a", "north-b")))
	s.AwaitReady(w)
	s.WatchBudget("general", 3, 2)
	s.WatchDepartures(2)
	in := func(zone string) OmegaMatcher { return HaveField("Zone", zone) }

	furrow(s, "evacuate", "north-b")
	s.AwaitReady(w)
	s.Expect(s.VMs()).To(ConsistOf(in("north-a"), in("north-a")))

	furrow(s, "evacuate", "north-b", "--undo")
	s.AwaitReady(w)
	s.Expect(s.VMs()).To(ConsistOf(in("north-a"), in("north-b")))
})
