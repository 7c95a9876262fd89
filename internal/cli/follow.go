package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	// Looks are at least minLookInterval apart. Machines may change while their Worker does not, hence a maximum.
	minLookInterval = 500 * time.Millisecond
	maxLookInterval = 10 * time.Second
)

// unread marks an error of a visit as a failed request, which may work the next time.
type unread struct{ error }

// follow shows the Workers to visit whenever they may have changed, until it is done or fails, or the context ends.
// A request that fails at first is a mistake, and ends it. Later it is an outage, which a roll survives.
func (c *cluster) follow(ctx context.Context, cmd *cobra.Command, visit func([]v1alpha1.Worker) (done bool, _ error)) error {
	for first, warned := true, false; ; first = false {
		soonest := time.After(minLookInterval)
		workers, err := c.listWorkers(ctx)
		if err == nil {
			done, visitErr := visit(workers.Items)
			failed, passing := visitErr.(unread) //nolint:errorlint // It is never wrapped.
			if done || visitErr != nil && !passing {
				return visitErr
			}
			err = failed.error
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			c.awaitChange(ctx, workers.ResourceVersion)
		case first:
			return err
		case !warned:
			warnf(cmd, "%v; trying again", err)
		}
		warned = err != nil
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-soonest:
		}
	}
}

// awaitChange only saves requests, so a watch that fails needs no report: the next list will.
func (c *cluster) awaitChange(ctx context.Context, since string) {
	ctx, cancel := context.WithTimeout(ctx, maxLookInterval)
	defer cancel()
	watch, err := c.Watch(ctx, &v1alpha1.WorkerList{}, &client.ListOptions{Namespace: c.namespace, Raw: &metav1.ListOptions{ResourceVersion: since}})
	if err == nil {
		defer watch.Stop()
		<-watch.ResultChan()
	}
}
