package stories_test

import (
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/internal/sandbox/kubelet"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

func inFirstPool(change func(*v1alpha1.Pool)) func(*v1alpha1.Worker) {
	return func(w *v1alpha1.Worker) { change(&w.Spec.Pools[0]) }
}

func haveHalted(reason v1alpha1.BlockerReason, parts ...string) OmegaMatcher {
	return And(
		framework.HaveCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonHalted),
		framework.HaveCondition(v1alpha1.ConditionRollingUpdate, metav1.ConditionTrue, v1alpha1.ReasonHalted),
		framework.HaveBlocker("general", reason, parts...))
}

// restWithUpToDate matches a Worker that has so many new machines, and none that terminates.
func restWithUpToDate(upToDate int32) OmegaMatcher {
	return And(HaveField("Status.UpToDate", upToDate), HaveField("Status.Terminating", BeZero()))
}

// onEachMachineEvent shows a check the namespace's Machines after every change.
func onEachMachineEvent(s *framework.Story, check func(map[string]*machinev1.Machine)) {
	var list machinev1.MachineList
	s.Expect(s.Control.List(s.Ctx, &list, client.InNamespace(s.Namespace))).To(Succeed())
	known := map[string]*machinev1.Machine{}
	for i := range list.Items {
		known[list.Items[i].Name] = &list.Items[i]
	}
	framework.Follow(s, &list, func(event watch.EventType, m *machinev1.Machine) {
		if known[m.Name] = m; event == watch.Deleted {
			delete(known, m.Name)
		}
		check(known)
	}, func() {})
}

func oneAtATime(s *framework.Story) {
	onEachMachineEvent(s, func(known map[string]*machinev1.Machine) {
		var leaving []string
		for name, m := range known {
			if m.DeletionTimestamp != nil {
				leaving = append(leaving, name)
			}
		}
		s.Expect(len(leaving)).To(BeNumerically("<=", 1), "terminating at once: %v", leaving)
	})
}

var _ = suite.Story("rename", func(s *framework.Story) {
	w := newWorker(s, withPools(pool("general", 6, "north-a", "north-b")))
	s.AwaitReady(w)
	s.WatchBudget("", 12, 6)
	oneAtATime(s)
	s.Edit(w, inFirstPool(func(p *v1alpha1.Pool) { p.Name = "main" }))
	// Six drains in a row are longer than one wait.
	s.Await(w, And(
		HaveField("Status.Pools", ContainElement(And(HaveField("Name", "main"), HaveField("Ready", int32(6))))),
		HaveField("Status.Ready", BeNumerically("<=", 9)),
	))
	s.Expect(s.AwaitReady(w).Status.Pools).To(HaveExactElements(HaveField("Name", "main")))
	s.Expect(s.VMs()).To(HaveLen(6))
})

var _ = suite.Story("thin-zones", func(s *framework.Story) {
	w := newWorker(s, withPools(pool("general", 3, "north-a", "north-b", "north-c")))
	s.AwaitReady(w)
	holdNextBoot(s)
	originals := machineUIDs(s)
	s.SetSim("quota", "4")
	s.SetSim("deleteTime", "5s")
	s.WatchBudget("general", 4, 3)
	onEachMachineEvent(s, func(known map[string]*machinev1.Machine) {
		served := map[string]bool{}
		for _, m := range known {
			s.Expect(m.Status.CurrentStatus.Phase).NotTo(Equal(machinev1.MachineCrashLoopBackOff), "%s ran into the quota", m.Name)
			if m.DeletionTimestamp == nil && m.Status.CurrentStatus.Phase == machinev1.MachineRunning {
				served[m.Labels["name"]] = true
			}
		}
		s.Expect(served).To(HaveLen(3), "a zone lost its node before it had the new one")
	})
	s.Edit(w, withImage("2.0"))
	s.Await(w, HaveField("Status.Pools", ContainElement(HaveField("Changes", ConsistOf(v1alpha1.Change{Field: "machineImage.version", From: "1.0", To: "2.0"})))))
	s.AwaitReady(w)
	s.Expect(machineUIDs(s)).To(And(HaveLen(3), Not(ContainElement(BeElementOf(originals)))))
})

var _ = suite.Story("bad-image", func(s *framework.Story) {
	s.SetSim("neverJoin", "2.0")
	w := newWorker(s, withPools(pool("general", 6, "north-a", "north-b", "north-c")))
	s.AwaitReady(w)
	originals := machineUIDs(s)
	s.WatchBudget("general", 7, 6)

	// The deadline comes once the VM exists, however long MCM takes for that.
	s.Edit(w, withImage("2.0"))
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerNodeNotJoined))
	s.Edit(w, inFirstPool(func(p *v1alpha1.Pool) { p.ProgressDeadline = new(v1alpha1.Duration("20s")) }))
	s.Await(w, haveHalted(v1alpha1.BlockerProgressDeadlineExceeded, "has not joined", "furrow retry"))
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerMachineKept))
	andTheKeptOne := And(HaveLen(len(originals)+1), ContainElements(originals))
	s.Eventually(polled(s, machineUIDs)).Should(andTheKeptOne)

	s.Logf("a kubelet of another version halts the next revision before it has replaced anything")
	s.SetSim("kubeletVersion", "1.33.0")
	s.Edit(w, inFirstPool(func(p *v1alpha1.Pool) {
		p.MachineImage.Version, p.KubernetesVersion, p.ProgressDeadline = "3.0", "1.34.3", nil
	}))
	s.Await(w, haveHalted(v1alpha1.BlockerKubeletVersionMismatch, "1.33.0"))

	s.Edit(w, inFirstPool(func(p *v1alpha1.Pool) { p.MachineImage.Version, p.KubernetesVersion = "1.0", "" }))
	s.AwaitReady(w)
	s.Eventually(polled(s, machineUIDs)).Should(andTheKeptOne)
	s.Expect(s.Machines()).To(ContainElement(beKept()))
})

