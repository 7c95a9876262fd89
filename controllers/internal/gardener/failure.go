package gardener

import (
	"fmt"
	"slices"
	"strings"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// failure is an error for Gardener's lastError. Most codes mark the Shoot
// Failed, so a failure has one only if the Shoot's owner can act on it.
type failure struct {
	message string
	codes   []core.ErrorCode
}

func (f *failure) Error() string { return f.message }

func failuref(format string, args ...any) *failure {
	return &failure{message: fmt.Sprintf(format, args...)}
}

// waiting is an error that says what an operation waits for. The wait ends without anybody's help.
type waiting string

func (w waiting) Error() string { return string(w) }

// cannotServe reports a spec that Furrow cannot honour.
func cannotServe(cause error, ownersFault bool) *failure {
	f := failuref("Furrow cannot serve this Worker: %v", cause)
	if ownersFault {
		f.codes = []core.ErrorCode{core.ErrorConfigurationProblem}
	}
	return f
}

// stalledCodes are Gardener's codes for the reasons of Stalled. A reason that passes by itself or needs the seed's operator has none.
var stalledCodes = map[string][]core.ErrorCode{
	v1alpha1.ReasonInvalidSpec:   {core.ErrorConfigurationProblem},
	v1alpha1.ReasonSecretInvalid: {core.ErrorRetryableConfigurationProblem},
}

// failureOf returns what is wrong with an inner Worker, or nil if it is fine or merely slow.
func failureOf(inner *v1alpha1.Worker) *failure {
	f := cloudFailureOf(inner)
	stalled := meta.FindStatusCondition(inner.Status.Conditions, v1alpha1.ConditionStalled)
	if stalled == nil || stalled.Reason == v1alpha1.ReasonAdoptionPending {
		return f
	}
	if f == nil {
		return &failure{message: stalled.Reason + ": " + stalled.Message, codes: stalledCodes[stalled.Reason]}
	}
	return &failure{message: f.message + "; " + stalled.Reason + ": " + stalled.Message, codes: f.codes}
}

// cloudFailureOf collects the cloud's refusals: the first of each kind in each pool.
func cloudFailureOf(inner *v1alpha1.Worker) *failure {
	var (
		messages []string
		codes    []core.ErrorCode
	)
	for _, pool := range inner.Status.Pools {
		seen := map[v1alpha1.BlockerReason]bool{}
		for _, blocker := range pool.Blockers {
			blockerCodes, refused := codesOf(blocker)
			if codes = append(codes, blockerCodes...); refused && !seen[blocker.Reason] {
				seen[blocker.Reason] = true
				messages = append(messages, describeBlocker(pool.Name, blocker))
			}
		}
	}
	if len(messages) == 0 {
		return nil
	}
	slices.Sort(codes)
	return &failure{message: strings.Join(messages, "; "), codes: slices.Compact(codes)}
}

// codesOf returns Gardener's codes for a blocker, and whether it is a refusal by the cloud at all.
func codesOf(blocker v1alpha1.Blocker) ([]core.ErrorCode, bool) {
	switch blocker.Reason {
	case v1alpha1.BlockerQuotaExceeded:
		return []core.ErrorCode{core.ErrorInfraQuotaExceeded}, true
	case v1alpha1.BlockerNoCapacity:
		return []core.ErrorCode{core.ErrorInfraResourcesDepleted}, true
	case v1alpha1.BlockerInvalidConfiguration:
		return []core.ErrorCode{core.ErrorConfigurationProblem}, true
	case v1alpha1.BlockerCredentialsRefused:
		if blocker.PermissionDenied {
			return []core.ErrorCode{core.ErrorInfraUnauthorized}, true
		}
		return []core.ErrorCode{core.ErrorInfraUnauthenticated}, true
	default:
		return nil, blocker.Reason == v1alpha1.BlockerCloudError
	}
}

func describeBlocker(pool string, blocker v1alpha1.Blocker) string {
	where := "pool " + pool
	if blocker.Machine != "" {
		where += ", machine " + blocker.Machine
	}
	return fmt.Sprintf("%s: %s: %s", where, blocker.Reason, blocker.Message)
}
