package gardener

import (
	"fmt"
	"maps"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// names maps the zones of a pool to their MachineDeployments. The empty zone stands for a pool without zones.
type names map[string]string

// placements holds the names of each pool.
type placements map[string]names

func (p placements) add(pool, zone, name string) {
	if p[pool] == nil {
		p[pool] = names{}
	}
	p[pool][zone] = name
}

// placementsOf returns the MachineDeployments that have been given to a pool.
func placementsOf(deployments []machinev1.MachineDeployment) placements {
	found := placements{}
	for _, deployment := range deployments {
		if pool, ok := deployment.Labels[v1alpha1.LabelPool]; ok && deployment.Labels[v1alpha1.LabelFallback] == "" {
			found.add(pool, deployment.Labels[v1alpha1.LabelZone], deployment.Name)
		}
	}
	return found
}

// place names a pool's MachineDeployments as Gardener does, by the zone's place
// in the list. One that exists keeps its zone whatever the order, so a new zone
// may have to take the next free number.
func place(pool *v1alpha1.Pool, spec v1alpha1.WorkerSpec, existing names) {
	taken := slices.Collect(maps.Values(existing))
	pool.MachineDeployment.Names = map[string]v1alpha1.MachineDeploymentName{}
	for index, zone := range zonesOf(pool) {
		name := existing[zone]
		for number := index + 1; name == ""; number++ {
			if candidate := fmt.Sprintf("%s-%s-z%d", spec.ClusterID, pool.Name, number); !slices.Contains(taken, candidate) {
				name = candidate
			}
		}
		taken = append(taken, name)
		pool.MachineDeployment.Names[nameKey(zone, spec)] = v1alpha1.MachineDeploymentName(name)
	}
}

func zonesOf(pool *v1alpha1.Pool) []string {
	if len(pool.Zones) == 0 {
		return []string{""}
	}
	return pool.Zones
}

func nameKey(zone string, spec v1alpha1.WorkerSpec) string {
	if zone == "" {
		return spec.Region
	}
	return zone
}

// group is one pool in one zone.
type group struct {
	pool *v1alpha1.Pool
	zone string
}

// groupsOf returns the groups of a translated Worker by the names of their MachineDeployments.
func groupsOf(inner *v1alpha1.Worker) map[string]group {
	groups := map[string]group{}
	for i := range inner.Spec.Pools {
		pool := &inner.Spec.Pools[i]
		for _, zone := range zonesOf(pool) {
			groups[string(pool.MachineDeployment.Names[nameKey(zone, inner.Spec)])] = group{pool: pool, zone: zone}
		}
	}
	return groups
}
