package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
	"github.com/furrow-dev/furrow/providers"
)

// evacuation is a request to leave a zone, or to use it again.
type evacuation struct {
	*clusterFlags
	backends     providers.Registry
	zone         string
	undo, dryRun bool
}

func newEvacuateCommand(backends providers.Registry) *cobra.Command {
	e := evacuation{backends: backends}
	cmd := &cobra.Command{
		Use:   "evacuate ZONE [WORKER] [--undo]",
		Short: "Move every pool out of a zone, or back into it",
		Long: "Move every pool of a Worker out of a zone, within its budget, and show what that takes.\n" +
			"Neither a pause nor a window holds an evacuation back.",
		Example: "  furrow evacuate north-b -n shop && furrow wait -n shop\n  furrow evacuate north-b --undo -n shop",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			e.zone = args[0]
			return e.run(cmd, nameIn(args[1:]))
		},
	}
	e.clusterFlags = newClusterFlags(cmd)
	cmd.Flags().BoolVar(&e.undo, "undo", false, "Use the zone again")
	cmd.Flags().BoolVar(&e.dryRun, "dry-run", false, "Show what would happen, and write nothing")
	cmd.ValidArgsFunction = e.completeZoneThenWorker
	return cmd
}

func (e *evacuation) run(cmd *cobra.Command, name string) error {
	c, err := e.connect(cmd)
	if err != nil {
		return err
	}
	worker, err := c.worker(cmd.Context(), name)
	if err != nil {
		return err
	}
	subject := fmt.Sprintf("Zone %s of Worker %s/%s", e.zone, worker.Namespace, worker.Name)
	edited := worker.DeepCopy()
	if edited.Spec.EvacuatedZones, err = e.zonesFor(worker); err != nil {
		return err
	}
	if len(edited.Spec.EvacuatedZones) == len(worker.Spec.EvacuatedZones) {
		if e.undo {
			return sayf(cmd, "%s is not evacuated.", subject)
		}
		return sayf(cmd, "%s is already in evacuatedZones.", subject)
	}
	if err := e.checkDoor(worker); err != nil {
		return err
	}
	// A zone may have to be left in a hurry, so a fault in one pool or a missing right to read must not stand in the way.
	if plan, err := preview(cmd.Context(), e.backends, worker, edited, c); err != nil {
		warnf(cmd, "the effect cannot be shown: %v", err)
	} else if err := show(cmd, "", newPlanReport([]workerPlan{plan}), drawPlan); err != nil {
		return err
	}
	if err := e.write(cmd, c, edited); err != nil {
		return err
	}
	if applier := e.undoneBy(worker); applier != "" {
		warnf(cmd, "%s also sets evacuatedZones, and its next apply undoes this: change it at the source too", applier)
	}
	switch {
	case e.dryRun:
		return sayf(cmd, "This was a dry run: nothing is written.")
	case e.undo:
		return sayf(cmd, "%s is in use again.", subject)
	default:
		return sayf(cmd, "%s is being evacuated. To see it through, run: furrow wait %s -n %s", subject, worker.Name, worker.Namespace)
	}
}

// zonesFor returns the Worker's evacuatedZones as they are to be.
func (e *evacuation) zonesFor(worker *v1alpha1.Worker) ([]string, error) {
	zones, known := slices.Clone(worker.Spec.EvacuatedZones), worker.Spec.Zones()
	switch listed := slices.Contains(zones, e.zone); {
	case worker.DeletionTimestamp != nil:
		return nil, fmt.Errorf("the Worker %s is being deleted", worker.Name)
	case !listed && !slices.Contains(known, e.zone):
		return nil, fmt.Errorf("no pool of the Worker %s has the zone %q; their zones are: %s", worker.Name, e.zone, cmp.Or(strings.Join(known, ", "), "none"))
	case e.undo:
		return slices.DeleteFunc(zones, func(zone string) bool { return zone == e.zone }), nil
	case listed:
		return zones, nil
	}
	zones = append(zones, e.zone)
	if pool := worker.Spec.StrandedBy(zones); pool != nil {
		return nil, fmt.Errorf("zone %s is the last that pool %s has left: give the pool another zone first", e.zone, pool.Name)
	}
	return zones, nil
}

// checkDoor refuses a Worker that is written from other objects, whose owners would not learn of the edit.
func (e *evacuation) checkDoor(worker *v1alpha1.Worker) error {
	cluster := worker.Labels[infrav1.LabelCluster]
	switch {
	case cluster != "":
		edit := fmt.Sprintf("add %s to", e.zone)
		if e.undo {
			edit = fmt.Sprintf("take %s out of", e.zone)
		}
		return fmt.Errorf("the Worker %s is written from Cluster API's objects: %s spec.evacuatedZones of the FurrowCluster of Cluster %s/%s",
			worker.Name, edit, worker.Labels[infrav1.LabelNamespace], cluster)
	case worker.Annotations[translate.AnnotationLink] != "":
		return fmt.Errorf("the Worker %s is written by Gardener: its zones are in spec.provider.workers of the Shoot that namespace %s serves", worker.Name, worker.Namespace)
	default:
		return nil
	}
}

func (e *evacuation) write(cmd *cobra.Command, c *cluster, edited *v1alpha1.Worker) error {
	change := patchOperation{"add", "/spec/evacuatedZones", edited.Spec.EvacuatedZones}
	if len(edited.Spec.EvacuatedZones) == 0 {
		change.Op, change.Value = "remove", nil
	}
	if err := c.patchSpec(cmd.Context(), edited, e.dryRun, change); err != nil {
		return fmt.Errorf("writing evacuatedZones of the Worker %s: %w", edited.Name, err)
	}
	return nil
}

// undoneBy names a manager whose next apply reverts the edit. A client-side apply replaces the whole list, and a
// server-side one only puts its own zones back.
func (e *evacuation) undoneBy(worker *v1alpha1.Worker) string {
	if e.undo {
		return applierOf(worker, fieldpath.MakePathOrDie("spec", "evacuatedZones", value.NewValueInterface(e.zone)))
	}
	if applier := applierOf(worker, fieldpath.MakePathOrDie("spec", "evacuatedZones")); applier == clientSideApply {
		return applier
	}
	return ""
}
