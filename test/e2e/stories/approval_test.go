package stories_test

import (
	"time"

	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var _ = suite.Story("second-look", func(s *framework.Story) {
	w := newWorker(s, withPools(pool("general", 2, "north-a")), inFirstPool(func(p *v1alpha1.Pool) {
		p.Rollout.Canary = &v1alpha1.Canary{Soak: new(v1alpha1.Duration("2s")), Approval: v1alpha1.ApprovalManual}
	}))
	s.AwaitReady(w)
	s.WatchBudget("general", 3, 2)
	rollToCanary := func(from, to string) {
		s.Edit(w, withImage(to))
		s.Await(w, And(restWithUpToDate(1), framework.HaveBlocker("general", v1alpha1.BlockerWaitingForApproval, "furrow promote")))
		s.Consistently(s.VMs, 5*time.Second).Should(ConsistOf(runImage(from), runImage(to)))
	}

	rollToCanary("1.0", "2.0")
	furrow(s, "promote")
	s.AwaitReady(w)
	s.Expect(s.VMs()).To(ConsistOf(runImage("2.0"), runImage("2.0")))

	s.Logf("the approval does not pass the next revision")
	rollToCanary("2.0", "3.0")
})
