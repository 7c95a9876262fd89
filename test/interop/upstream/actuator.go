package upstream

import (
	"cmp"
	"context"
	"sync"

	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	"github.com/gardener/gardener/extensions/pkg/controller/worker/genericactuator"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// The settings with which provider extensions ship.
const (
	ConcurrentReconciles = 5
	ClientQPS            = 100
	ClientBurst          = 130
)

// StartActuator runs Gardener's worker controller and generic actuator in this
// process, for Workers of one type in the given namespaces, or in all. It
// reaches the seed through Config. Stop returns once the controller has ended.
func (s *Seed) StartActuator(ctx context.Context, log logr.Logger, workerType string, namespaces ...string) (stop func() error, err error) {
	config := rest.CopyConfig(s.Config)
	config.QPS, config.Burst = ClientQPS, ClientBurst
	var watched map[string]cache.Config
	if len(namespaces) > 0 {
		watched = map[string]cache.Config{}
		for _, namespace := range namespaces {
			watched[namespace] = cache.Config{}
		}
	}
	mgr, err := manager.New(config, manager.Options{
		Scheme:  s.Client.Scheme(),
		Logger:  log,
		Metrics: metricsserver.Options{BindAddress: cmp.Or(s.MetricsAddress, "0")},
		Cache:   cache.Options{DefaultNamespaces: watched},
		Client:  client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}}}},
	})
	if err != nil {
		return nil, err
	}
	if err := worker.Add(ctx, mgr, worker.AddArgs{
		Actuator:          genericactuator.NewActuator(mgr, nil, delegateFactory{client: mgr.GetClient()}, nil),
		ControllerOptions: controller.Options{MaxConcurrentReconciles: ConcurrentReconciles, SkipNameValidation: new(true)},
		Predicates:        worker.DefaultPredicates(ctx, mgr, false),
		Type:              workerType,
	}); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() { ended <- mgr.Start(ctx) }()
	return sync.OnceValue(func() error {
		cancel()
		return <-ended
	}), nil
}
