package mcm_test

import (
	"fmt"
	"testing"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/furrow-dev/furrow/actuator/internal/mcm"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

func TestMCM(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "MCM")
}

// scene is one group of one running machine, with nothing left for MCM to do.
type scene struct {
	md       machinev1.MachineDeployment
	set      machinev1.MachineSet
	machines []machinev1.Machine
}

func newScene() *scene {
	claimed := metav1.ObjectMeta{Name: "general", Generation: 1, Labels: map[string]string{"name": "general"}, Finalizers: []string{world.FinalizerManager}}
	s := &scene{md: machinev1.MachineDeployment{ObjectMeta: *claimed.DeepCopy()}, set: machinev1.MachineSet{ObjectMeta: *claimed.DeepCopy()}}
	world.Claim(&v1alpha1.Worker{}, &s.md.ObjectMeta)
	spec := &s.md.Spec
	spec.Replicas, spec.Selector, spec.Template.Labels, spec.Template.Spec.Class.Name = 1, &metav1.LabelSelector{MatchLabels: claimed.Labels}, claimed.Labels, "a"
	spec.Strategy.RollingUpdate = &machinev1.RollingUpdateMachineDeployment{}
	spec.Strategy.RollingUpdate.MaxSurge, spec.Strategy.RollingUpdate.MaxUnavailable = new(intstr.FromInt32(1)), new(intstr.FromInt32(0))
	s.md.Status.ObservedGeneration = 1
	s.set.Spec = machinev1.MachineSetSpec{Selector: spec.Selector, Template: *spec.Template.DeepCopy()}
	s.add(1, machinev1.MachineRunning, world.FinalizerManager)
	return s
}

func (s *scene) add(count int32, phase machinev1.MachinePhase, finalizers ...string) {
	for range count {
		machine := machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("m", len(s.machines)), Labels: s.set.Labels, Finalizers: finalizers}}
		machine.Status.CurrentStatus.Phase = phase
		s.machines = append(s.machines, machine)
	}
	s.set.Spec.Replicas += count
}

func (s *scene) terminate(step string) {
	s.machines[0].DeletionTimestamp, s.set.Spec.Replicas = new(metav1.Now()), s.set.Spec.Replicas-1
	s.machines[0].Status.CurrentStatus.Phase, s.machines[0].Status.LastOperation.Description = machinev1.MachineTerminating, step
}

func (s *scene) work() []mcm.Work {
	return mcm.Waiting(world.Link(&v1alpha1.Worker{}, world.Objects{
		Deployments: []machinev1.MachineDeployment{s.md}, Sets: []machinev1.MachineSet{s.set}, Machines: s.machines,
	}).Groups)
}

func newClass(s *scene) { s.md.Spec.Template.Spec.Class.Name = "b" }

var _ = DescribeTable("Waiting finds", func(arrange func(*scene), process mcm.Process, evidence string) {
	s := newScene()
	arrange(s)
	Expect(s.work()).To(ConsistOf(And(HaveField("Process", process), HaveField("Evidence", ContainSubstring(evidence)))))
},
	Entry("a class without a set", newClass, mcm.Manager, "no MachineSet for class b"),
	Entry("a template annotation without a set", func(s *scene) { s.md.Spec.Template.Annotations = map[string]string{"a": "b"} }, mcm.Manager, "no MachineSet"),
	Entry("an unobserved generation", func(s *scene) { s.md.Generation++ }, mcm.Manager, "not observed"),
	Entry("a deleted MD", func(s *scene) { s.md.DeletionTimestamp = new(metav1.Now()) }, mcm.Manager, "is deleted"),
	Entry("a set that is short", func(s *scene) { s.set.Spec.Replicas++ }, mcm.Manager, "short of Machines"),
	Entry("a set with too many", func(s *scene) { s.set.Spec.Replicas-- }, mcm.Manager, "more Machines"),
	Entry("a Machine without the driver's finalizer", func(s *scene) { s.add(1, "") }, mcm.Driver, "m1 has not been picked up"),
	Entry("a deleted Machine that still runs", func(s *scene) { s.machines[0].DeletionTimestamp = new(metav1.Now()) }, mcm.Driver, "m0 is deleted"),
	Entry("a Machine that only the manager has marked", func(s *scene) { s.terminate("Deleting machine from cloud provider") }, mcm.Driver, "m0 is deleted"),
)

var _ = DescribeTable("Waiting finds nothing in", func(arrange ...func(*scene)) {
	s := newScene()
	for _, apply := range arrange {
		apply(s)
	}
	Expect(s.work()).To(BeEmpty())
},
	Entry("a settled group"),
	Entry("a paused MD without a set", newClass, func(s *scene) { s.md.Spec.Paused = true }),
	Entry("an MD that MCM skips for its strategy", newClass, func(s *scene) { s.md.Spec.Strategy.RollingUpdate = nil }),
	Entry("an MD that MCM skips for its selector", func(s *scene) { s.md.Spec.Template.Labels = nil }),
	Entry("a frozen set", func(s *scene) { s.set.Spec.Replicas, s.set.Labels[world.LabelFreeze] = 2, "True" }),
	Entry("a set whose Machines are refused", func(s *scene) {
		s.set.Spec.Replicas = 2
		s.set.Status.Conditions = []machinev1.MachineSetCondition{{Type: machinev1.MachineSetReplicaFailure, Status: machinev1.ConditionTrue}}
	}),
	Entry("a VM that is being created", func(s *scene) { s.add(1, "", world.FinalizerManager) }),
	Entry("a node that never joins", func(s *scene) { s.add(1, machinev1.MachinePending, world.FinalizerManager) }),
	Entry("a long drain", func(s *scene) { s.terminate("Initiate node drain") }),
	Entry("a queue behind a driver whose workers all wait for the cloud", func(s *scene) { s.add(50, "", world.FinalizerManager) }, func(s *scene) { s.add(5, "") }),
)

