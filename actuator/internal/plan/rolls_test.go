package plan_test

import (
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
)

func blockedBy(reason v1alpha1.BlockerReason, words ...string) types.GomegaMatcher {
	parts := []types.GomegaMatcher{HaveField("Reason", reason), HaveField("Since.Time", Not(BeZero()))}
	for _, word := range words {
		parts = append(parts, HaveField("Message", ContainSubstring(word)))
	}
	return HaveField("Status.Blockers", ContainElement(And(parts...)))
}

var _ = Describe("a roll", func() {
	DescribeTable("uses the whole pool's budget, and no more",
		func(size, surge, unavailable int32, want extremes) {
			c := settled(withBudget(newPool("general", size, "a", "b", "c"), surge, unavailable))
			seen := c.track()
			c.pool().MachineImage.Version = "2"
			c.finish()
			Expect(*seen).To(Equal(want))
			Expect(c.names(c.onImage("2"))).To(HaveLen(int(size)))
			Expect(c.Classes).To(HaveLen(3), "the old classes are removed")
		},
		Entry("thin zones", int32(3), int32(1), int32(0), extremes{most: 4, fewestReady: 3}),
		Entry("thin zones without surge", int32(3), int32(0), int32(1), extremes{most: 3, fewestReady: 2}),
		Entry("a surge above the number of zones", int32(6), int32(4), int32(0), extremes{most: 10, fewestReady: 6}),
		Entry("a surge above the size", int32(6), int32(50), int32(0), extremes{most: 12, fewestReady: 6}),
		Entry("both parts", int32(9), int32(2), int32(2), extremes{most: 11, fewestReady: 7}),
	)

	It("starts every zone at once when the surge allows", func() {
		c := settled(withBudget(newPool("general", 6, "a", "b", "c"), 4, 0))
		c.pool().MachineImage.Version = "2"
		c.react()
		for _, zone := range []string{"a", "b", "c"} {
			Expect(c.names(c.inZone(zone), c.onImage("2"))).NotTo(BeEmpty(), zone)
		}
	})

	It("takes a percentage of the pool, not of a zone", func() {
		pool := newPool("general", 10, "a", "b", "c")
		pool.MaxSurge = new(intstr.FromString("11%"))
		c := settled(pool)
		seen := c.track()
		c.pool().MachineImage.Version = "2"
		c.finish()
		Expect(seen.most).To(Equal(12))
	})

	It("starts nothing while a terminating machine holds the surge", func() {
		c := settled(newPool("general", 2, "a", "b"))
		c.pool().MachineImage.Version = "2"
		c.until(func() bool { return c.status().Status.Terminating == 1 })
		c.Now = c.Now.Add(time.Hour)
		c.react()
		Expect(c.Machines).To(HaveLen(3))
		Expect(c.status()).To(And(HaveField("Standing.Roll", v1alpha1.ReasonRolling), blockedBy(v1alpha1.BlockerMachineTerminating)))
	})

	It("says what changed", func() {
		pool := newPool("general", 1)
		pool.Volume = &v1alpha1.Volume{Size: new(resource.MustParse("50Gi"))}
		c := settled(pool)
		c.pool().Volume.Size = new(resource.MustParse("80Gi"))
		c.pass()
		Expect(c.status().Status.Changes).To(Equal([]v1alpha1.Change{{Field: "volume.size", From: "50Gi", To: "80Gi"}}))
		c.finish()
		Expect(c.status().Status.Changes).To(BeEmpty())
	})

	It("goes straight to the newest revision", func() {
		c := settled(newPool("general", 6, "a", "b"))
		c.pool().MachineImage.Version = "2"
		c.until(func() bool { return len(c.names(c.onImage("2"), running)) == 1 })
		c.pool().MachineImage.Version = "3"
		c.watch = func() { Expect(len(c.names(c.onImage("2")))).To(BeNumerically("<=", 1)) }
		c.finish()
		Expect(c.names(c.onImage("3"))).To(HaveLen(6))
	})

	It("lets an autoscaler grow and shrink the pool meanwhile", func() {
		pool := newPool("general", 4, "a", "b")
		pool.Maximum = 10
		c := settled(pool)
		c.pool().MachineImage.Version = "2"
		c.react()
		c.editMD(0, func(md *machinev1.MachineDeployment) { md.Spec.Replicas = 5 })
		c.editMD(1, func(md *machinev1.MachineDeployment) { md.Spec.Replicas = 4 })
		c.run(time.Minute)
		c.editMD(0, func(md *machinev1.MachineDeployment) { md.Spec.Replicas = 3 })
		c.finish()
		Expect(c.names(c.onImage("2"))).To(HaveLen(7))
	})

	It("changes an outdated group's labels only with its class", func() {
		c := settled(newPool("general", 2, "a", "b"))
		c.pool().MachineImage.Version, c.pool().Labels = "2", v1alpha1.Labels{"agent": "two"}
		c.watch = func() {
			for _, machine := range c.Machines {
				labelled := machine.Spec.NodeTemplateSpec.Labels["agent"] == "two"
				Expect(labelled).To(Equal(c.onImage("2")(machine)))
			}
		}
		c.finish()
	})

	It("goes on in the other zones while one is sold out, and returns to it", func() {
		pool := newPool("general", 3, "a", "b", "c")
		pool.ProgressDeadline = v1alpha1.NewDuration(time.Minute)
		c := settled(pool)
		seen := c.track()
		c.soldOut["small/a"], c.pool().MachineImage.Version = true, "2"
		c.run(20 * time.Minute)
		Expect(c.names(c.onImage("2"), running)).To(HaveLen(2))
		Expect(c.status()).To(And(HaveField("Standing.Stall", BeNil()), blockedBy(v1alpha1.BlockerNoCapacity, "no capacity")))
		clear(c.soldOut)
		c.finish()
		Expect(*seen).To(Equal(extremes{most: 4, fewestReady: 3}))
	})

	It("waits while another zone is short of a ready machine", func() {
		c := settled(newPool("general", 2, "a", "b"))
		c.SetPhase(c.names(c.inZone("b"))[0], machinev1.MachineUnknown)
		c.pool().MachineImage.Version = "2"
		c.react()
		Expect(c.names(c.onImage("2"), c.inZone("a"))).To(BeEmpty())
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerNodeNotReady))
		c.finish()
	})

	It("drops at once the machines of a first image that never joined", func() {
		pool := newPool("general", 6, "a", "b", "c")
		pool.MachineImage.Version = badImage
		c := newCluster(Default, pool)
		c.run(21 * time.Minute)
		Expect(c.status().Standing).To(And(HaveField("Roll", ""), HaveField("Stall.Reason", v1alpha1.ReasonProgressDeadlineExceeded)))
		seen, began := c.track(), c.Now
		c.pool().MachineImage.Version = "2"
		c.finish()
		Expect(c.Now.Sub(began)).To(BeNumerically("<", time.Minute))
		Expect(seen.most).To(Equal(6))
	})
})

