// Package gcp is the backend for Google Compute Engine, through Gardener's machine-controller-manager-provider-gcp.
package gcp

import (
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

// Backend describes Compute Engine instances. The zero value is ready to use.
type Backend struct{}

var (
	_ providers.Backend     = Backend{}
	_ providers.Driver      = Backend{}
	_ providers.ClassReader = Backend{}
)

// Type implements providers.Backend.
func (Backend) Type() string { return "gcp" }

// MaxUserDataBytes implements providers.UserDataLimiter. A value in an instance's metadata takes 256 KiB.
func (Backend) MaxUserDataBytes() int { return 256 << 10 }

// Validate implements providers.Backend.
func (Backend) Validate(worker *v1alpha1.Worker) field.ErrorList { return rules.Validate(worker) }

// DriverContainer implements providers.Driver.
func (Backend) DriverContainer() corev1.Container { return cloud.DriverContainer("gcp", "v0.28.1") }

// DriverArchitectures implements providers.DriverArchitectures. The release's arm64 image holds the amd64 program too.
func (Backend) DriverArchitectures() []string { return []string{"amd64"} }

// credentialNames are in the order in which the driver tries them.
var credentialNames = []string{"serviceAccountJSON", "serviceaccount.json", "credentialsConfig"}

// CheckCredentials implements providers.Backend.
func (Backend) CheckCredentials(data map[string][]byte) error {
	secret := cloud.Secret(data)
	if err := secret.Need(credentialNames); err != nil {
		return err
	}
	var name string
	for _, name = range credentialNames {
		if _, ok := data[name]; ok {
			break
		}
	}
	var file struct {
		Type      string `json:"type"`
		ProjectID string `json:"project_id"`
	}
	// The parser's own message would quote the file.
	if json.Unmarshal([]byte(secret.Get(name)), &file) != nil {
		return fmt.Errorf("key %s must hold Google's JSON file as it is: not in base64, and without a byte order mark", name)
	}
	if file.Type != "service_account" && file.Type != "external_account" {
		return fmt.Errorf("key %s must hold credentials whose type is service_account or external_account", name)
	}
	if file.ProjectID == "" {
		return secret.Need([]string{"projectID"})
	}
	return nil
}

// The driver passes on the messages of a failed operation without their codes.
var symptoms = []cloud.Symptom{
	cloud.Means(v1alpha1.BlockerCloudError, `[rR]ateLimitExceeded`, `RATE_LIMIT_EXCEEDED`, `Rate Limit Exceeded`),
	cloud.Means(v1alpha1.BlockerQuotaExceeded, `Quota '\w+' exceeded`, `quotaExceeded`, `QUOTA_EXCEEDED`, `IP space of .* is exhausted`),
	cloud.Means(v1alpha1.BlockerNoCapacity, `does not have enough resources`, `is currently unavailable in`, `does not exist in zone`),
	cloud.Means(v1alpha1.BlockerCredentialsRefused, `googleapi: Error 40[13]\b`, `oauth2: cannot fetch token: 4`, `oauth2/\S+: status code 4`, `private key should be`,
		`error while validating Secret`, `forbidden (fields|credential type)`, `invalid credentials config`, `does not have access to service account`),
	cloud.Means(v1alpha1.BlockerInvalidConfiguration, `googleapi: Error 4(00|04|12)\b`, `error while validating ProviderSpec`, `Invalid value for field`),
}

// Classify implements providers.Backend.
func (Backend) Classify(failure providers.DriverError) v1alpha1.BlockerReason {
	return cloud.Classify(failure, symptoms)
}

// LacksPermission implements providers.PermissionClassifier.
func (Backend) LacksPermission(failure providers.DriverError) bool {
	return strings.Contains(failure.Description, "googleapi: Error 403")
}
