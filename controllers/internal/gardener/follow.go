package gardener

import (
	"cmp"
	"context"
	"fmt"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/takeover"
)

// follow reports how far the inner Worker has come with the request, and ends the operation once it is there.
func (p *pass) follow(ctx context.Context) error {
	if !current(p.inner) {
		return nil
	}
	outcome, groups := progressOf(p.inner), autoscalerGroups(p.inner)
	done := outcome.state == core.LastOperationStateSucceeded
	// Once in each operation, gardenlet waits for the door to declare the MachineDeployments in status.
	undeclared := p.worker.Status.LastOperation.Progress < progressDeclared
	switch {
	case undeclared && groups == nil && !done:
		outcome.progress = progressAccepted
	case undeclared && groups != nil && p.operation == core.LastOperationTypeRestore:
		if err := p.resumeMCM(ctx); err != nil {
			return p.reportSetback(ctx, err)
		}
	}
	if done {
		if err := p.finish(ctx); err != nil {
			return p.reportSetback(ctx, err)
		}
	}
	if err := p.writeStatus(ctx, func(status statusEdit) {
		status.setOperation(p.operation, outcome)
		if groups != nil {
			status.setGroups(groups, undeclared)
		}
	}); err != nil || !done {
		return err
	}
	return p.edit(ctx, func(w *extensionsv1alpha1.Worker) {
		if asked(w) == constants.GardenerOperationRestore {
			delete(w.Annotations, constants.GardenerOperation)
		}
		delete(w.Annotations, annotationRestoring)
	})
}

// reportSetback reports a wait or an error in an operation that is under way, and keeps its progress. It returns the cause.
func (p *pass) reportSetback(ctx context.Context, cause error) error {
	if apierrors.IsConflict(cause) {
		return cause
	}
	outcome := setback(cause)
	if last := p.worker.Status.LastOperation; last != nil && last.Type == p.operation {
		outcome.progress = min(last.Progress, progressNearlyDone)
	}
	return cmp.Or(p.writeStatus(ctx, func(status statusEdit) { status.setOperation(p.operation, outcome) }), cause)
}

// finish does what is left once the inner Worker is ready.
func (p *pass) finish(ctx context.Context) error {
	// The inner Worker's Ready may be older than the request. For rollout-workers, gardenlet edits the
	// MachineDeployments and then asks for the same spec again, which leaves the generation as it was.
	objects, err := p.namespace.readMachineObjects(ctx)
	if err != nil {
		return err
	}
	for _, group := range takeover.Groups(objects) {
		if group.MD.Labels[v1alpha1.LabelWorker] == p.inner.Name && takeover.Rolling(group) {
			return waiting(fmt.Sprintf("Waiting until MachineDeployment %s has replaced its machines", group.MD.Name))
		}
	}
	if err := p.namespace.removeUnusedSecrets(ctx, genericSecrets, p.worker.Spec.SecretRef.Name); err != nil || !p.inner.Spec.Hibernated {
		return err
	}
	_, err = p.namespace.scaleMCM(ctx, 0)
	return err
}
