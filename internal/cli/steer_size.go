package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/size"
	"github.com/furrow-dev/furrow/internal/world"
)

func newScaleCommand() *cobra.Command {
	var poolName, zone string
	var to int32
	cmd := &cobra.Command{
		Use:   "scale [WORKER] --pool POOL --to N [--zone ZONE]",
		Short: "Set the size of a pool, or of one of its zones, within its bounds",
		Long: "Set the size of a pool, or of one of its zones, between the pool's minimum and maximum.\n" +
			"The Worker's spec stays as it is, and an autoscaler may change the size again.",
		Example: "  furrow scale --pool general --to 5 -n shop && furrow wait -n shop\n  furrow scale shop --pool general --zone north-a --to 2 -n shop",
		Args:    cobra.MaximumNArgs(1),
	}
	t := newClusterFlags(cmd)
	cmd.Flags().StringVar(&poolName, "pool", "", "The pool; not needed where the Worker has only one")
	cmd.Flags().StringVar(&zone, "zone", "", "The zone; without it, the machines are spread over all")
	cmd.Flags().Int32Var(&to, "to", 0, "The number of machines")
	_ = cmd.MarkFlagRequired("to") // It fails only for a flag that does not exist.
	completeFlag(cmd, "pool", t.completePools)
	cmd.ValidArgsFunction = t.completeWorkers
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("zone") && zone == "" || cmd.Flags().Changed("pool") && poolName == "" {
			return errors.New("--pool or --zone is empty")
		}
		c, err := t.connect(cmd)
		if err != nil {
			return err
		}
		worker, err := c.worker(cmd.Context(), nameIn(args))
		if err != nil {
			return err
		}
		pools, err := c.sizesOf(cmd.Context(), worker)
		if err != nil {
			return err
		}
		at := slices.Index(poolNames(worker), poolName)
		switch {
		case poolName == "" && len(pools) == 1:
			at = 0
		case poolName == "":
			return fmt.Errorf("the Worker %s has the pools %s: choose with --pool", worker.Name, strings.Join(poolNames(worker), ", "))
		case at < 0:
			return noSuchPool(worker, poolName)
		}
		return c.scale(cmd, worker, pools[at], zone, to)
	}
	return cmd
}

// sizesOf refuses a Worker that would drop a request, or serve it at some unknown later time.
func (c *cluster) sizesOf(ctx context.Context, worker *v1alpha1.Worker) ([]*size.Pool, error) {
	var state string
	switch spec := &worker.Spec; {
	case worker.DeletionTimestamp != nil:
		state = "is being deleted"
	case spec.Hibernated:
		state = "is hibernated"
	case spec.Suspend:
		state = "is suspended"
	case spec.MachineController.Stopped:
		state = "has its MCM stopped"
	}
	if state != "" {
		return nil, fmt.Errorf("the Worker %s %s, so its size cannot change now", worker.Name, state)
	}
	seen, err := c.worldOf(ctx, worker)
	if err != nil {
		return nil, err
	}
	return size.Pools(worker, seen), nil
}

// sizesFor returns a size for each of the pool's zones.
func sizesFor(pool *size.Pool, zone string, to int32) (sizes []int32, err error) {
	if zone == "" {
		return pool.Spread(to)
	}
	at := slices.IndexFunc(pool.Zones, func(z *size.Zone) bool { return z.Name == zone })
	if at < 0 && slices.Contains(pool.Spec.Zones, zone) {
		return nil, fmt.Errorf("zone %s is evacuated, so pool %s has no size there: to use it again, run furrow evacuate %[1]s --undo", zone, pool.Spec.Name)
	}
	if at < 0 {
		return nil, fmt.Errorf("pool %s has no zone %q; its zones are: %s", pool.Spec.Name, zone, strings.Join(pool.Spec.Zones, ", "))
	}
	for _, z := range pool.Zones {
		sizes = append(sizes, z.Size)
	}
	sizes[at] = to
	return sizes, pool.Zones[at].Check(to)
}

