package plan_test

import (
	"encoding/json"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers/sim"
)

var _ = Describe("a drain", func() {
	const obstacle = "cannot be evicted: PodDisruptionBudget shop/cart allows 0 disruptions"
	var (
		c       *cluster
		stuck   string
		deleted time.Time
		node    target.Node
	)
	// at makes passes at a time after the deletion, while the drain does not end.
	at := func(elapsed time.Duration) {
		c.Now = deleted.Add(elapsed)
		c.react()
	}
	forced := func() bool { return c.plan.Query.Changes[stuck].Drain.Method >= target.DeleteUnlessHeld }
	BeforeEach(func() {
		c = settled(newPool("general", 2))
		node = target.Node{State: target.NodeReady, PodsRead: true, Pods: []target.Pod{{Name: "shop/web-0"}, {Name: "shop/cart-0", Obstacle: target.Obstacle{Kind: target.ShutBudget, Text: obstacle}}}}
		c.node = func(_ string, seen *target.Node) { *seen = node }
		stuck, deleted = c.names()[0], c.Now
		*c.pool() = autoscaled(*c.pool(), 1, 1)
		c.react()
	})

	It("names the pod and its budget, until they no longer hold it", func() {
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerDrainBlocked, "shop/cart-0 "+obstacle))
		node.Pods = nil
		c.react()
		Expect(c.status()).NotTo(blockedBy(v1alpha1.BlockerDrainBlocked))
	})

	It("shows a pod that the guard holds as waiting, not as a fault", func() {
		node.Pods[1].Held = true
		c.react()
		Expect(c.status()).To(And(blockedBy(v1alpha1.BlockerWaitingForReplacement, "shop/cart-0"), Not(blockedBy(v1alpha1.BlockerDrainBlocked))))
	})

	It("is forced after its timeout and not before, and says so", func() {
		c.pool().Drain.OnTimeout = v1alpha1.DrainForce
		at(2 * time.Hour)
		Expect(forced()).To(BeFalse())
		at(c.plan.Recheck.Sub(deleted))
		Expect(forced()).To(BeTrue())
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerDrainForced, "2h0m0s"))
		Expect(c.events).To(ContainElement(HaveField("Reason", "DrainForced")))
	})

	DescribeTable("that waits for ever still ends",
		func(change func()) {
			c.pool().Drain.OnTimeout = v1alpha1.DrainWait
			at(1000 * time.Hour)
			Expect(forced()).To(BeFalse())
			Expect(c.machine(stuck).Spec.MachineDrainTimeout.Duration).To(BeNumerically(">", 1000*time.Hour), "MCM would force it")
			change()
			c.react()
			Expect(forced()).To(BeTrue())
		},
		Entry("when the policy changes", func() { c.pool().Drain.OnTimeout = v1alpha1.DrainForce }),
		Entry("when a person asks", func() { c.annotate(stuck, v1alpha1.AnnotationForceDrain, "true") }),
		Entry("when its node dies", func() { node.State, node.Since = target.NodeNotReady, c.Now.Add(-5*time.Minute) }),
		Entry("when the Worker hibernates", func() { c.worker.Spec.Hibernated = true }),
	)

	It("keeps the policy of a pool that was removed", func() {
		c.pool().Drain.OnTimeout = v1alpha1.DrainWait
		c.react()
		c.worker.Spec.Pools = nil
		at(1000 * time.Hour)
		Expect(forced()).To(BeFalse())
	})

	It("does not take an unreachable target for a dead node", func() {
		c.pool().Drain.OnTimeout, c.unreachable = v1alpha1.DrainWait, "connection refused"
		at(1000 * time.Hour)
		Expect(forced()).To(BeFalse())
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerTargetUnreachable))
	})

	It("quotes MCM where there is no kubeconfig", func() {
		c.worker.Spec.KubeconfigSecretRef = nil
		failed := c.machine(stuck).DeepCopy()
		failed.Status.LastOperation = machinev1.LastOperation{State: machinev1.MachineStateFailed, Description: "Drain failed due to - cart. Initiate node drain"}
		Expect(c.Write(c.machine(stuck), failed)).To(Succeed())
		c.react()
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerDrainBlocked, "Drain failed due to - cart"))
		Expect(c.plan.Query.Empty()).To(BeTrue())
	})
})

