package actuator

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/secrets"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const maxConditionMessage = 16 << 10

// status returns the Worker's status once the pass has been applied, or has failed with err.
// Every condition is set here, and other writers' conditions are kept.
func (p *pass) status(err error) *v1alpha1.WorkerStatus {
	status := &v1alpha1.WorkerStatus{ObservedGeneration: p.worker.Generation, Conditions: slices.Clone(p.worker.Status.Conditions)}
	var pools []plan.Pool
	if p.plan != nil {
		pools = p.plan.Pools
	}
	for i := range pools {
		pool := p.poolStatus(&pools[i])
		status.Pools = append(status.Pools, pool)
		status.MachineDeployments = append(status.MachineDeployments, pools[i].Groups...)
		status.Desired += pool.Desired
		status.Ready += pool.Ready
		status.UpToDate += pool.UpToDate
		status.Outdated += pool.Outdated
		status.Terminating += pool.Terminating
	}
	conditions := conditionSet{&status.Conditions, p}
	stall := p.firstStall(pools, err)
	ready, why := p.readiness(pools, stall, err)
	status.BlockingPool = why.pool
	conditions.set(v1alpha1.ConditionReady, ready, why.Problem)
	conditions.setRollingUpdate(pools)
	conditions.set(v1alpha1.ConditionMachineControllerHealthy, p.verdict.Reason == v1alpha1.ReasonResponsive,
		effect.Problem{Reason: p.verdict.Reason, Message: p.verdict.Message})
	conditions.setWhileTrue(v1alpha1.ConditionStalled, stall != nil, why.Problem)
	conditions.setWhileTrue(v1alpha1.ConditionReconciling, !ready && stall == nil, why.Problem)
	return status
}

