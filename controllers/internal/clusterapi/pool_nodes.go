package clusterapi

import (
	"context"
	"fmt"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

// labelGroup on a Machine names its MachineDeployment.
const labelGroup = "name"

// publishNodes writes providerIDList, but only after a read in which nothing failed.
func (r *poolReconciler) publishNodes(ctx context.Context, pass *poolPass) error {
	machines, err := r.machines(ctx, pass.worker.Namespace, pass.entry)
	if err != nil {
		return err
	}
	listed := pass.infra.Spec.ProviderIDList
	if !pass.status.Ready {
		// The MachinePool may have had another infrastructureRef, whose Nodes it would now delete.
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

// machines returns a pool's Machines, terminating ones included.
func (d door) machines(ctx context.Context, namespace, pool string) ([]machinev1.Machine, error) {
	var groups machinev1.MachineDeploymentList
	if err := d.client.List(ctx, &groups, client.InNamespace(namespace), client.MatchingLabels{furrowv1.LabelPool: pool}); err != nil {
		return nil, fmt.Errorf("listing MachineDeployments: %w", err)
	}
	var machines []machinev1.Machine
	for _, group := range groups.Items {
		var list machinev1.MachineList
		if err := d.client.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{labelGroup: group.Name}); err != nil {
			return nil, fmt.Errorf("listing Machines: %w", err)
		}
		machines = append(machines, list.Items...)
	}
	return machines, nil
}
