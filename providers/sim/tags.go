package sim

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/providers"
)

func decode(raw *runtime.RawExtension, path *field.Path) (Config, field.ErrorList) {
	config, errs := providers.DecodeConfig[Config](raw, path)
	for _, key := range slices.Sorted(maps.Keys(config.Tags)) {
		if strings.HasPrefix(key, ClusterTagPrefix) || strings.HasPrefix(key, RoleTagPrefix) {
			errs = append(errs, field.Forbidden(path.Child("tags").Key(key), "MCM finds its VMs by tags with this prefix"))
		}
	}
	return config, errs
}

func tagsFor(request providers.Request) (map[string]string, error) {
	tags := map[string]string{ClusterTagPrefix + request.ClusterID: "1", RoleTagPrefix + request.OwnerTag: "1"}
	for _, raw := range []*runtime.RawExtension{request.ProviderConfig, request.Pool.ProviderConfig} {
		config, errs := decode(raw, field.NewPath("providerConfig"))
		if len(errs) > 0 {
			return nil, errs.ToAggregate()
		}
		maps.Copy(tags, config.Tags)
	}
	return tags, nil
}
