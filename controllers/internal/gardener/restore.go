package gardener

import (
	"context"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/restore"
	"github.com/furrow-dev/furrow/internal/gardener/takeover"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
)

// annotationWithoutMachines, "true" on Gardener's Worker, lets a restore go on from an empty state.
const annotationWithoutMachines = "gardener.furrow.dev/restore-without-machines"

// recreate brings back the machine objects that gardenlet has saved, and returns the inner Worker that is to adopt them.
func (p *pass) recreate(ctx context.Context, existing []machinev1.MachineDeployment) (translate.Result, error) {
	if slices.ContainsFunc(existing, func(d machinev1.MachineDeployment) bool { return d.Labels[v1alpha1.LabelPool] == "" }) {
		return translate.Result{}, notAdopted("another controller has begun this restore")
	}
	saved, err := restore.Decode(p.worker.Status.State)
	if err != nil {
		return translate.Result{}, failuref("the machines in status.state cannot be read: %v", err)
	}
	if len(saved)+len(existing) == 0 && mayHaveVMs(p.worker, p.cluster) {
		return translate.Result{}, failuref("status.state holds no machines although the Shoot is awake, and MCM would delete every VM as an orphan: "+
			"put the machine state of the ShootState there. If the Shoot has no VM to keep, annotate this Worker with %s=true", annotationWithoutMachines)
	}
	wanted, err := p.translate(saved.Running())
	if err != nil {
		return wanted, err
	}
	if err := p.checkInner(ctx, wanted.Inner); err != nil || len(saved) == 0 {
		return wanted, err
	}
	blueprint, err := restore.NewBlueprint(saved, wanted.Inner, p.backend)
	if err != nil {
		return wanted, failuref("the machines in status.state cannot be restored: %v", err)
	}
	if err := p.namespace.stopMCM(ctx); err != nil {
		return wanted, err
	}
	return wanted, blueprint.Create(ctx, client.WithFieldOwner(p.client, string(fieldOwner)), len(existing) > 0)
}

// mayHaveVMs is false only if the Shoot is known to have no VM worth keeping. The door can see neither its Nodes nor its cloud.
func mayHaveVMs(worker *extensionsv1alpha1.Worker, cluster translate.Cluster) bool {
	return len(worker.Spec.Pools) > 0 && !cluster.Shoot.Status.IsHibernated && !cluster.WantsHibernation() &&
		worker.Annotations[annotationWithoutMachines] != "true"
}

// resumeMCM is the last step of a restore. MCM stays off if a hibernated Shoot has no machine for it to remove.
func (p *pass) resumeMCM(ctx context.Context) error {
	objects, err := p.namespace.readMachineObjects(ctx)
	switch {
	case err != nil:
		return err
	case len(takeover.Unowned(p.inner, objects.Deployments)) > 0:
		return awaitAdoption(p.inner)
	case p.inner.Spec.Hibernated && len(objects.Machines) == 0:
		return nil
	}
	deployment, err := p.namespace.scaleMCM(ctx, 1)
	if deployment == nil && err == nil {
		return waiting("Waiting for gardenlet to deploy MCM")
	}
	return err
}
