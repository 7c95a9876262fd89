package cli

import (
	"context"
	"maps"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// completionTimeout keeps a cluster that does not answer from freezing the shell.
const completionTimeout = 5 * time.Second

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // The flag does not exist.
	}
}

// complete offers what the cluster has, and nothing if it cannot be read.
func (t *clusterFlags) complete(cmd *cobra.Command, find func(context.Context, *cluster) []string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	var names []string
	if c, err := t.connect(cmd); err == nil {
		names = find(ctx, c)
	}
	slices.Sort(names)
	return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
}

func (t *clusterFlags) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	config, _ := t.kube.ToRawKubeConfigLoader().RawConfig()
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

func (t *clusterFlags) completeNamespaces(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return t.complete(cmd, func(ctx context.Context, c *cluster) (names []string) {
		if workers, err := c.in("").listWorkers(ctx); err == nil {
			for _, worker := range workers.Items {
				names = append(names, worker.Namespace)
			}
		}
		return names
	})
}

func (t *clusterFlags) completeWorkers(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	return t.complete(cmd, func(ctx context.Context, c *cluster) (names []string) {
		if workers, err := c.listWorkers(ctx); err == nil && len(args) == 0 {
			for _, worker := range workers.Items {
				names = append(names, worker.Name)
			}
		}
		return names
	})
}

func (t *clusterFlags) completeWorkersAndSequences(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	workers, _ := t.completeWorkers(cmd, args, prefix)
	return t.complete(cmd, func(ctx context.Context, c *cluster) []string {
		var sequences v1alpha1.RolloutSequenceList
		// With nothing typed, a namespace's only Worker should complete at once.
		if len(args) == 0 && prefix != "" && c.List(ctx, &sequences) == nil {
			for _, sequence := range sequences.Items {
				workers = append(workers, "sequence/"+sequence.Name)
			}
		}
		return workers
	})
}

func (t *clusterFlags) completePools(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	return t.complete(cmd, func(ctx context.Context, c *cluster) []string {
		if worker, err := c.worker(ctx, nameIn(args)); err == nil {
			return poolNames(worker)
		}
		return nil
	})
}

func (t *clusterFlags) completeZoneThenWorker(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return t.completeWorkers(cmd, args[1:], prefix)
	}
	return t.complete(cmd, func(ctx context.Context, c *cluster) []string {
		if worker, err := c.worker(ctx, ""); err == nil {
			return append(worker.Spec.Zones(), worker.Spec.EvacuatedZones...)
		}
		return nil
	})
}

func (t *clusterFlags) completeMachines(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return t.complete(cmd, func(ctx context.Context, c *cluster) (names []string) {
		var machines machinev1.MachineList
		if c.List(ctx, &machines, client.InNamespace(c.namespace)) == nil {
			for _, machine := range machines.Items {
				names = append(names, machine.Name)
				if node := (world.Machine{Machine: &machine}).Node(); node != "" {
					names = append(names, node)
				}
			}
		}
		return names
	})
}
