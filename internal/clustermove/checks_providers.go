package clustermove

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
)

// provider is an entry of the inventory that `clusterctl init` keeps.
type provider struct {
	// name includes the type, as in infrastructure-furrow.
	name    string
	version *version.Version
}

// providers returns none for a cluster that was not set up by clusterctl.
func (s *Side) providers(ctx context.Context) (providers []provider, _ error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(schema.GroupVersionKind{Group: "clusterctl.cluster.x-k8s.io", Version: "v1alpha3", Kind: "ProviderList"})
	if err := s.list(ctx, "", &list); err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	for _, item := range list.Items {
		text, _, _ := unstructured.NestedString(item.Object, "version")
		parsed, err := version.ParseSemantic(text)
		if err != nil {
			return nil, s.failed("reading", &item, err)
		}
		providers = append(providers, provider{item.GetName(), parsed})
	}
	return providers, nil
}

// checkProviders repeats clusterctl's own check.
func (m *Move) checkProviders(ctx context.Context, d *departure) error {
	needed, err := m.Source.providers(ctx)
	if err != nil {
		return err
	}
	installed, err := m.Destination.providers(ctx)
	for _, need := range needed {
		if !slices.ContainsFunc(installed, func(p provider) bool { return p.name == need.name && p.version.AtLeast(need.version) }) {
			d.refusef("the destination needs the provider %s, at v%s or later", need.name, need.version)
		}
	}
	return err
}
