package sim

import (
	"cmp"
	"encoding/json"
	"maps"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

var _ providers.Locator = Backend{}

// LocateWorker implements providers.Locator.
func (Backend) LocateWorker(worker *v1alpha1.Worker) providers.Scope { return cloud.ScopeOf(worker) }

// LocateClass implements providers.Locator.
func (Backend) LocateClass(raw json.RawMessage) (providers.Scope, error) {
	spec, err := cloud.ReadSpec[ProviderSpec](raw)
	if err != nil {
		return providers.Scope{}, err
	}
	return cloud.Tagging{ClusterPrefix: ClusterTagPrefix, RolePrefix: RoleTagPrefix}.Scope(maps.Keys(spec.Tags), spec.Region)
}

// LocateCredentials implements providers.Locator. Credentials without the key "account" share one account.
func (Backend) LocateCredentials(data map[string][]byte) providers.Place {
	return providers.Place{{Name: "account", Value: cmp.Or(cloud.Secret(data).Get("account"), "(none)")}}
}

// Collects implements providers.OrphanCollector. The simulated driver searches every region.
func (Backend) Collects(own, other providers.Scope) bool {
	return own.ClusterID == other.ClusterID && own.OwnerTag == other.OwnerTag
}
