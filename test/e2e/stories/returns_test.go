package stories_test

import (
	"sync"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var _ = suite.Story("back-to-spot", func(s *framework.Story) {
	const cooldown = 20 * time.Second
	s.SetSim("soldOut", "small/north-a/Spot")
	w := newWorker(s, withPools(spotPool("general", v1alpha1.RebalanceIgnore, v1alpha1.Fallback{CapacityType: v1alpha1.CapacityOnDemand})),
		inFirstPool(func(p *v1alpha1.Pool) { p.Interruption.Cooldown = v1alpha1.NewDuration(cooldown) }))
	s.Expect(framework.PoolStatus(s.AwaitReady(w), "general").OnFallback).To(BeEquivalentTo(1))
	fallback := vmNames(s)[0]
	s.WatchBudget("general", 2, 1)

	var mu sync.Mutex
	var tries []time.Time
	seen := map[string]bool{fallback: true}
	onEachMachineEvent(s, func(known map[string]*machinev1.Machine) {
		mu.Lock()
		defer mu.Unlock()
		for name, m := range known {
			if !seen[name] {
				s.Logf("machine %s is a try", name)
				if len(tries) > 0 {
					s.Expect(m.CreationTimestamp.Sub(tries[len(tries)-1])).To(BeNumerically(">=", cooldown), "the time between two tries")
				}
				seen[name], tries = true, append(tries, m.CreationTimestamp.Time)
			}
		}
	})
	tried := func() int {
		mu.Lock()
		defer mu.Unlock()
		return len(tries)
	}

	s.Edit(w, inFirstPool(func(p *v1alpha1.Pool) { p.ReturnAfter = new(v1alpha1.Duration("5s")) }))
	s.Eventually(tried).Should(BeNumerically(">=", 1))
	s.Eventually(polled(s, staying)).Should(ConsistOf(fallback))
	awaitBlocker(s, w, "general", v1alpha1.BlockerWaitingForReturn)

	s.Logf("Spot is back")
	s.SetSim("soldOut", "")
	s.Eventually(s.VMs).Should(ConsistOf(HaveField("CapacityType", string(v1alpha1.CapacitySpot))))
	s.Expect(framework.PoolStatus(s.AwaitReady(w), "general").OnFallback).To(BeZero())
	s.Eventually(tried).Should(BeNumerically(">=", 2))
})