var _ = suite.Story("shrink", func(s *framework.Story) {
	w := newWorker(s, withPools(pool("general", 5, "north-a")))
	s.AwaitReady(w)
	deploy(s, w, "web", 5, 4)
	s.WatchBudget("general", 5, 3)
	oneAtATime(s)
	s.Edit(w, withPools(pool("general", 3, "north-a")))
	s.Expect(s.AwaitReady(w)).To(framework.HaveCondition(v1alpha1.ConditionRollingUpdate, metav1.ConditionFalse, v1alpha1.ReasonNoRollingUpdate))
	s.Expect(s.VMs()).To(HaveLen(3))
})

var _ = suite.Story("needle and patience", func(s *framework.Story) {
	const timeout = 45 * time.Second
	w := newWorker(s, inFirstPool(func(p *v1alpha1.Pool) {
		p.Drain = v1alpha1.Drain{Timeout: v1alpha1.NewDuration(timeout), OnTimeout: v1alpha1.DrainWait}
	}))
	s.AwaitReady(w)
	holdNextBoot(s)
	deploy(s, w, "hay", 29, 0)
	_, budget := deploy(s, w, "needle", 1, 1)
	s.WatchBudget("general", 2, 1)
	blocked := framework.HaveBlocker("general", v1alpha1.BlockerDrainBlocked, "pod "+s.Namespace+"/needle-", "PodDisruptionBudget "+s.Namespace+"/needle", "force-drain")
	draining := func() machinev1.Machine {
		all := machines(s)
		return all[slices.IndexFunc(all, func(m machinev1.Machine) bool { return m.DeletionTimestamp != nil })]
	}

	s.Edit(w, withImage("2.0"))
	s.Await(w, blocked)
	old := draining()
	s.Logf("the pod and its budget were named %s after the machine's deletion", time.Since(old.DeletionTimestamp.Time).Round(time.Second))
	s.Consistently(s.VMs).WithTimeout(time.Until(old.DeletionTimestamp.Add(timeout+15*time.Second))).Should(HaveLen(2), "Wait keeps the budget")
	s.Expect(s.Stored(w)).To(blocked)

	s.Logf("a change of policy reaches the drain under way")
	s.Edit(w, inFirstPool(func(p *v1alpha1.Pool) { p.Drain.OnTimeout = v1alpha1.DrainForce }))
	s.Eventually(workerEvents(s, "DrainForced")).Should(ConsistOf(ContainSubstring("drain.timeout")))
	s.AwaitReady(w)

	s.Logf("Force does not give up early, and the blocker goes with its cause")
	holdNextBoot(s)
	s.Edit(w, inFirstPool(func(p *v1alpha1.Pool) { p.MachineImage.Version, p.Drain.Timeout = "3.0", new(v1alpha1.Duration("1h")) }))
	s.Await(w, blocked)
	s.Consistently(s.Current(w)).Should(blocked)
	s.Expect(s.Target.Delete(s.Ctx, budget)).To(Succeed())
	s.Await(w, Not(blocked))
	s.AwaitReady(w)
	s.Expect(workerEvents(s, "DrainForced")()).To(HaveLen(1))
})

var _ = suite.Story("a node dies in mid-drain", func(s *framework.Story) {
	w := newWorker(s, inFirstPool(func(p *v1alpha1.Pool) {
		p.Drain = v1alpha1.Drain{Timeout: new(v1alpha1.Duration("10s")), OnTimeout: v1alpha1.DrainWait}
	}))
	s.AwaitReady(w)
	nodes := listOf(s, s.Nodes)
	deploy(s, w, "cart", 1, 1)
	s.Edit(w, withImage("2.0"))
	s.Await(w, framework.HaveBlocker("general", v1alpha1.BlockerDrainBlocked, "cart"))
	s.Annotate(s.Target, &nodes[0], kubelet.DeadAnnotation, "true")
	s.AwaitReady(w)
	s.Expect(s.VMs()).To(HaveLen(1))
})

