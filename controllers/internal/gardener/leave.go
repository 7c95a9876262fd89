package gardener

import (
	"context"
	"fmt"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/takeover"
	"github.com/furrow-dev/furrow/internal/kube"
)

// leave ends a migration or a deletion. Dispose deals with the machines, and returns nil once it has finished.
func (p *pass) leave(ctx context.Context, dispose func(context.Context) error, description string) error {
	if err := dispose(ctx); err != nil {
		return p.reportSetback(ctx, err)
	}
	if err := p.namespace.dropAccess(ctx, true); err != nil {
		return p.reportSetback(ctx, err)
	}
	if err := p.writeStatus(ctx, func(status statusEdit) {
		status.setOperation(p.operation, succeeded(description))
		status.setCondition(core.Condition{Type: conditionManaged, Status: core.ConditionFalse, Reason: reasonReleased, Message: description})
		status.ObservedGeneration = p.worker.Generation
	}); err != nil {
		return err
	}
	return client.IgnoreNotFound(p.edit(ctx, func(w *extensionsv1alpha1.Worker) {
		controllerutil.RemoveFinalizer(w, finalizer)
		delete(w.Annotations, constants.GardenerOperation)
		forgetRequests(w)
	}))
}

// orphan returns nil once the inner Worker is seen gone, with its machines untouched.
func (p *pass) orphan(ctx context.Context) error {
	switch {
	case p.nameTaken:
		return nil // The Secrets under that Worker's name are not the door's to label.
	case p.inner == nil:
		return p.namespace.labelCopies(ctx, p.worker.Name)
	}
	if err := p.removeInner(ctx, v1alpha1.DeletionPolicyOrphan); err != nil {
		return err
	}
	return waiting("Waiting until Furrow's Worker is gone")
}

// removeMachines returns nil once the namespace has no machine object left.
func (p *pass) removeMachines(ctx context.Context) error {
	switch {
	case p.nameTaken:
		return failuref("a Furrow Worker %s exists that was not made for Gardener's: delete it", p.worker.Name)
	case p.inner == nil:
		return p.namespace.sweep(ctx, p.worker)
	}
	deployments, err := p.namespace.readDeployments(ctx)
	if err != nil {
		return err
	}
	if len(takeover.Unowned(p.inner, deployments)) > 0 {
		return p.orphan(ctx) // The inner Worker cannot delete what it has not adopted. Once it is gone, the sweep does that.
	}
	if err := p.removeInner(ctx, v1alpha1.DeletionPolicyDelete); err != nil {
		return err
	}
	if f := cloudFailureOf(p.inner); f != nil && current(p.inner) {
		return f
	}
	status := p.inner.Status
	return waiting(fmt.Sprintf("Deleting the machines: %d are running, %d terminating", status.Ready, status.Terminating))
}

func (p *pass) removeInner(ctx context.Context, policy v1alpha1.DeletionPolicy) error {
	err := kube.Edit(ctx, p.client, p.inner, func(inner *v1alpha1.Worker) {
		inner.Spec.DeletionPolicy, inner.Spec.Suspend = policy, false
		if policy == v1alpha1.DeletionPolicyDelete {
			// gardenlet has emptied the Shoot by now, and the generic actuator does not drain either.
			metav1.SetMetaDataAnnotation(&inner.ObjectMeta, v1alpha1.AnnotationForceDrain, "true")
		}
	}, fieldOwner)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	return p.namespace.remove(ctx, p.inner)
}
