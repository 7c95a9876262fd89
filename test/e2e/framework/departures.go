package framework

import (
	"slices"
	"sync"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Departure is the deletion of a Machine.
type Departure struct {
	Name    string
	Deleted time.Time
	// Untouched is when its Node was last seen with no cordon and in the load balancers. The marks came later,
	// however slow the story is, so a delay that counts from them has also passed since then.
	Untouched time.Time
}

// Departures is a record of the Machines that are deleted.
type Departures struct {
	mu        sync.Mutex
	deleted   []Departure
	untouched map[string]time.Time
}

// WatchDepartures records each deletion of a Machine from now on. It fails the story if fewer than minInService Nodes are
// Ready and without the marks of one that leaves, which WatchBudget cannot see.
func (s *Story) WatchDepartures(minInService int) *Departures {
	d := &Departures{untouched: map[string]time.Time{}}
	look := func() {
		asked := time.Now()
		nodes, err := s.Nodes()
		s.Expect(err).NotTo(gomega.HaveOccurred())
		d.mu.Lock()
		defer d.mu.Unlock()
		var inService []string
		for _, node := range nodes {
			if _, out := node.Labels[corev1.LabelNodeExcludeBalancers]; !out && !node.Spec.Unschedulable && isReady(node) {
				d.untouched[node.Name], inService = asked, append(inService, node.Name)
			}
		}
		s.Expect(len(inService)).To(gomega.BeNumerically(">=", minInService), "nodes in service: %v", inService)
	}
	look()
	s.Go(func() {
		for ; s.Ctx.Err() == nil; time.Sleep(2 * pollInterval) {
			look()
		}
	})

	var list machinev1.MachineList
	s.Expect(s.Control.List(s.Ctx, &list, client.InNamespace(s.Namespace))).To(gomega.Succeed())
	Follow(s, &list, func(_ watch.EventType, m *machinev1.Machine) {
		d.mu.Lock()
		defer d.mu.Unlock()
		if m.DeletionTimestamp != nil && !slices.ContainsFunc(d.deleted, func(known Departure) bool { return known.Name == m.Name }) {
			d.deleted = append(d.deleted, Departure{Name: m.Name, Deleted: m.DeletionTimestamp.Time})
			s.Logf("machine %s is deleted", m.Name)
		}
	}, func() {})
	return d
}

// All returns the departures in their order.
func (d *Departures) All() []Departure {
	d.mu.Lock()
	defer d.mu.Unlock()
	all := slices.Clone(d.deleted)
	for i := range all {
		all[i].Untouched = d.untouched[all[i].Name]
	}
	return all
}

// Names returns the deleted Machines in their order.
func (d *Departures) Names() (names []string) {
	for _, departure := range d.All() {
		names = append(names, departure.Name)
	}
	return names
}

func isReady(node corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
