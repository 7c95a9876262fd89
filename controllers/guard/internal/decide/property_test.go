package decide

import (
	"flag"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
)

// cluster is a model with one Deployment, whose ReplicaSet always finds room on the last node.
type cluster struct {
	base  Situation
	nodes []*corev1.Node
	pods  []*corev1.Pod
	born  int
}

func (c *cluster) node(pod *corev1.Pod) *corev1.Node {
	return c.nodes[slices.IndexFunc(c.nodes, func(n *corev1.Node) bool { return n.Name == pod.Spec.NodeName })]
}

func (c *cluster) add(node *corev1.Node, ready bool) {
	c.born++
	c.pods = append(c.pods, newPod(fmt.Sprint("web-", c.born), node.Name, ready))
}

func (c *cluster) where(wanted func(*corev1.Pod) bool) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(c.pods), func(pod *corev1.Pod) bool { return !wanted(pod) })
}

func (c *cluster) draining(pod *corev1.Pod) bool { return Cordoned(c.node(pod)) }

func serving(pod *corev1.Pod) bool { return Ready(pod) && pod.Labels["app"] != "" }

// visit decides about all the pods on the same picture, as concurrent requests do, and then acts.
func (c *cluster) visit(pods []*corev1.Pod, asked bool) {
	decisions := map[*corev1.Pod]Decision{}
	for _, pod := range pods {
		s := c.base
		s.Pod, s.Node, s.Asked = pod, c.node(pod), asked
		for _, other := range c.where(func(p *corev1.Pod) bool { return p != pod }) {
			s.Peers = append(s.Peers, Peer{Pod: other, Node: c.node(other)})
		}
		decisions[pod] = settings.Decide(s)
	}
	for pod, d := range decisions {
		if d.Action == Record {
			setHold(pod, d.Hold)
		}
		if asked && !d.Refuse || d.Action == Evict || d.Action == EvictOrReturn {
			c.pods = c.where(func(p *corev1.Pod) bool { return p != pod })
		}
	}
}

// replenish is the ReplicaSet and the scheduler.
func (c *cluster) replenish(pick func([]*corev1.Node) *corev1.Node) {
	for len(c.where(Replicated)) < c.base.desired() {
		c.add(pick(slices.DeleteFunc(slices.Clone(c.nodes), Cordoned)), false)
	}
}

var _ = It("keeps a Deployment serving through any order of cordons, evictions and starts, and then lets the drain end", func() {
	Expect(flag.Set("rapid.seed", "1")).To(Succeed())
	Expect(flag.Set("rapid.checks", "500")).To(Succeed())
	rapid.Check(GinkgoT(), func(t *rapid.T) {
		desired := rapid.IntRange(1, 4).Draw(t, "replicas")
		c, floor := &cluster{base: situation(replicas(int32(desired)), service("app"))}, 1
		if rapid.Bool().Draw(t, "always") {
			always(&c.base)
			floor = desired
		}
		if rapid.Bool().Draw(t, "linger") {
			linger(&c.base)
		}
		for i := range 4 {
			c.nodes = append(c.nodes, newNode(fmt.Sprint("node-", i), false))
		}
		old := rapid.SampledFrom(c.nodes[:3])
		for range desired {
			c.add(old.Draw(t, "home"), true)
		}
		some := func(pods []*corev1.Pod) []*corev1.Pod {
			return slices.DeleteFunc(pods, func(*corev1.Pod) bool { return rapid.Bool().Draw(t, "skip") })
		}
		step := func(pods func([]*corev1.Pod) []*corev1.Pod, pause time.Duration) {
			c.base.Now = c.base.Now.Add(pause)
			c.visit(pods(c.where(c.draining)), true)
			c.visit(pods(c.where(Marked)), false)
			c.replenish(func(nodes []*corev1.Node) *corev1.Node { return rapid.SampledFrom(nodes).Draw(t, "node") })
			if n := len(c.where(serving)); n < floor {
				t.Fatalf("%d pods serve, want at least %d", n, floor)
			}
			for _, pod := range pods(slices.Clone(c.pods)) {
				setReady(pod, true)
			}
		}

		for range 20 {
			if rapid.Bool().Draw(t, "cordon") {
				old.Draw(t, "cordoned").Spec.Unschedulable = true
			}
			step(some, time.Duration(rapid.IntRange(0, 5).Draw(t, "pause"))*time.Second)
		}
		// Too short for a timeout to be what ends the drain.
		for range 15 {
			step(slices.Clone, 20*time.Second)
		}
		if left := len(c.where(c.draining)); left > 0 || len(c.pods) != desired {
			t.Fatalf("%d pods are left on cordoned nodes, and %d in all for %d replicas", left, len(c.pods), desired)
		}
	})
})
