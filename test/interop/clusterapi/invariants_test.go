package clusterapi_test

import (
	"iter"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/watch"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// follow hands every change of one kind to a function, in order, until the story ends.
func follow[T client.Object](s *framework.Story, list client.ObjectList, see func(watch.EventType, T), options ...client.ListOption) {
	stream, err := s.Control.Watch(s.Ctx, list, options...)
	s.Expect(err).NotTo(HaveOccurred())
	s.Go(func() {
		defer stream.Stop()
		for event := range stream.ResultChan() {
			object, ok := event.Object.(T)
			s.Expect(ok).To(BeTrue(), "the watch has failed: %v", event.Object)
			see(event.Type, object)
		}
		s.Expect(s.Ctx.Err()).To(HaveOccurred(), "the watch has ended early")
	})
}

func uninitialized(node corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&clusterv1.NodeUninitializedTaint) })
}

func staying(node corev1.Node) bool {
	return !node.Spec.Unschedulable && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func inService(node corev1.Node) bool { return staying(node) && !uninitialized(node) }

func count(nodes iter.Seq[corev1.Node], holds func(corev1.Node) bool) (n int) {
	for node := range nodes {
		if holds(node) {
			n++
		}
	}
	return n
}

// nodeWatch checks each of a pool's Nodes from its registration to its deletion.
type nodeWatch struct {
	// floor is how many Nodes must be Ready whenever one is cordoned, and in service by the time it is gone.
	// MCM does not wait for Cluster API's taint, so only speed would have that off by the cordon.
	floor atomic.Int32
	// drained counts the Nodes that were deleted after their drain.
	drained atomic.Int32
}

func (p *pool) watchNodes() *nodeWatch {
	w, nodes := &nodeWatch{}, map[string]corev1.Node{}
	var initializedAt time.Time
	follow(p.Story, &corev1.NodeList{}, func(change watch.EventType, node *corev1.Node) {
		if !p.has(node) {
			return
		}
		before, known := nodes[node.Name]
		nodes[node.Name] = *node
		switch {
		case !known:
			p.Expect(change).To(Equal(watch.Added), "node %s has registered without its pool's label", node.Name)
			p.Expect(uninitialized(*node)).To(BeTrue(), "node %s has registered without Cluster API's taint", node.Name)
		case change == watch.Deleted:
			// MCM cordons, drains, deletes the VM and only then the Node. Cluster API would just delete it.
			p.Expect(node.Spec.Unschedulable).To(BeTrue(), "node %s was deleted without a drain", node.Name)
			p.Expect(p.vms()).NotTo(ContainElement(node.Name), "node %s was deleted before its VM", node.Name)
			p.Expect(count(maps.Values(nodes), inService)).To(BeNumerically(">=", w.floor.Load()), "node %s is gone before its replacement is in service", node.Name)
			delete(nodes, node.Name)
			w.drained.Add(1)
		case node.Spec.Unschedulable && !before.Spec.Unschedulable:
			serving := count(maps.Values(nodes), inService)
			p.Logf("%s is cordoned with %d in service, %.1f s after a node last lost the taint", node.Name, serving, time.Since(initializedAt).Seconds())
			p.Expect(count(maps.Values(nodes), staying)).To(BeNumerically(">=", w.floor.Load()), "node %s drains before its replacement is Ready", node.Name)
		case uninitialized(before) && !uninitialized(*node):
			initializedAt = time.Now()
		}
	})
	return w
}

// watchRoll checks every version of the FurrowMachinePool from before a roll until after it. It
// returns a function that says whether RollingUpdate has turned true and then false. The pool must
// be its Cluster's only one.
func (p *pool) watchRoll() (over func() bool) {
	before, err := p.infra()
	p.Expect(err).NotTo(HaveOccurred())
	oldVMs, err := p.vms()
	p.Expect(err).NotTo(HaveOccurred())
	var began bool
	var ended atomic.Bool
	follow(p.Story, &infrav1.FurrowMachinePoolList{}, func(_ watch.EventType, infra *infrav1.FurrowMachinePool) {
		switch rolling := meta.IsStatusConditionTrue(infra.Status.Conditions, "RollingUpdate"); {
		case rolling:
			p.Expect(ended.Load()).To(BeFalse(), "RollingUpdate is true again")
			p.Expect(meta.IsStatusConditionFalse(infra.Status.Conditions, "Ready")).To(BeTrue(), "Ready is not false in a roll")
			began = true
		case !began:
			p.Expect(infra.Spec.ProviderIDList).To(Equal(before.Spec.ProviderIDList), "the Nodes change while RollingUpdate is false")
		case !ended.Load():
			p.Expect(p.vms()).NotTo(ContainElement(BeElementOf(oldVMs)), "RollingUpdate is false while an old VM is left")
			ended.Store(true)
		}
	}, client.InNamespace(p.Namespace), client.MatchingFields{"metadata.name": p.name})
	return ended.Load
}