func (p *pass) poolStatus(pool *plan.Pool) v1alpha1.PoolStatus {
	status := pool.Status
	if i := slices.IndexFunc(p.worker.Status.Pools, func(s v1alpha1.PoolStatus) bool { return s.Name == status.Name }); i >= 0 {
		status.Conditions = slices.Clone(p.worker.Status.Pools[i].Conditions)
	}
	conditions := conditionSet{&status.Conditions, p}
	switch {
	case pool.Standing.Stall != nil:
		conditions.set(v1alpha1.ConditionReady, false, *pool.Standing.Stall)
	case pool.Standing.Done:
		conditions.set(v1alpha1.ConditionReady, true, p.achievement())
	default:
		conditions.set(v1alpha1.ConditionReady, false, p.delay(pool))
	}
	conditions.setRollingUpdate([]plan.Pool{*pool})
	if stall := pool.Standing.Stall; stall != nil && p.worker.DeletionTimestamp == nil {
		conditions.set(v1alpha1.ConditionStalled, true, *stall)
	} else {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionStalled)
	}
	for _, kind := range []string{v1alpha1.ConditionOriginUnknown, v1alpha1.ConditionVersionUnsupported} {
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

func (p *pass) firstStall(pools []plan.Pool, err error) *cause {
	stall := p.stall
	if errors.Is(err, secrets.ErrTaken) {
		stall = cmp.Or(stall, &effect.Problem{Reason: v1alpha1.ReasonNameTaken, Message: err.Error() + ": rename or remove it"})
	}
	if p.verdict.Reason == v1alpha1.ReasonRestartLimitReached {
		stall = cmp.Or(stall, &effect.Problem{Reason: p.verdict.Reason, Message: p.verdict.Message})
	}
	if stall != nil {
		return &cause{Problem: *stall}
	}
	for i := range pools {
		if found := pools[i].Standing.Stall; found != nil && p.worker.DeletionTimestamp == nil {
			return new(causeIn(&pools[i], *found))
		}
	}
	return nil
}

func (p *pass) readiness(pools []plan.Pool, stall *cause, err error) (bool, cause) {
	// The pool with a cloud's error speaks first, since only that one may need a person.
	var behind *plan.Pool
	for i := range pools {
		if pool := &pools[i]; !pool.Standing.Done && (behind == nil || cloudRefuses(pool) && !cloudRefuses(behind)) {
			behind = pool
		}
	}
	var delay cause
	if behind != nil {
		delay = causeIn(behind, p.delay(behind))
	}
	switch {
	case stall != nil:
		return false, *stall
	case err != nil:
		return false, cause{Problem: effect.Problem{Reason: v1alpha1.ReasonWriteFailed, Message: err.Error()}}
	case p.worker.DeletionTimestamp != nil:
		return false, cause{Problem: effect.Problem{Reason: v1alpha1.ReasonDeleting, Message: p.deletionMessage(cmp.Or(p.wait.Message, delay.Message))}}
	case behind != nil:
		return false, delay
	case p.wait != nil:
		return false, cause{Problem: *p.wait}
	default:
		return true, cause{Problem: p.achievement()}
	}
}

func (p *pass) achievement() effect.Problem {
	if p.worker.Spec.Hibernated {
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

// heldBy returns the reason for a pool that a pause or a window holds outside a roll, as in a change of zones, or "".
func heldBy(pool *plan.Pool) string {
	for _, blocker := range pool.Status.Blockers {
		if blocker.Reason == v1alpha1.BlockerPaused || blocker.Reason == v1alpha1.BlockerWaitingForWindow {
			return string(blocker.Reason)
		}
	}
	return ""
}

// delay says why a pool is not done, by its most pressing blocker.
func (p *pass) delay(pool *plan.Pool) effect.Problem {
	delay := effect.Problem{Reason: p.waitingReason(), Message: "writing its objects"}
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

func (p *pass) waitingReason() string {
	switch spec := p.worker.Spec; {
	case p.worker.DeletionTimestamp != nil:
		return v1alpha1.ReasonDeleting
	case spec.Suspend:
		return v1alpha1.ReasonSuspended
	case spec.MachineController.Stopped:
		return v1alpha1.ReasonMachineControllerStopped
	case spec.Hibernated:
		return v1alpha1.ReasonHibernating
	default:
		return v1alpha1.ReasonProgressing
	}
}

func (p *pass) wasReady() bool {
	return p.worker.Status.ObservedGeneration == p.worker.Generation && isReady(&p.worker.Status)
}

type conditionSet struct {
	list *[]metav1.Condition
	pass *pass
}

func (c conditionSet) set(kind string, holds bool, why effect.Problem) {
	condition := metav1.Condition{
		Type: kind, Status: metav1.ConditionFalse, Reason: why.Reason, Message: why.Message,
		ObservedGeneration: c.pass.worker.Generation, LastTransitionTime: metav1.NewTime(c.pass.now).Rfc3339Copy(),
	}
	if holds {
		condition.Status = metav1.ConditionTrue
	}
	if len(condition.Message) > maxConditionMessage {
		condition.Message = strings.ToValidUTF8(condition.Message[:maxConditionMessage], "") + "..."
	}
	meta.SetStatusCondition(c.list, condition)
}

func (c conditionSet) setWhileTrue(kind string, holds bool, why effect.Problem) {
	if holds {
		c.set(kind, true, why)
	} else {
		meta.RemoveStatusCondition(c.list, kind)
	}
}

// setRollingUpdate takes a halt over a roll that moves, and that over one that waits.
func (c conditionSet) setRollingUpdate(pools []plan.Pool) {
	var reason string
	var parts []string
	for _, state := range []struct{ reason, verb string }{
		{v1alpha1.ReasonHalted, "has halted"}, {v1alpha1.ReasonRolling, "rolls"},
		{v1alpha1.ReasonPaused, "is paused"}, {v1alpha1.ReasonWaitingForWindow, "waits for a window"},
	} {
		for _, pool := range pools {
			if pool.Standing.Roll == state.reason {
				reason = cmp.Or(reason, state.reason)
				parts = append(parts, fmt.Sprintf("pool %s %s on its way to revision %s", pool.Status.Name, state.verb, pool.Status.Revision))
			}
		}
	}
	if reason == "" {
		c.set(v1alpha1.ConditionRollingUpdate, false, effect.Problem{Reason: v1alpha1.ReasonNoRollingUpdate, Message: "no machine is outdated"})
		return
	}
	c.set(v1alpha1.ConditionRollingUpdate, true, effect.Problem{Reason: reason, Message: strings.Join(parts, "; ")})
}
