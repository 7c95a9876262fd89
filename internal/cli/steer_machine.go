package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// request is an annotation that is yet to be set, and what to say then.
type request struct {
	object  client.Object
	outcome string
}

func newReplaceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "replace NODE|MACHINE...",
		Short:   "Replace a machine, the new one first",
		Example: "  furrow replace ip-10-0-3-17.ec2.internal -n shop\n  furrow replace node/ip-10-0-3-17.ec2.internal -A",
	}
	return machineCommand(cmd, v1alpha1.AnnotationReplace, func(ctx context.Context, c *cluster, ref reference) (request, error) {
		machine, err := c.machine(ctx, ref)
		if err != nil {
			return request{}, err
		}
		if machine.Terminating() {
			return request{machine.Machine, describeMachine(machine) + " is already on its way out"}, nil
		}
		if isKept(machine) {
			return request{machine.Machine, describeMachine(machine) + " " + keptOutcome}, nil
		}
		return request{machine.Machine, describeMachine(machine) + " will be replaced, within its pool's budget"}, nil
	})
}

func newForceDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "force-drain NODE|MACHINE...",
		Short: "End a drain by deleting the pods, whatever their PodDisruptionBudgets say",
		Long: "End the drain of a terminating machine by deleting its pods, whatever their PodDisruptionBudgets say.\n" +
			"Given a Worker that is being deleted, it ends every drain.",
		Example: "  furrow force-drain shop-general-north-a-5d8f7-x2k4q -n shop\n  furrow force-drain worker/shop -n shop",
	}
	return machineCommand(cmd, v1alpha1.AnnotationForceDrain, func(ctx context.Context, c *cluster, ref reference) (request, error) {
		machine, err := c.machine(ctx, ref)
		if errors.Is(err, errNoMachine) && ref.mayBe("worker") {
			if worker, notWorker := c.worker(ctx, ref.name); notWorker == nil && worker.DeletionTimestamp != nil {
				return request{worker, fmt.Sprintf("Worker %s/%s has every drain forced", worker.Namespace, worker.Name)}, nil
			} else if notWorker == nil {
				err = fmt.Errorf("the Worker %s is not being deleted: name one of its terminating machines", worker.Name)
			}
		}
		if err != nil {
			return request{}, err
		}
		// The annotation would lie in wait, and force some later drain.
		if !machine.Terminating() {
			verb := "replace"
			if isKept(machine) {
				verb = "remove"
			}
			return request{}, fmt.Errorf("machine %s is not being drained; to start that, run: furrow %s %[1]s -n %[3]s", machine.Name, verb, machine.Namespace)
		}
		return request{machine.Machine, describeMachine(machine) + " has its drain forced: the remaining pods are deleted"}, nil
	})
}

// takeMachines makes a command's arguments the names of nodes or machines.
func takeMachines(cmd *cobra.Command) *clusterFlags {
	t := newClusterFlags(cmd)
	t.addAllNamespacesFlag(cmd)
	cmd.ValidArgsFunction = t.completeMachines
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 || slices.Contains(args, "") {
			return errors.New("name a node or a machine: `furrow status` lists them")
		}
		return nil
	}
	return t
}

// machineCommand checks every name before it annotates any object.
func machineCommand(cmd *cobra.Command, annotation string, resolve func(context.Context, *cluster, reference) (request, error)) *cobra.Command {
	t := takeMachines(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := t.connect(cmd)
		if err != nil {
			return err
		}
		requests := make([]request, len(args))
		for i := range args {
			if requests[i], err = resolve(cmd.Context(), c, parseReference(args[i])); err != nil {
				return err
			}
		}
		for _, r := range requests {
			if err := c.annotate(cmd.Context(), r.object, annotation, "true"); err != nil {
				return err
			}
			if err := sayf(cmd, "%s.", r.outcome); err != nil {
				return err
			}
		}
		return nil
	}
	return cmd
}

var errNoMachine = errors.New("no machine or node")

// machine finds a Worker's machine by its name or its node's.
func (c *cluster) machine(ctx context.Context, ref reference) (world.Machine, error) {
	var machines machinev1.MachineList
	if err := c.List(ctx, &machines, client.InNamespace(c.namespace)); err != nil {
		return world.Machine{}, fmt.Errorf("reading the machines: %w", err)
	}
	found := slices.DeleteFunc(machines.Items, func(m machinev1.Machine) bool { return !ref.fits(world.Machine{Machine: &m}) })
	if len(found) == 0 {
		return world.Machine{}, fmt.Errorf("%w %q found in %s", errNoMachine, ref.name, c.where())
	}
	if len(found) > 1 {
		names := make([]string, len(found))
		for i, machine := range found {
			names[i] = machine.Name + " -n " + machine.Namespace
		}
		return world.Machine{}, fmt.Errorf("%q fits several machines; name one of: %s", ref.name, strings.Join(names, ", "))
	}
	machine := world.Machine{Machine: &found[0]}
	return machine, c.in(machine.Namespace).checkOwned(ctx, machine)
}

