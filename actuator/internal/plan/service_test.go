package plan_test

import (
	"maps"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const uninitialized = "node.cloudprovider.kubernetes.io/uninitialized"

func withTaint(key string, effect corev1.TaintEffect) func(*target.Node) {
	return func(node *target.Node) {
		node.Taints = append(slices.Clone(node.Taints), corev1.Taint{Key: key, Effect: effect})
	}
}

// spoilNewNodes makes the Node of every machine that does not yet exist so, until the returned function is called.
func (c *cluster) spoilNewNodes(spoil func(*target.Node)) (mend func()) {
	good := c.names()
	c.node = func(name string, node *target.Node) {
		if !slices.Contains(good, name) {
			spoil(node)
		}
	}
	return func() { c.node = nil }
}

var _ = Describe("a new Node that takes no ordinary pod", func() {
	DescribeTable("replaces no old one, is named, and halts the roll", func(size int32, spoil func(*target.Node), cause string) {
		c := settled(newPool("general", size, "a", "b"))
		originals := c.names()
		c.spoilNewNodes(spoil)
		c.pool().MachineImage.Version = "2"
		c.run(10 * time.Minute)
		Expect(c.status()).To(And(blockedBy(v1alpha1.BlockerNodeNotInService, cause), HaveField("Status.Ready", size), HaveField("Status.UpToDate", BeZero())))
		c.run(time.Hour)
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerProgressDeadlineExceeded, cause))
		Expect(c.names()).To(Equal(originals))
	},
		Entry("with the cloud controller's taint", int32(6), withTaint(uninitialized, corev1.TaintEffectNoSchedule), uninitialized),
		Entry("in a zone of one", int32(2), withTaint(uninitialized, corev1.TaintEffectNoSchedule), uninitialized),
		Entry("with a network agent's taint", int32(6), withTaint("node.cilium.io/agent-not-ready", corev1.TaintEffectNoExecute), "cilium"),
		Entry("without a route", int32(6), func(node *target.Node) { node.Ailment = corev1.NodeNetworkUnavailable }, "NetworkUnavailable"),
		Entry("that is cordoned", int32(6), func(node *target.Node) { node.Cordoned = true }, "cordoned"),
	)

	DescribeTable("stops a roll that is under way, which goes on once the Node is mended", func(surge, unavailable int32) {
		c := settled(withBudget(newPool("general", 8), surge, unavailable))
		c.pool().MachineImage.Version = "2"
		c.until(func() bool { return len(c.names(c.onImage("2"), running)) == 2 })
		good := c.names()
		mend := c.spoilNewNodes(withTaint(uninitialized, corev1.TaintEffectNoSchedule))
		c.run(10 * time.Minute)
		// MCM removes an old machine in the instant that a new one runs, so the first bad one does replace one.
		Expect(len(c.names(func(machine machinev1.Machine) bool { return slices.Contains(good, machine.Name) }))).To(BeNumerically(">=", len(good)-2))
		Expect(c.names(c.onImage("1"))).NotTo(BeEmpty())
		mend()
		c.finish()
	},
		Entry("with a surge", int32(1), int32(0)),
		Entry("without one", int32(0), int32(1)),
	)

	It("takes the place of one old machine only, without a surge", func() {
		c := settled(withBudget(newPool("general", 4), 0, 1))
		c.spoilNewNodes(withTaint(uninitialized, corev1.TaintEffectNoSchedule))
		c.pool().MachineImage.Version = "2"
		c.run(10 * time.Minute)
		Expect(c.names(c.onImage("1"), running)).To(HaveLen(3))
	})

	It("stands in for no machine that is to be replaced", func() {
		c := settled(newPool("general", 2))
		originals := c.names()
		mend := c.spoilNewNodes(withTaint(uninitialized, corev1.TaintEffectNoSchedule))
		c.annotate(originals[0], v1alpha1.AnnotationReplace, "true")
		c.run(10 * time.Minute)
		Expect(c.names()).To(And(HaveLen(3), ContainElements(originals)))
		mend()
		c.finish()
		Expect(c.names()).NotTo(ContainElement(originals[0]))
	})

	It("keeps a new pool from being done, unless the taint is the pool's own or a soft one", func() {
		c := newCluster(Default, newPool("general", 2))
		c.spoilNewNodes(func(node *target.Node) {
			withTaint("dedicated", corev1.TaintEffectNoSchedule)(node)
			withTaint("soft", corev1.TaintEffectPreferNoSchedule)(node)
		})
		c.run(10 * time.Minute)
		Expect(c.status()).To(And(HaveField("Standing.Done", false), HaveField("Status.Ready", BeZero())))
		c.pool().Taints = []v1alpha1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
		c.finish()
		Expect(c.plan.Query.Empty()).To(BeTrue())
	})
})

var _ = Describe("an edit in place", func() {
	It("is done only when the Nodes have it, and is the driver's work until then", func() {
		c := settled(newPool("general", 2))
		c.node = func(_ string, node *target.Node) { node.Taints = nil }
		c.pool().Taints = []v1alpha1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
		c.run(time.Minute)
		Expect(c.status()).To(And(HaveField("Standing.Done", false), blockedBy(v1alpha1.BlockerNodeNotUpdated, "dedicated:NoSchedule")))
		Expect(c.plan.Unapplied).To(Equal(c.names()))
		c.node = nil
		c.finish()
		c.react()
		Expect(c.plan.Query.Empty()).To(BeTrue())
	})

	DescribeTable("takes off a Node what its kubelet registered from the earlier user data", func(booting bool) {
		pool := newPool("general", 1)
		pool.Labels, pool.Taints = v1alpha1.Labels{"team": "shop"}, []v1alpha1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
		c := newCluster(Default, pool)
		registered := true
		c.node = func(name string, node *target.Node) {
			if remove := c.plan.Query.Changes[name].Remove; slices.Contains(remove.Labels, "team") && len(remove.Taints) == 1 {
				registered = false
			}
			if registered {
				node.Labels = maps.Clone(node.Labels)
				node.Labels["team"] = "shop"
				withTaint("dedicated", corev1.TaintEffectNoSchedule)(node)
			}
		}
		if c.react(); !booting {
			c.finish()
		}
		c.pool().Labels, c.pool().Taints = nil, nil
		c.finish()
		Expect(registered).To(BeFalse())
		c.run(time.Minute)
		Expect(c.Deployments[0].Annotations[v1alpha1.AnnotationProgress]).NotTo(ContainSubstring("dropped"))
	},
		Entry("while the VM boots", true),
		Entry("of a Node that MCM never had to change", false),
	)
})

