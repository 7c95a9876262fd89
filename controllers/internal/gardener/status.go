package gardener

import (
	"context"
	"fmt"
	"slices"
	"time"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/internal/kube"
)

// maxMessageBytes keeps a status small, and with it the Shoot's, whatever the number of pools.
const maxMessageBytes = 4096

// writeStatus mirrors the inner Worker's conditions, applies change, and writes the status if it differs.
// A merge patch replaces the whole list of conditions, so it is locked to keep those of other writers.
func (p *pass) writeStatus(ctx context.Context, change func(status statusEdit)) error {
	before := p.worker.DeepCopy()
	status := statusEdit{WorkerStatus: &p.worker.Status, worker: p.worker, now: metav1.NewTime(p.clock.Now().Truncate(time.Second))}
	if current(p.inner) {
		for _, condition := range conditionsOf(p.inner) {
			status.setCondition(condition)
		}
	}
	if change(status); equality.Semantic.DeepEqual(before.Status, p.worker.Status) {
		return nil
	}
	if err := p.client.Status().Patch(ctx, p.worker, kube.LockedPatch(before), fieldOwner); err != nil {
		return fmt.Errorf("writing the status of Gardener's Worker: %w", err)
	}
	return nil
}

// statusEdit is the status of Gardener's Worker while a pass changes it.
type statusEdit struct {
	*extensionsv1alpha1.WorkerStatus
	worker *extensionsv1alpha1.Worker
	// now is in whole seconds, as the API server stores a time.
	now metav1.Time
}

// setOperation sets lastOperation and lastError. Any lastError aborts gardenlet's wait, so a stale one goes at once.
func (s statusEdit) setOperation(kind core.LastOperationType, outcome report) {
	stamp := s.now
	// gardenlet ignores a success that is dated before its request, so the stamp must allow for a gardenlet whose clock is ahead.
	if askedAt, err := time.Parse(time.RFC3339Nano, s.worker.Annotations[constants.GardenerTimestamp]); err == nil && askedAt.After(stamp.Time) {
		stamp = metav1.NewTime(askedAt.Truncate(time.Second))
	}
	operation := core.LastOperation{Type: kind, State: outcome.state, Progress: outcome.progress, Description: kube.Clip(outcome.description, maxMessageBytes)}
	if last := s.LastOperation; last != nil {
		if operation.LastUpdateTime = last.LastUpdateTime; operation == *last && !askedAnew(s.worker) {
			stamp = last.LastUpdateTime
		}
	}
	operation.LastUpdateTime = stamp
	s.LastOperation, s.LastError = &operation, nil
	if f := outcome.failure; f != nil {
		s.LastError = &core.LastError{Description: kube.Clip(f.message, maxMessageBytes), Codes: f.codes, LastUpdateTime: &stamp}
	}
}

// setGroups sets status.machineDeployments. gardenlet waits for a stamp that is
// later than the one it saw before its request, even within the same second.
func (s statusEdit) setGroups(groups []extensionsv1alpha1.MachineDeployment, restamp bool) {
	if !restamp && equality.Semantic.DeepEqual(s.MachineDeployments, groups) {
		return
	}
	stamp := s.now
	if last := s.MachineDeploymentsLastUpdateTime; last != nil && !stamp.After(last.Time) {
		stamp = metav1.NewTime(last.Add(time.Second))
	}
	s.MachineDeployments, s.MachineDeploymentsLastUpdateTime = groups, &stamp
}

// setCondition sets one condition by its type, and moves its times only if it changes.
func (s statusEdit) setCondition(wanted core.Condition) {
	wanted.Message, wanted.LastTransitionTime, wanted.LastUpdateTime = kube.Clip(wanted.Message, maxMessageBytes), s.now, s.now
	i := slices.IndexFunc(s.Conditions, func(c core.Condition) bool { return c.Type == wanted.Type })
	if i < 0 {
		s.Conditions = append(s.Conditions, wanted)
		return
	}
	has := &s.Conditions[i]
	if has.Status == wanted.Status {
		// The provider extension's health check may write EveryNodeReady too. While both find it true, they must not keep overwriting each other's message.
		agreed := wanted.Type == core.ShootEveryNodeReady && wanted.Status == core.ConditionTrue
		if agreed || has.Reason == wanted.Reason && has.Message == wanted.Message && slices.Equal(has.Codes, wanted.Codes) {
			return
		}
		wanted.LastTransitionTime = has.LastTransitionTime
	}
	*has = wanted
}
