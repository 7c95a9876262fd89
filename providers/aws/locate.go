package aws

import (
	"encoding/base32"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"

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
	return tagging.Scope(maps.Keys(spec.Tags), spec.Region)
}

// LocateCredentials implements providers.Locator.
func (Backend) LocateCredentials(data map[string][]byte) providers.Place {
	secret := cloud.Secret(data)
	account := accountOfKey(secret.Get(accessKeyNames...))
	if _, ok := data["workloadIdentityTokenFile"]; ok {
		account = accountOfRole(secret.Get("roleARN"))
	}
	return providers.Place{{Name: "account", Value: account}}
}

var (
	roleARN = regexp.MustCompile(`^arn:[^:]+:iam::([0-9]{12}):`)
	// Keys from before 2019 have I or J in fifth place, and say nothing of their account.
	keyWithAccount = regexp.MustCompile(`^AKIA([Q-Z2-7][A-Z2-7]{15})$`)
)

func accountOfRole(arn string) string {
	if match := roleARN.FindStringSubmatch(arn); match != nil {
		return match[1]
	}
	return ""
}

// accountOfKey reads the account from an access key ID, which is base32 of a set bit, 40 bits of account, and
// random ones. AWS does not document this. Should it change, a rotation is held until a person confirms it.
func accountOfKey(id string) string {
	match := keyWithAccount.FindStringSubmatch(id)
	if match == nil {
		return ""
	}
	bits, _ := base32.StdEncoding.DecodeString(match[1]) // The pattern admits only base32.
	return fmt.Sprintf("%012d", binary.BigEndian.Uint64(bits)<<1>>24)
}