var _ = Describe("a halt", func() {
	DescribeTable("keeps every original through a bad image and its revert",
		func(surge int32, version string) {
			pool := withBudget(newPool("general", 6, "a", "b", "c"), surge, 0)
			pool.KubernetesVersion, pool.Fallbacks = version, []v1alpha1.Fallback{{MachineType: "spare"}}
			c := settled(pool)
			originals, began := c.names(), c.Now
			c.pool().MachineImage.Version = badImage
			c.until(c.halted)
			Expect(c.Now.Sub(began)).To(BeNumerically(">=", v1alpha1.DefaultProgressDeadline))
			c.run(2 * time.Hour)
			Expect(c.status()).To(And(HaveField("Standing.Stall.Reason", v1alpha1.ReasonHalted), blockedBy(v1alpha1.BlockerProgressDeadlineExceeded, "has not joined")))
			Expect(c.Machines).To(HaveLen(6))
			for _, md := range c.Deployments {
				Expect(c.onImage("1")(machinev1.Machine{Spec: md.Spec.Template.Spec})).To(BeTrue(), "%s would scale up on the bad image", md.Name)
			}
			c.pool().MachineImage.Version = "1"
			c.finish()
			Expect(c.names()).To(Equal(originals))
		},
		Entry("zone by zone", int32(1), ""),
		Entry("all zones at once", int32(6), ""),
		Entry("with a first machine on trial", int32(1), "1.34.3"),
		Entry("with all zones on trial", int32(6), "1.34.3"),
	)

	It("keeps the healthy machines of both revisions", func() {
		c := settled(newPool("general", 4))
		c.pool().MachineImage.Version = "2"
		c.until(func() bool { return len(c.names(c.onImage("2"), running)) == 2 })
		c.neverJoin = "2"
		healthy := c.names(running)
		c.until(c.halted)
		c.run(2 * time.Hour)
		Expect(c.names(running)).To(Equal(healthy))

		c.neverJoin = ""
		c.retry()
		c.finish()
		Expect(c.names(c.onImage("2"))).To(HaveLen(4))
	})

	It("is cleared by each new value of the retry annotation, and by nothing else", func() {
		c := settled(newPool("general", 2))
		c.pool().MachineImage.Version = badImage
		for range 2 {
			c.until(c.halted)
			c.pool().Labels = v1alpha1.Labels{"at": v1alpha1.LabelValue(c.Now.Format("150405"))}
			c.run(time.Hour)
			Expect(c.halted()).To(BeTrue())
			c.retry()
			c.run(time.Minute)
			Expect(c.halted()).To(BeFalse())
			Expect(c.names(c.onImage(badImage))).To(HaveLen(1))
		}
	})

	DescribeTable("comes before any machine is replaced by one with another kubelet",
		func(size int32) {
			c := settled(newPool("general", size, "a", "b"))
			originals := c.names()
			c.pool().KubernetesVersion, c.kubelet = "1.34.3", "v1.33.0"
			c.until(c.halted)
			c.run(time.Hour)
			Expect(c.status()).To(blockedBy(v1alpha1.BlockerKubeletVersionMismatch, "v1.33.0", "1.34.3"))
			Expect(c.names()).To(Equal(originals))
		},
		Entry("in a zone of one", int32(2)),
		Entry("in a larger zone", int32(6)),
	)

	It("restores a machine that was removed first", func() {
		c := settled(withBudget(newPool("general", 2, "a", "b"), 0, 1))
		seen := c.track()
		c.pool().MachineImage.Version = badImage
		c.until(c.halted)
		c.run(time.Hour)
		Expect(c.names(c.onImage("1"), running)).To(HaveLen(2))
		Expect(*seen).To(Equal(extremes{most: 2, fewestReady: 1}))
	})
})

