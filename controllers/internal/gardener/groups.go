package gardener

import (
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// groupsIn returns all groups among MCM's objects, whoever owns them.
func groupsIn(objects world.Objects) []*world.Group {
	linked := world.Link(&v1alpha1.Worker{}, objects)
	return append(linked.Groups, linked.Foreign...)
}

// rolling reports whether a group has a Machine from an earlier template, or a set that would make one.
func rolling(group *world.Group) bool {
	wanted := group.Current()
	return slices.ContainsFunc(group.Sets, func(set *world.Set) bool {
		return set != wanted && (set.Spec.Replicas > 0 || len(set.Live)+len(set.Terminating) > 0)
	})
}

// unowned returns the MachineDeployments that the inner Worker, which may be nil, has yet to adopt.
// Like the generic actuator, a new Worker claims the whole namespace.
func unowned(inner *v1alpha1.Worker, deployments []machinev1.MachineDeployment) []machinev1.MachineDeployment {
	if inner == nil {
		return deployments
	}
	return slices.DeleteFunc(slices.Clone(deployments), func(deployment machinev1.MachineDeployment) bool {
		return deployment.Labels[v1alpha1.LabelPool] == "" || world.Owns(inner, &deployment)
	})
}
