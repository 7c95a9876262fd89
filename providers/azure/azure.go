// Package azure is the backend for Azure Virtual Machines, through Gardener's machine-controller-manager-provider-azure.
package azure

import (
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

// Backend describes Azure VMs. The zero value is ready to use.
type Backend struct{}

var (
	_ providers.Backend     = Backend{}
	_ providers.Driver      = Backend{}
	_ providers.ClassReader = Backend{}
)

// Type implements providers.Backend.
func (Backend) Type() string { return "azure" }

// MaxUserDataBytes implements providers.UserDataLimiter. Custom data takes 65,535 bytes before base64.
func (Backend) MaxUserDataBytes() int { return 65535 }

// Validate implements providers.Backend.
func (Backend) Validate(worker *v1alpha1.Worker) field.ErrorList { return rules.Validate(worker) }

// DriverContainer implements providers.Driver.
func (Backend) DriverContainer() corev1.Container { return cloud.DriverContainer("azure", "v0.21.0") }

// DriverArchitectures implements providers.DriverArchitectures. The release's arm64 image holds the amd64 program too.
func (Backend) DriverArchitectures() []string { return []string{"amd64"} }

// CheckCredentials implements providers.Backend.
func (Backend) CheckCredentials(data map[string][]byte) error {
	secret := cloud.Secret(data)
	needed := [][]string{{"subscriptionID", "azureSubscriptionId"}, {"tenantID", "azureTenantId"}, {"clientID", "azureClientId"}}
	switch {
	case secret.Get("workloadIdentityTokenFile") == "":
		needed = append(needed, []string{"clientSecret", "azureClientSecret"})
	case secret.Get("clientSecret") != "" || secret.Get("azureClientSecret") != "":
		return errors.New("the driver takes only one of the keys clientSecret and workloadIdentityTokenFile")
	}
	return secret.Need(needed...)
}

// Azure's SDK prints the service's code after "ERROR CODE:". The driver reports most of them as Internal.
var symptoms = []cloud.Symptom{
	cloud.Means(v1alpha1.BlockerQuotaExceeded, `ERROR CODE: (\w*QuotaExceeded|SubnetIsFull)\b`, `(?i:exceeding approved .* quota)`),
	cloud.Means(v1alpha1.BlockerNoCapacity, `ERROR CODE: (\w*AllocationFailed|Overconstrained\w*AllocationRequest|SkuNotAvailable)\b`),
	cloud.Means(v1alpha1.BlockerCredentialsRefused, `\bAADSTS[0-9]+`, `Credential:? authentication failed`, `error in validating secret`,
		`ERROR CODE: (\w*AuthorizationFailed|\w*AuthenticationToken\w*|AuthenticationFailed|\w*SubscriptionNotFound|InvalidSubscriptionId)\b`),
	cloud.Means(v1alpha1.BlockerInvalidConfiguration, `VM Image .* does not exist`,
		`ERROR CODE: (Invalid\w+|\w*NotFound|BadRequest|RequestDisallowedByPolicy|VMSizeIsNotPermitted\w+|MissingSubscriptionRegistration)\b`),
}

// Classify implements providers.Backend.
func (Backend) Classify(failure providers.DriverError) v1alpha1.BlockerReason {
	reason := cloud.Classify(failure, symptoms)
	// The driver takes what a size or a zone does not support for a lack of capacity, and another may support it.
	if reason == v1alpha1.BlockerInvalidConfiguration && failure.Code == "ResourceExhausted" {
		return v1alpha1.BlockerNoCapacity
	}
	return reason
}

// LacksPermission implements providers.PermissionClassifier.
func (Backend) LacksPermission(failure providers.DriverError) bool {
	return strings.Contains(failure.Description, "AuthorizationFailed")
}
