package providers

import (
	"strings"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// ClassifyByCode sorts a driver's error by MCM's code, which is all that the
// drivers agree on. A backend calls it for what its cloud's own words leave open.
func ClassifyByCode(failure DriverError) v1alpha1.BlockerReason {
	// A failed delete has its code in the description only.
	is := func(code string) bool {
		return failure.Code == code || failure.Code == "" && strings.Contains(failure.Description, "code = ["+code+"]")
	}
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