var _ = Describe("a canary", func() {
	start := func(size, surge int32) *cluster {
		pool := withBudget(newPool("general", size, "a", "b"), surge, max(1-surge, 0))
		pool.Rollout.Canary = &v1alpha1.Canary{}
		c := settled(pool)
		c.node = func(_ string, node *target.Node) {
			node.Pods = []target.Pod{{Name: "shop/cart-1", Ready: true, Workload: record.Workload{Namespace: "shop", UID: "cart"}}}
		}
		c.pool().MachineImage.Version = "2"
		c.run(9 * time.Minute)
		Expect(c.names(c.onImage("2"))).To(HaveLen(1))
		Expect(c.Machines).To(HaveLen(int(size)))
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerCanarySoaking, "until"))
		return c
	}
	shapes := []TableEntry{
		Entry("in zones of one", int32(2), int32(1)), Entry("with a large surge", int32(8), int32(4)),
		Entry("without surge", int32(6), int32(0)), Entry("in zones of one without surge", int32(2), int32(0)),
	}

	DescribeTable("replaces one machine, and the rest after its soak", func(size, surge int32) {
		c := start(size, surge)
		c.finish()
		Expect(c.names(c.onImage("2"))).To(HaveLen(int(size)))
	}, shapes)

	DescribeTable("holds without a manager, and halts for pods that did not recover", func(size, surge int32) {
		c := start(size, surge)
		kept := c.names()
		for c.Step() {
			Expect(c.names()).To(Equal(kept))
		}
		c.unready = []string{"shop/cart-2"}
		c.run(time.Hour)
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerCanaryFailed, "shop/cart-2"))
		Expect(c.names()).To(Equal(kept))

		c.unready = nil
		c.retry()
		c.run(5 * time.Minute)
		Expect(c.names()).To(Equal(kept), "it soaks again")
		c.finish()
	}, shapes)

	It("halts for a node that failed and recovered unseen", func() {
		c := start(4, 1)
		canary := c.names(c.onImage("2"))[0]
		c.SetPhase(canary, machinev1.MachineUnknown)
		c.SetPhase(canary, machinev1.MachineRunning)
		c.react()
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerCanaryFailed, "did not stay Ready"))
	})

	It("is not needed to go back", func() {
		c := start(4, 1)
		began := c.Now
		c.pool().MachineImage.Version = "1"
		c.finish()
		Expect(c.Now.Sub(began)).To(BeNumerically("<", 2*time.Minute))
	})

	It("gives no verdict while the target cannot be read", func() {
		c := start(4, 1)
		c.unreachable = "connection refused"
		c.run(time.Hour)
		Expect(c.status()).To(And(HaveField("Standing.Roll", v1alpha1.ReasonRolling), blockedBy(v1alpha1.BlockerTargetUnreachable, "connection refused")))
		Expect(c.names(c.onImage("2"))).To(HaveLen(1))
	})
})

