package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// undoing is a request to take a pool back to an earlier revision.
type undoing struct {
	*clusterFlags
	backends providers.Registry
	pool, to string
	dryRun   bool
}

func newUndoCommand(backends providers.Registry) *cobra.Command {
	u := undoing{backends: backends}
	cmd := &cobra.Command{
		Use:   "undo [WORKER] [--pool POOL] [--to REVISION]",
		Short: "Take a pool back to the last revision that was fully in place",
		Long: "Write an earlier revision's fields back into a pool, and show what that takes.\n" +
			"Machines that still have that revision stay, and the rest return within the pool's budget.",
		Example: "  furrow undo -n shop --pool general && furrow wait -n shop\n  furrow undo -n shop --pool general --to 5e2ec --dry-run",
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return u.run(cmd, nameIn(args)) },
	}
	u.clusterFlags = newClusterFlags(cmd)
	cmd.Flags().StringVar(&u.pool, "pool", "", "The pool; not needed for a Worker with one")
	cmd.Flags().StringVar(&u.to, "to", "", "The revision, or its number, as furrow history shows them")
	cmd.Flags().BoolVar(&u.dryRun, "dry-run", false, "Show what would happen, and write nothing")
	completeFlag(cmd, "pool", u.completePools)
	cmd.ValidArgsFunction = u.completeWorkers
	return cmd
}

func (u *undoing) run(cmd *cobra.Command, name string) error {
	// A script whose variable is empty must not undo to something else.
	if cmd.Flags().Changed("to") && u.to == "" || cmd.Flags().Changed("pool") && u.pool == "" {
		return errors.New("--pool and --to must not be empty")
	}
	c, err := u.connect(cmd)
	if err != nil {
		return err
	}
	worker, err := c.worker(cmd.Context(), name)
	if err != nil {
		return err
	}
	index, err := u.indexIn(worker)
	if err != nil {
		return err
	}
	pool := &worker.Spec.Pools[index]
	entries, err := actuator.History(cmd.Context(), c, worker)
	if err != nil {
		return err
	}
	target, err := actuator.UndoTarget(entries, pool, u.to)
	if err != nil {
		return errors.Join(err, fmt.Errorf("See: furrow history %s -n %s", worker.Name, worker.Namespace)) //nolint:staticcheck // It is printed as a line of its own.
	}
	edited := worker.DeepCopy()
	edited.Spec.Pools[index] = target.Restore(*pool)
	edits, subject := editsOf(pool, &edited.Spec.Pools[index]), fmt.Sprintf("Pool %s of Worker %s/%s", pool.Name, worker.Namespace, worker.Name)
	strays, err := u.strays(cmd.Context(), c, edited, index, target)
	if err != nil {
		return err
	}
	if len(edits) == 0 && len(strays) == 0 {
		return sayf(cmd, "%s already has the fields of revision %s.", subject, target.Revision)
	}
	if door, source := doorOf(worker, pool.Name); door != "" && len(edits) > 0 {
		return fmt.Errorf("the Worker %s is written by %s, which would set the fields again: to go back to revision %s, edit %s; `furrow history -o yaml` has the values of %s",
			worker.Name, door, target.Revision, source, abridged(fieldsOf(edits)))
	}
	if err := checkUserData(cmd, c, worker, &edited.Spec.Pools[index], target.Revision); err != nil {
		return err
	}
	if err := u.showPlan(cmd, c, worker, edited, target); err != nil {
		return err
	}
	if err := u.write(cmd, c, worker, index, edits); err != nil {
		return err
	}
	warnOfAppliers(cmd, worker, pool.Name, edits)
	if err := u.replace(cmd, c, strays); err != nil {
		return fmt.Errorf("the pool has its fields back; to finish, run the undo again with --to %d: %w", target.Number, err)
	}
	switch {
	case u.dryRun:
		return sayf(cmd, "This was a dry run: nothing is written.")
	case isPaused(worker, pool):
		return sayf(cmd, "%s goes back to revision %s once it is resumed.", subject, target.Revision)
	default:
		return sayf(cmd, "%s goes back to revision %s. To see it through, run: furrow wait %s -n %s", subject, target.Revision, worker.Name, worker.Namespace)
	}
}

func (u *undoing) indexIn(worker *v1alpha1.Worker) (int, error) {
	names := poolNames(worker)
	switch index := slices.Index(names, u.pool); {
	case worker.DeletionTimestamp != nil:
		return 0, fmt.Errorf("the Worker %s is being deleted", worker.Name)
	case index >= 0:
		return index, nil
	case u.pool != "":
		return 0, noSuchPool(worker, u.pool)
	case len(names) == 1:
		return 0, nil
	default:
		return 0, fmt.Errorf("the Worker %s has %s: choose with --pool from: %s", worker.Name, counted(len(names), "pool"), strings.Join(names, ", "))
	}
}

