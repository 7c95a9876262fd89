package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// newPromoteCommand names the canary in its approval, so that the approval can never pass a later one.
func newPromoteCommand() *cobra.Command {
	return poolVerb{
		obvious: func(w *v1alpha1.Worker, pool *v1alpha1.Pool) bool {
			_, err := waitingCanary(w, pool)
			return err == nil
		},
		noneObvious: func(w *v1alpha1.Worker) error {
			causes := []error{fmt.Errorf("no canary of the Worker %s waits for approval", w.Name)}
			for i := range w.Spec.Pools {
				if pool := &w.Spec.Pools[i]; pool.Rollout.Canary != nil {
					_, err := waitingCanary(w, pool)
					causes = append(causes, fmt.Errorf("pool %s: %w", pool.Name, err))
				}
			}
			return errors.Join(causes...)
		},
		act: func(r poolRequest) (string, error) {
			canary, err := waitingCanary(r.worker, r.pool)
			if err != nil {
				return "", err
			}
			outcome := fmt.Sprintf("has its canary %s approved: the roll goes on", canary.Machine)
			if canary.Reason == v1alpha1.BlockerCanarySoaking {
				outcome += " if that stays well until " + canary.Until.UTC().Format(time.RFC3339)
			}
			return outcome, r.c.annotate(r.cmd.Context(), r.worker.DeepCopy(), v1alpha1.AnnotationPromotePrefix+r.pool.Name, canary.Machine)
		},
	}.command("promote", "Approve a pool's canary, so that its roll goes on")
}

// waitingCanary returns the blocker that names a canary which a person can approve, or else why there is none.
func waitingCanary(worker *v1alpha1.Worker, pool *v1alpha1.Pool) (*v1alpha1.Blocker, error) {
	status := poolStatus(worker, pool.Name)
	switch canary := pool.Rollout.Canary; {
	case canary == nil || canary.Approval != v1alpha1.ApprovalManual:
		return nil, errors.New("it needs no approval, since its rollout.canary.approval is not Manual")
	// The status may name the canary of a roll that the latest edit has ended.
	case !observed(worker) || status == nil:
		return nil, errors.New(unobservedMessage(worker.Generation))
	case haltOf(status) != nil:
		return nil, errors.New("its roll is halted: see `furrow why`")
	}
	if i := slices.IndexFunc(status.Blockers, namesCanary); i >= 0 {
		return &status.Blockers[i], nil
	}
	if isTrue(condition(status.Conditions, v1alpha1.ConditionRollingUpdate)) {
		return nil, errors.New("its roll has no canary in service yet, or is past it: see `furrow why`")
	}
	return nil, errors.New("it is not rolling")
}

// namesCanary is false for a soak without an end, whose machine may be another one.
func namesCanary(b v1alpha1.Blocker) bool {
	return b.Machine != "" && (b.Reason == v1alpha1.BlockerWaitingForApproval || b.Reason == v1alpha1.BlockerCanarySoaking && b.Until != nil)
}
