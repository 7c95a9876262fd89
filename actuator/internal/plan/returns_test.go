package plan_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = Describe("machines on a fallback", func() {
	onFallback := func(returnAfter *v1alpha1.Duration) *cluster {
		pool := withBudget(newPool("general", 3), 2, 1)
		pool.Fallbacks, pool.ReturnAfter = []v1alpha1.Fallback{{MachineType: "spare"}}, returnAfter
		c := newCluster(Default, pool)
		c.soldOut["small/*"] = true
		c.finish()
		Expect(c.names(c.ofType("spare"))).To(HaveLen(3))
		return c
	}

	It("stay there by default", func() {
		c := onFallback(nil)
		clear(c.soldOut)
		c.run(24 * time.Hour)
		Expect(c.names(c.ofType("spare"))).To(HaveLen(3))
	})

	It("go back after returnAfter, new one first", func() {
		c := onFallback(v1alpha1.NewDuration(time.Hour))
		clear(c.soldOut)
		seen := c.track()
		c.run(55 * time.Minute)
		Expect(c.names(c.ofType("spare"))).To(HaveLen(3))
		c.run(15 * time.Minute)
		Expect(c.names(running, c.ofType("small"))).To(Equal(c.names()))
		Expect(seen.fewestReady).To(Equal(3))
	})

	It("cost one try in each cooldown while the first choice is sold out, and none is lost", func() {
		c := onFallback(v1alpha1.NewDuration(time.Hour))
		originals, tries := c.names(), map[string]bool{}
		c.run(59 * time.Minute)
		c.watch = func() {
			Expect(c.names(running)).To(Equal(originals))
			for _, name := range c.names(c.ofType("small")) {
				tries[name] = true
			}
		}
		c.run(4 * v1alpha1.DefaultCooldown)
		Expect(tries).To(HaveLen(4))
		Expect(c.done()).To(BeTrue())
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerWaitingForReturn))
	})
})
