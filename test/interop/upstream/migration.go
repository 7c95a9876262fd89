package upstream

import (
	"context"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/component/extensions/worker"
	"github.com/gardener/gardener/pkg/utils/flow"
	"github.com/gardener/gardener/pkg/utils/gardener/shootstate"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

// Migrate takes gardenlet's steps on the seed that a Shoot leaves, up to the
// deletion of the Worker, and returns the state that gardenlet's own code saves.
func (s *Shoot) Migrate(ctx context.Context) (*core.ShootState, error) {
	component, err := s.Component(ctx)
	if err != nil {
		return nil, err
	}
	garden := fake.NewClientBuilder().WithScheme(kubernetes.GardenScheme).Build()
	save := func(ctx context.Context) error {
		return shootstate.Deploy(ctx, clock.RealClock{}, garden, s.Seed.Client, s.Shoot, s.Status.TechnicalID, true)
	}
	if err := flow.Sequential(s.DeleteMCM, component.Migrate, component.WaitMigrate, save, component.Destroy, component.WaitCleanup)(ctx); err != nil {
		return nil, err
	}
	state := &core.ShootState{}
	return state, garden.Get(ctx, client.ObjectKeyFromObject(s.Shoot), state)
}

// Restore moves the Shoot to a seed, with MCM at zero, and asks for its Worker
// to be restored. Hand the result to Await.
func (s *Shoot) Restore(ctx context.Context, to *Seed, state *core.ShootState) (worker.Interface, error) {
	s.Seed = to
	if err := s.prepare(ctx, 0); err != nil {
		return nil, err
	}
	component, err := s.Component(ctx)
	if err != nil {
		return nil, err
	}
	return component, component.Restore(ctx, state)
}