var _ = Describe("a hold", func() {
	DescribeTable("by pause starts no replacement, lets the pool grow, and redoes no machine",
		func(surge, unavailable int32, ticks int) {
			pool := withBudget(newPool("general", 6), surge, unavailable)
			pool.Maximum = 9
			c := settled(pool)
			c.pool().MachineImage.Version = "2"
			c.until(func() bool { return len(c.names(c.onImage("2"), running)) == 2 })
			for range ticks {
				c.tick()
			}
			begun := max(len(c.names(c.onImage("2"))), 6-len(c.names(c.onImage("1"))))
			c.pool().Rollout.Paused = true
			c.run(time.Hour)
			Expect(c.status().Standing.Roll).To(Equal(v1alpha1.ReasonPaused))
			Expect(c.names(c.onImage("2"))).To(HaveLen(begun))

			before := len(c.names())
			c.pool().Minimum = 8
			c.run(time.Minute)
			Expect(c.names(running)).To(HaveLen(before + 2))
			done := c.names(c.onImage("2"))
			c.pool().Rollout.Paused = false
			c.finish()
			Expect(c.names()).To(And(HaveLen(8), ContainElements(done)))
		},
		Entry("while an old machine terminates", int32(1), int32(0), 0),
		Entry("while a new machine boots", int32(1), int32(0), 1),
		Entry("without surge, while an old machine terminates", int32(0), int32(1), 0),
		Entry("without surge, while a new machine boots", int32(0), int32(1), 1),
	)

	It("by a window shows the next start, starts nothing after its end, and lets repairs go on", func() {
		pool := newPool("general", 4, "a", "b")
		pool.Rollout.Windows = []v1alpha1.Window{{Schedule: "0 2 * * *", Duration: "45s", TimeZone: "Europe/Berlin"}}
		c := settled(pool)
		c.pool().MachineImage.Version = "2"
		c.SetPhase(c.names()[0], machinev1.MachineUnknown)
		c.run(time.Hour)
		Expect(c.status()).To(And(HaveField("Standing.Roll", v1alpha1.ReasonWaitingForWindow), blockedBy(v1alpha1.BlockerWaitingForWindow, "2026-03-03T02:00:00+01:00")))
		Expect(c.names(c.onImage("1"), running)).To(HaveLen(4))

		c.finish()
		for _, machine := range c.Machines {
			Expect(machine.CreationTimestamp.UTC().Format("15:04:05")).To(MatchRegexp(`^01:00:([0-3].|4[0-4])$`))
		}
		Expect(c.Now.Day()).To(BeNumerically(">", 3), "one window is too short for the whole roll")
	})

	It("by order keeps later pools from starting when the first halts", func() {
		pools := []v1alpha1.Pool{newPool("system", 1), newPool("general", 1), newPool("batch", 1)}
		pools[1].Rollout.After, pools[2].Rollout.After = []string{"system"}, []string{"general"}
		c := settled(pools...)
		originals := c.names()
		for i, version := range []string{badImage, "2", "2"} {
			c.worker.Spec.Pools[i].MachineImage.Version = version
		}
		c.run(2 * time.Hour)
		Expect(c.names()).To(Equal(originals))
		Expect(c.status("general")).To(blockedBy(v1alpha1.BlockerWaitingForPool, "system", "halted"))
		Expect(c.status("batch")).To(blockedBy(v1alpha1.BlockerWaitingForPool, "general"))

		c.pool().MachineImage.Version = "2"
		c.watch = func() { Expect(len(c.Machines)).To(BeNumerically("<=", 4)) }
		c.finish()
		order := make([]string, 0, len(c.Machines))
		for _, machine := range c.Machines {
			order = append(order, machine.Labels["name"])
		}
		Expect(order).To(Equal([]string{"shop-system", "shop-general", "shop-batch"}))
	})

	It("by a cycle stops only the pools in it", func() {
		pools := []v1alpha1.Pool{newPool("one", 1), newPool("two", 1), newPool("free", 1)}
		pools[0].Rollout.After, pools[1].Rollout.After = []string{"two"}, []string{"one"}
		c := newCluster(Default, pools...)
		c.run(time.Minute)
		Expect(c.status("one").Standing.Stall.Message).To(ContainSubstring("spec.pools[0].rollout.after"))
		Expect(c.status("free").Standing.Done).To(BeTrue())
		Expect(c.Machines).To(HaveLen(1))
	})

	It("by the control plane's version lets the pool grow on the old one", func() {
		pool := newPool("general", 1, "a", "b")
		pool.KubernetesVersion, pool.Maximum = "1.34.3", 4
		c := settled(pool)
		c.pool().KubernetesVersion, c.pool().Minimum = "1.35.0", 2
		c.run(time.Hour)
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerWaitingForControlPlane, "1.35.0", "v1.34.3"))
		Expect(c.names(running, func(m machinev1.Machine) bool { return c.vm(m).KubernetesVersion == "1.34.3" })).To(HaveLen(2))
		c.server = "v1.35.0"
		c.finish()
	})

	It("by OnTrigger lets a change reach new machines, and rolls for a new trigger only", func() {
		pool := newPool("general", 2)
		pool.Rollout.Mode, pool.Rollout.Trigger, pool.Maximum = v1alpha1.RolloutOnTrigger, "one", 3
		c := settled(pool)
		originals := c.names()
		c.pool().MachineImage.Version, c.pool().Minimum, c.pool().Rollout.Trigger = "2", 3, ""
		c.finish()
		Expect(c.names()).To(And(HaveLen(3), ContainElements(originals)))
		Expect(c.specOf(&c.Classes[0]).Image.Version).To(Equal("2"))

		c.pool().Rollout.Trigger = "two"
		c.finish()
		Expect(slices.ContainsFunc(c.names(), func(name string) bool { return slices.Contains(originals, name) })).To(BeFalse())
	})
})
