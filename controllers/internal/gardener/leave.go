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
)

// migrate lets go of the machines. gardenlet then saves and deletes their
// objects, which an inner Worker would write again, so it has to be gone first.
func (p *pass) migrate(ctx context.Context) error {
	if err := p.orphan(ctx); err != nil {
		return p.reportSetback(ctx, err)
	}
	return p.release(ctx, "Furrow has let go of the machines")
}

func (p *pass) delete(ctx context.Context) error {
	if !controllerutil.ContainsFinalizer(p.worker, finalizer) {
		return nil
	}
	remove, done := p.removeMachines, "All machines are deleted"
	if p.cluster.forceDeletion() {
		remove, done = p.orphan, "The Shoot is deleted by force, so its VMs are left in the cloud"
	}
	if err := remove(ctx); err != nil {
		return p.reportSetback(ctx, err)
	}
	return p.release(ctx, done)
}

// orphan returns nil once the inner Worker is seen gone, with its machines untouched.
func (p *pass) orphan(ctx context.Context) error {
	if p.inner == nil {
		return p.labelCopies(ctx)
	}
	if err := p.removeInner(ctx, v1alpha1.DeletionPolicyOrphan); err != nil {
		return err
	}
	return waiting("Waiting until Furrow's Worker is gone")
}

// removeMachines returns nil once the namespace has no machine object left.
func (p *pass) removeMachines(ctx context.Context) error {
	if p.inner == nil {
		return p.sweep(ctx)
	}
	deployments, err := p.readDeployments(ctx)
	if err != nil {
		return err
	}
	if len(p.unowned(deployments)) > 0 {
		return p.orphan(ctx) // It cannot delete what it has not adopted. The sweep can.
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
	err := patch(ctx, p.client, p.inner, func(inner *v1alpha1.Worker) {
		inner.Spec.DeletionPolicy, inner.Spec.Suspend = policy, false
		if policy == v1alpha1.DeletionPolicyDelete {
			// gardenlet has emptied the Shoot by now, and the generic actuator does not drain either.
			metav1.SetMetaDataAnnotation(&inner.ObjectMeta, v1alpha1.AnnotationForceDrain, "true")
		}
	})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	return remove(ctx, p.client, p.inner)
}

// release ends a migration or a deletion.
func (p *pass) release(ctx context.Context, description string) error {
	if err := p.writeStatus(ctx, func(status *extensionsv1alpha1.WorkerStatus) {
		p.setOperation(status, succeeded(description))
		p.setCondition(status, core.Condition{Type: conditionManaged, Status: core.ConditionFalse, Reason: "Released", Message: description})
		status.ObservedGeneration = p.worker.Generation
	}); err != nil {
		return err
	}
	return client.IgnoreNotFound(p.edit(ctx, func(w *extensionsv1alpha1.Worker) {
		controllerutil.RemoveFinalizer(w, finalizer)
		for _, key := range []string{constants.GardenerOperation, annotationPending, annotationSettled, annotationRestoring} {
			delete(w.Annotations, key)
		}
	}))
}
