package actuator

import (
	"slices"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// makeEffective turns a stored Worker into the one that is planned for. The result is never written back.
func makeEffective(worker *v1alpha1.Worker) {
	worker.Default()
	for i := range worker.Spec.Pools {
		pool := &worker.Spec.Pools[i]
		pool.Rollout.Paused = pool.Rollout.Paused || worker.PausedByCommand(pool.Name)
		// The schema refuses these, but keeps them in a Worker that was stored with them.
		pool.NodeConditions = slices.DeleteFunc(pool.NodeConditions, v1alpha1.TrueWhenHealthy)
		pool.Taints = slices.DeleteFunc(pool.Taints, func(taint v1alpha1.Taint) bool { return v1alpha1.ReportsFault(taint.Key) })
	}
}
