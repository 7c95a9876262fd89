// Package status derives a Worker's status from a decision. Every condition of the actuator's is set here.
package status

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/furrow-dev/furrow/actuator/internal/decide"
	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/observe"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/secrets"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sequence"
)

// outcome is a decision, with what it was made for.
type outcome struct {
	*observe.Seen
	*decide.Decision
}

// Of returns the Worker's status once a decision has been applied, or has failed with err. It keeps other writers' conditions.
func Of(seen *observe.Seen, decision *decide.Decision, err error) *v1alpha1.WorkerStatus {
	o, pools := outcome{seen, decision}, decision.Pools()
	status := &v1alpha1.WorkerStatus{ObservedGeneration: seen.Worker.Generation, Conditions: slices.Clone(seen.Worker.Status.Conditions)}
	for i := range pools {
		pool := o.poolStatus(&pools[i])
		status.Pools = append(status.Pools, pool)
		status.MachineDeployments = append(status.MachineDeployments, pools[i].Groups...)
		status.Desired += pool.Desired
		status.Ready += pool.Ready
		status.UpToDate += pool.UpToDate
		status.Outdated += pool.Outdated
		status.Terminating += pool.Terminating
	}
	status.SequenceTicket = sequence.NextTicket(seen.Worker, status.Pools, seen.Now)
	conditions := conditionSet{&status.Conditions, o.Seen}
	stall := o.firstStall(pools, err)
	ready, why := o.readiness(pools, stall, err)
	status.BlockingPool = why.pool
	conditions.set(v1alpha1.ConditionReady, ready, why.Problem)
	conditions.setRollingUpdate(pools)
	conditions.set(v1alpha1.ConditionMachineControllerHealthy, o.Health.Reason == v1alpha1.ReasonResponsive,
		effect.Problem{Reason: o.Health.Reason, Message: o.Health.Message})
	if health := decision.Autoscaler; health != nil {
		conditions.set(v1alpha1.ConditionAutoscalerHealthy, health.Reason == v1alpha1.ReasonResponsive, *health)
	} else {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionAutoscalerHealthy)
	}
	conditions.setWhileTrue(v1alpha1.ConditionStalled, stall != nil, why.Problem)
	conditions.setWhileTrue(v1alpha1.ConditionReconciling, !ready && stall == nil, why.Problem)
	return status
}

func (o outcome) poolStatus(pool *plan.Pool) v1alpha1.PoolStatus {
	status := pool.Status
	if i := slices.IndexFunc(o.Worker.Status.Pools, func(s v1alpha1.PoolStatus) bool { return s.Name == status.Name }); i >= 0 {
		status.Conditions = slices.Clone(o.Worker.Status.Pools[i].Conditions)
	}
	conditions := conditionSet{&status.Conditions, o.Seen}
	switch {
	case pool.Standing.Stall != nil:
		conditions.set(v1alpha1.ConditionReady, false, *pool.Standing.Stall)
	case pool.Standing.Done:
		conditions.set(v1alpha1.ConditionReady, true, o.achievement())
	default:
		conditions.set(v1alpha1.ConditionReady, false, o.delay(pool))
	}
	conditions.setRollingUpdate([]plan.Pool{*pool})
	if stall := pool.Standing.Stall; stall != nil && !o.Deleting() {
		conditions.set(v1alpha1.ConditionStalled, true, *stall)
	} else {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionStalled)
	}
	for _, kind := range v1alpha1.Remarks() {
		if i := slices.IndexFunc(pool.Standing.Remarks, func(remark effect.Problem) bool { return remark.Reason == kind }); i >= 0 {
			conditions.set(kind, true, pool.Standing.Remarks[i])
		} else {
			meta.RemoveStatusCondition(&status.Conditions, kind)
		}
	}
	return status
}

// cause explains the Worker's Ready condition. Its pool is empty if it concerns the whole Worker.
type cause struct {
	effect.Problem
	pool string
}

func causeIn(pool *plan.Pool, problem effect.Problem) cause {
	problem.Message = "pool " + pool.Status.Name + ": " + problem.Message
	return cause{problem, pool.Status.Name}
}

