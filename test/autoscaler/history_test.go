package autoscaler_test

import (
	"slices"
	"sync"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// step is something that happens to a Machine, or to the MachineDeployment that takes a request.
type step string

const (
	requested step = "requested"
	created   step = "created"
	refused   step = "refused"
	marked    step = "marked"
	deleted   step = "deleted"
)

type happening struct {
	step step
	name string
	at   time.Time
}

// history has the first time that each step was seen for each object.
type history struct {
	mu   sync.Mutex
	seen []happening
}

// watchHistory also fails the story if the autoscaler marks a machine that Furrow needs.
func watchHistory(s *framework.Story) *history {
	h := &history{}
	var (
		machines    machinev1.MachineList
		deployments machinev1.MachineDeploymentList
	)
	s.Expect(s.Control.List(s.Ctx, &machines, client.InNamespace(s.Namespace))).To(Succeed())
	s.Expect(s.Control.List(s.Ctx, &deployments, client.InNamespace(s.Namespace))).To(Succeed())
	framework.Follow(s, &deployments, func(_ watch.EventType, md *machinev1.MachineDeployment) {
		h.note(requested, md.Name, metav1.HasAnnotation(md.ObjectMeta, v1alpha1.AnnotationSize))
	}, func() {})
	framework.Follow(s, &machines, func(event watch.EventType, machine *machinev1.Machine) {
		h.note(created, machine.Name, event == watch.Added)
		h.note(refused, machine.Name, machine.Status.LastOperation.ErrorCode == "ResourceExhausted")
		h.note(deleted, machine.Name, machine.DeletionTimestamp != nil)
		if h.note(marked, machine.Name, isMarked(machine)) {
			s.Expect(machine.Annotations).NotTo(HaveKey(v1alpha1.AnnotationNeeded), "machine %s was removed as unneeded", machine.Name)
		}
	}, func() {})
	return h
}

// note reports whether the step is new.
func (h *history) note(what step, name string, happened bool) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !happened || slices.ContainsFunc(h.seen, func(known happening) bool { return known.step == what && known.name == name }) {
		return false
	}
	h.seen = append(h.seen, happening{what, name, time.Now()})
	return true
}

func (h *history) of(what step) []happening {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.seen), func(known happening) bool { return known.step != what })
}

func (h *history) names(what step) func() []string {
	return func() (names []string) {
		for _, known := range h.of(what) {
			names = append(names, known.name)
		}
		return names
	}
}

// logDelay logs the time from the first of a step to the next Machine.
func (h *history) logDelay(s *framework.Story, cause step) {
	s.Expect(h.of(cause)).NotTo(BeEmpty())
	start, machines := h.of(cause)[0].at, h.of(created)
	next := slices.IndexFunc(machines, func(machine happening) bool { return machine.at.After(start) })
	s.Expect(next).NotTo(Equal(-1), "no machine came after the step %s", cause)
	s.Logf("from the step %s to the next Machine: %.2f s", cause, machines[next].at.Sub(start).Seconds())
}
