package actuator

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// These count what status does not keep. The rest is read from status, in controllers/internal/metrics.
var (
	restartsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "furrow_machine_controller_restarts_total",
		Help: "Times that Furrow has restarted a Worker's stuck MCM.",
	}, []string{"worker_namespace", "worker"})
	rollSeconds = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
		Name:    "furrow_roll_duration_seconds",
		Help:    "How long pools' rolls took, from the edit until the last old machine was gone, with their pauses.",
		Buckets: []float64{60, 300, 600, 1200, 1800, 3600, 2 * 3600, 4 * 3600, 8 * 3600, 24 * 3600, 7 * 24 * 3600},
	})
)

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
