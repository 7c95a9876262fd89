package openstack

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

var _ providers.Locator = Backend{}

// LocateWorker implements providers.Locator.
func (Backend) LocateWorker(worker *v1alpha1.Worker) providers.Scope { return cloud.ScopeOf(worker) }

// LocateClass implements providers.Locator.
func (Backend) LocateClass(raw json.RawMessage) (providers.Scope, error) {
	spec, err := cloud.ReadSpec[providerSpec](raw)
	if err != nil {
		return providers.Scope{}, err
	}
	return tagging.Scope(maps.Keys(spec.Spec.Tags), spec.Spec.Region)
}

// LocateCredentials implements providers.Locator. Only Keystone knows the project of an application
// credential, so for one of those this is the project that the Secret says it is for.
func (Backend) LocateCredentials(data map[string][]byte) providers.Place {
	get := func(name string) string { return strings.ToLower(cloud.Secret(data).Get(name)) }
	place := providers.Place{{Name: "authURL", Value: strings.TrimSuffix(strings.TrimRight(get("authURL"), "/"), "/v3")}}
	for _, name := range []string{"domainName", "domainID", "tenantName", "tenantID"} {
		place = append(place, providers.Coordinate{Name: name, Value: get(name)})
	}
	return place
}
