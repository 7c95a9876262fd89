// Package aws is the backend for Amazon EC2, through Gardener's machine-controller-manager-provider-aws.
package aws

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

// Backend describes EC2 instances. The zero value is ready to use.
type Backend struct{}

var (
	_ providers.Backend      = Backend{}
	_ providers.Driver       = Backend{}
	_ providers.ClassReader  = Backend{}
	_ providers.NoticeSource = Backend{}
)

// Type implements providers.Backend.
func (Backend) Type() string { return "aws" }

// MaxUserDataBytes implements providers.UserDataLimiter. EC2 takes 16 KiB before base64.
func (Backend) MaxUserDataBytes() int { return 16 << 10 }

// Validate implements providers.Backend.
func (Backend) Validate(worker *v1alpha1.Worker) field.ErrorList { return rules.Validate(worker) }

// DriverContainer implements providers.Driver.
func (Backend) DriverContainer() corev1.Container { return cloud.DriverContainer("aws", "v0.28.1") }

// DriverArchitectures implements providers.DriverArchitectures. The release's arm64 image holds the amd64 program too.
func (Backend) DriverArchitectures() []string { return []string{"amd64"} }

// These are the names of the two keys, in the order in which the driver tries them.
var (
	accessKeyNames = []string{"providerAccessKeyId", "accessKeyID"}
	secretKeyNames = []string{"providerSecretAccessKey", "secretAccessKey"}
)

// CheckCredentials implements providers.Backend. A blank key is refused because
// the driver would then act as the node that it runs on.
func (Backend) CheckCredentials(data map[string][]byte) error {
	if _, ok := data["workloadIdentityTokenFile"]; ok {
		return cloud.Secret(data).Need([]string{"workloadIdentityTokenFile"}, []string{"roleARN"})
	}
	return cloud.Secret(data).Need(accessKeyNames, secretKeyNames)
}

// refusedCredentials matches the error codes, of any AWS service, that blame the caller's identity.
var refusedCredentials = regexp.MustCompile(`\b(AuthFailure(\.\w+)?|UnauthorizedOperation|AccessDenied\w*|InvalidClientTokenId|` +
	`UnrecognizedClientException|SignatureDoesNotMatch|InvalidSignatureException|ExpiredToken\w*|InvalidIdentityToken|` +
	`InvalidSecurity|InvalidAccessKeyId|IncompleteSignature\w*|KmsAccessDenied|OptInRequired|PendingVerification|Blocked):`)

// The driver reports sold-out capacity and quotas alike as ResourceExhausted,
// and all else as Internal. EC2's own code is in the description.
var symptoms = []cloud.Symptom{
	cloud.Means(v1alpha1.BlockerCloudError, `\b(RequestLimitExceeded|InvalidInstanceID\.NotFound):`),
	cloud.Means(v1alpha1.BlockerCredentialsRefused, refusedCredentials.String(), `failed to retrieve jwt`),
	cloud.Means(v1alpha1.BlockerNoCapacity,
		`\b(Insufficient\w*Capacity|UnfulfillableCapacity|ReservationCapacityExceeded|SpotMaxPriceTooLow|Unsupported):`),
	cloud.Means(v1alpha1.BlockerQuotaExceeded,
		`\b(\w+LimitExceeded|MaxSpotInstanceCountExceeded|InsufficientFreeAddressesInSubnet):`),
	cloud.Means(v1alpha1.BlockerInvalidConfiguration,
		`api error (Invalid[\w.]+|MissingParameter|UnsupportedOperation):`, `Image ami-\w+ not found`),
}

// Classify implements providers.Backend.
func (Backend) Classify(failure providers.DriverError) v1alpha1.BlockerReason {
	return cloud.Classify(failure, symptoms)
}

// LacksPermission implements providers.PermissionClassifier.
func (Backend) LacksPermission(failure providers.DriverError) bool {
	return strings.Contains(failure.Description, "Unauthorized") || strings.Contains(failure.Description, "AccessDenied")
}
