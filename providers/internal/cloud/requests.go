package cloud

import (
	"cmp"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// Requests returns a request for each zone and choice of a pool, for checking a backend without an actuator.
func Requests(worker *v1alpha1.Worker, pool v1alpha1.Pool) []providers.Request {
	var requests []providers.Request
	for _, zone := range Override([]string{""}, pool.Zones) {
		for _, fallback := range append([]v1alpha1.Fallback{{}}, pool.Fallbacks...) {
			group := *pool.DeepCopy()
			group.MachineType = cmp.Or(fallback.MachineType, pool.MachineType)
			group.CapacityType = cmp.Or(fallback.CapacityType, pool.CapacityType)
			requests = append(requests, providers.Request{
				ClusterID:      worker.Spec.ClusterID,
				OwnerTag:       cmp.Or(worker.Spec.OwnerTag, "furrow-0123456789abcdef"),
				Region:         worker.Spec.Region,
				Zone:           zone,
				ProviderConfig: worker.Spec.ProviderConfig.DeepCopy(),
				Pool:           group,
			})
		}
	}
	return requests
}
