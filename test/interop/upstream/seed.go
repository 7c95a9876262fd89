package upstream

import (
	"context"
	"fmt"

	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/component"
	"github.com/gardener/gardener/pkg/component/extensions/crds"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Seed is an API server with the CRDs of Gardener's extensions.
type Seed struct {
	// Config is an administrator's.
	Config *rest.Config
	// Client is uncached, and knows the kinds that gardenlet knows in a seed.
	Client client.WithWatch
	// Shoots stands for the API server of every Shoot. If it is nil, gardenlet makes no access to it and no Secret for the node agents.
	Shoots *ShootAPI
	// MetricsAddress, if set, is where StartActuator serves /metrics.
	MetricsAddress string
}

// NewSeed installs the CRDs, as gardenlet does. MCM's must be there already.
func NewSeed(ctx context.Context, config *rest.Config) (*Seed, error) {
	c, err := client.NewWithWatch(config, client.Options{Scheme: kubernetes.SeedScheme})
	if err != nil {
		return nil, err
	}
	definitions, err := crds.NewCRD(c, true, true)
	if err != nil {
		return nil, err
	}
	if err := component.OpWait(definitions).Deploy(ctx); err != nil {
		return nil, fmt.Errorf("installing Gardener's CRDs: %w", err)
	}
	return &Seed{Config: config, Client: c}, nil
}
