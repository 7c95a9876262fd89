package takeover

import (
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// Groups returns all groups among MCM's objects, whoever owns them.
func Groups(objects world.Objects) []*world.Group {
	linked := world.Link(&v1alpha1.Worker{}, objects)
	return append(linked.Groups, linked.Foreign...)
}

// Rolling reports whether a group has a Machine from an earlier template, or a set that would make one.
func Rolling(group *world.Group) bool {
	wanted := group.Current()
	return slices.ContainsFunc(group.Sets, func(set *world.Set) bool {
		return set != wanted && (set.Spec.Replicas > 0 || len(set.Live)+len(set.Terminating) > 0)
	})
}

// Unowned returns the MachineDeployments that the inner Worker, which may be nil, has yet to adopt.
// Like the generic actuator, a new Worker claims the whole namespace.
func Unowned(inner *v1alpha1.Worker, deployments []machinev1.MachineDeployment) []machinev1.MachineDeployment {
	if inner == nil {
		return deployments
	}
	return slices.DeleteFunc(slices.Clone(deployments), func(deployment machinev1.MachineDeployment) bool {
		return deployment.Labels[v1alpha1.LabelPool] == "" || world.Owns(inner, &deployment)
	})
}