func (r reference) fits(machine world.Machine) bool {
	return r.mayBe("machine") && machine.Name == r.name || r.mayBe("node") && machine.Node() == r.name
}

// checkOwned goes by the class, which outlasts the MachineDeployment of a terminating machine.
func (c *cluster) checkOwned(ctx context.Context, machine world.Machine) error {
	workers, err := c.listWorkers(ctx)
	if err != nil {
		return err
	}
	var class machinev1.MachineClass
	if err := c.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: machine.Class()}, &class); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the class of machine %s: %w", machine.Name, err)
	}
	if !slices.ContainsFunc(workers.Items, func(w v1alpha1.Worker) bool { return world.Owns(&w, &class) || isKeptBy(&w, machine) }) {
		return fmt.Errorf("machine %s belongs to no Worker, so Furrow would not act on it", machine.Name)
	}
	return nil
}

func describeMachine(machine world.Machine) string {
	text := "Machine " + machine.Namespace + "/" + machine.Name
	if node := machine.Node(); node != "" && node != machine.Name {
		text += " (node " + node + ")"
	}
	return text
}

func newAdoptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adopt [WORKER]",
		Short: "Confirm that a Worker takes over the MachineDeployments that wait for it",
		Long: "Confirm that a Worker takes over hand-written, orphaned or restored MachineDeployments.\n" +
			"All their Machines must be in the namespace, and no other MCM may run them.",
		Example: "  furrow plan -f worker.yaml\n  furrow adopt -n shop && furrow wait -n shop",
		Args:    cobra.MaximumNArgs(1),
	}
	t := newClusterFlags(cmd)
	cmd.ValidArgsFunction = t.completeWorkers
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := t.connect(cmd)
		if err != nil {
			return err
		}
		worker, err := c.worker(cmd.Context(), nameIn(args))
		if err != nil {
			return err
		}
		return c.adopt(cmd, worker)
	}
	return cmd
}

func (c *cluster) adopt(cmd *cobra.Command, worker *v1alpha1.Worker) error {
	stalled := condition(worker.Status.Conditions, v1alpha1.ConditionStalled)
	if stalled.Reason == v1alpha1.ReasonAdoptionRefused || stalled.Reason == v1alpha1.ReasonNamespaceTaken {
		return fmt.Errorf("the Worker %s is stalled, %s: %s", worker.Name, stalled.Reason, stalled.Message)
	}
	if worker.Annotations[v1alpha1.AnnotationAdopt] == string(worker.UID) {
		return sayf(cmd, "The adoption by Worker %s/%s is already confirmed.", worker.Namespace, worker.Name)
	}
	seen, err := c.worldOf(cmd.Context(), worker)
	if err != nil {
		return err
	}
	groups := slices.DeleteFunc(seen.Foreign, func(g *world.Group) bool { return record.KeyOf(g.MD).Pool == "" })
	slices.SortFunc(groups, func(a, b *world.Group) int { return strings.Compare(a.MD.Name, b.MD.Name) })
	// A confirmation in advance would also cover a restore that is only half done.
	if len(groups) == 0 && stalled.Reason != v1alpha1.ReasonAdoptionPending {
		return fmt.Errorf("nothing waits to be adopted in %s: label each MachineDeployment with %s and %s first", c.where(), v1alpha1.LabelPool, v1alpha1.LabelZone)
	}
	if err := c.annotate(cmd.Context(), worker, v1alpha1.AnnotationAdopt, string(worker.UID)); err != nil {
		return err
	}
	for _, g := range groups {
		if err := sayf(cmd, "MachineDeployment %s, with %s, goes to pool %s.", g.MD.Name, counted(len(slices.Collect(g.Machines())), "machine"), record.KeyOf(g.MD).Pool); err != nil {
			return err
		}
	}
	return sayf(cmd, "The adoption by Worker %s/%s is confirmed. To see it through, run: furrow wait %[2]s -n %[1]s", worker.Namespace, worker.Name)
}
