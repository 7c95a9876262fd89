package gcp

import (
	"cmp"
	"encoding/json"
	"slices"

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
	return networkTagging.Scope(slices.Values(spec.Tags), spec.Region)
}

// LocateCredentials implements providers.Locator. The driver prefers the file's project to the key projectID.
func (Backend) LocateCredentials(data map[string][]byte) providers.Place {
	secret := cloud.Secret(data)
	var file struct {
		ProjectID string `json:"project_id"`
	}
	_ = json.Unmarshal([]byte(secret.Get(credentialNames...)), &file) // CheckCredentials reports a file that is no JSON.
	return providers.Place{{Name: "project", Value: cmp.Or(file.ProjectID, secret.Get("projectID"))}}
}
