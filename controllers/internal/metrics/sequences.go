package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var (
	sequenceCondition = prometheus.NewDesc("furrow_sequence_condition",
		"1 while a RolloutSequence's condition is true and 0 while it is false, with its reason.", []string{"sequence", "type", "reason"}, nil)
	stageWorkers = prometheus.NewDesc("furrow_sequence_workers",
		"A stage's Workers by state (up_to_date, rolling, waiting, halted, inactive). Each is in one.", []string{"sequence", "stage", "state"}, nil)
)

// SetupSequences serves the metrics of RolloutSequences while the manager leads, which must be the one that grants their turns.
func SetupSequences(mgr manager.Manager) error { return serve(mgr, sequenceCollector{mgr.GetCache()}) }

type sequenceCollector struct{ sequences client.Reader }

func (sequenceCollector) Describe(out chan<- *prometheus.Desc) {
	out <- sequenceCondition
	out <- stageWorkers
}

func (c sequenceCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	var sequences v1alpha1.RolloutSequenceList
	if err := c.sequences.List(ctx, &sequences, client.UnsafeDisableDeepCopy); err != nil {
		out <- prometheus.NewInvalidMetric(sequenceCondition, err)
		return
	}
	for i := range sequences.Items {
		status, s := &sequences.Items[i].Status, series{out: out, labels: []string{sequences.Items[i].Name}}
		for _, condition := range status.Conditions {
			s.gauge(sequenceCondition, truth(condition.Status == metav1.ConditionTrue), condition.Type, condition.Reason)
		}
		for _, stage := range status.Stages {
			for state, count := range map[string]int32{
				"up_to_date": stage.UpToDate, "rolling": stage.Rolling, "waiting": stage.Waiting, "halted": stage.Halted, "inactive": stage.Inactive,
			} {
				s.gauge(stageWorkers, float64(count), stage.Name, state)
			}
		}
	}
}
