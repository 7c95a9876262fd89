package gardener

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/takeover"
	"github.com/furrow-dev/furrow/internal/kube"
)

// adoptAtRest adopts the pools that the generic actuator has left, without a request.
// It reports a refusal in a condition only, since there is no operation that could fail.
func (p *pass) adoptAtRest(ctx context.Context) error {
	var cause error
	// Nobody has asked for the spec that this applies, so it has to be the one that is in place.
	switch {
	case !takeover.Settled(p.worker):
		cause = notAdopted(takeover.Unsettled)
	case p.cluster.HibernatingOrWaking():
		cause = failuref("Furrow adopts the pools at gardenlet's next request, or once the Shoot has finished hibernating or waking up")
	default:
		_, cause = p.submit(ctx)
	}
	if apierrors.IsConflict(cause) {
		return cause
	}
	return cmp.Or(p.writeStatus(ctx, func(status statusEdit) {
		if cause != nil {
			status.setCondition(notManaged(cause))
		}
	}), cause)
}

// adopt gives running MachineDeployments to the inner Worker.
//
// The actuator takes a class that it did not write to be on the pool's current
// trigger. So the spec must be the one that the class was written for, until
// the actuator has seen it: otherwise a roll that is due would never happen.
func (p *pass) adopt(ctx context.Context, wanted *v1alpha1.Worker) error {
	if confirmed(p.inner) {
		if !maps.Equal(triggersOf(wanted), triggersOf(p.inner)) {
			return awaitAdoption(p.inner)
		}
		return p.applyInner(ctx, wanted)
	}
	// A restore has created its MachineDeployments with their labels already.
	if p.operation != core.LastOperationTypeRestore {
		if err := p.claim(ctx, wanted); err != nil {
			return err
		}
	}
	if err := p.applyInner(ctx, wanted); err != nil {
		return err
	}
	return p.confirm(ctx)
}

// confirm allows the inner Worker to adopt. The patch is not locked, since the actuator
// writes a new Worker at the same time, and a UID cannot be stale.
func (p *pass) confirm(ctx context.Context) error {
	if confirmed(p.inner) {
		return nil
	}
	before := p.inner.DeepCopy()
	metav1.SetMetaDataAnnotation(&p.inner.ObjectMeta, v1alpha1.AnnotationAdopt, string(p.inner.UID))
	if err := p.client.Patch(ctx, p.inner, client.MergeFrom(before), fieldOwner); err != nil {
		return fmt.Errorf("confirming the adoption: %w", err)
	}
	return nil
}

func awaitAdoption(inner *v1alpha1.Worker) error {
	if f := failureOf(inner); f != nil {
		return f
	}
	return waiting("Waiting until Furrow has adopted the MachineDeployments")
}

func triggersOf(inner *v1alpha1.Worker) map[string]string {
	triggers := map[string]string{}
	for _, pool := range inner.Spec.Pools {
		triggers[pool.Name] = pool.Rollout.Trigger
	}
	return triggers
}

// claim labels the generic actuator's MachineDeployments for their pools, if every one of them can be adopted.
func (p *pass) claim(ctx context.Context, wanted *v1alpha1.Worker) error {
	objects, err := p.namespace.readMachineObjects(ctx)
	if err != nil {
		return err
	}
	if objects.Classes, err = p.namespace.readClasses(ctx); err != nil {
		return err
	}
	claimed, problems := takeover.Claim(p.worker, wanted, p.backend, objects)
	if len(problems) > 0 {
		messages := make([]string, len(problems))
		for i, problem := range problems {
			messages[i] = problem.Message
		}
		return notAdopted(strings.Join(messages, "; "))
	}
	if len(claimed) == 0 {
		return nil
	}
	if err := p.checkInner(ctx, wanted); err != nil {
		return err
	}
	for _, labelled := range claimed {
		stored := &objects.Deployments[slices.IndexFunc(objects.Deployments, func(d machinev1.MachineDeployment) bool { return d.Name == labelled.Name })]
		if err := kube.Edit(ctx, p.client, stored, func(d *machinev1.MachineDeployment) { d.ObjectMeta = labelled.ObjectMeta }, fieldOwner); err != nil {
			return err
		}
	}
	return nil
}

func notAdopted(why string) *failure {
	return failuref("Furrow has not adopted the pools and has changed nothing: %s. "+
		"The seed's operator has to let the provider extension's worker controller reconcile this Worker successfully", why)
}
