package guard

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/furrow-dev/furrow/controllers/guard/internal/decide"
)

var (
	factory = promauto.With(metrics.Registry)

	evictionsTotal = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "furrow_guard_evictions_total",
		Help: "Evictions that the guard answered, retries included and dry runs not, by verdict (held, allowed) and reason.",
	}, []string{"verdict", "reason"})
	holdsTotal = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "furrow_guard_holds_total",
		Help: "Steps of holds, by step (started, replaced, lapsed, cancelled).",
	}, []string{"step"})
	waitSeconds = factory.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "furrow_guard_replacement_wait_seconds",
		Help:    "How long pods waited for a replacement, by outcome (replaced, lapsed, cancelled).",
		Buckets: []float64{5, 15, 30, 60, 120, 300, 600, 1800},
	}, []string{"outcome"})
	heldPods = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "furrow_guard_held_pods",
		Help: "Pods that the guard has taken from their ReplicaSet, by phase. Every replica reports all of them.",
	}, []string{"phase"})
	oldestHold = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "furrow_guard_oldest_hold_seconds",
		Help: "Age of the oldest hold in a phase, or 0. Every replica reports all holds.",
	}, []string{"phase"})
)

const (
	stepStarted   = "started"
	stepReplaced  = "replaced"
	stepLapsed    = "lapsed"
	stepCancelled = "cancelled"
)

func countEviction(d decide.Decision) {
	verdict := "allowed"
	if d.Refuse {
		verdict = "held"
	}
	evictionsTotal.WithLabelValues(verdict, string(d.Reason)).Inc()
}

// countStep counts the start of a hold and the end of its wait.
func countStep(s decide.Situation, d decide.Decision) {
	before, held := decide.HoldOf(s.Pod)
	if !held && d.Action == decide.Record {
		holdsTotal.WithLabelValues(stepStarted).Inc()
	}
	if before.Phase != decide.Waiting {
		return
	}
	step := stepReplaced
	switch {
	case d.Action == decide.Return:
		step = stepCancelled
	case d.Hold.Phase == decide.Lapsed:
		step = stepLapsed
	}
	holdsTotal.WithLabelValues(step).Inc()
	waitSeconds.WithLabelValues(step).Observe(s.Now.Sub(before.Since).Seconds())
}

// census keeps the gauges true to the cluster, whichever replica began a hold.
type census struct{ *guard }

func (c census) NeedLeaderElection() bool { return false }

func (c census) Start(ctx context.Context) error {
	// A series that starts at 1 is invisible to increase().
	for _, step := range []string{stepStarted, stepReplaced, stepLapsed, stepCancelled} {
		holdsTotal.WithLabelValues(step)
	}
	wait.UntilWithContext(ctx, func(context.Context) { c.take() }, lookEvery)
	return nil
}

func (c census) take() {
	counts, ages := map[decide.Phase]int{}, map[decide.Phase]time.Duration{}
	for _, pod := range c.view.Marked() {
		if hold, ok := decide.HoldOf(pod); ok && pod.DeletionTimestamp == nil {
			counts[hold.Phase]++
			ages[hold.Phase] = max(ages[hold.Phase], c.clock.Since(hold.Since))
		}
	}
	for _, phase := range decide.Phases {
		heldPods.WithLabelValues(string(phase)).Set(float64(counts[phase]))
		oldestHold.WithLabelValues(string(phase)).Set(ages[phase].Seconds())
	}
}