func (o outcome) firstStall(pools []plan.Pool, err error) *cause {
	stall := o.Stall
	if errors.Is(err, secrets.ErrTaken) {
		stall = cmp.Or(stall, &effect.Problem{Reason: v1alpha1.ReasonNameTaken, Message: err.Error() + ": rename or remove it"})
	}
	if o.Health.Reason == v1alpha1.ReasonRestartLimitReached {
		stall = cmp.Or(stall, &effect.Problem{Reason: o.Health.Reason, Message: o.Health.Message})
	}
	if stall != nil {
		return &cause{Problem: *stall}
	}
	for i := range pools {
		if found := pools[i].Standing.Stall; found != nil && !o.Deleting() {
			return new(causeIn(&pools[i], *found))
		}
	}
	return nil
}

func (o outcome) readiness(pools []plan.Pool, stall *cause, err error) (bool, cause) {
	// The pool with a cloud's error speaks first, since only that one may need a person.
	var behind *plan.Pool
	for i := range pools {
		if pool := &pools[i]; !pool.Standing.Done && (behind == nil || cloudRefuses(pool) && !cloudRefuses(behind)) {
			behind = pool
		}
	}
	var delay cause
	if behind != nil {
		delay = causeIn(behind, o.delay(behind))
	}
	switch {
	case stall != nil:
		return false, *stall
	case err != nil:
		return false, cause{Problem: effect.Problem{Reason: v1alpha1.ReasonWriteFailed, Message: err.Error()}}
	case o.Deleting():
		return false, cause{Problem: effect.Problem{Reason: v1alpha1.ReasonDeleting, Message: o.deletionMessage(cmp.Or(o.Wait.Message, delay.Message))}}
	case behind != nil:
		return false, delay
	case o.Wait != nil:
		return false, cause{Problem: *o.Wait}
	default:
		return true, cause{Problem: o.achievement()}
	}
}

func (o outcome) achievement() effect.Problem {
	if o.Worker.Spec.Hibernated {
		return effect.Problem{Reason: v1alpha1.ReasonHibernated, Message: "no machine is left"}
	}
	return effect.Problem{Reason: v1alpha1.ReasonAvailable, Message: "every machine is ready and up to date"}
}

func cloudRefuses(pool *plan.Pool) bool {
	return len(pool.Status.Blockers) > 0 && slices.Contains([]v1alpha1.BlockerReason{
		v1alpha1.BlockerNoCapacity, v1alpha1.BlockerQuotaExceeded, v1alpha1.BlockerCredentialsRefused,
		v1alpha1.BlockerInvalidConfiguration, v1alpha1.BlockerCloudError,
	}, pool.Status.Blockers[0].Reason)
}

// heldBy returns the reason for a pool that a pause, a window or a sequence holds outside a roll, as in a change of zones, or "".
func heldBy(pool *plan.Pool) string {
	for _, blocker := range pool.Status.Blockers {
		switch blocker.Reason {
		case v1alpha1.BlockerPaused, v1alpha1.BlockerWaitingForWindow, v1alpha1.BlockerWaitingForSequence:
			return string(blocker.Reason)
		}
	}
	return ""
}

// delay says why a pool is not done, by its most pressing blocker.
func (o outcome) delay(pool *plan.Pool) effect.Problem {
	delay := effect.Problem{Reason: decide.WaitingReason(o.Worker), Message: "writing its objects"}
	if delay.Reason == v1alpha1.ReasonProgressing {
		delay.Reason = cmp.Or(pool.Standing.Roll, heldBy(pool), delay.Reason)
		if cloudRefuses(pool) {
			delay.Reason = v1alpha1.ReasonCloudError
		}
	}
	if len(pool.Status.Blockers) > 0 {
		blocker := pool.Status.Blockers[0]
		delay.Message = blocker.Message
		if blocker.Machine != "" {
			delay.Message = fmt.Sprintf("machine %s: %s", blocker.Machine, blocker.Message)
		}
		if blocker.Remedy != "" {
			delay.Message += " (" + blocker.Remedy + ")"
		}
	}
	return delay
}

// deletionMessage says what a deletion waits for.
func (o outcome) deletionMessage(blocker string) string {
	if count := len(o.Machines()); count > 0 {
		return strings.TrimSuffix(fmt.Sprintf("waiting for %d machines to go; %s", count, blocker), "; ")
	}
	return cmp.Or(blocker, "removing what the machines needed")
}
