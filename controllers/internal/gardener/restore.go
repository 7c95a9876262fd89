package gardener

import (
	"context"
	"fmt"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// concurrentCreates bounds the requests of a restore, which may have thousands of Machines.
const concurrentCreates = 20

// annotationWithoutMachines, "true" on Gardener's Worker, lets a restore go on from an empty state.
const annotationWithoutMachines = "gardener.furrow.dev/restore-without-machines"

// recreate brings back the machine objects that gardenlet has saved, for the
// inner Worker to adopt. It returns that Worker and the MachineDeployments.
func (p *pass) recreate(ctx context.Context, existing []machinev1.MachineDeployment) (translation, []machinev1.MachineDeployment, error) {
	if slices.ContainsFunc(existing, func(d machinev1.MachineDeployment) bool { return d.Labels[v1alpha1.LabelPool] == "" }) {
		return translation{}, nil, notAdopted("another controller has begun this restore")
	}
	state, err := decodeState(p.worker.Status.State)
	if err != nil {
		return translation{}, nil, failuref("the machines in status.state cannot be read: %v", err)
	}
	if len(state)+len(existing) == 0 && p.mayHaveVMs() {
		return translation{}, nil, failuref("status.state holds no machines although the Shoot is awake, and MCM would delete every VM as an orphan: "+
			"put the machine state of the ShootState there. If the Shoot has no VM to keep, annotate this Worker with %s=true", annotationWithoutMachines)
	}
	wanted, err := p.translate(savedPlacements(state))
	if err != nil {
		return translation{}, nil, err
	}
	if err := p.checkInner(ctx, wanted.inner); err != nil {
		return translation{}, nil, err
	}
	b, err := newBlueprint(state, wanted.inner, p.cloud)
	if err != nil {
		return translation{}, nil, failuref("the machines in status.state cannot be restored: %v", err)
	}
	if err := p.build(ctx, b, len(existing) > 0); err != nil {
		return translation{}, nil, err
	}
	deployments, err := p.readDeployments(ctx)
	return wanted, deployments, err
}

// mayHaveVMs is false only if the Shoot is known to have no VM worth keeping. Furrow cannot see its Nodes or its cloud.
func (p *pass) mayHaveVMs() bool {
	return len(p.worker.Spec.Pools) > 0 && !p.cluster.shoot.Status.IsHibernated && !p.cluster.wantsHibernation() &&
		p.worker.Annotations[annotationWithoutMachines] != "true"
}

// build creates each kind in full before the next. gardenlet starts MCM once it
// sees any MachineDeployment with replicas, and MCM deletes every VM that has no
// Machine. By the same order, a MachineDeployment shows that the Machines were
// all created: one that is missing then has been deleted since, and stays so.
func (p *pass) build(ctx context.Context, b *blueprint, resumed bool) error {
	if len(b.deployments) == 0 {
		return nil
	}
	if err := p.stopMCM(ctx); err != nil {
		return err
	}
	if !resumed {
		for _, kind := range [][]client.Object{{b.secret}, objects(b.classes), objects(b.sets), objects(b.machines)} {
			if err := p.createAll(ctx, kind); err != nil {
				return err
			}
		}
	}
	return p.createAll(ctx, objects(b.deployments))
}

func (p *pass) createAll(ctx context.Context, all []client.Object) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentCreates)
	for _, object := range all {
		group.Go(func() error {
			if err := p.client.Create(ctx, object, fieldOwner); client.IgnoreAlreadyExists(err) != nil {
				return fmt.Errorf("restoring %s: %w", describe(object), err)
			}
			return nil
		})
	}
	return group.Wait()
}
