package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/cli/screen"
	"github.com/furrow-dev/furrow/internal/world"
)

type workerTree struct {
	Namespace          string             `json:"namespace"`
	Name               string             `json:"name"`
	Type               string             `json:"type"`
	Generation         int64              `json:"generation"`
	ObservedGeneration int64              `json:"observedGeneration"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
	BlockingPool       string             `json:"blockingPool,omitempty"`
	v1alpha1.Counts    `json:",inline"`
	Pools              []poolTree `json:"pools"`
	EvacuatedZones     []string   `json:"evacuatedZones,omitempty"`
	// Incomplete says why the machines are left out.
	Incomplete string `json:"incomplete,omitempty"`
}

type poolTree struct {
	v1alpha1.PoolStatus `json:",inline"`
	Zones               []zoneTree `json:"zones,omitempty"`
}

type zoneTree struct {
	Name     string        `json:"name"`
	Machines []machineLeaf `json:"machines"`
}

type machineLeaf struct {
	Name     string                 `json:"name"`
	Node     string                 `json:"node,omitempty"`
	Phase    machinev1.MachinePhase `json:"phase"`
	Revision string                 `json:"revision,omitempty"`
	Outdated bool                   `json:"outdated"`
	Fallback string                 `json:"fallback,omitempty"`
	Kept     bool                   `json:"kept,omitempty"`
	Created  metav1.Time            `json:"created"`
}

type statusOptions struct {
	*clusterFlags
	output             format
	watch, allMachines bool
}

func newStatusCommand() *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:     "status [WORKER | sequence/NAME]",
		Short:   "Show the pools, zones and machines, and how far each roll is",
		Example: "  furrow status -n shop\n  furrow status -n shop --watch\n  furrow status -A -o json\n  furrow status sequence/os",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if name, isSequence := sequenceIn(args); isSequence {
				return o.runForSequence(cmd, name)
			}
			return o.run(cmd, nameIn(args))
		},
	}
	o.clusterFlags = newClusterFlags(cmd)
	o.addAllNamespacesFlag(cmd)
	o.output.addFlag(cmd)
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "Show every change, until interrupted")
	cmd.Flags().BoolVar(&o.allMachines, "all-machines", false, fmt.Sprintf("List every machine, also in a zone with more than %d", machinesShown))
	cmd.ValidArgsFunction = o.completeWorkersAndSequences
	return cmd
}

func (o *statusOptions) run(cmd *cobra.Command, name string) error {
	c, err := o.connect(cmd)
	if err != nil {
		return err
	}
	var last []workerTree
	first := true
	err = c.follow(cmd.Context(), cmd, func(workers []v1alpha1.Worker) (bool, error) {
		workers, err := c.pick(workers, name)
		if err != nil {
			return true, err
		}
		trees := make([]workerTree, len(workers))
		for i := range workers {
			if trees[i], err = c.tree(cmd.Context(), &workers[i]); err != nil {
				return false, unread{err}
			}
		}
		if !first && equality.Semantic.DeepEqual(last, trees) {
			return false, nil
		}
		last, first = trees, false
		return !o.watch, o.print(cmd, c, name, trees)
	})
	if o.watch && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (o *statusOptions) print(cmd *cobra.Command, c *cluster, name string, trees []workerTree) error {
	if o.output != "" {
		o.separate(cmd)
		return encodeReports(cmd, o.output, name != "" && !o.allNamespaces, trees)
	}
	out := screen.New(cmd.OutOrStdout())
	if len(trees) == 0 {
		out.Linef("No Worker found in %s.", c.where())
	}
	drawEach(out, trees, o.drawWorker)
	return o.flush(out)
}

// separate starts a new document in the YAML of a watch.
func (o *statusOptions) separate(cmd *cobra.Command) {
	if o.watch && o.output == formatYAML {
		fmt.Fprintln(cmd.OutOrStdout(), "---")
	}
}

func (o *statusOptions) flush(out *screen.Screen) error {
	if o.watch {
		return out.Redraw()
	}
	return out.Flush()
}

func (c *cluster) tree(ctx context.Context, worker *v1alpha1.Worker) (workerTree, error) {
	tree := workerTree{
		Namespace: worker.Namespace, Name: worker.Name, Type: worker.Spec.Type, Generation: worker.Generation,
		ObservedGeneration: worker.Status.ObservedGeneration, Conditions: worker.Status.Conditions, Counts: worker.Status.Counts, Pools: []poolTree{},
		BlockingPool: worker.Status.BlockingPool, EvacuatedZones: worker.Spec.EvacuatedZones,
	}
	seen, err := c.worldWithClasses(ctx, worker)
	if apierrors.IsForbidden(err) {
		tree.Incomplete, seen = err.Error(), &world.World{}
	} else if err != nil {
		return tree, err
	}
	kept := keptMachines(worker, seen)
	for _, status := range worker.Status.Pools {
		pool := poolTree{PoolStatus: status}
		for _, g := range seen.Groups {
			if g.Stored.Pool == pool.Name {
				pool.add(g, seen, worker.Status.MachineDeployments)
			}
		}
		for _, machine := range kept {
			if machine.Labels[v1alpha1.LabelPool] == pool.Name {
				zone := pool.zone(machine.Labels[v1alpha1.LabelZone])
				zone.Machines = append(zone.Machines, newLeaf(machine, seen))
			}
		}
		slices.SortFunc(pool.Zones, func(a, b zoneTree) int { return cmp.Compare(a.Name, b.Name) })
		tree.Pools = append(tree.Pools, pool)
	}
	return tree, nil
}

// isOutdated reports whether the machines of one of a group's classes are behind the pool.
func (p *poolTree) isOutdated(g *world.Group, class string, seen *world.World, wanted []v1alpha1.MachineDeploymentStatus) bool {
	if p.Outdated == 0 || g.Stored.Fallback == "" {
		return p.Outdated > 0 && !seen.OnRevision(g, class, p.Revision)
	}
	// A fallback's kind of machine is its own, and only the other fields are the pool's.
	machineType, capacity := seen.KindOf(class)
	otherKind := slices.ContainsFunc(wanted, func(md v1alpha1.MachineDeploymentStatus) bool {
		return md.Name == g.MD.Name && (md.MachineType != machineType || md.CapacityType != capacity)
	})
	sharedChange := slices.ContainsFunc(p.Changes, func(c v1alpha1.Change) bool { return c.Field != "machineType" && c.Field != "capacityType" })
	return otherKind || sharedChange && !seen.OnRevision(g, class, p.Revision)
}

// zone returns the pool's zone of that name, which it adds if need be.
func (p *poolTree) zone(name string) *zoneTree {
	at := slices.IndexFunc(p.Zones, func(z zoneTree) bool { return z.Name == name })
	if at < 0 {
		at, p.Zones = len(p.Zones), append(p.Zones, zoneTree{Name: name, Machines: []machineLeaf{}})
	}
	return &p.Zones[at]
}

func newLeaf(machine world.Machine, seen *world.World) machineLeaf {
	leaf := machineLeaf{
		Name: machine.Name, Node: machine.Node(), Phase: cmp.Or(machine.Status.CurrentStatus.Phase, "Creating"),
		Revision: seen.RevisionOf(machine.Class()), Kept: isKept(machine), Created: machine.CreationTimestamp,
	}
	if machine.Terminating() {
		leaf.Phase = machinev1.MachineTerminating
	}
	return leaf
}

func (p *poolTree) add(g *world.Group, seen *world.World, wanted []v1alpha1.MachineDeploymentStatus) {
	outdated := map[string]bool{}
	for _, class := range g.ClassNames() {
		outdated[class] = p.isOutdated(g, class, seen, wanted)
	}
	zone := p.zone(g.Stored.Zone)
	for machine := range g.Machines() {
		leaf := newLeaf(machine, seen)
		leaf.Outdated, leaf.Fallback = outdated[machine.Class()], g.Stored.Fallback
		zone.Machines = append(zone.Machines, leaf)
	}
	slices.SortFunc(zone.Machines, func(a, b machineLeaf) int {
		return cmp.Or(a.Created.Compare(b.Created.Time), cmp.Compare(a.Name, b.Name))
	})
}
