// Package metrics serves the status of Workers and RolloutSequences as Prometheus
// metrics. No label holds a machine's name or a message, so the series grow only with the pools.
package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const readTimeout = 5 * time.Second

var (
	workerCondition = workerDesc("furrow_worker_condition", "1 while a Worker's condition is true and 0 while it is false, with its reason.", "type", "reason")
	workerObserved  = workerDesc("furrow_worker_observed", "1 while a Worker's status describes its current generation, else 0.")
	poolDesired     = poolDesc("furrow_pool_desired_machines", "The machines that a pool wants, without Furrow's own surge.")
	poolMachines    = poolDesc("furrow_pool_machines", "A pool's machines by state (ready, up_to_date, outdated, terminating, on_fallback, kept). The states overlap, except for kept.", "state")
	poolStandIns    = poolDesc("furrow_pool_stand_in_machines", "How many of a pool's desired machines make up for a zone that is down.")
	zoneDown        = poolDesc("furrow_pool_zone_down", "1 while a pool has the blocker ZoneOutage, else 0.")
	zoneEvacuated   = workerDesc("furrow_worker_zone_evacuated", "1 for each zone in a Worker's evacuatedZones.", "zone")
	rollProgress    = poolDesc("furrow_pool_roll_progress_ratio", "The share of a rolling pool's desired machines that is up to date.")
	rollAge         = poolDesc("furrow_pool_roll_age_seconds", "How long a pool has been rolling, with the roll's present reason.", "reason")
	blockerCount    = poolDesc("furrow_pool_blockers", "The blockers that a pool's status lists, by reason.", "reason")
	blockerAge      = poolDesc("furrow_pool_blocker_age_seconds", "The age of a pool's oldest blocker of each reason.", "reason")
)

// The label is not "namespace", which Prometheus gives the manager's own pod.
func workerDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"worker_namespace", "worker"}, labels...), nil)
}

func poolDesc(name, help string, labels ...string) *prometheus.Desc {
	return workerDesc(name, help, append([]string{"pool"}, labels...)...)
}

// Setup serves the metrics while the manager leads, so that a standby does not count each machine again.
func Setup(mgr manager.Manager) error { return serve(mgr, collector{mgr.GetCache(), time.Now}) }

func serve(mgr manager.Manager, c prometheus.Collector) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		if err := metrics.Registry.Register(c); err != nil {
			return err
		}
		<-ctx.Done()
		metrics.Registry.Unregister(c)
		return nil
	}))
}

// collector reads at each scrape, so a Worker or pool that is gone leaves no series.
type collector struct {
	workers client.Reader
	now     func() time.Time
}

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		workerCondition, workerObserved, zoneEvacuated, poolDesired, poolMachines, poolStandIns, zoneDown, rollProgress, rollAge, blockerCount, blockerAge,
	} {
		out <- desc
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	var workers v1alpha1.WorkerList
	if err := c.workers.List(ctx, &workers, client.UnsafeDisableDeepCopy); err != nil {
		out <- prometheus.NewInvalidMetric(workerCondition, err) // A failed scrape is better than one that shows no trouble.
		return
	}
	for i := range workers.Items {
		worker := &workers.Items[i]
		s := series{out, c.now(), []string{worker.Namespace, worker.Name}}
		s.gauge(workerObserved, truth(worker.Status.ObservedGeneration == worker.Generation))
		for _, condition := range worker.Status.Conditions {
			s.gauge(workerCondition, truth(condition.Status == metav1.ConditionTrue), condition.Type, condition.Reason)
		}
		for _, zone := range worker.Spec.EvacuatedZones {
			s.gauge(zoneEvacuated, 1, zone)
		}
		for _, pool := range worker.Status.Pools {
			series{out, s.now, []string{worker.Namespace, worker.Name, pool.Name}}.pool(pool)
		}
	}
}

type series struct {
	out    chan<- prometheus.Metric
	now    time.Time
	labels []string
}

func (s series) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s.out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append(s.labels, labels...)...)
}

func (s series) age(since metav1.Time) float64 { return max(s.now.Sub(since.Time).Seconds(), 0) }

func (s series) pool(pool v1alpha1.PoolStatus) {
	s.gauge(poolDesired, float64(pool.Desired))
	s.gauge(poolStandIns, float64(pool.StandIns))
	for state, count := range map[string]int32{
		"ready": pool.Ready, "up_to_date": pool.UpToDate, "outdated": pool.Outdated, "terminating": pool.Terminating, "on_fallback": pool.OnFallback,
		"kept": pool.Kept,
	} {
		s.gauge(poolMachines, float64(count), state)
	}
	if roll := meta.FindStatusCondition(pool.Conditions, v1alpha1.ConditionRollingUpdate); roll != nil && roll.Status == metav1.ConditionTrue {
		s.gauge(rollProgress, min(float64(pool.UpToDate)/float64(max(pool.Desired, 1)), 1))
		s.gauge(rollAge, s.age(roll.LastTransitionTime), roll.Reason)
	}
	counts, ages := map[v1alpha1.BlockerReason]float64{}, map[v1alpha1.BlockerReason]float64{}
	for _, blocker := range pool.Blockers {
		counts[blocker.Reason]++
		ages[blocker.Reason] = max(ages[blocker.Reason], s.age(blocker.Since))
	}
	s.gauge(zoneDown, truth(counts[v1alpha1.BlockerZoneOutage] > 0))
	for reason, count := range counts {
		s.gauge(blockerCount, count, string(reason))
		s.gauge(blockerAge, ages[reason], string(reason))
	}
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
