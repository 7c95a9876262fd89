package restore

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/internal/kube"
)

// concurrentCreates bounds the requests of a restore, which may have thousands of Machines.
const concurrentCreates = 20

// Create writes the objects, each kind in full before the next. MCM must be stopped.
//
// The MachineDeployments come last, because gardenlet starts MCM once it sees one with replicas, and MCM
// deletes every VM that has no Machine. So a MachineDeployment that exists proves that all Machines were
// created. The caller then passes resumed, and a Machine that has been deleted since does not come back.
func (b *Blueprint) Create(ctx context.Context, c client.Writer, resumed bool) error {
	kinds := [][]client.Object{objects(b.Deployments)}
	if !resumed {
		kinds = slices.Insert(kinds, 0, []client.Object{b.Secret}, objects(b.Classes), objects(b.Sets), objects(b.Machines))
	}
	for _, kind := range kinds {
		if err := createAll(ctx, c, kind); err != nil {
			return err
		}
	}
	return nil
}

func createAll(ctx context.Context, c client.Writer, all []client.Object) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentCreates)
	for _, object := range all {
		group.Go(func() error {
			if err := c.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
				return fmt.Errorf("restoring %s: %w", kube.Describe(object), err)
			}
			return nil
		})
	}
	return group.Wait()
}

func objects[T client.Object](typed []T) []client.Object {
	all := make([]client.Object, len(typed))
	for i, object := range typed {
		all[i] = object
	}
	return all
}
