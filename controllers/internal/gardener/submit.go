package gardener

import (
	"context"
	"errors"
	"fmt"
	"slices"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/takeover"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
	"github.com/furrow-dev/furrow/internal/kube"
	"github.com/furrow-dev/furrow/internal/world"
)

// submit writes the translation of Gardener's Worker to the inner Worker, and gives it the
// namespace's MachineDeployments. It returns the providerStatus to report.
func (p *pass) submit(ctx context.Context) (*runtime.RawExtension, error) {
	switch {
	case p.nameTaken:
		return nil, failuref("a Furrow Worker %s exists that was not made for Gardener's: delete it with deletionPolicy Orphan", p.worker.Name)
	case p.inner != nil && p.inner.DeletionTimestamp != nil:
		return nil, waiting("Waiting until the deleted Furrow Worker is gone")
	}
	if err := p.gainAccess(ctx); err != nil {
		return nil, err
	}
	wanted, deployments, err := p.prepare(ctx)
	if err != nil {
		return nil, err
	}
	if len(takeover.Unowned(p.inner, deployments)) > 0 {
		return wanted.ProviderStatus, p.adopt(ctx, wanted.Inner)
	}
	if err := p.applyInner(ctx, wanted.Inner); err != nil {
		return nil, err
	}
	// An earlier inner Worker may have left classes or Secrets, and the actuator would wait for a person to confirm their adoption.
	if err := p.confirm(ctx); err != nil {
		return nil, err
	}
	return wanted.ProviderStatus, p.retryHalts(ctx)
}

// gainAccess keeps Furrow's kubeconfig for the Shoot, and waits until it first works. A Shoot that is to sleep may have no resource manager that could answer.
func (p *pass) gainAccess(ctx context.Context) error {
	shoot, err := p.namespace.findShoot(ctx)
	if p.cluster.Reachable = shoot != nil; shoot == nil {
		return err
	}
	usable, err := p.namespace.requestAccess(ctx, shoot)
	inUse := p.inner != nil && p.inner.Spec.KubeconfigSecretRef != nil && !p.inner.Spec.Hibernated
	if err != nil || usable || inUse || p.cluster.WantsHibernation() {
		return err
	}
	return waiting("Waiting until the Shoot's gardener-resource-manager has given Furrow a token and its role")
}

// prepare returns the translation and the namespace's MachineDeployments. In a restore, it first creates those.
func (p *pass) prepare(ctx context.Context) (wanted translate.Result, deployments []machinev1.MachineDeployment, err error) {
	objects, err := world.ReadParents(ctx, p.namespace.uncached, p.namespace.name)
	if err != nil {
		return wanted, nil, err
	}
	if deployments = objects.Deployments; p.operation != core.LastOperationTypeRestore || p.inner != nil {
		wanted, err = p.translate(translate.RunningIn(p.inner, deployments, objects.Sets))
	} else if wanted, err = p.recreate(ctx, deployments); err == nil {
		deployments, err = p.namespace.readDeployments(ctx)
	}
	return wanted, deployments, err
}

func (p *pass) translate(running translate.Running) (translate.Result, error) {
	wanted, err := translate.Worker(p.worker, p.cluster, p.backend, running)
	if refusal, refused := errors.AsType[*translate.Refusal](err); refused {
		return wanted, cannotServe(refusal, refusal.OwnersFault())
	}
	return wanted, err
}

// applyInner writes the inner Worker, and keeps it as the API server returns it.
func (p *pass) applyInner(ctx context.Context, wanted *v1alpha1.Worker) error {
	applied, err := apply(ctx, p.client, wanted)
	if err == nil {
		p.inner = applied
	}
	return err
}

// checkInner asks the API server whether it would take the inner Worker, before any machine object is changed for it.
func (p *pass) checkInner(ctx context.Context, wanted *v1alpha1.Worker) error {
	_, err := apply(ctx, p.client, wanted, client.DryRunAll)
	return err
}

// apply works on the server, so that a person keeps the fields that the door does not set, such as spec.suspend.
func apply(ctx context.Context, c client.Writer, inner *v1alpha1.Worker, opts ...client.ApplyOption) (*v1alpha1.Worker, error) {
	applied, err := kube.Apply[v1alpha1.Worker](ctx, c, v1alpha1.GroupVersion.WithKind("Worker"), inner, append(opts, fieldOwner)...)
	switch {
	case apierrors.IsInvalid(err):
		return nil, cannotServe(err, true)
	case err != nil:
		return nil, fmt.Errorf("writing Furrow's Worker: %w", err)
	default:
		return applied, nil
	}
}

// retryHalts lets each request try a halted roll again, since a Shoot's owner has no other way to ask for that.
func (p *pass) retryHalts(ctx context.Context) error {
	return kube.Edit(ctx, p.client, p.inner, func(inner *v1alpha1.Worker) {
		for _, pool := range inner.Status.Pools {
			update := meta.FindStatusCondition(pool.Conditions, v1alpha1.ConditionRollingUpdate)
			stays := slices.ContainsFunc(inner.Spec.Pools, func(wanted v1alpha1.Pool) bool { return wanted.Name == pool.Name })
			if stays && update != nil && update.Reason == v1alpha1.ReasonHalted {
				metav1.SetMetaDataAnnotation(&inner.ObjectMeta, v1alpha1.AnnotationRetryPrefix+pool.Name, p.worker.ResourceVersion)
			}
		}
	}, fieldOwner)
}
