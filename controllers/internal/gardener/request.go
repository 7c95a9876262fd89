package gardener

import (
	"cmp"
	"context"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/furrow-dev/furrow/internal/gardener/takeover"
)

// accept hands the spec to the inner Worker, and reports that the operation has begun.
// It removes the request last, so that a crash at any step repeats the whole, and
// gardenlet cannot take the success of the previous operation for this one's.
func (p *pass) accept(ctx context.Context) error {
	if err := p.edit(ctx, func(w *extensionsv1alpha1.Worker) { controllerutil.AddFinalizer(w, finalizer) }); err != nil {
		return err
	}
	providerStatus, err := p.submit(ctx)
	if apierrors.IsConflict(err) {
		return err
	}
	if err != nil {
		return cmp.Or(p.postpone(ctx, err), err)
	}
	if err := p.reportAccepted(ctx, report{state: core.LastOperationStateProcessing, description: "Furrow has taken up the request"}, providerStatus); err != nil {
		return err
	}
	return p.edit(ctx, func(w *extensionsv1alpha1.Worker) {
		consumeRequest(w)
		delete(w.Annotations, annotationPending)
		delete(w.Annotations, takeover.AnnotationSettled)
	})
}

// postpone reports why a request could not be applied, and keeps it for another attempt.
func (p *pass) postpone(ctx context.Context, cause error) error {
	// The report replaces the last success in status, and an adoption still needs to know of that success.
	if takeover.Settled(p.worker) {
		if err := p.edit(ctx, func(w *extensionsv1alpha1.Worker) {
			metav1.SetMetaDataAnnotation(&w.ObjectMeta, takeover.AnnotationSettled, generationOf(w))
		}); err != nil {
			return err
		}
	}
	// Without an inner Worker, only this condition tells a hand-back that the door may have left its access to the Shoot.
	if p.inner == nil {
		if err := p.writeStatus(ctx, func(status statusEdit) { status.setCondition(notManaged(cause)) }); err != nil {
			return err
		}
	}
	if err := p.reportAccepted(ctx, setback(cause), nil); err != nil {
		return err
	}
	return p.edit(ctx, func(w *extensionsv1alpha1.Worker) {
		consumeRequest(w)
		metav1.SetMetaDataAnnotation(&w.ObjectMeta, annotationPending, generationOf(w))
	})
}

// consumeRequest marks gardenlet's request as answered. Gardener's contract keeps a request to restore until it has succeeded.
func consumeRequest(worker *extensionsv1alpha1.Worker) {
	switch asked(worker) {
	case constants.GardenerOperationReconcile:
		delete(worker.Annotations, constants.GardenerOperation)
	case constants.GardenerOperationRestore:
		worker.Annotations[annotationRestoring] = requestID(worker)
	}
}

func (p *pass) reportAccepted(ctx context.Context, outcome report, providerStatus *runtime.RawExtension) error {
	outcome.progress = progressAccepted
	return p.writeStatus(ctx, func(status statusEdit) {
		status.setOperation(p.operation, outcome)
		status.ObservedGeneration = p.worker.Generation
		if providerStatus != nil {
			status.ProviderStatus = providerStatus
		}
	})
}
