package cloud

import (
	"fmt"
	"iter"
	"strings"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// ScopeOf returns the part of a Worker's scope that every cloud has.
func ScopeOf(worker *v1alpha1.Worker) providers.Scope {
	return providers.Scope{ClusterID: worker.Spec.ClusterID, OwnerTag: worker.Spec.OwnerTag, Region: worker.Spec.Region}
}

// Scope reads a class's two tags as the drivers do, which look for a prefix anywhere in a key.
// Of several such keys a driver takes any one, so that is an error.
func (t Tagging) Scope(keys iter.Seq[string], region string) (providers.Scope, error) {
	var clusters, roles []string
	for key := range keys {
		if strings.Contains(key, t.ClusterPrefix) {
			clusters = append(clusters, strings.TrimPrefix(key, t.ClusterPrefix))
		} else if strings.Contains(key, t.RolePrefix) {
			roles = append(roles, strings.TrimPrefix(key, t.RolePrefix))
		}
	}
	if len(clusters) != 1 || len(roles) != 1 {
		return providers.Scope{}, fmt.Errorf("providerSpec needs exactly one tag with %s and one with %s, and has %d and %d",
			t.ClusterPrefix, t.RolePrefix, len(clusters), len(roles))
	}
	return providers.Scope{ClusterID: clusters[0], OwnerTag: roles[0], Region: region}, nil
}