var _ = It("A set that was resized since the cache saw it shows that the cache is stuck, and not MCM", func() {
	s, dog := newScene(), &mcm.Watchdog{}
	s.add(4, machinev1.MachineRunning, world.FinalizerManager)
	s.set.Spec.Replicas = 2
	dog.Observe(s.work(), time.Now())
	Expect(dog.Confirms(s.work(), mcm.Manager)).To(BeTrue())
	s.set.Spec.Replicas = 4
	Expect(dog.Confirms(s.work(), mcm.Manager)).To(BeFalse())
})

// timeline says what happens in the seconds of half an hour, in which stuckAfter is a minute.
type timeline struct {
	// at changes the scene, which begins with 30 Machines that wait for the driver.
	at func(second int, s *scene, dog *mcm.Watchdog, now time.Time)
	// cured is true if the first restart makes the driver pick them up.
	cured bool
	off   bool
}

func claim(s *scene, index int) { s.machines[index].Finalizers = []string{world.FinalizerManager} }

// play returns the seconds of the restarts, and how MCM was last judged. The record passes through its stored form.
func (t timeline) play() (restarts []int, health mcm.Health) {
	s, dog, worker, stuckAfter := newScene(), &mcm.Watchdog{}, &v1alpha1.Worker{}, time.Minute
	if t.off {
		stuckAfter = 0
	}
	s.add(30, "")
	for second := range 1800 {
		now := time.Date(2030, 1, 1, 0, 0, second, 0, time.UTC)
		if t.at != nil {
			t.at(second, s, dog, now)
		}
		for i := 0; t.cured && len(restarts) > 0 && i < len(s.machines); i++ {
			claim(s, i)
		}
		work := s.work()
		dog.Observe(work, now)
		if health = dog.Judge(work, mcm.RestartsOf(worker), stuckAfter, now); health.Culprit != nil {
			restarts = append(restarts, second)
			health.Restarts = mcm.Restarts{Count: health.Restarts.Count + 1, Last: metav1.NewTime(now), Process: health.Culprit.Process}
			dog.Excuse(now)
		}
		health.Restarts.Store(&worker.ObjectMeta)
	}
	return restarts, health
}

var _ = DescribeTable("The watchdog", func(t timeline, reason string, want ...int) {
	restarts, health := t.play()
	Expect(restarts).To(HaveExactElements(want))
	Expect(health.Reason).To(Equal(reason))
	remembered := health.Restarts.Count > 0
	Expect(remembered).To(Equal(reason == v1alpha1.ReasonRestartLimitReached))
},
	Entry("restarts once if that helps", timeline{cured: true}, v1alpha1.ReasonResponsive, 60),
	Entry("waits ever longer, and gives up after three", timeline{}, v1alpha1.ReasonRestartLimitReached, 60, 180, 420),
	Entry("only reports when stuckAfter is zero", timeline{off: true}, v1alpha1.ReasonStuck),
	Entry("leaves a slow driver alone", timeline{at: func(second int, s *scene, _ *mcm.Watchdog, _ time.Time) {
		claim(s, min(second/59, 30))
	}}, v1alpha1.ReasonResponsive),
	Entry("does not take the manager's progress for the driver's", timeline{cured: true, at: func(second int, s *scene, _ *mcm.Watchdog, _ time.Time) {
		s.md.Generation, s.md.Status.ObservedGeneration = int64(second+1), int64(second)
	}}, v1alpha1.ReasonResponsive, 60),
	Entry("does not take new work for progress", timeline{cured: true, at: func(second int, s *scene, _ *mcm.Watchdog, _ time.Time) {
		if second < 60 {
			s.add(1, "")
		}
	}}, v1alpha1.ReasonResponsive, 60),
	Entry("counts from the end of an outage", timeline{cured: true, at: func(second int, _ *scene, dog *mcm.Watchdog, now time.Time) {
		if second >= 30 && second <= 300 {
			dog.Excuse(now)
		}
	}}, v1alpha1.ReasonResponsive, 360),
	Entry("waits until MCM has read a renewed token", timeline{cured: true, at: func(second int, _ *scene, dog *mcm.Watchdog, now time.Time) {
		if second == 30 {
			dog.ExcuseRenewal(now)
		}
	}}, v1alpha1.ReasonResponsive, 330),
	Entry("is not put off for ever by a token that is renewed all the time", timeline{cured: true, at: func(_ int, _ *scene, dog *mcm.Watchdog, now time.Time) {
		dog.ExcuseRenewal(now)
	}}, v1alpha1.ReasonResponsive, 960),
	Entry("keeps its limit when Furrow restarts", timeline{at: func(second int, _ *scene, dog *mcm.Watchdog, _ time.Time) {
		if second%100 == 0 {
			*dog = mcm.Watchdog{}
		}
	}}, v1alpha1.ReasonRestartLimitReached, 60, 180, 460),
	Entry("begins again once the driver has done something", timeline{at: func(second int, s *scene, _ *mcm.Watchdog, _ time.Time) {
		if second == 1000 {
			claim(s, 1)
		}
	}}, v1alpha1.ReasonRestartLimitReached, 60, 180, 420, 1060, 1180, 1420),
)
