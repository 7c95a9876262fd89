package gardener

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// maxMessageBytes keeps a status small, and with it the Shoot's, whatever the number of pools.
const maxMessageBytes = 4096

// writeStatus mirrors the inner Worker's conditions, applies change, and writes
// the status if it differs. A list in a custom resource is patched as a whole,
// so it is the lock that keeps the conditions of other writers.
func (p *pass) writeStatus(ctx context.Context, change func(status *extensionsv1alpha1.WorkerStatus)) error {
	before := p.worker.DeepCopy()
	status := &p.worker.Status
	if current(p.inner) {
		for _, condition := range conditionsOf(p.inner) {
			p.setCondition(status, condition)
		}
	}
	if change(status); equality.Semantic.DeepEqual(before.Status, *status) {
		return nil
	}
	if err := p.client.Status().Patch(ctx, p.worker, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), fieldOwner); err != nil {
		return fmt.Errorf("writing the status of Gardener's Worker: %w", err)
	}
	return nil
}

// now is in whole seconds, as the API stores it.
func (p *pass) now() metav1.Time { return metav1.NewTime(p.clock.Now().Truncate(time.Second)) }

// setOperation sets lastOperation and lastError. Any lastError aborts gardenlet's wait, so a stale one goes at once.
func (p *pass) setOperation(status *extensionsv1alpha1.WorkerStatus, outcome report) {
	stamp := p.now()
	// gardenlet takes a success from before its request for an old one, even if only its clock is ahead.
	if asked, err := time.Parse(time.RFC3339Nano, p.worker.Annotations[constants.GardenerTimestamp]); err == nil && asked.After(stamp.Time) {
		stamp = metav1.NewTime(asked.Truncate(time.Second))
	}
	operation := core.LastOperation{Type: p.operation, State: outcome.state, Progress: outcome.progress, Description: clip(outcome.description)}
	if last := status.LastOperation; last != nil {
		if operation.LastUpdateTime = last.LastUpdateTime; operation == *last && !p.askedAnew() {
			stamp = last.LastUpdateTime
		}
	}
	operation.LastUpdateTime = stamp
	status.LastOperation, status.LastError = &operation, nil
	if f := outcome.failure; f != nil {
		status.LastError = &core.LastError{Description: clip(f.message), Codes: f.codes, LastUpdateTime: &stamp}
	}
}

// setGroups sets status.machineDeployments. gardenlet waits for a stamp that is
// later than the one it saw before its request, even within the same second.
func (p *pass) setGroups(status *extensionsv1alpha1.WorkerStatus, groups []extensionsv1alpha1.MachineDeployment, restamp bool) {
	if !restamp && equality.Semantic.DeepEqual(status.MachineDeployments, groups) {
		return
	}
	stamp := p.now()
	if last := status.MachineDeploymentsLastUpdateTime; last != nil && !stamp.After(last.Time) {
		stamp = metav1.NewTime(last.Add(time.Second))
	}
	status.MachineDeployments, status.MachineDeploymentsLastUpdateTime = groups, &stamp
}

// setCondition sets one condition by its type, and moves its times only if it changes.
func (p *pass) setCondition(status *extensionsv1alpha1.WorkerStatus, wanted core.Condition) {
	wanted.Message, wanted.LastTransitionTime, wanted.LastUpdateTime = clip(wanted.Message), p.now(), p.now()
	i := slices.IndexFunc(status.Conditions, func(c core.Condition) bool { return c.Type == wanted.Type })
	if i < 0 {
		status.Conditions = append(status.Conditions, wanted)
		return
	}
	has := &status.Conditions[i]
	if has.Status == wanted.Status {
		// The provider extension's health check may write EveryNodeReady too. Two that agree must not take turns.
		agreed := wanted.Type == core.ShootEveryNodeReady && wanted.Status == core.ConditionTrue
		if agreed || has.Reason == wanted.Reason && has.Message == wanted.Message && slices.Equal(has.Codes, wanted.Codes) {
			return
		}
		wanted.LastTransitionTime = has.LastTransitionTime
	}
	*has = wanted
}

func clip(message string) string {
	if len(message) <= maxMessageBytes {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessageBytes], "") + "..."
}