var _ = Describe("an outage of the target", func() {
	It("counts against no revision, and is named", func() {
		c := settled(newPool("general", 2))
		c.pool().MachineImage.Version, c.neverJoin, c.unreachable = "2", "2", "connection refused"
		c.run(25 * time.Minute)
		Expect(c.status()).To(And(HaveField("Standing.Roll", v1alpha1.ReasonRolling), blockedBy(v1alpha1.BlockerTargetUnreachable, "connection refused")))
		c.unreachable = ""
		c.run(time.Minute)
		Expect(c.halted()).To(BeFalse(), "the machine has had no time since")
		c.neverJoin = ""
		c.finish()
	})

	It("still lets a bad image halt, by the first machine that had its chance", func() {
		c := settled(newPool("general", 2))
		c.pool().MachineImage.Version = badImage
		c.react()
		c.unreachable = "connection refused"
		c.run(time.Minute)
		first := c.names(c.onImage(badImage))
		c.unreachable = ""
		c.run(25 * time.Minute)
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerNodeNotJoined, "halts nothing"))
		c.until(c.halted)
		Expect(c.status().Status.Blockers[0].Machine).NotTo(BeElementOf(first))
	})

	It("lets a canary that was cut off soak again", func() {
		pool := newPool("general", 2)
		pool.Rollout.Canary = &v1alpha1.Canary{}
		c := settled(pool)
		c.pool().MachineImage.Version = "2"
		c.run(5 * time.Minute)
		canary := c.names(c.onImage("2"))[0]
		c.unreachable = "connection refused"
		c.run(time.Minute)
		c.unreachable = ""
		c.SetPhase(canary, machinev1.MachineUnknown)
		c.react()
		c.SetPhase(canary, machinev1.MachineRunning)
		c.run(9 * time.Minute)
		Expect(c.status()).To(blockedBy(v1alpha1.BlockerCanarySoaking))
		c.finish()
	})

	It("does not let a dead node pass for ready because MCM has reset its phase", func() {
		c := settled(newPool("general", 2, "a", "b"))
		dead := c.machine(c.names(c.inZone("b"))[0])
		dead.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
		c.pass()
		Expect(c.status()).To(And(HaveField("Status.Ready", int32(1)), blockedBy(v1alpha1.BlockerNodeNotReady)))
	})
})

var _ = It("does not halt for a machine whose bootstrap token MCM deleted when another one joined", func() {
	c := settled(newPool("general", 2), newPool("other", 1))
	c.pool().MachineImage.Version, c.neverJoin = "2", "2"
	c.run(time.Minute)
	unlucky := c.names(c.onImage("2"))[0]
	twin := &c.Machines[slices.IndexFunc(c.Machines, func(machine machinev1.Machine) bool { return machine.Labels["name"] == "shop-other" })]
	twin.Name, twin.Status.CurrentStatus.LastUpdateTime.Time = "shop-other-"+unlucky[len(unlucky)-5:len(unlucky)-2]+"zz", c.Now
	c.run(25 * time.Minute)
	Expect(c.status()).To(And(HaveField("Standing.Stall", BeNil()), blockedBy(v1alpha1.BlockerNodeNotJoined, "same bootstrap token")))
	c.until(func() bool { return !slices.Contains(c.names(), unlucky) })
	c.neverJoin = ""
	c.finish()
})

var _ = DescribeTable("a pool that trails the API server", func(server string, remarks int) {
	pool := newPool("general", 1)
	pool.KubernetesVersion = "1.30.2"
	c := settled(pool)
	in := c.input(c.snapshot())
	in.ServerVersion = server
	state := plan.Make(in).Pools[0].Standing
	Expect(state.Done).To(BeTrue())
	Expect(state.Remarks).To(HaveLen(remarks))
},
	Entry("by three minor versions is supported", "v1.33.9", 0),
	Entry("by four is named", "v1.34.0-eks-1", 1),
	Entry("is not judged by a version that is unknown", "", 0),
)

var _ = It("takes a dropped taint off a Node whose machine became outdated while it booted", func() {
	pool := newPool("general", 1)
	pool.Taints = []v1alpha1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
	l := settledWithPods(pool)
	first := l.names()[0]
	l.pool().Minimum, l.pool().Maximum = 2, 2
	l.react()
	late := slices.DeleteFunc(l.names(), func(name string) bool { return name == first })[0]
	userData := l.machine(late).Spec.NodeTemplateSpec
	l.pool().Taints = nil
	l.react()
	l.pool().MachineImage.Version, l.pool().Rollout.Paused = "2", true
	l.react()
	l.lasting.register(late, l.nodeOf(first).Status.NodeInfo.KubeletVersion, userData.Labels, userData.Spec.Taints, l.Now)
	l.run(time.Minute)
	Expect(l.nodeOf(late).Spec.Taints).To(BeEmpty())
	Expect(l.status().Status.Ready).To(BeEquivalentTo(2))
})
