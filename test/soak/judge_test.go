package main

import (
	"fmt"
	"io"
	"testing"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
)

func TestJudge(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "The soak's judge")
}

// scene is a made-up history. It begins with a Ready pool of the machines a and b, with a surge of 1.
type scene struct {
	*judge
	now    time.Time
	worker *v1alpha1.Worker
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "shop", Name: name} }

func newScene() *scene {
	s := &scene{judge: newJudge(newRecord(io.Discard, io.Discard)), now: time.Now(), worker: &v1alpha1.Worker{ObjectMeta: named("shop")}}
	s.worker.Spec.Pools = []v1alpha1.Pool{{Name: "general", Zones: []string{"north-a"}, Minimum: 2}}
	s.worker.Default()
	s.edit("1")
	for _, image := range []string{"1", "2"} {
		spec := fmt.Appendf(nil, `{"zone":"north-a","image":{"version":%q}}`, image)
		s.put(&machinev1.MachineClass{ObjectMeta: named(image), ProviderSpec: runtime.RawExtension{Raw: spec}})
	}
	md, set := &machinev1.MachineDeployment{ObjectMeta: named("group")}, &machinev1.MachineSet{ObjectMeta: named("set")}
	md.Labels, set.Labels = map[string]string{v1alpha1.LabelPool: "general"}, map[string]string{"name": "group"}
	md.Spec.Replicas, md.Spec.Template.Spec.Class.Name, set.Spec.Replicas, set.Spec.Template.Spec.Class.Name = 2, "1", 2, "1"
	md.Spec.Strategy.RollingUpdate = &machinev1.RollingUpdateMachineDeployment{}
	md.Spec.Strategy.RollingUpdate.MaxSurge = s.worker.Spec.Pools[0].MaxSurge
	s.put(md, set, s.vm("a"), s.machine("a", "1"), s.vm("b"), s.machine("b", "1"))
	s.report(metav1.ConditionTrue)
	return s
}

func (s *scene) put(objects ...client.Object) {
	for _, object := range objects {
		s.see(change{at: s.now, object: object.DeepCopyObject().(client.Object)})
	}
}

func (s *scene) edit(image string) {
	s.worker.Generation++
	s.worker.Spec.Pools[0].MachineImage.Version = image
	s.put(s.worker)
}

func (s *scene) report(ready metav1.ConditionStatus) {
	conditions := []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: ready, ObservedGeneration: s.worker.Generation}}
	s.worker.Status = v1alpha1.WorkerStatus{ObservedGeneration: s.worker.Generation, Pools: []v1alpha1.PoolStatus{{Name: "general", Conditions: conditions}}}
	s.put(s.worker)
}

func (s *scene) machine(name, image string) *machinev1.Machine {
	m := &machinev1.Machine{ObjectMeta: named(name)}
	m.Labels, m.CreationTimestamp.Time = map[string]string{"name": "group"}, s.now
	m.Spec.Class.Name, m.Spec.NodeTemplateSpec.Labels = image, map[string]string{v1alpha1.LabelPool: "general"}
	m.Status.CurrentStatus.Phase = machinev1.MachineRunning
	return m
}

func (s *scene) drain(name string) {
	m := s.machine(name, "1")
	m.DeletionTimestamp = &metav1.Time{Time: s.now}
	s.put(m)
}

func (s *scene) vm(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: cloud.Namespace, Name: name, Labels: map[string]string{cloud.NamespaceLabel: "shop"}}}
}

func (s *scene) request(resource, name string) {
	w := write{At: s.now}
	w.ObjectRef.Resource, w.ObjectRef.Name = resource, name
	s.site("shop").judgeWrite(w, map[string]time.Time{"frozen": s.now})
}

var _ = DescribeTable("The judge", func(broken promise, play func(*scene)) {
	s := newScene()
	play(s)
	if broken == "" {
		Expect(s.broken).To(BeEmpty())
	} else {
		Expect(s.broken).To(Equal(map[promise]int{broken: 1}))
	}
},
	Entry("lets a roll replace a machine", promise(""), func(s *scene) { s.edit("2"); s.put(s.machine("c", "2")); s.drain("a") }),
	Entry("lets a frozen MCM be restarted", promise(""), func(s *scene) { s.request("pods", "frozen") }),
	Entry("sees an early Ready", doneMeansDone, func(s *scene) { s.edit("2"); s.report(metav1.ConditionTrue) }),
	Entry("sees a needless replacement", noSurprise, func(s *scene) { s.put(s.machine("c", "1")); s.drain("a") }),
	Entry("sees a removal before the new machine", oneBudget, func(s *scene) { s.edit("2"); s.drain("b") }),
	Entry("counts a terminating machine against the surge", oneBudget, func(s *scene) {
		s.edit("2")
		s.put(s.machine("c", "2"))
		s.drain("a")
		elsewhere := s.machine("d", "2")
		elsewhere.Labels["name"] = "another-group"
		s.put(elsewhere)
	}),
	Entry("sees a wait without a blocker", namedWaits, func(s *scene) { s.report(metav1.ConditionFalse) }),
	Entry("sees a write to a foreign object", onlyItsOwn, func(s *scene) { s.request("secrets", credentialsSecret) }),
	Entry("sees a write at rest", quietAtRest, func(s *scene) {
		s.site("shop").since = s.now.Add(-time.Second)
		s.site("shop").stir(s.now.Add(time.Second))
		s.request("workers", "shop")
	}),
	Entry("sees a lost VM", noVMAstray, func(s *scene) { s.see(change{object: s.vm("a"), gone: true}) }),
	Entry("sees VMs outlive their Worker", noVMAstray, func(s *scene) { s.see(change{object: s.worker, gone: true}) }),
	Entry("sees the restart of a healthy MCM", healthyMCMRuns, func(s *scene) { s.request("pods", "healthy") }),
	Entry("sees a Secret in an Event", secretsStay, func(s *scene) { s.see(change{key: "events/shop/x", stored: []byte(marker)}) }),
)
