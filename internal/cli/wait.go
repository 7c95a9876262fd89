package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/input"
	"github.com/furrow-dev/furrow/internal/size"
)

const quietPeriod = 5 * time.Second

type waiter struct {
	*clusterFlags
	pool    string
	timeout time.Duration

	name        string
	forSequence bool
	// latest is where the wait stands, and shown is what was last printed.
	latest, shown progress
	shownAt       time.Time
}

// progress is one line of a wait. Its detail changes far more often than its summary.
type progress struct{ summary, detail string }

func (p progress) String() string { return strings.TrimSpace(p.summary + "  " + p.detail) }

func newWaitCommand() *cobra.Command {
	var w waiter
	cmd := &cobra.Command{
		Use:   "wait [WORKER | sequence/NAME]",
		Short: "Wait until the current spec is fully in place",
		Long: "Wait until a Worker, or one pool, is Ready for its current generation, and show the progress.\n" +
			"For a sequence, wait until none of its Workers has a roll due.\n" +
			"It fails at once when that needs a person, and waits through an outage of the API server.",
		Example: "  kubectl apply -f worker.yaml && furrow wait -n shop --timeout 1h\n  furrow wait -n shop --pool general\n  furrow wait sequence/os",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if w.name, w.forSequence = sequenceIn(args); !w.forSequence {
				w.name = nameIn(args)
			}
			return w.run(cmd)
		},
	}
	w.clusterFlags = newClusterFlags(cmd)
	cmd.Flags().StringVar(&w.pool, "pool", "", "Wait for this pool only")
	input.DurationVar(cmd.Flags(), &w.timeout, "timeout", 0, "Give up after this long, such as 30m (default: never)")
	completeFlag(cmd, "pool", w.completePools)
	cmd.ValidArgsFunction = w.completeWorkersAndSequences
	return cmd
}

func (w *waiter) run(cmd *cobra.Command) error {
	if w.timeout < 0 {
		return errors.New("--timeout must not be negative")
	}
	c, err := w.connect(cmd)
	if err != nil {
		return err
	}
	ctx, began := cmd.Context(), time.Now()
	if w.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, w.timeout)
		defer cancel()
	}
	tell := func(latest progress, done bool, err error) (bool, error) {
		if err != nil {
			return false, err
		}
		if w.latest = latest; !done && !w.worthShowing() {
			return false, nil
		}
		w.shown, w.shownAt = latest, time.Now()
		return done, sayf(cmd, "%6s  %s", time.Since(began).Round(time.Second), latest)
	}
	subject := "Worker"
	if w.forSequence {
		subject, err = "sequence", w.followSequence(ctx, cmd, c, tell)
	} else {
		err = c.follow(ctx, cmd, func(workers []v1alpha1.Worker) (bool, error) {
			worker, err := c.pickOne(workers, w.name)
			if err != nil {
				return true, err
			}
			w.name = worker.Name
			return tell(w.judge(ctx, c, worker))
		})
	}
	switch {
	case err == nil || ctx.Err() == nil:
		return err
	case cmd.Context().Err() != nil:
		return fmt.Errorf("interrupted; the %s goes on", subject)
	case w.latest == progress{}:
		return fmt.Errorf("timed out after %s, with no answer from the API server", w.timeout)
	case w.forSequence:
		return errors.Join(fmt.Errorf("timed out after %s, at: %s", w.timeout, w.latest), seeSequenceWhy(w.name))
	default:
		return errors.Join(fmt.Errorf("timed out after %s, at: %s", w.timeout, w.latest), seeWhy(w.name, c.namespace))
	}
}

// worthShowing passes over the brief steps of a machine's start, which change only the detail.
func (w *waiter) worthShowing() bool {
	return w.latest.summary != w.shown.summary || w.latest != w.shown && time.Since(w.shownAt) >= quietPeriod
}

// judge says where the wait stands. An error ends it, unless it is unread.
func (w *waiter) judge(ctx context.Context, c *cluster, worker *v1alpha1.Worker) (_ progress, done bool, _ error) {
	subject, counts, conditions := "Worker "+worker.Name, worker.Status.Counts, worker.Status.Conditions
	pool, wanted := poolStatus(worker, w.pool), slices.Contains(poolNames(worker), w.pool)
	switch {
	case worker.DeletionTimestamp != nil:
		return progress{}, true, fmt.Errorf("the Worker %s is being deleted", worker.Name)
	case w.pool != "" && pool == nil && !wanted && w.latest == progress{}:
		return progress{}, true, noSuchPool(worker, w.pool)
	case !observed(worker):
		return progress{summary: unobservedMessage(worker.Generation)}, false, nil
	}
	if stall := w.stall(worker); stall != nil {
		return progress{}, true, errors.Join(fmt.Errorf("the Worker %s is stalled, %s: %s", worker.Name, stall.Reason, stall.Message), seeWhy(worker.Name, worker.Namespace))
	}
	if w.pool != "" {
		if pool == nil && !wanted {
			return progress{summary: "pool " + w.pool + " is gone"}, true, nil
		}
		if subject, counts, conditions = "pool "+w.pool, (v1alpha1.Counts{}), nil; pool != nil {
			counts, conditions = pool.Counts, pool.Conditions
		}
	}
	if ready := condition(conditions, v1alpha1.ConditionReady); !isTrue(ready) {
		return progress{describeCounts(counts, conditions), w.describeDelay(worker, ready)}, false, nil
	}
	if request, err := w.openRequest(ctx, c, worker); err != nil {
		return progress{}, false, unread{err}
	} else if request != "" {
		return progress{summary: request}, false, nil
	}
	return progress{summary: fmt.Sprintf("%s is Ready at generation %d, with %s", subject, worker.Generation, counted(counts.Ready, "machine"))}, true, nil
}