func (c *cluster) scale(cmd *cobra.Command, worker *v1alpha1.Worker, pool *size.Pool, zone string, to int32) error {
	sizes, err := sizesFor(pool, zone, to)
	if err != nil {
		return err
	}
	from, changed := pool.Size(), false
	for i, z := range pool.Zones {
		if sizes[i] == z.Size {
			continue
		}
		if err := z.Request(cmd.Context(), c.asOwner(), sizes[i]); err != nil {
			return err
		}
		changed = true
	}
	if !changed {
		return sayf(cmd, "Pool %s of Worker %s/%s already has that size.", pool.Spec.Name, worker.Namespace, worker.Name)
	}
	return sayf(cmd, "Pool %s of Worker %s/%s goes from %d to %s.", pool.Spec.Name, worker.Namespace, worker.Name, from, counted(pool.Size(), "machine"))
}

func (c *cluster) asOwner() client.Client { return client.WithFieldOwner(c.WithWatch, fieldManager) }

func newRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove NODE|MACHINE...",
		Short:   "Drain and delete a machine, and do not replace it",
		Example: "  furrow remove ip-10-0-3-17.ec2.internal -n shop\n  furrow remove node/ip-10-0-3-17.ec2.internal -A",
	}
	t := takeMachines(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := t.connect(cmd)
		if err != nil {
			return err
		}
		// All are checked before any is marked, each against the size that the earlier ones leave.
		var removals []removal
		pools := map[string][]*size.Pool{}
		for _, arg := range args {
			r, err := c.checkRemoval(cmd.Context(), parseReference(arg), pools, removals)
			if err != nil {
				return err
			}
			removals = append(removals, r)
		}
		for _, r := range removals {
			if r.zone != nil {
				r.zone.Size++ // The check has counted it as gone.
			}
		}
		for _, r := range removals {
			outcome := "is already on its way out"
			if r.kept {
				outcome, err = keptOutcome, c.annotate(cmd.Context(), r.machine.DeepCopy(), v1alpha1.AnnotationRemove, "true")
			} else if r.zone != nil {
				outcome, err = "will be drained, and not replaced", r.zone.Remove(cmd.Context(), c.asOwner(), r.machine, "true")
			}
			if err != nil {
				return err
			}
			if err := sayf(cmd, "%s %s.", describeMachine(r.machine), outcome); err != nil {
				return err
			}
		}
		return nil
	}
	return cmd
}

// removal has no zone if there is nothing to do for its machine, or if that is kept and so part of no zone's size.
type removal struct {
	machine world.Machine
	zone    *size.Zone
	kept    bool
}

// checkRemoval keeps the pools that it has read, by namespace, and takes the machine off its zone's size there.
func (c *cluster) checkRemoval(ctx context.Context, ref reference, pools map[string][]*size.Pool, earlier []removal) (removal, error) {
	machine, err := c.machine(ctx, ref)
	if err != nil {
		return removal{}, err
	}
	if machine.Asks(v1alpha1.AnnotationRemove) || slices.ContainsFunc(earlier, func(r removal) bool { return r.machine.UID == machine.UID }) {
		return removal{machine: machine}, nil
	}
	if isKept(machine) {
		return removal{machine: machine, kept: !machine.Terminating()}, nil
	}
	if machine.Terminating() {
		return removal{}, fmt.Errorf("machine %s is already being deleted, and may have been replaced: to make its pool smaller, run furrow scale", machine.Name)
	}
	if _, read := pools[machine.Namespace]; !read {
		worker, err := c.in(machine.Namespace).worker(ctx, machine.NodeTemplate().Labels[v1alpha1.LabelWorker])
		if err != nil {
			return removal{}, err
		}
		if pools[machine.Namespace], err = c.sizesOf(ctx, worker); err != nil {
			return removal{}, err
		}
	}
	for _, pool := range pools[machine.Namespace] {
		for _, z := range pool.Zones {
			if !slices.ContainsFunc(z.Groups, func(g *world.Group) bool { return g.Find(machine.Name) != nil }) {
				continue
			}
			if err := z.Check(z.Size - 1); err != nil {
				return removal{}, fmt.Errorf("machine %s cannot go: %w; to replace it, run: furrow replace %[1]s -n %[3]s", machine.Name, err, machine.Namespace)
			}
			z.Size--
			return removal{machine: machine, zone: z}, nil
		}
	}
	return removal{}, fmt.Errorf("machine %s is in a pool or zone that its Worker no longer uses, and leaves anyway", machine.Name)
}
