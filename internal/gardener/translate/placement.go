package translate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/providers"
)

// Placements holds the names of MachineDeployments by pool and then by zone. A pool without zones has the empty zone.
type Placements map[string]map[string]string

// Add notes the MachineDeployment of a group. It ignores a fallback's, since Gardener has no name for one.
func (p Placements) Add(key record.Key, name string) {
	if key.Pool == "" || key.Fallback != "" {
		return
	}
	if p[key.Pool] == nil {
		p[key.Pool] = map[string]string{}
	}
	p[key.Pool][key.Zone] = name
}

// PlacementsOf returns the placements of the MachineDeployments that are labelled for a pool.
func PlacementsOf(deployments []machinev1.MachineDeployment) Placements {
	found := Placements{}
	for i := range deployments {
		found.Add(record.KeyOf(&deployments[i]), deployments[i].Name)
	}
	return found
}

// place names a pool's MachineDeployments as Gardener does: by the cloud's suffixes, or else by the zone's place
// in the list. A MachineDeployment that exists keeps its zone whatever the order,
// so a new zone may have to take the next free number.
func place(pool *v1alpha1.Pool, spec v1alpha1.WorkerSpec, existing map[string]string, suffixes []string) {
	taken := slices.Collect(maps.Values(existing))
	pool.MachineDeployment.Names = map[string]v1alpha1.MachineDeploymentName{}
	for index, zone := range ZonesOf(pool) {
		name := existing[zone]
		if name == "" && suffixes != nil {
			name = spec.ClusterID + "-" + pool.Name + suffixes[index]
		}
		for number := index + 1; name == ""; number++ {
			if candidate := fmt.Sprintf("%s-%s-z%d", spec.ClusterID, pool.Name, number); !slices.Contains(taken, candidate) {
				name = candidate
			}
		}
		taken = append(taken, name)
		pool.MachineDeployment.Names[cmp.Or(zone, spec.Region)] = v1alpha1.MachineDeploymentName(name)
	}
}

// ZonesOf returns a pool's zones, or the empty zone for a pool without any.
func ZonesOf(pool *v1alpha1.Pool) []string {
	if len(pool.Zones) == 0 {
		return []string{""}
	}
	return pool.Zones
}

// Group is one pool in one zone. The zero value stands for a group that the spec does not have.
type Group struct {
	Pool *v1alpha1.Pool
	Zone string
}

// GroupsOf returns the groups of an inner Worker by the names of their MachineDeployments.
func GroupsOf(inner *v1alpha1.Worker) map[string]Group {
	groups := map[string]Group{}
	for i := range inner.Spec.Pools {
		pool := &inner.Spec.Pools[i]
		for _, zone := range ZonesOf(pool) {
			groups[string(pool.MachineDeployment.Names[cmp.Or(zone, inner.Spec.Region)])] = Group{Pool: pool, Zone: zone}
		}
	}
	return groups
}

// Key returns the key by which the planner knows the group.
func (g Group) Key() record.Key { return record.Key{Pool: g.Pool.Name, Zone: g.Zone} }

// Describe returns the class that the actuator would write for the group. The Worker must have its defaults.
func (g Group) Describe(backend providers.Backend, inner *v1alpha1.Worker) (providers.Class, error) {
	pool := *g.Pool.DeepCopy()
	slices.SortFunc(pool.DataVolumes, func(a, b v1alpha1.DataVolume) int { return cmp.Compare(a.Name, b.Name) })
	return backend.Describe(providers.Request{
		ClusterID: inner.Spec.ClusterID, OwnerTag: inner.Spec.OwnerTag, Region: inner.Spec.Region,
		Zone: g.Zone, ProviderConfig: inner.Spec.ProviderConfig, Pool: pool,
	})
}