// checkUserData refuses a revision that no machine could boot with any more.
func checkUserData(cmd *cobra.Command, c *cluster, worker *v1alpha1.Worker, pool *v1alpha1.Pool, revision string) error {
	ref := pool.UserDataSecretRef
	if ref == nil {
		return nil
	}
	var secret corev1.Secret
	switch err := c.Get(cmd.Context(), client.ObjectKey{Namespace: worker.Namespace, Name: string(ref.Name)}, &secret); {
	case apierrors.IsForbidden(err):
		warnf(cmd, "you may not read Secret %s, so its user data is not checked: if that is gone, the pool stays as it is and says so", ref.Name)
	case apierrors.IsNotFound(err):
		return fmt.Errorf("revision %s needs the user data in Secret %s, which is gone: create it again, or choose another with --to", revision, ref.Name)
	case err != nil:
		return fmt.Errorf("reading Secret %s: %w", ref.Name, err)
	case len(secret.Data[string(ref.Key)]) == 0:
		return fmt.Errorf("revision %s needs the user data in the key %s of Secret %s, which is gone: put it back, or choose another with --to", revision, ref.Key, ref.Name)
	}
	return nil
}

// showPlan lets an undo go on without a plan, since it may be needed in a hurry. The server still checks the write.
func (u *undoing) showPlan(cmd *cobra.Command, c *cluster, worker, edited *v1alpha1.Worker, target actuator.HistoryEntry) error {
	if target.Outcome != actuator.OutcomeInPlace {
		warnf(cmd, "revision %s was not fully in place: its outcome is %s", target.Revision, target.Outcome)
	}
	plan, err := preview(cmd.Context(), u.backends, worker, edited, c)
	if err != nil {
		warnf(cmd, "the effect cannot be shown: %v", err)
		return nil
	}
	return show(cmd, "", newPlanReport([]workerPlan{plan}), drawPlan)
}

// edit is one field of a pool that an undo sets, or removes if its value is empty.
type edit struct {
	path  []string
	value json.RawMessage
}

// editsOf returns the fields in which two pools differ. Only those are written, so that others keep their owners.
func editsOf(from, to *v1alpha1.Pool) (edits []edit) {
	before, after := topFields(from), topFields(to)
	for _, field := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		if field != "rollout" && !bytes.Equal(before[field], after[field]) {
			edits = append(edits, edit{[]string{field}, after[field]})
		}
	}
	if trigger := to.Rollout.Trigger; trigger != from.Rollout.Trigger {
		edits = append(edits, edit{path: []string{"rollout", "trigger"}})
		if trigger != "" {
			edits[len(edits)-1].value, _ = json.Marshal(trigger) // Any string encodes.
		}
	}
	return edits
}

func topFields(pool *v1alpha1.Pool) (fields map[string]json.RawMessage) {
	encoded, _ := json.Marshal(pool) // It has been decoded from JSON.
	_ = json.Unmarshal(encoded, &fields)
	return fields
}

func fieldsOf(edits []edit) (fields []string) {
	for _, e := range edits {
		fields = append(fields, strings.Join(e.path, "."))
	}
	return fields
}

func (u *undoing) write(cmd *cobra.Command, c *cluster, worker *v1alpha1.Worker, index int, edits []edit) error {
	var operations []patchOperation
	for _, e := range edits {
		operation := patchOperation{Op: "remove", Path: fmt.Sprintf("/spec/pools/%d/%s", index, strings.Join(e.path, "/"))}
		if e.value != nil {
			operation.Op, operation.Value = "add", e.value
		}
		operations = append(operations, operation)
	}
	if err := c.patchSpec(cmd.Context(), worker, u.dryRun, operations...); err != nil {
		return fmt.Errorf("writing pool %s of the Worker %s: %w", worker.Spec.Pools[index].Name, worker.Name, err)
	}
	return nil
}

func warnOfAppliers(cmd *cobra.Command, worker *v1alpha1.Worker, pool string, edits []edit) {
	byApplier := map[string][]edit{}
	for _, e := range edits {
		applier := applierOf(worker, poolPath(pool, e.path...))
		// A client-side apply replaces the whole list of pools, and so also removes a field that the undo brings back.
		if whole := applierOf(worker, poolPath(pool)); applier == "" && whole == clientSideApply {
			applier = whole
		}
		byApplier[applier] = append(byApplier[applier], e)
	}
	for _, applier := range sets.List(sets.KeySet(byApplier).Delete("")) {
		warnf(cmd, "%s also sets %s of pool %s, and its next apply undoes this: change it at the source too", applier, strings.Join(fieldsOf(byApplier[applier]), ", "), pool)
	}
}
