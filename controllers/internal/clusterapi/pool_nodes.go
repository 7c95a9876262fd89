package clusterapi

import (
	"context"
	"fmt"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// publishNodes writes providerIDList, but only after a read in which nothing failed.
func (r *poolReconciler) publishNodes(ctx context.Context, pass *poolPass) error {
	machines, err := r.machines(ctx, pass.worker, pass.entry)
	if err != nil {
		return err
	}
	listed := pass.infra.Spec.ProviderIDList
	if !pass.status.Ready {
		// The MachinePool may have had another infrastructureRef. Cluster API would delete that provider's Nodes if the first
		// list lacked them.
		listed = slices.Concat(listed, pass.pool.Spec.ProviderIDList)
	}
	nodes, err := r.nodes.read(ctx, pass.infra, pass.worker, machines, listed)
	if err != nil {
		return err
	}
	if err := r.edit(ctx, pass.infra, func() { pass.infra.Spec.ProviderIDList = nodes.providerIDs }); err != nil {
		return err
	}
	pass.nodes = nodes
	// Cluster API ignores the list until these are set, and skips new Nodes unless the count includes them.
	pass.status.Ready, pass.status.Initialization.Provisioned = true, new(true)
	pass.status.Replicas = int32(len(nodes.providerIDs))
	return r.hold(ctx, pass.worker, pass.entry, len(nodes.uninitialized) > 0)
}

// machines returns a pool's Machines, terminating ones included. They are the cache's own, and must not be changed.
func (d door) machines(ctx context.Context, worker *furrowv1.Worker, pool string) (machines []world.Machine, _ error) {
	groups, err := d.groups(ctx, worker, pool)
	for _, group := range groups {
		machines = slices.AppendSeq(machines, group.Machines())
	}
	return machines, err
}

// groups returns a pool's groups from the cache.
func (d door) groups(ctx context.Context, worker *furrowv1.Worker, pool string) ([]*world.Group, error) {
	objects, err := world.ReadParents(ctx, d.client, worker.Namespace, client.MatchingLabels{furrowv1.LabelPool: pool})
	if err != nil {
		return nil, err
	}
	var all machinev1.MachineList
	if err := d.client.List(ctx, &all, client.InNamespace(worker.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing Machines: %w", err)
	}
	objects.Machines = all.Items
	// After a move, the groups are foreign until the Worker has adopted them, and their Nodes must stay listed.
	linked := world.Link(worker, objects)
	return slices.Concat(linked.Groups, linked.Foreign), nil
}
