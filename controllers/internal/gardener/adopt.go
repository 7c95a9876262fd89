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
	"github.com/furrow-dev/furrow/controllers/internal/gardener/translate"
	"github.com/furrow-dev/furrow/internal/kube"
	"github.com/furrow-dev/furrow/internal/record"
)

// unsettled is why the door does not adopt machines that may not be what the spec says.
const unsettled = "the last operation did not succeed on the current generation of the Worker"

// adoptAtRest adopts the pools that the generic actuator has left, without a request.
// It reports a refusal in a condition only, since there is no operation that could fail.
func (p *pass) adoptAtRest(ctx context.Context) error {
	var cause error
	// Nobody has asked for the spec that this applies, so it has to be the one that is in place.
	switch {
	case !settled(p.worker):
		cause = notAdopted(unsettled)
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
			status.setCondition(core.Condition{Type: conditionManaged, Status: core.ConditionFalse, Reason: reasonNotAdopted, Message: cause.Error()})
		}
	}), cause)
}

// adopt gives running MachineDeployments to the inner Worker.
//
// The actuator takes a class that it did not write to be on the pool's current
// trigger. So the spec must be the one that the class was written for, until
// the actuator has seen it: otherwise a roll that is due would never happen.
func (p *pass) adopt(ctx context.Context, wanted *v1alpha1.Worker, deployments []machinev1.MachineDeployment) error {
	if confirmed(p.inner) {
		if !maps.Equal(triggersOf(wanted), triggersOf(p.inner)) {
			return awaitAdoption(p.inner)
		}
		return p.applyInner(ctx, wanted)
	}
	// A restore has created its MachineDeployments with their labels already.
	if p.operation != core.LastOperationTypeRestore {
		if err := p.claim(ctx, wanted, deployments); err != nil {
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
func (p *pass) claim(ctx context.Context, wanted *v1alpha1.Worker, deployments []machinev1.MachineDeployment) error {
	classes, err := p.namespace.readClasses(ctx)
	if err != nil {
		return err
	}
	a := adoption{wanted: translate.WithDefaults(wanted), backend: p.backend, classes: classes, rolling: map[string]bool{}}
	foreign := slices.DeleteFunc(slices.Clone(deployments), a.leftByFurrow)
	if len(foreign) == 0 {
		return nil
	}
	if !settled(p.worker) {
		return notAdopted(unsettled)
	}
	objects, err := p.namespace.readMachineObjects(ctx)
	if err != nil {
		return err
	}
	for _, group := range groupsIn(objects) {
		a.rolling[group.MD.Name] = rolling(group)
	}
	if problems := a.problems(foreign, deployments); len(problems) > 0 {
		return notAdopted(strings.Join(problems, "; "))
	}
	if err := p.checkInner(ctx, wanted); err != nil {
		return err
	}
	groups := translate.GroupsOf(wanted)
	for i := range foreign {
		if err := kube.Edit(ctx, p.client, &foreign[i], func(deployment *machinev1.MachineDeployment) {
			// If Furrow ran this pool once and handed it back, its old record is about machines that are gone.
			record.Erase(&deployment.ObjectMeta)
			groups[deployment.Name].Key().Label(&deployment.ObjectMeta)
		}, fieldOwner); err != nil {
			return err
		}
	}
	return nil
}

func notAdopted(why string) *failure {
	return failuref("Furrow has not adopted the pools and has changed nothing: %s. "+
		"The seed's operator has to let the provider extension's worker controller reconcile this Worker successfully", why)
}
