package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/input"
	"github.com/furrow-dev/furrow/providers"
)

type nodesOptions struct {
	*clusterFlags
	backends providers.Registry
	output   nodesFormat
	filter   nodeFilter
}

// nodeFilter keeps the machines that fit all its parts. A list fits if it is empty, or any of its entries does.
type nodeFilter struct {
	pools, zones, images, kubelets, types []string
	outdated                              bool
	olderThan                             time.Duration
}

func newNodesCommand(backends providers.Registry) *cobra.Command {
	o := nodesOptions{backends: backends}
	cmd := &cobra.Command{
		Use:   "nodes [WORKER] [-A]",
		Short: "List every machine, with what it was really made from",
		Long: "List every machine with its pool, zone, type, image, kubelet, age and state.\n" +
			"The image and the kubelet are those that it was made with, whatever its pool says today.",
		Example: "  furrow nodes -n shop\n  furrow nodes -A --image linux:1.0\n  furrow nodes -A --older-than 30d -o name",
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return o.run(cmd, nameIn(args)) },
	}
	o.clusterFlags = newClusterFlags(cmd)
	o.addAllNamespacesFlag(cmd)
	flags := cmd.Flags()
	flags.VarP(&o.output, "output", "o", "Output: json, yaml, wide or name")
	flags.StringSliceVar(&o.filter.pools, "pool", nil, "Only these pools")
	flags.StringSliceVar(&o.filter.zones, "zone", nil, "Only these zones")
	flags.StringSliceVar(&o.filter.types, "type", nil, "Only these machine types")
	flags.StringSliceVar(&o.filter.images, "image", nil, "Only these images: NAME, NAME:VERSION, VERSION or ID")
	flags.StringSliceVar(&o.filter.kubelets, "kubelet", nil, "Only these Kubernetes versions, such as 1.34 or 1.34.3")
	flags.BoolVar(&o.filter.outdated, "outdated", false, "Only machines that differ from what their pool would make now")
	input.DurationVar(flags, &o.filter.olderThan, "older-than", 0, "Only machines older than this, such as 30d")
	completeFlag(cmd, "output", cobra.FixedCompletions(nodesFormats, cobra.ShellCompDirectiveNoFileComp))
	completeFlag(cmd, "pool", o.completePools)
	cmd.ValidArgsFunction = o.completeWorkers
	return cmd
}

func (o *nodesOptions) run(cmd *cobra.Command, name string) error {
	if err := o.filter.check(cmd); err != nil {
		return err
	}
	c, err := o.connect(cmd)
	if err != nil {
		return err
	}
	all, err := c.listWorkers(cmd.Context())
	if err != nil {
		return err
	}
	workers, err := c.pick(all.Items, name)
	if err != nil {
		return err
	}
	// An empty list would read as "it runs nowhere", though only the namespace is wrong.
	if len(workers) == 0 && !o.allNamespaces {
		return fmt.Errorf("no Worker found in %s: `furrow nodes -A` looks in all", c.where())
	}
	var found []actuator.InventoryItem
	for i := range workers {
		items, err := actuator.Inventory(cmd.Context(), c, &workers[i], o.backends)
		if err != nil {
			return fmt.Errorf("the Worker %s/%s: %w", workers[i].Namespace, workers[i].Name, err)
		}
		items = slices.DeleteFunc(items, func(item actuator.InventoryItem) bool { return !o.filter.keeps(item) })
		slices.SortFunc(items, func(a, b actuator.InventoryItem) int {
			return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Zone, b.Zone), a.Created.Compare(b.Created.Time), cmp.Compare(a.Name, b.Name))
		})
		found = append(found, items...)
	}
	if slices.ContainsFunc(found, func(item actuator.InventoryItem) bool { return item.Origin == nil }) {
		warnf(cmd, "Furrow cannot tell what some machines were made from, so they are listed whatever image, kubelet or type you ask for")
	}
	return o.print(cmd, found)
}

func (f nodeFilter) check(cmd *cobra.Command) error {
	if f.olderThan < 0 {
		return errors.New("--older-than must not be negative")
	}
	for flag, values := range map[string][]string{"pool": f.pools, "zone": f.zones, "type": f.types, "image": f.images, "kubelet": f.kubelets} {
		if cmd.Flags().Changed(flag) && (len(values) == 0 || slices.Contains(values, "")) {
			return fmt.Errorf("--%s is empty", flag)
		}
	}
	return nil
}

// keeps counts a machine of unknown origin in, since it may be the one that is looked for.
func (f nodeFilter) keeps(item actuator.InventoryItem) bool {
	is := func(value string) func(string) bool { return func(asked string) bool { return asked == value } }
	fits := func(asked []string, matches func(string) bool) bool {
		return len(asked) == 0 || slices.ContainsFunc(asked, matches)
	}
	if !fits(f.pools, is(item.Pool)) || !fits(f.zones, is(item.Zone)) || f.olderThan > 0 && time.Since(item.Created.Time) < f.olderThan {
		return false
	}
	made := item.Origin
	return made == nil || (item.Outdated || !f.outdated) && fits(f.types, is(made.MachineType)) &&
		fits(f.images, func(asked string) bool { return namesImage(asked, made.MachineImage) }) &&
		fits(f.kubelets, func(asked string) bool { return mayBeVersion(strings.TrimPrefix(asked, "v"), made.KubernetesVersion) })
}

func namesImage(asked string, image v1alpha1.MachineImage) bool {
	return slices.Contains([]string{image.Name, image.Version, image.ID, image.Name + ":" + image.Version}, asked)
}

// mayBeVersion compares the numbers that both state, so a pool that states 1.34, or none, may run 1.34.3.
func mayBeVersion(asked, stated string) bool {
	within := func(long, short string) bool {
		rest, starts := strings.CutPrefix(long, short)
		return starts && (rest == "" || strings.ContainsAny(rest[:1], ".-+"))
	}
	return stated == "" || within(stated, asked) || within(asked, stated)
}
