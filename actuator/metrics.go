package actuator

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// These count what status does not keep. The rest is read from status, in controllers/internal/metrics.
var (
	restartsTotal = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "furrow_machine_controller_restarts_total",
		Help: "Times that Furrow has restarted a Worker's stuck MCM.",
	}, []string{"worker_namespace", "worker"})
	rollSeconds = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:    "furrow_roll_duration_seconds",
		Help:    "How long pools' rolls took, from the edit until the last old machine was gone, with their pauses.",
		Buckets: []float64{60, 300, 600, 1200, 1800, 3600, 2 * 3600, 4 * 3600, 8 * 3600, 24 * 3600, 7 * 24 * 3600},
	})
)

// registerMetrics waits for the first Actuator. The guard is the same program and serves the same registry, and
// a histogram of the manager's there would hide from an alert that no manager runs.
var registerMetrics = sync.OnceFunc(func() { metrics.Registry.MustRegister(restartsTotal, rollSeconds) })

// observeRolls records the rolls that have finished. One that hibernation, deletion or its pool's removal cut short has not.
func observeRolls(before, after []v1alpha1.PoolStatus, now time.Time) {
	for _, pool := range before {
		roll := meta.FindStatusCondition(pool.Conditions, v1alpha1.ConditionRollingUpdate)
		if roll != nil && roll.Status == metav1.ConditionTrue && slices.ContainsFunc(after, func(next v1alpha1.PoolStatus) bool {
			return next.Name == pool.Name && next.UpToDate > 0 && next.Outdated == 0 && meta.IsStatusConditionFalse(next.Conditions, v1alpha1.ConditionRollingUpdate)
		}) {
			rollSeconds.Observe(now.Sub(roll.LastTransitionTime.Time).Seconds())
		}
	}
}
