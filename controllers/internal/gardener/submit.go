package gardener

import (
	"context"
	"fmt"
	"slices"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// submit makes the inner Worker say what Gardener's says, and gives it the
// namespace's MachineDeployments. It returns the providerStatus to report.
func (p *pass) submit(ctx context.Context) (*runtime.RawExtension, error) {
	switch {
	case p.stranger:
		return nil, failuref("a Furrow Worker %s exists that was not made for Gardener's: delete it with deletionPolicy Orphan", p.worker.Name)
	case p.inner != nil && p.inner.DeletionTimestamp != nil:
		return nil, waiting("Waiting until the deleted Furrow Worker is gone")
	}
	deployments, err := p.readDeployments(ctx)
	if err != nil {
		return nil, err
	}
	var wanted translation
	if p.operation == core.LastOperationTypeRestore && p.inner == nil {
		wanted, deployments, err = p.recreate(ctx, deployments)
	} else {
		wanted, err = p.translate(placementsOf(deployments))
	}
	if err != nil {
		return nil, err
	}
	if unowned := p.unowned(deployments); len(unowned) > 0 {
		return wanted.providerStatus, p.adopt(ctx, wanted.inner, unowned)
	}
	if err := p.applyInner(ctx, wanted.inner); err != nil {
		return nil, err
	}
	// An earlier inner Worker may have left classes or Secrets, which the actuator would ask about.
	if err := p.confirm(ctx); err != nil {
		return nil, err
	}
	return wanted.providerStatus, p.retryHalts(ctx)
}

// applyInner applies on the server, so that what the door does not set stays a
// person's: spec.suspend, or a pool's rollout.paused.
func (p *pass) applyInner(ctx context.Context, wanted *v1alpha1.Worker, opts ...client.ApplyOption) error {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(wanted)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{Object: content}
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Worker"))
	unstructured.RemoveNestedField(content, "status")

	err = p.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), append(opts, fieldOwner, client.ForceOwnership)...)
	if apierrors.IsInvalid(err) {
		return &failure{message: "Furrow cannot serve this Worker: " + err.Error(), codes: []core.ErrorCode{core.ErrorConfigurationProblem}}
	} else if err != nil {
		return fmt.Errorf("writing Furrow's Worker: %w", err)
	}
	if len(opts) > 0 {
		return nil
	}
	p.inner = &v1alpha1.Worker{}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, p.inner)
}

// checkInner asks the API server whether it would take the Worker, before anything is changed for its sake.
func (p *pass) checkInner(ctx context.Context, wanted *v1alpha1.Worker) error {
	return p.applyInner(ctx, wanted, client.DryRunAll)
}

// retryHalts lets each request try a halted roll again: a Shoot's owner has no other way to.
func (p *pass) retryHalts(ctx context.Context) error {
	return patch(ctx, p.client, p.inner, func(inner *v1alpha1.Worker) {
		for _, pool := range inner.Status.Pools {
			rolling := meta.FindStatusCondition(pool.Conditions, v1alpha1.ConditionRollingUpdate)
			stays := slices.ContainsFunc(inner.Spec.Pools, func(wanted v1alpha1.Pool) bool { return wanted.Name == pool.Name })
			if stays && rolling != nil && rolling.Reason == v1alpha1.ReasonHalted {
				metav1.SetMetaDataAnnotation(&inner.ObjectMeta, v1alpha1.AnnotationRetryPrefix+pool.Name, p.worker.ResourceVersion)
			}
		}
	})
}
