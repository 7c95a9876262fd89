package world

import (
	"context"
	"fmt"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ReadParents lists the MachineDeployments of a namespace that fit the options, and all its MachineSets.
// From a cache, the objects are the cache's own, and must not be changed.
func ReadParents(ctx context.Context, reader client.Reader, namespace string, opts ...client.ListOption) (Objects, error) {
	shared := []client.ListOption{client.InNamespace(namespace), client.UnsafeDisableDeepCopy}
	var deployments machinev1.MachineDeploymentList
	if err := reader.List(ctx, &deployments, slices.Concat(shared, opts)...); err != nil {
		return Objects{}, fmt.Errorf("listing MachineDeployments: %w", err)
	}
	var sets machinev1.MachineSetList
	if err := reader.List(ctx, &sets, shared...); err != nil {
		return Objects{}, fmt.Errorf("listing MachineSets: %w", err)
	}
	return Objects{Deployments: deployments.Items, Sets: sets.Items}, nil
}

// DeploymentOf returns the MachineDeployment of the group into which Link would put a Machine, or nil.
// It decodes no record, so it is cheap enough for an event handler.
func (o Objects) DeploymentOf(machine *machinev1.Machine) *machinev1.MachineDeployment {
	groups := make([]*Group, len(o.Deployments))
	for i := range o.Deployments {
		groups[i] = &Group{MD: &o.Deployments[i]}
	}
	slices.SortFunc(groups, func(a, b *Group) int { return byAge(&a.MD.ObjectMeta, &b.MD.ObjectMeta) })
	linkMachines(groups, linkSets(groups, o.Sets), []machinev1.Machine{*machine})
	for _, group := range groups {
		if !group.Empty() {
			return group.MD
		}
	}
	return nil
}