// stall returns what needs a person, or nil. An answer by annotation raises no
// generation, so the status may still show a stall that has been answered.
func (w *waiter) stall(worker *v1alpha1.Worker) *metav1.Condition {
	adopted := worker.Annotations[v1alpha1.AnnotationAdopt] == string(worker.UID)
	if stalled := worker.Status.CommonStall(); stalled != nil && (stalled.Reason != v1alpha1.ReasonAdoptionPending || !adopted) {
		return stalled
	}
	for _, pool := range worker.Status.Pools {
		stalled := condition(pool.Conditions, v1alpha1.ConditionStalled)
		if (w.pool == "" || w.pool == pool.Name) && isTrue(stalled) && !retried(worker, &pool) {
			stalled.Message = "pool " + pool.Name + ": " + stalled.Message
			return &stalled
		}
	}
	return nil
}

// describeDelay gives the most pressing blocker without its remedy, which mostly is to wait.
// Waiting ends no pause, stall or wait for approval, so those get Ready's whole message.
func (w *waiter) describeDelay(worker *v1alpha1.Worker, ready metav1.Condition) string {
	pool := poolStatus(worker, cmp.Or(w.pool, worker.Status.BlockingPool))
	switch blockers := delays(pool); {
	case len(blockers) == 0 || blockers[0].Reason == v1alpha1.BlockerPaused || blockers[0].Reason == v1alpha1.BlockerWaitingForApproval || isStalled(pool.Conditions):
		return ready.Message
	case w.pool != "":
		return describeBlocker(blockers[0])
	default:
		return "pool " + pool.Name + ": " + describeBlocker(blockers[0])
	}
}

// openRequest describes a replacement, a removal or a size that was asked for and is not yet served. None of them raises the generation.
func (w *waiter) openRequest(ctx context.Context, c *cluster, worker *v1alpha1.Worker) (string, error) {
	seen, err := c.worldOf(ctx, worker)
	if apierrors.IsForbidden(err) {
		return "", nil // A person who may not see machines has asked for none of these.
	} else if err != nil {
		return "", err
	}
	for _, g := range seen.Groups {
		for machine := range g.Machines() {
			switch {
			case w.pool != "" && w.pool != g.Stored.Pool:
			case machine.Asks(v1alpha1.AnnotationRemove):
				return "machine " + machine.Name + " is yet to be removed", nil
			case machine.Asks(v1alpha1.AnnotationReplace):
				return "machine " + machine.Name + " is yet to be replaced", nil
			}
		}
	}
	for _, machine := range keptMachines(worker, seen) {
		if (w.pool == "" || w.pool == machine.Labels[v1alpha1.LabelPool]) && (machine.Asks(v1alpha1.AnnotationRemove) || machine.Asks(v1alpha1.AnnotationReplace)) {
			return "machine " + machine.Name + " is yet to be removed", nil
		}
	}
	// The replicas may be written a moment before the status that tells of them.
	for _, pool := range size.Pools(worker, seen) {
		status := poolStatus(worker, pool.Spec.Name)
		if (w.pool == "" || w.pool == pool.Spec.Name) && status != nil && pool.Awaits(status.Desired) {
			return fmt.Sprintf("pool %s is yet to get the size of %d", pool.Spec.Name, pool.Size()), nil
		}
	}
	return "", nil
}

func describeCounts(counts v1alpha1.Counts, conditions []metav1.Condition) string {
	if isTrue(condition(conditions, v1alpha1.ConditionRollingUpdate)) {
		return fmt.Sprintf("%s %d/%d up to date", bar(counts), min(counts.UpToDate, counts.Desired), counts.Desired)
	}
	return fmt.Sprintf("%d/%d ready", counts.Ready, counts.Desired)
}

func seeWhy(worker, namespace string) error {
	return fmt.Errorf("See: furrow why %s -n %s", worker, namespace) //nolint:staticcheck // It is printed as a line of its own.
}
