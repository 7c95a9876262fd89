package cloud

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/providers"
)

// Tagging is how a cloud's VMs are tagged.
type Tagging struct {
	// ClusterPrefix and RolePrefix start the two tags by which the driver finds its VMs.
	ClusterPrefix, RolePrefix string
	// Key and Value are what the cloud takes.
	Key, Value Form
	// Most is how many tags of their own users may add.
	Most int
}

// Owner returns the two tags by which the driver finds its VMs.
func (t Tagging) Owner(request providers.Request) []string {
	return []string{t.ClusterPrefix + request.ClusterID, t.RolePrefix + request.OwnerTag}
}

// WithOwner returns the users' tags and the two by which the driver finds its VMs.
func (t Tagging) WithOwner(tags map[string]string, request providers.Request) map[string]string {
	owner := t.Owner(request)
	return Merge(tags, map[string]string{owner[0]: "1", owner[1]: "1"})
}

// CheckKey refuses a tag that the driver could take for one of its own. The drivers
// look for the prefixes anywhere in a key, and Azure's search ignores case.
func (t Tagging) CheckKey(key string, path *field.Path) field.ErrorList {
	for _, prefix := range []string{t.ClusterPrefix, t.RolePrefix} {
		if strings.Contains(strings.ToLower(key), prefix) {
			return Forbid(true, path, fmt.Sprintf("MCM finds its VMs by tags that contain %q: use spec.clusterID and spec.ownerTag", prefix))
		}
	}
	return t.Key.Check(key, path)
}

// Check refuses tags that the cloud or the driver would not take as they are.
func (t Tagging) Check(tags map[string]string, path *field.Path) (errs field.ErrorList) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		errs = append(errs, t.CheckKey(key, path.Key(key))...)
	}
	return append(errs, t.Value.Values(tags, path)...)
}

// CheckCount refuses more tags, the Worker's and a pool's together, than a VM has room for.
func (t Tagging) CheckCount(count int, path *field.Path) field.ErrorList {
	return Forbid(count > t.Most, path, fmt.Sprintf("the Worker and the pool have %d together, and there is room for %d", count, t.Most))
}