var _ = Describe("the startup gate", func() {
	var (
		c    *cluster
		node target.Node
	)
	BeforeEach(func() {
		pool := newPool("general", 1)
		pool.StartupGate = &v1alpha1.StartupGate{DaemonSets: []v1alpha1.DaemonSetReference{{Namespace: "kube-system", Name: "cni"}}}
		c = newCluster(Default, pool)
		node = target.Node{State: target.NodeReady, Gated: true, GateRead: true, Gate: []target.GateWait{{DaemonSet: "kube-system/cni"}}}
		c.node = func(_ string, seen *target.Node) { node.Labels = seen.Labels; *seen = node }
		c.react()
	})
	lifted := func() bool {
		c.react()
		return c.plan.Query.Changes[c.names()[0]].LiftGate
	}

	It("is in the user data and never in MCM's node template", func() {
		Expect(c.status().UserData[0].NodeTaints).To(ConsistOf(HaveField("Key", v1alpha1.TaintStartupGate)))
		Expect(c.Deployments[0].Spec.Template.Spec.NodeTemplateSpec.Spec.Taints).To(BeEmpty())
	})

	It("opens once the DaemonSets are ready, and then costs the target nothing", func() {
		c.tick()
		Expect(lifted()).To(BeFalse())
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerStartupGate, "kube-system/cni"))
		node.Gate = nil
		Expect(lifted()).To(BeTrue())
		c.finish()
		Expect(c.plan.Query.Empty()).To(BeTrue())
		Expect(c.events).NotTo(ContainElement(HaveField("Reason", "StartupGateMissed")))
	})

	It("names a DaemonSet that can never open it, and opens when it is removed", func() {
		node.Gate[0].Fault = "does not exist"
		c.tick()
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerStartupGateInvalid, "kube-system/cni does not exist"))
		c.pool().StartupGate = nil
		Expect(lifted()).To(BeTrue())
	})

	It("warns once of a node that joined without the taint", func() {
		node.Gated = false
		c.run(time.Minute)
		Expect(c.events).To(ConsistOf(HaveField("Reason", "StartupGateMissed")))
	})

	It("leaves the same taint to others where the pool has no gate", func() {
		c = newCluster(Default, newPool("general", 1))
		c.react()
		c.tick()
		Expect(c.plan.Query.Nodes).To(BeEmpty())
	})
})

var _ = Describe("status", func() {
	It("lists ten blockers, the most pressing first, and counts the rest", func() {
		c := newCluster(Default, newPool("general", 30, "a", "b"))
		c.soldOut["small/b"] = true
		c.react()
		c.tick()
		Expect(c.status().Status.Blockers).To(And(HaveLen(10), HaveEach(HaveField("Reason", v1alpha1.BlockerNoCapacity))))
		Expect(c.status().Status.OmittedBlockers).To(BeEquivalentTo(20))
	})
})

var _ = It("keeps the pools' status within its room when every pool has much to say", func() {
	c := fleet(Default, 100, 1, 12)
	for i := range c.Machines {
		c.Machines[i].Status.CurrentStatus.Phase = machinev1.MachineCrashLoopBackOff
		c.Machines[i].Status.LastOperation = machinev1.LastOperation{State: machinev1.MachineStateFailed, Description: strings.Repeat("no ", 500)}
	}
	tags := map[string]string{}
	for i := range 20 {
		tags[strings.Repeat("k", 200+i)] = strings.Repeat("v", 200)
	}
	config, err := json.Marshal(sim.Config{Tags: tags})
	Expect(err).NotTo(HaveOccurred())
	for i := range c.worker.Spec.Pools {
		c.worker.Spec.Pools[i].ProviderConfig = raw(string(config))
	}
	var statuses []v1alpha1.PoolStatus
	for _, pool := range plan.Make(c.input(c.snapshot())).Pools {
		Expect(pool.Status).To(And(HaveField("Changes", Not(BeEmpty())), HaveField("Blockers", Not(BeEmpty()))))
		Expect(len(pool.Status.Blockers) + int(pool.Status.OmittedBlockers)).To(BeNumerically(">=", 12))
		statuses = append(statuses, pool.Status)
	}
	encoded, err := json.Marshal(statuses)
	Expect(err).NotTo(HaveOccurred())
	Expect(len(encoded)).To(BeNumerically("<", 300<<10))
})
