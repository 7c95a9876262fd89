package gardener

import (
	"context"
	"errors"
	"strconv"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// requested is true if the spec, as it stands, is to be applied.
func (p *pass) requested() bool {
	switch pending, isPending := p.worker.Annotations[annotationPending]; {
	case p.askedAnew():
		return true
	case isPending:
		return pending == p.generation()
	default:
		// The generic actuator left an operation unfinished, or somebody has deleted the inner Worker.
		return p.unfinished() && p.inner == nil
	}
}

// askedAnew is true for a request that the door has not answered yet.
func (p *pass) askedAnew() bool {
	return p.asked() == constants.GardenerOperationReconcile ||
		p.asked() == constants.GardenerOperationRestore && p.worker.Annotations[annotationRestoring] != p.requestID()
}

func (p *pass) generation() string { return strconv.FormatInt(p.worker.Generation, 10) }

func (p *pass) requestID() string {
	return p.generation() + "/" + p.worker.Annotations[constants.GardenerTimestamp]
}

// accept hands the spec to the inner Worker, and reports that the operation has
// begun. The request goes last, so that gardenlet cannot take the success of
// the operation before for this one's, and a crash at any step repeats it.
func (p *pass) accept(ctx context.Context) error {
	if err := p.edit(ctx, func(w *extensionsv1alpha1.Worker) { controllerutil.AddFinalizer(w, finalizer) }); err != nil {
		return err
	}
	providerStatus, err := p.submit(ctx)
	if apierrors.IsConflict(err) {
		return err
	}
	if err != nil {
		return p.postpone(ctx, err)
	}
	if err := p.reportAccepted(ctx, report{state: core.LastOperationStateProcessing, description: "Furrow has taken up the request"}, providerStatus); err != nil {
		return err
	}
	return p.edit(ctx, func(w *extensionsv1alpha1.Worker) {
		p.consumeRequest(w)
		delete(w.Annotations, annotationPending)
		delete(w.Annotations, annotationSettled)
	})
}

// postpone reports why a request could not be applied, and keeps it for another attempt.
func (p *pass) postpone(ctx context.Context, cause error) error {
	if p.settled() {
		if err := p.edit(ctx, func(w *extensionsv1alpha1.Worker) {
			metav1.SetMetaDataAnnotation(&w.ObjectMeta, annotationSettled, p.generation())
		}); err != nil {
			return err
		}
	}
	outcome, retry := p.setback(cause)
	if err := p.reportAccepted(ctx, outcome, nil); err != nil {
		return err
	}
	if err := p.edit(ctx, func(w *extensionsv1alpha1.Worker) {
		p.consumeRequest(w)
		metav1.SetMetaDataAnnotation(&w.ObjectMeta, annotationPending, p.generation())
	}); err != nil {
		return err
	}
	return retry
}

// setback returns the report for an error and schedules the next attempt. It
// returns the error too if that attempt is left to the controller's backoff.
func (p *pass) setback(cause error) (report, error) {
	if wait, ok := errors.AsType[waiting](cause); ok {
		p.again = recheckAfter
		return report{state: core.LastOperationStateProcessing, description: string(wait)}, nil
	}
	if f, ok := errors.AsType[*failure](cause); ok {
		p.again = retryRefusedAfter
		return failed(f), nil
	}
	return failed(asFailure(cause)), cause
}

func (p *pass) consumeRequest(worker *extensionsv1alpha1.Worker) {
	switch p.asked() {
	case constants.GardenerOperationReconcile:
		delete(worker.Annotations, constants.GardenerOperation)
	case constants.GardenerOperationRestore:
		worker.Annotations[annotationRestoring] = p.requestID()
	}
}

func (p *pass) reportAccepted(ctx context.Context, outcome report, providerStatus *runtime.RawExtension) error {
	outcome.progress = progressAccepted
	return p.writeStatus(ctx, func(status *extensionsv1alpha1.WorkerStatus) {
		p.setOperation(status, outcome)
		status.ObservedGeneration = p.worker.Generation
		if providerStatus != nil {
			status.ProviderStatus = providerStatus
		}
	})
}

// settled is true if the last operation before the door's own has succeeded on the current generation.
func (p *pass) settled() bool {
	status := p.worker.Status
	return p.worker.Annotations[annotationSettled] == p.generation() ||
		status.LastOperation != nil && status.LastOperation.State == core.LastOperationStateSucceeded &&
			status.LastError == nil && status.ObservedGeneration == p.worker.Generation
}
