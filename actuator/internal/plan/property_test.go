package plan_test

import (
	"flag"
	"slices"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// The seed is fixed, so that a run fails only for a change in the code. -rapid.seed and -rapid.checks try others.
var _ = BeforeSuite(func() {
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "200", "rapid.nofailfile": "true"} {
		if !given[name] {
			Expect(flag.Set(name, value)).To(Succeed())
		}
	}
})

var allZones = []string{"a", "b", "c", "d"}

// onTimeouts has the default too, which must never force a drain.
var onTimeouts = []v1alpha1.DrainAction{"", v1alpha1.DrainWait, v1alpha1.DrainForce}

func drawPool(t *rapid.T) v1alpha1.Pool {
	pool := newPool("general", rapid.Int32Range(1, 7).Draw(t, "minimum"), allZones[:rapid.IntRange(0, 3).Draw(t, "zones")]...)
	pool.Maximum += rapid.Int32Range(0, 4).Draw(t, "headroom")
	surge := rapid.Int32Range(0, 4).Draw(t, "maxSurge")
	pool = withBudget(pool, surge, rapid.Int32Range(max(1-surge, 0), 2).Draw(t, "maxUnavailable"))
	if rapid.Bool().Draw(t, "version") {
		pool.KubernetesVersion = "1.34.3"
	}
	if rapid.IntRange(0, 3).Draw(t, "canary") == 3 {
		pool.Rollout.Canary = &v1alpha1.Canary{Soak: v1alpha1.NewDuration(30 * time.Second)}
	}
	if rapid.IntRange(0, 3).Draw(t, "fallback") == 3 {
		pool.Fallbacks = []v1alpha1.Fallback{{MachineType: "spare"}}
	}
	if chance(t, "startup gate", 6) {
		pool.StartupGate = &v1alpha1.StartupGate{DaemonSets: []v1alpha1.DaemonSetReference{{Namespace: "kube-system", Name: "cni"}}}
	}
	pool.Drain.Timeout = v1alpha1.NewDuration(drainTimeout)
	pool.Drain.OnTimeout = pick(t, "onTimeout", onTimeouts)
	pool.ProgressDeadline, pool.Interruption.Cooldown = v1alpha1.NewDuration(2*time.Minute), v1alpha1.NewDuration(5*time.Minute)
	pool.Interruption.Rebalance = v1alpha1.RebalanceReplace
	pool.Rollout.ForwardOnly = chance(t, "forward only", 5)
	drawLeaving(t, &pool)
	return pool
}

var _ = Describe("any life of a Worker", func() {
	It("keeps the promises at every step, and settles once the faults stop", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			e := newEpisode(t)
			e.play()
			e.heal()
			e.outlastRecovery()
			e.require(len(e.plan.Cleanup) == 0 && !slices.ContainsFunc(e.plan.Pools, func(pool plan.Pool) bool { return len(pool.Writes) > 0 }),
				"a settled Worker is written to")
			e.checkShields()
		})
	})

	It("replaces no machine for a change that does not roll", func() {
		edits := []func(*v1alpha1.Worker, *v1alpha1.Pool){
			func(_ *v1alpha1.Worker, p *v1alpha1.Pool) { p.Labels = v1alpha1.Labels{"tier": "web"} },
			func(_ *v1alpha1.Worker, p *v1alpha1.Pool) { p.Annotations = v1alpha1.Annotations{"note": "x"} },
			func(_ *v1alpha1.Worker, p *v1alpha1.Pool) {
				p.Taints = []v1alpha1.Taint{{Key: "gpu", Effect: "NoSchedule"}}
			},
			func(_ *v1alpha1.Worker, p *v1alpha1.Pool) { slices.Reverse(p.Zones) },
			func(_ *v1alpha1.Worker, p *v1alpha1.Pool) { p.Maximum += 3 },
			func(_ *v1alpha1.Worker, p *v1alpha1.Pool) { p.Minimum = max(p.Minimum-1, 0) },
			func(_ *v1alpha1.Worker, p *v1alpha1.Pool) { *p = withBudget(*p, 0, 2) },
			func(_ *v1alpha1.Worker, p *v1alpha1.Pool) {
				p.HealthTimeout, p.Drain.OnTimeout = new(v1alpha1.Duration("1m")), v1alpha1.DrainWait
			},
			func(_ *v1alpha1.Worker, p *v1alpha1.Pool) { p.Fallbacks = []v1alpha1.Fallback{{MachineType: "other"}} },
			func(_ *v1alpha1.Worker, p *v1alpha1.Pool) { p.Rollout.Trigger = "" },
			func(_ *v1alpha1.Worker, p *v1alpha1.Pool) { p.Rollout.Mode = v1alpha1.RolloutOnTrigger },
			func(_ *v1alpha1.Worker, p *v1alpha1.Pool) { p.Rollout.Canary = &v1alpha1.Canary{} },
			func(_ *v1alpha1.Worker, p *v1alpha1.Pool) {
				p.MachineDeployment.Labels, p.Priority = v1alpha1.Labels{"team": "a"}, 5
			},
			func(w *v1alpha1.Worker, _ *v1alpha1.Pool) {
				w.Spec.SecretRef = &v1alpha1.SecretReference{Name: "cloud"}
			},
			func(w *v1alpha1.Worker, p *v1alpha1.Pool) {
				*p, w.Spec.ZoneOutage = withHook(*p, ""), &v1alpha1.ZoneOutage{Action: v1alpha1.OutageFailover}
				p.Protection, p.KeepFailed, p.Drain.DeregistrationDelay = nil, &v1alpha1.KeepFailed{}, v1alpha1.NewDuration(time.Minute)
			},
			func(w *v1alpha1.Worker, _ *v1alpha1.Pool) { w.Spec.ProviderConfig = raw(`{"tags":{"team":"a"}}`) },
			func(w *v1alpha1.Worker, _ *v1alpha1.Pool) {
				w.Spec.Pools = append(w.Spec.Pools, newPool("p"+strconv.Itoa(len(w.Spec.Pools)), 0))
			},
		}
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			pool := drawPool(t)
			pool.Rollout.Trigger = "once"
			c := newCluster(NewGomega(func(message string, _ ...int) { t.Fatal(message) }), pool)
			c.finish()
			before := c.names()
			for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(edits)-1), 1, 4).Draw(t, "edits") {
				edits[i](c.worker, c.pool())
				c.pass()
				c.Expect(c.status().Standing.Roll).To(BeEmpty())
				c.finish()
				c.Expect(c.names()).To(Equal(before))
			}
		})
	})
})
