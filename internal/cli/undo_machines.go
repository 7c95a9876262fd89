package cli

import (
	"context"
	"fmt"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

var onTheirWayOut = []string{actuator.StateKept, string(world.Draining), string(world.Deleting)}

// strays returns the machines that an undo has to name, since under OnTrigger the fields alone bring none back. A new trigger would also replace those that were never changed.
func (u *undoing) strays(ctx context.Context, c *cluster, edited *v1alpha1.Worker, index int, target actuator.HistoryEntry) (machines []*machinev1.Machine, _ error) {
	pool := &edited.Spec.Pools[index]
	if pool.Rollout.Mode != v1alpha1.RolloutOnTrigger {
		return nil, nil
	}
	items, err := actuator.Inventory(ctx, c, edited, u.backends)
	if err != nil {
		return nil, fmt.Errorf("reading what the machines were made from: %w", err)
	}
	for _, item := range items {
		// A machine from before that revision was left alone then, and is now.
		if item.Pool == pool.Name && item.Outdated && !item.Created.Before(&target.Began) && !slices.Contains(onTheirWayOut, item.State) {
			machines = append(machines, &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: item.Namespace, Name: item.Name}})
		}
	}
	return machines, nil
}

// replace does what `furrow replace` does.
func (u *undoing) replace(cmd *cobra.Command, c *cluster, machines []*machinev1.Machine) error {
	if len(machines) == 0 {
		return nil
	}
	var names []string
	for _, machine := range machines {
		if names = append(names, machine.Name); u.dryRun {
			continue
		}
		if err := c.annotate(cmd.Context(), machine, v1alpha1.AnnotationReplace, "true"); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return sayf(cmd, "Under OnTrigger, the undo replaces the %s made since from other fields, within the pool's budget: %s.", counted(len(names), "machine"), abridged(names))
}
