package notices

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	noticesTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "furrow_notices_total",
		Help: "Notices recorded on Machines, duplicates not counted, by kind (interruption, rebalance, maintenance).",
	}, []string{"kind"})
	droppedTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "furrow_notice_messages_dropped_total",
		Help: "Messages removed from a queue with nothing to record, by reason (unreadable, foreign).",
	}, []string{"reason"})
)

// startSeries exports each series at zero, since Prometheus's increase() misses the first count of a series that starts
// at one.
func startSeries() {
	for kind := range annotations {
		noticesTotal.WithLabelValues(strings.ToLower(string(kind)))
	}
	droppedTotal.WithLabelValues(string(unreadable))
	droppedTotal.WithLabelValues(string(foreign))
}