// All three need the manager to be down, so they share the time for which it is.
var _ = suite.StoryAlone("hold, bad-pods and a balancer's delay", func(s *framework.Story) {
	b := s.NewNamespace("balancer")
	balanced := newWorker(b, withDeregistrationDelay(time.Hour))
	c := s.NewNamespace("canary")
	held := newWorker(s, withPools(pool("general", 6, "north-a", "north-b")), inFirstPool(func(p *v1alpha1.Pool) { p.Maximum = 8 }))
	tried := newWorker(c, withPools(pool("general", 2, "north-a")), inFirstPool(func(p *v1alpha1.Pool) {
		p.Rollout.Canary = &v1alpha1.Canary{Soak: new(v1alpha1.Duration("1h"))}
	}))
	s.AwaitReady(held)
	c.AwaitReady(tried)
	afterRestart := beginDeregistering(b, balanced)
	// MCM's own rare overshoot adds one, where an MD has several machines left to replace.
	stopWatching := s.WatchBudget("general", 7+1, 6)
	s.Edit(held, withImage("2.0"))

	app, _ := deploy(c, tried, "cart", 4, 0)
	c.WatchBudget("general", 3, 2)
	breakNewPods(c, app)
	c.Edit(tried, withImage("2.0"))
	c.Await(tried, framework.HaveBlocker("general", v1alpha1.BlockerCanarySoaking, "until"))

	s.Await(held, HaveField("Status.UpToDate", BeNumerically(">=", 2)))
	s.Edit(held, inFirstPool(func(p *v1alpha1.Pool) { p.Rollout.Paused = true }))
	s.Await(held, And(framework.HaveCondition(v1alpha1.ConditionRollingUpdate, metav1.ConditionTrue, v1alpha1.ReasonPaused), HaveField("Status.Terminating", int32(0))))
	awaitIdleMCM(s)

	b.Await(balanced, framework.HaveBlocker("general", v1alpha1.BlockerDeregistering))
	s.Sandbox.StopManager()
	awaitIdleMCM(s)
	awaitIdleMCM(c)
	paused, soaking := machineUIDs(s), machineUIDs(c)
	c.Edit(tried, inFirstPool(func(p *v1alpha1.Pool) { p.Rollout.Canary.Soak = new(v1alpha1.Duration("10s")) }))
	s.Consistently(func(g Gomega) {
		g.Expect(machineUIDs(s)).To(Equal(paused))
		g.Expect(machineUIDs(c)).To(Equal(soaking))
	}).Should(Succeed())
	s.Expect(s.Sandbox.StartManager()).To(Succeed())

	s.Expect(c.Await(tried, haveHalted(v1alpha1.BlockerCanaryFailed, c.Namespace+"/cart-"))).To(restWithUpToDate(1))
	s.Expect(machineUIDs(s)).To(Equal(paused))

	stopWatching()
	atTheEnd := afterRestart()
	s.Edit(held, inFirstPool(func(p *v1alpha1.Pool) { p.Minimum = 8 }))
	s.Await(held, And(HaveField("Status.Ready", BeNumerically(">=", len(paused)+2)), framework.HaveBlocker("general", v1alpha1.BlockerPaused)))
	s.Expect(machineUIDs(s)).To(ContainElements(paused))
	done := vmsWithImage(s, "2.0")

	s.WatchBudget("general", 8+6+1, 8)
	s.Edit(held, inFirstPool(func(p *v1alpha1.Pool) { p.Rollout.Paused, p.MaxSurge = false, new(intstr.FromInt32(6)) }))
	s.AwaitReady(held)
	s.Expect(vmsWithImage(s, "2.0")).To(And(HaveLen(8), ContainElements(done)))
	s.Expect(machineUIDs(c)).To(Equal(soaking))
	atTheEnd()
})

// breakNewPods makes every pod that the Deployment starts from now on stay unready, and leaves the running ones alone.
func breakNewPods(s *framework.Story, app *appsv1.Deployment) {
	s.Expect(s.Target.Patch(s.Ctx, app, client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"paused":true}}`)))).To(Succeed())
	// A controller that saw the changed set before the pause would roll the pods.
	s.Eventually(func() (bool, error) {
		err := s.Target.Get(s.Ctx, s.Key(app.Name), app)
		return app.Status.ObservedGeneration == app.Generation, err
	}).Should(BeTrue())
	var sets appsv1.ReplicaSetList
	s.Expect(s.Target.List(s.Ctx, &sets, client.InNamespace(s.Namespace))).To(Succeed())
	patch := `{"spec":{"template":{"metadata":{"annotations":{"` + kubelet.StartTimeAnnotation + `":"24h"}}}}}`
	s.Expect(s.Target.Patch(s.Ctx, &sets.Items[0], client.RawPatch("application/merge-patch+json", []byte(patch)))).To(Succeed())
}

func vmsWithImage(s *framework.Story, version string) (names []string) {
	for _, vm := range slices.DeleteFunc(listOf(s, s.VMs), func(vm cloud.VM) bool { return vm.ImageVersion != version }) {
		names = append(names, vm.Name)
	}
	return names
}

// polled makes a reading of the story into a function for Eventually.
func polled[T any](s *framework.Story, read func(*framework.Story) T) func() T {
	return func() T { return read(s) }
}
