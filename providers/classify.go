package providers

import (
	"strings"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// ClassifyByCode sorts a driver's error by MCM's code, which is all that the
// drivers agree on. A backend calls it for what its cloud's own words leave open.
func ClassifyByCode(failure DriverError) v1alpha1.BlockerReason {
	is := failure.hasCode
	switch {
	case is("ResourceExhausted") && strings.Contains(strings.ToLower(failure.Description), "quota"):
		return v1alpha1.BlockerQuotaExceeded
	case is("ResourceExhausted"):
		return v1alpha1.BlockerNoCapacity
	case is("Unauthenticated"), is("PermissionDenied"):
		return v1alpha1.BlockerCredentialsRefused
	case is("InvalidArgument"), is("FailedPrecondition"), is("OutOfRange"):
		return v1alpha1.BlockerInvalidConfiguration
	default:
		return v1alpha1.BlockerCloudError
	}
}

// PermissionClassifier is a backend whose driver does not always use MCM's code PermissionDenied for a missing permission.
type PermissionClassifier interface {
	// LacksPermission is asked about an error that Classify calls CredentialsRefused.
	// It reports whether the cloud knows the credentials, and denies them a permission.
	LacksPermission(failure DriverError) bool
}

// LacksPermission reports whether an error is a refusal of credentials that the cloud knows, for a permission that they lack.
func LacksPermission(backend Backend, failure DriverError) bool {
	classifier, able := backend.(PermissionClassifier)
	return backend.Classify(failure) == v1alpha1.BlockerCredentialsRefused &&
		(failure.hasCode("PermissionDenied") || able && classifier.LacksPermission(failure))
}

// hasCode also looks in the description, since MCM records the code of a failed deletion only there.
func (e DriverError) hasCode(code string) bool {
	return e.Code == code || e.Code == "" && strings.Contains(e.Description, "code = ["+code+"]")
}
