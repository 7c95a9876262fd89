package gardener

import (
	"context"
	"errors"
	"fmt"
	"slices"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// follow reports how far the inner Worker has come with the request, and ends the operation once it is there.
func (p *pass) follow(ctx context.Context) error {
	if _, pending := p.worker.Annotations[annotationPending]; pending {
		// The spec has changed since a request that failed, and nobody has asked for the new one.
		return p.writeStatus(ctx, func(*extensionsv1alpha1.WorkerStatus) {})
	}
	if !current(p.inner) {
		return nil
	}
	outcome, groups := progressOf(p.inner), autoscalerGroups(p.inner)
	first := p.worker.Status.LastOperation.Progress < progressDeclared
	if groups == nil && first && outcome.state != core.LastOperationStateSucceeded {
		outcome.progress = progressAccepted
	}
	if groups != nil && first && p.operation == core.LastOperationTypeRestore {
		if err := p.resumeMCM(ctx); err != nil {
			return p.reportSetback(ctx, err)
		}
	}
	if outcome.state == core.LastOperationStateSucceeded {
		if err := p.finish(ctx); err != nil {
			return p.reportSetback(ctx, err)
		}
	}
	if err := p.writeStatus(ctx, func(status *extensionsv1alpha1.WorkerStatus) {
		p.setOperation(status, outcome)
		if groups != nil {
			p.setGroups(status, groups, first)
		}
	}); err != nil || outcome.state != core.LastOperationStateSucceeded {
		return err
	}
	return p.edit(ctx, func(w *extensionsv1alpha1.Worker) {
		if p.asked() == constants.GardenerOperationRestore {
			delete(w.Annotations, constants.GardenerOperation)
		}
		delete(w.Annotations, annotationRestoring)
	})
}

// reportSetback reports an error in an operation that is under way, and keeps its progress.
func (p *pass) reportSetback(ctx context.Context, cause error) error {
	if apierrors.IsConflict(cause) {
		return cause
	}
	outcome, retry := p.setback(cause)
	if last := p.worker.Status.LastOperation; last != nil && last.Type == p.operation {
		outcome.progress = min(last.Progress, progressNearlyDone)
	}
	return errors.Join(retry, p.writeStatus(ctx, func(status *extensionsv1alpha1.WorkerStatus) { p.setOperation(status, outcome) }))
}

// finish does what is left once the inner Worker is ready.
func (p *pass) finish(ctx context.Context) error {
	if err := p.confirmNoRoll(ctx); err != nil {
		return err
	}
	if err := p.removeUnusedClassSecrets(ctx); err != nil {
		return err
	}
	if p.inner.Spec.Hibernated {
		_, err := p.scaleMCM(ctx, 0)
		return err
	}
	return nil
}

// confirmNoRoll guards against a Ready that is older than the request. For
// rollout-workers, gardenlet edits the MachineDeployments and then asks for the
// same spec again, which leaves the inner Worker's generation as it was.
func (p *pass) confirmNoRoll(ctx context.Context) error {
	deployments, err := p.readDeployments(ctx)
	if err != nil {
		return err
	}
	f, err := p.readFleet(ctx)
	if err != nil {
		return err
	}
	for i, deployment := range deployments {
		if deployment.Labels[v1alpha1.LabelWorker] == p.inner.Name && f.rolling(&deployments[i]) {
			return waiting(fmt.Sprintf("Waiting until MachineDeployment %s has replaced its machines", deployment.Name))
		}
	}
	return nil
}

// idle keeps the conditions up to date between operations, and adopts a Worker that the generic actuator has left at rest.
func (p *pass) idle(ctx context.Context) error {
	var cause error
	if p.worker.Status.LastOperation == nil {
		return nil
	}
	if p.inner == nil || !p.confirmed() && stalledFor(p.inner, v1alpha1.ReasonAdoptionPending) {
		cause = p.adoptAtRest(ctx)
	}
	if apierrors.IsConflict(cause) {
		return cause
	}
	var retry error
	if cause != nil {
		_, retry = p.setback(cause)
	}
	return errors.Join(retry, p.writeStatus(ctx, func(status *extensionsv1alpha1.WorkerStatus) {
		if cause != nil {
			p.setCondition(status, core.Condition{Type: conditionManaged, Status: core.ConditionFalse, Reason: reasonNotAdopted, Message: cause.Error()})
		}
	}))
}

// adoptAtRest applies a spec that nobody has asked for, so it has to be the one that is in place.
func (p *pass) adoptAtRest(ctx context.Context) error {
	switch {
	case !p.settled():
		return notAdopted("the last operation did not succeed on the current generation of the Worker")
	case p.cluster.hibernatingOrWaking():
		return failuref("Furrow adopts the pools at gardenlet's next request, or once the Shoot has finished hibernating or waking up")
	}
	_, err := p.submit(ctx)
	return err
}

// current is true if the status of an inner Worker is about its spec.
func current(inner *v1alpha1.Worker) bool {
	return inner != nil && inner.Status.ObservedGeneration == inner.Generation
}

func stalledFor(inner *v1alpha1.Worker, reasons ...string) bool {
	stalled := meta.FindStatusCondition(inner.Status.Conditions, v1alpha1.ConditionStalled)
	return stalled != nil && slices.Contains(reasons, stalled.Reason)
}
