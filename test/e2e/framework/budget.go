package framework

import (
	"fmt"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// WatchBudget fails the story if, after any event of a Machine, the pool has more than maxMachines, terminating
// ones included, or fewer than minReady that run and are not terminating. The pool "" stands for all pools.
// A machine that is kept for a look is outside the budget.
// It watches until the story ends or stop is called, and then logs the peak and the trough.
func (s *Story) WatchBudget(pool string, maxMachines, minReady int) (stop func()) {
	var list machinev1.MachineList
	s.Expect(s.Control.List(s.Ctx, &list, client.InNamespace(s.Namespace))).To(gomega.Succeed())
	tally := &budgetTally{pool: pool, running: map[string]bool{}, trough: maxMachines}
	for i := range list.Items {
		tally.note(&list.Items[i], false)
	}
	check := func(cause string) {
		total, ready := tally.count()
		s.Expect(total).To(gomega.BeNumerically("<=", maxMachines), "machines of pool %q after %s: %v", pool, cause, tally.running)
		s.Expect(ready).To(gomega.BeNumerically(">=", minReady), "ready machines of pool %q after %s: %v", pool, cause, tally.running)
	}
	check("the start")
	return Follow(s, &list, func(event watch.EventType, m *machinev1.Machine) {
		tally.note(m, event == watch.Deleted)
		check(fmt.Sprintf("%s was %s", m.Name, event))
	}, func() {
		s.Logf("pool %q had at most %d machines (limit %d) and at least %d ready (limit %d)", pool, tally.peak, maxMachines, tally.trough, minReady)
	})
}

type budgetTally struct {
	pool         string
	running      map[string]bool
	peak, trough int
}

func (t *budgetTally) note(m *machinev1.Machine, gone bool) {
	switch {
	case gone, metav1.HasAnnotation(m.ObjectMeta, v1alpha1.AnnotationKept):
		delete(t.running, m.Name)
	case t.pool == "" || m.Spec.NodeTemplateSpec.Labels[v1alpha1.LabelPool] == t.pool:
		t.running[m.Name] = m.Status.CurrentStatus.Phase == machinev1.MachineRunning && m.DeletionTimestamp == nil
	}
}

func (t *budgetTally) count() (total, ready int) {
	for _, running := range t.running {
		if running {
			ready++
		}
	}
	t.peak, t.trough = max(t.peak, len(t.running)), min(t.trough, ready)
	return len(t.running), ready
}
