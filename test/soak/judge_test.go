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
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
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

func newScene(onTimeout v1alpha1.DrainAction) *scene {
	s := &scene{judge: newJudge(newRecord(io.Discard, io.Discard)), now: time.Now(), worker: &v1alpha1.Worker{ObjectMeta: named("shop")}}
	s.worker.Spec.Pools = []v1alpha1.Pool{{Name: "general", Zones: []string{"north-a"}, Minimum: 2}}
	s.pool().Drain = v1alpha1.Drain{Timeout: v1alpha1.NewDuration(time.Minute), OnTimeout: onTimeout}
	s.worker.Default()
	s.edit("1")
	for _, image := range []string{"1", "2"} {
		spec := fmt.Appendf(nil, `{"zone":"north-a","image":{"version":%q}}`, image)
		s.put(&machinev1.MachineClass{ObjectMeta: named(image), ProviderSpec: runtime.RawExtension{Raw: spec}})
	}
	md, set := &machinev1.MachineDeployment{ObjectMeta: named("group")}, &machinev1.MachineSet{ObjectMeta: named("set")}
	md.Labels, set.Labels = map[string]string{v1alpha1.LabelPool: "general", v1alpha1.LabelZone: "north-a"}, map[string]string{"name": "group"}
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

// tellOutage has a settled Worker name an outage, in so many writes.
func (s *scene) tellOutage(writes int) {
	site := s.site("shop")
	site.since = s.now.Add(-time.Second)
	s.worker.Status.Pools[0].Blockers = []v1alpha1.Blocker{{Reason: v1alpha1.BlockerTargetUnreachable}}
	s.put(s.worker)
	site.stir(s.now.Add(time.Second))
	w := write{At: s.now}
	w.ObjectRef.Subresource = "status"
	for range writes {
		site.judgeWrite(w, nil)
	}
}

func (s *scene) machine(name, image string) *machinev1.Machine {
	m := &machinev1.Machine{ObjectMeta: named(name)}
	m.Labels, m.CreationTimestamp.Time = map[string]string{"name": "group"}, s.now
	m.Spec.Class.Name, m.Spec.NodeTemplateSpec.Labels = image, map[string]string{v1alpha1.LabelPool: "general"}
	m.Status.CurrentStatus.Phase = machinev1.MachineRunning
	return m
}

func (s *scene) pool() *v1alpha1.Pool { return &s.worker.Spec.Pools[0] }

func (s *scene) change(name string, edit func(*machinev1.Machine)) {
	m := s.site("shop").machines[name].DeepCopy()
	edit(m)
	s.put(m)
}

func (s *scene) drain(name string) {
	s.change(name, func(m *machinev1.Machine) { m.DeletionTimestamp = &metav1.Time{Time: s.now} })
}

func (s *scene) forceA() {
	s.change("a", func(m *machinev1.Machine) { m.Labels["force-deletion"] = "True" })
}

func (s *scene) interrupt(name string) {
	s.change(name, func(m *machinev1.Machine) {
		m.Annotations = map[string]string{v1alpha1.AnnotationNoticeInterruption: s.now.Add(warning).Format(time.RFC3339)}
	})
}

func (s *scene) keep(name string) {
	s.change(name, func(m *machinev1.Machine) {
		m.Annotations = map[string]string{v1alpha1.AnnotationKept: s.now.Format(time.RFC3339)}
	})
}

func (s *scene) wait(length time.Duration) { s.now = s.now.Add(length) }

// addZone gives the pool a second zone, with one machine there.
func (s *scene) addZone(name string) {
	s.pool().Zones = []string{"north-a", "north-b"}
	s.edit("1")
	s.put(&machinev1.MachineClass{ObjectMeta: named("b"), ProviderSpec: runtime.RawExtension{Raw: []byte(`{"zone":"north-b","image":{"version":"1"}}`)}})
	s.arrive(name, "b")
}

// arrive adds a machine to another group than the first.
func (s *scene) arrive(name, class string) {
	m := s.machine(name, class)
	m.Labels["name"] = "another-group"
	s.put(m)
}

func (s *scene) remove(name string) {
	s.drain(name)
	s.see(change{at: s.now, object: s.site("shop").machines[name].Machine, gone: true})
}

func (s *scene) autoscale(added int32) {
	md := s.site("shop").groups["group"].DeepCopy()
	md.Spec.Replicas, md.Annotations = 2+added, map[string]string{addedAnnotation: fmt.Sprint(added)}
	set := s.site("shop").sets["set"].DeepCopy()
	set.Spec.Replicas = md.Spec.Replicas
	s.put(md, set)
	s.wait(time.Minute)
}

// rollOntoPods begins a roll, and drains the machine a, where both pods serve.
func (s *scene) rollOntoPods() {
	s.put(s.pod("web-1"), s.pod("web-2"))
	s.edit("2")
	s.put(s.machine("c", "2"))
	s.drain("a")
}

func (s *scene) pod(name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop" + workloadSuffix, Name: name}, Spec: corev1.PodSpec{NodeName: "a"},
		Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
}

func (s *scene) deletePods(names ...string) {
	for _, name := range names {
		s.see(change{at: s.now, object: s.pod(name), gone: true})
	}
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
	s := newScene(v1alpha1.DrainWait)
	play(s)
	s.judgeOvershoots()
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
		s.arrive("d", "2")
	}),
	Entry("leaves a kept machine out of the budget and of Ready", promise(""), func(s *scene) {
		s.edit("2")
		stuck := s.machine("c", "2")
		stuck.Status.CurrentStatus.Phase = machinev1.MachinePending
		s.put(stuck)
		s.keep("c")
		s.arrive("d", "2")
		s.edit("1")
		s.remove("d")
		s.report(metav1.ConditionTrue)
	}),
	Entry("takes the keeping of a serving machine for its removal", oneBudget, func(s *scene) { s.edit("2"); s.keep("a") }),
	Entry("lets a new zone take its part", promise(""), func(s *scene) { s.addZone("c"); s.remove("a") }),
	Entry("sees a zone give up more than its surplus", noSurprise, func(s *scene) { s.addZone("c"); s.remove("a"); s.arrive("d", "b"); s.remove("b") }),
	Entry("sees a zone without a surplus give up a machine", noSurprise, func(s *scene) { s.addZone("c"); s.remove("c") }),
	Entry("lets MCM overshoot by a group's surge", promise(""), func(s *scene) { s.edit("2"); s.put(s.machine("c", "2"), s.machine("d", "2")) }),
	Entry("sees a group overshoot by more", oneBudget, func(s *scene) {
		s.edit("2")
		s.put(s.machine("c", "2"), s.machine("d", "2"), s.machine("e", "2"))
	}),
	Entry("sees a run overshoot too often", oneBudget, func(s *scene) {
		s.edit("2")
		s.put(s.machine("c", "2"))
		for _, name := range []string{"d", "e", "f"} {
			extra := s.machine(name, "2")
			extra.Status.CurrentStatus.Phase = machinev1.MachinePending
			s.put(extra)
			s.remove(name)
		}
	}),
	Entry("follows an autoscaler up and down", promise(""), func(s *scene) {
		s.autoscale(1)
		s.put(s.vm("c"), s.machine("c", "1"))
		s.edit("1")
		s.report(metav1.ConditionTrue)
		s.autoscale(0)
		s.remove("a")
	}),
	Entry("sees Ready without the autoscaler's machine", doneMeansDone, func(s *scene) { s.autoscale(1); s.edit("1"); s.report(metav1.ConditionTrue) }),
	Entry("excuses no deletion for a scale-up", noSurprise, func(s *scene) {
		s.autoscale(1)
		s.put(s.machine("c", "1"), s.machine("d", "1"))
		s.drain("c")
	}),
	Entry("lets an interrupted machine go at once, and be replaced beside the surge", promise(""), func(s *scene) {
		s.edit("2")
		s.arrive("c", "2")
		s.interrupt("a")
		s.drain("a")
		s.arrive("d", "2")
	}),
	Entry("lets a drain evict one pod and then the other", promise(""), func(s *scene) {
		s.rollOntoPods()
		s.deletePods("web-1")
		s.put(s.pod("web-3"))
		s.deletePods("web-2")
	}),
	Entry("sees too few Ready pods", podsServe, func(s *scene) { s.rollOntoPods(); s.wait(time.Hour); s.deletePods("web-1", "web-2") }),
	Entry("sees a pod go while its budget is shut", podsServe, func(s *scene) {
		s.rollOntoPods()
		s.put(&policyv1.PodDisruptionBudget{ObjectMeta: s.pod("web").ObjectMeta, Spec: policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(0))}})
		s.wait(time.Minute)
		s.deletePods("web-1")
	}),
	Entry("sees a drain forced under Wait", harmNeedsConsent, func(s *scene) { s.rollOntoPods(); s.wait(time.Hour); s.forceA() }),
	Entry("sees a drain forced before its timeout", harmNeedsConsent, func(s *scene) { *s = *newScene(v1alpha1.DrainForce); s.rollOntoPods(); s.forceA() }),
	Entry("lets Force end a drain after its timeout", promise(""), func(s *scene) {
		*s = *newScene(v1alpha1.DrainForce)
		s.rollOntoPods()
		s.wait(time.Minute)
		s.forceA()
		s.deletePods("web-1", "web-2")
	}),
	Entry("sees a drain forced long before the cloud takes the VM", harmNeedsConsent, func(s *scene) { s.rollOntoPods(); s.interrupt("a"); s.forceA() }),
	Entry("lets it be forced shortly before", promise(""), func(s *scene) { s.rollOntoPods(); s.interrupt("a"); s.wait(90 * time.Second); s.forceA() }),
	Entry("sees a VM deleted under its pods", harmNeedsConsent, func(s *scene) { s.rollOntoPods(); s.see(change{object: s.vm("a"), gone: true}) }),
	Entry("sees a wait without a blocker", namedWaits, func(s *scene) { s.report(metav1.ConditionFalse) }),
	Entry("sees a write to a foreign object", onlyItsOwn, func(s *scene) { s.request("secrets", credentialsSecret) }),
	Entry("sees a write at rest", quietAtRest, func(s *scene) {
		s.site("shop").since = s.now.Add(-time.Second)
		s.site("shop").stir(s.now.Add(time.Second))
		s.request("workers", "shop")
	}),
	Entry("lets a settled Worker say once that its cluster is out", promise(""), func(s *scene) { s.seeOutage(s.now); s.tellOutage(1) }),
	Entry("sees it say so twice", quietAtRest, func(s *scene) { s.seeOutage(s.now); s.tellOutage(2) }),
	Entry("sees it say so of a cluster that runs", quietAtRest, func(s *scene) { s.tellOutage(1) }),
	Entry("sees a lost VM", noVMAstray, func(s *scene) { s.see(change{object: s.vm("a"), gone: true}) }),
	Entry("sees VMs outlive their Worker", noVMAstray, func(s *scene) { s.see(change{object: s.worker, gone: true}) }),
	Entry("sees the restart of a healthy MCM", healthyMCMRuns, func(s *scene) { s.request("pods", "healthy") }),
	Entry("sees a Secret in an Event", secretsStay, func(s *scene) { s.see(change{key: "events/shop/x", stored: []byte(marker)}) }),
)
