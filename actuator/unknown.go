package actuator

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Unknown is something that a preview cannot see, and on which the cost of an edit depends.
type Unknown struct {
	// Machines is the most that it could replace or remove, beyond those that are counted.
	Machines int32  `json:"machines"`
	Message  string `json:"message"`
}

func (p *PoolOutlook) doubt(machines int32, message string) {
	p.Unknowns = append(p.Unknowns, Unknown{machines, message})
	p.AtRisk = max(p.AtRisk, machines)
}

// doubtHealth notes the edits that depend on the Nodes' conditions, which no preview reads.
func doubtHealth(outlook *PoolOutlook, old, pool *v1alpha1.Pool) {
	added := slices.ContainsFunc(pool.NodeConditions, func(name string) bool { return !slices.Contains(old.NodeConditions, name) })
	backToDefault := len(pool.NodeConditions) == 0 && len(old.NodeConditions) > 0
	if added || backToDefault || pool.HealthTimeout.Or(0) < old.HealthTimeout.Or(0) {
		outlook.doubt(0, "MCM replaces the nodes that are unhealthy by the new nodeConditions or healthTimeout, and the plan does not read Nodes")
	}
}

// doubtOffline adds to an outlook what only the cluster could tell. Both Workers have their defaults.
func doubtOffline(ctx context.Context, outlook *Outlook, old, worker *v1alpha1.Worker, options PreviewOptions) error {
	largest := outlook
	if grown := atLargest(old); !reflect.DeepEqual(grown.Spec, old.Spec) {
		var err error
		options.Old = grown
		if largest, err = foresee(ctx, worker, options); err != nil {
			return err
		}
	}
	for i := range outlook.Pools {
		pool := &outlook.Pools[i]
		at := slices.IndexFunc(largest.Pools, func(other PoolOutlook) bool { return other.Name == pool.Name })
		before, after := poolNamed(old, pool.Name), poolNamed(worker, pool.Name)
		if at < 0 || before == nil {
			continue
		}
		full, counted := largest.Pools[at], pool.Replaced+pool.Removed
		if more := full.Replaced + full.Removed - counted; more > 0 {
			pool.doubt(more, fmt.Sprintf("an autoscaler may have grown the pool from %d to as many as %d", pool.Before, full.Before))
		}
		spared := full.Before - counted
		if after == nil || spared <= 0 {
			continue
		}
		if status := statusOf(old, pool.Name); status != nil && status.Outdated > 0 {
			pool.doubt(min(status.Outdated, spared), "the old status shows outdated machines, whose roll goes on")
		}
		for _, message := range hiddenCosts(old, worker, before, after) {
			pool.doubt(spared, message)
		}
	}
	for _, pool := range outlook.Pools {
		outlook.AtRisk += pool.AtRisk
	}
	return nil
}

// atLargest returns the Worker with each pool at its maximum, unless the status has its size.
func atLargest(worker *v1alpha1.Worker) *v1alpha1.Worker {
	worker = worker.DeepCopy()
	for i := range worker.Spec.Pools {
		if pool := &worker.Spec.Pools[i]; statusOf(worker, pool.Name) == nil {
			pool.Minimum = pool.Maximum
		}
	}
	return worker
}

func statusOf(worker *v1alpha1.Worker, pool string) *v1alpha1.PoolStatus {
	if i := slices.IndexFunc(worker.Status.Pools, func(status v1alpha1.PoolStatus) bool { return status.Name == pool }); i >= 0 {
		return &worker.Status.Pools[i]
	}
	return nil
}

// hiddenCosts lists the edits of a pool that replace machines for what the machines are, which no file says.
func hiddenCosts(oldWorker, worker *v1alpha1.Worker, old, pool *v1alpha1.Pool) (messages []string) {
	if pool.ExpireAfter.Or(math.MaxInt64) < old.ExpireAfter.Or(math.MaxInt64) {
		messages = append(messages, fmt.Sprintf("expireAfter replaces every machine that is older than %s, and their ages are in the cluster", *pool.ExpireAfter))
	}
	if returnsSooner(old, pool) {
		messages = append(messages, fmt.Sprintf("returnAfter replaces every machine that has run on a fallback for %s, and which ones have is in the cluster", *pool.ReturnAfter))
	}
	if old.Rollout.Mode == v1alpha1.RolloutOnTrigger && pool.Rollout.Mode != v1alpha1.RolloutOnTrigger {
		messages = append(messages, "machines that were made before the last edits under OnTrigger roll now")
	}
	if statusOf(oldWorker, old.Name) == nil && isHeld(oldWorker, old) && !isHeld(worker, pool) {
		messages = append(messages, "a roll that was paused, suspended or stopped goes on now")
	}
	if slices.ContainsFunc(old.Fallbacks, func(f v1alpha1.Fallback) bool { return !hasFallback(pool, f) }) {
		messages = append(messages, "machines may be running on a fallback that is dropped")
	}
	if rebalance := pool.Interruption.Rebalance; rebalance != old.Interruption.Rebalance && rebalance != v1alpha1.RebalanceIgnore && old.Interruption.Rebalance != v1alpha1.RebalanceReplace {
		messages = append(messages, "machines that have a rebalance hint are replaced now")
	}
	return messages
}

// returnsSooner reports whether an edit brings the return of machines forward that may be on a fallback now.
func returnsSooner(old, pool *v1alpha1.Pool) bool {
	return len(old.Fallbacks) > 0 && pool.ReturnAfter.Or(math.MaxInt64) < old.ReturnAfter.Or(math.MaxInt64)
}

func isHeld(worker *v1alpha1.Worker, pool *v1alpha1.Pool) bool {
	return pool.Rollout.Paused || worker.Spec.Suspend || worker.Spec.MachineController.Stopped
}

func hasFallback(pool *v1alpha1.Pool, wanted v1alpha1.Fallback) bool {
	return slices.ContainsFunc(pool.Fallbacks, func(f v1alpha1.Fallback) bool {
		return f.MachineType == wanted.MachineType && f.CapacityType == wanted.CapacityType
	})
}
