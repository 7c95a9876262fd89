package azure

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

var _ providers.Locator = Backend{}

// LocateWorker implements providers.Locator.
func (Backend) LocateWorker(worker *v1alpha1.Worker) providers.Scope {
	var config workerConfig
	if raw := worker.Spec.ProviderConfig; raw != nil && json.Unmarshal(raw.Raw, &config) != nil {
		return cloud.ScopeOf(worker) // Validate reports a providerConfig that cannot be read. Until it is mended, the place is unknown.
	}
	return located(cloud.ScopeOf(worker), config.ResourceGroup, config.Cloud)
}

// LocateClass implements providers.Locator.
func (Backend) LocateClass(raw json.RawMessage) (providers.Scope, error) {
	spec, err := cloud.ReadSpec[providerSpec](raw)
	if err != nil {
		return providers.Scope{}, err
	}
	scope, err := tagging.Scope(maps.Keys(spec.Tags), spec.Location)
	return located(scope, spec.ResourceGroup, spec.Cloud.Name), err
}

// located returns a scope in lower case, since Azure's names ignore case.
func located(scope providers.Scope, resourceGroup, cloudName string) providers.Scope {
	return providers.Scope{
		ClusterID: strings.ToLower(scope.ClusterID), OwnerTag: strings.ToLower(scope.OwnerTag), Region: strings.ToLower(scope.Region),
		Place: providers.Place{
			{Name: "resourceGroup", Value: strings.ToLower(resourceGroup)},
			{Name: "cloud", Value: strings.ToLower(cmp.Or(cloudName, "AzurePublic"))},
		},
	}
}

// LocateCredentials implements providers.Locator.
func (Backend) LocateCredentials(data map[string][]byte) providers.Place {
	secret := cloud.Secret(data)
	return providers.Place{
		{Name: "subscriptionID", Value: strings.ToLower(secret.Get("subscriptionID", "azureSubscriptionId"))},
		{Name: "tenantID", Value: strings.ToLower(secret.Get("tenantID", "azureTenantId"))},
	}
}

// Collects implements providers.OrphanCollector. The driver searches the whole resource group, in every region,
// with Resource Graph's operator "has". That matches whole words, so a search for "node" also finds "node-b".
func (Backend) Collects(own, other providers.Scope) bool {
	return len(own.Place.Differences(other.Place)) == 0 && startsWithWords(other.ClusterID, own.ClusterID) && startsWithWords(other.OwnerTag, own.OwnerTag)
}

func startsWithWords(text, words string) bool {
	rest, found := strings.CutPrefix(text, words)
	return found && (rest == "" || strings.ContainsAny(rest[:1], "-_."))
}
