// Package openstack is the backend for OpenStack, through Gardener's machine-controller-manager-provider-openstack.
package openstack

import (
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

// Backend describes Nova servers. The zero value is ready to use.
type Backend struct{}

var (
	_ providers.Backend     = Backend{}
	_ providers.Driver      = Backend{}
	_ providers.ClassReader = Backend{}
)

// Type implements providers.Backend.
func (Backend) Type() string { return "openstack" }

// MaxUserDataBytes implements providers.UserDataLimiter. Nova takes 65,535 bytes after base64.
func (Backend) MaxUserDataBytes() int { return 65535 / 4 * 3 }

// Validate implements providers.Backend.
func (Backend) Validate(worker *v1alpha1.Worker) field.ErrorList {
	chosen := rules
	if worker.Spec.MachineController.Mode != v1alpha1.MachineControllerExternal {
		chosen.WholePool = checkForPinnedDriver
	}
	return chosen.Validate(worker)
}

// DriverContainer implements providers.Driver.
func (Backend) DriverContainer() corev1.Container {
	return cloud.DriverContainer("openstack", "v0.27.1")
}

// CheckCredentials implements providers.Backend.
func (Backend) CheckCredentials(data map[string][]byte) error {
	secret := cloud.Secret(data)
	has := func(name string) bool { return secret.Get(name) != "" }
	needed := [][]string{{"authURL"}}
	// Unlike the other drivers, this one looks past a blank key to its alternative.
	needEither := func(first, second string) {
		if !has(first) && !has(second) {
			needed = append(needed, []string{first, second})
		}
	}
	// The driver's validation accepts more than its login sends. That is an application
	// credential by its ID, or else only username, password, domainName and tenantName.
	if has("password") && !has("applicationCredentialID") {
		needed = append(needed, []string{"username"}, []string{"domainName"}, []string{"tenantName"})
		if has("userDomainName") && !strings.EqualFold(secret.Get("userDomainName"), secret.Get("domainName")) ||
			has("userDomainID") && secret.Get("userDomainID") != secret.Get("domainID") {
			return errors.New("the driver looks for the user in domainName, and ignores the keys userDomainName and userDomainID: " +
				"remove them, or use an application credential")
		}
	} else {
		needEither("domainName", "domainID")
		needEither("tenantName", "tenantID")
		needEither("applicationCredentialSecret", "password")
		if has("applicationCredentialSecret") {
			needed = append(needed, []string{"applicationCredentialID"})
		}
	}
	if len(data["clientCert"]) > 0 {
		needed = append(needed, []string{"clientKey"})
	}
	if has("password") && has("applicationCredentialSecret") {
		return errors.New("the driver takes only one of the keys password and applicationCredentialSecret")
	}
	if has("password") && has("applicationCredentialID") {
		return errors.New("the driver ignores the key password beside applicationCredentialID: remove one of them")
	}
	if insecure, ok := data["insecure"]; ok && string(insecure) != "true" && string(insecure) != "false" {
		return errors.New("key insecure must be true or false, with no line end")
	}
	return secret.Need(needed...)
}

// Nova refuses a quota with 403, which the driver reports as PermissionDenied,
// and the driver reports any failure to look up a flavor as ResourceExhausted.
var symptoms = []cloud.Symptom{
	cloud.Means(v1alpha1.BlockerQuotaExceeded, `Quota exceeded`, `OverQuota`, `VolumeLimitExceeded`, `VolumeSizeExceedsAvailableQuota`,
		`No more IP addresses available`),
	cloud.Means(v1alpha1.BlockerNoCapacity, `No valid host was found`),
	cloud.Means(v1alpha1.BlockerCredentialsRefused, `but got 40[13] instead`, `Authentication failed`, `requires authentication`),
	cloud.Means(v1alpha1.BlockerInvalidConfiguration, `but got 400 instead`, `Unable to find \w+`, `subnet \[ID=.* not found.*but got 404`),
	cloud.Means(v1alpha1.BlockerCloudError, `error resolving flavor`),
}

// Classify implements providers.Backend.
func (Backend) Classify(failure providers.DriverError) v1alpha1.BlockerReason {
	return cloud.Classify(failure, symptoms)
}

// LacksPermission implements providers.PermissionClassifier.
func (Backend) LacksPermission(failure providers.DriverError) bool {
	return strings.Contains(failure.Description, "but got 403 instead")
}
