package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/cli/screen"
)

type whyReport struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Ready is true only for the current generation.
	Ready bool   `json:"ready"`
	Waits []wait `json:"waits"`
	// Notes delay nothing, so a Ready Worker can have them.
	Notes []wait `json:"notes,omitempty"`
	// Omitted counts the blockers that the status of unready pools has no room for.
	Omitted int32 `json:"omitted,omitempty"`

	headline screen.Painted
}

// wait is a pool's blocker or, without a pool, one of the whole Worker.
type wait struct {
	Pool    string       `json:"pool,omitempty"`
	Reason  string       `json:"reason"`
	Machine string       `json:"machine,omitempty"`
	Since   metav1.Time  `json:"since,omitzero"`
	Until   *metav1.Time `json:"until,omitempty"`
	Message string       `json:"message"`
	Remedy  string       `json:"remedy,omitempty"`
	// Command helps, or shows more than the remedy.
	Command string `json:"command,omitempty"`
}

func newWhyCommand() *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:     "why [WORKER | sequence/NAME]",
		Short:   "Say what a Worker waits for, since when, and what would help",
		Example: "  furrow why -n shop\n  furrow why -A\n  furrow why sequence/os",
		Args:    cobra.MaximumNArgs(1),
	}
	t := newClusterFlags(cmd)
	t.addAllNamespacesFlag(cmd)
	output.addFlag(cmd)
	cmd.ValidArgsFunction = t.completeWorkersAndSequences
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := t.connect(cmd)
		if err != nil {
			return err
		}
		if name, isSequence := sequenceIn(args); isSequence {
			return whySequence(cmd, c, name, output)
		}
		all, err := c.listWorkers(cmd.Context())
		if err != nil {
			return err
		}
		workers, err := c.pick(all.Items, nameIn(args))
		if err != nil {
			return err
		}
		if len(workers) == 0 {
			return fmt.Errorf("no Worker found in %s", c.where())
		}
		reports := make([]whyReport, len(workers))
		for i := range workers {
			reports[i] = explain(&workers[i])
		}
		if output != "" {
			return encodeReports(cmd, output, nameIn(args) != "" && !t.allNamespaces, reports)
		}
		out := screen.New(cmd.OutOrStdout())
		drawEach(out, reports, drawWhy)
		return out.Flush()
	}
	return cmd
}

func explain(worker *v1alpha1.Worker) whyReport {
	status := &worker.Status
	ready := condition(status.Conditions, v1alpha1.ConditionReady)
	report := whyReport{
		Namespace: worker.Namespace, Name: worker.Name, Ready: observed(worker) && isTrue(ready), Waits: []wait{},
		headline: headline(status.Conditions, observed(worker)),
	}
	if !observed(worker) {
		report.Waits = append(report.Waits, wait{
			Reason: reasonUnobserved, Message: unobservedMessage(worker.Generation),
			Remedy:  "if this lasts, check that the manager runs and serves this namespace",
			Command: "kubectl get pods -A -l app.kubernetes.io/name=furrow",
		})
	}
	common := ailments(status.Conditions)
	// A Ready condition that only repeats a pool's wait, or one of the ailments, would be listed twice.
	if ready.Status == metav1.ConditionFalse && status.BlockingPool == "" &&
		!slices.ContainsFunc(common, func(c metav1.Condition) bool { return c.Reason == ready.Reason }) {
		if stalled := status.CommonStall(); stalled != nil {
			ready = *stalled // Ready may have been false for longer than the stall has lasted.
		}
		common = slices.Insert(common, 0, ready)
	}
	for _, c := range common {
		report.Waits = append(report.Waits, wait{Reason: c.Reason, Since: c.LastTransitionTime, Message: c.Message, Command: conditionCommand(worker, c)})
	}
	for _, pool := range status.Pools {
		report.Waits = append(report.Waits, poolWaits(worker, pool)...)
		report.Notes = append(report.Notes, poolNotes(worker, pool)...)
		if len(delays(&pool)) > 0 {
			report.Omitted += pool.OmittedBlockers
		}
	}
	return report
}

func poolWaits(worker *v1alpha1.Worker, pool v1alpha1.PoolStatus) (waits []wait) {
	ready := condition(pool.Conditions, v1alpha1.ConditionReady)
	// A first machine that misses its deadline stalls the pool, and no blocker says so.
	if ready.Status == metav1.ConditionFalse && (len(delays(&pool)) == 0 || ready.Reason == v1alpha1.ReasonProgressDeadlineExceeded) {
		waits = append(waits, wait{Pool: pool.Name, Reason: ready.Reason, Since: ready.LastTransitionTime, Message: ready.Message})
	}
	if pods := condition(pool.Conditions, v1alpha1.ConditionPodsWaiting); isTrue(pods) {
		waits = append(waits, wait{Pool: pool.Name, Reason: pods.Reason, Since: pods.LastTransitionTime, Message: pods.Message})
	}
	// Whoever runs another autoscaler, or none, may have no use for a template.
	if missing := condition(pool.Conditions, v1alpha1.ConditionNodeTemplateMissing); isTrue(missing) && worker.Spec.ManagesAutoscaler() {
		waits = append(waits, wait{Pool: pool.Name, Reason: missing.Reason, Since: missing.LastTransitionTime, Message: missing.Message})
	}
	for _, b := range delays(&pool) {
		waits = append(waits, blockerWait(worker, pool.Name, b))
	}
	return waits
}

// reasonStandIns heads the note on a pool's stand-ins, for which there is no blocker.
const reasonStandIns = "StandIns"

func poolNotes(worker *v1alpha1.Worker, pool v1alpha1.PoolStatus) (notes []wait) {
	for _, b := range pool.Blockers {
		if !b.Reason.Delays() {
			notes = append(notes, blockerWait(worker, pool.Name, b))
		}
	}
	if pool.StandIns > 0 {
		notes = append(notes, wait{Pool: pool.Name, Reason: reasonStandIns, Message: describeStandIns(pool.StandIns)})
	}
	return notes
}

func blockerWait(worker *v1alpha1.Worker, pool string, b v1alpha1.Blocker) wait {
	return wait{pool, string(b.Reason), b.Machine, b.Since, b.Until, b.Message, b.Remedy, blockerCommand(worker, pool, b)}
}

func conditionCommand(worker *v1alpha1.Worker, c metav1.Condition) string {
	if c.Type == v1alpha1.ConditionAutoscalerHealthy {
		return "kubectl describe pods -l role=cluster-autoscaler -n " + worker.Namespace
	}
	switch c.Reason {
	case v1alpha1.ReasonAdoptionPending:
		return fmt.Sprintf("furrow adopt %s -n %s", worker.Name, worker.Namespace)
	case v1alpha1.ReasonStuck, v1alpha1.ReasonRestartLimitReached:
		return mcmLogs(worker)
	case v1alpha1.ReasonNotRunning, v1alpha1.ReasonScaledToZero:
		return fmt.Sprintf("kubectl describe deployment %s -n %s", worker.Spec.MachineController.DeploymentName, worker.Namespace)
	case v1alpha1.ReasonSecretMissing, v1alpha1.ReasonSecretInvalid:
		return "kubectl get secrets -n " + worker.Namespace
	default:
		return fmt.Sprintf("kubectl describe workers.furrow.dev %s -n %s", worker.Name, worker.Namespace)
	}
}

func blockerCommand(worker *v1alpha1.Worker, pool string, blocker v1alpha1.Blocker) string {
	switch {
	case canHalt(blocker), blocker.Reason == v1alpha1.BlockerDrainBlocked:
		return "" // The remedy of a halt names `furrow retry`, and that of a blocked drain `furrow force-drain`.
	case blocker.Reason == v1alpha1.BlockerWaitingForMachineController, blocker.Reason == v1alpha1.BlockerCloudError:
		return mcmLogs(worker)
	case blocker.Reason == v1alpha1.BlockerWaitingForSequence:
		return "furrow status sequence/" + string(worker.Spec.RolloutSequence)
	case blocker.Reason == v1alpha1.BlockerWaitingForApproval:
		return fmt.Sprintf("furrow promote %s --pool %s -n %s", worker.Name, pool, worker.Namespace)
	case blocker.Reason == v1alpha1.BlockerNodeNotReady && blocker.Machine != "":
		return fmt.Sprintf("furrow replace %s -n %s", blocker.Machine, worker.Namespace)
	case blocker.Machine != "":
		return fmt.Sprintf("kubectl describe machines.machine.sapcloud.io %s -n %s", blocker.Machine, worker.Namespace)
	default:
		return ""
	}
}

func mcmLogs(worker *v1alpha1.Worker) string {
	return fmt.Sprintf("kubectl logs deployment/%s --all-containers -n %s", worker.Spec.MachineController.DeploymentName, worker.Namespace)
}

func drawWhy(out *screen.Screen, report whyReport) {
	out.Linef("Worker %s  %s", screen.Bold.Paint(report.Namespace+"/"+report.Name), report.headline)
	if len(report.Waits) == 0 {
		out.Linef("It waits for nothing.")
	}
	for _, w := range report.Waits {
		drawWait(out, screen.Yellow, w)
	}
	if report.Omitted > 0 {
		out.Linef("\nAnd %s.", counted(report.Omitted, "less pressing wait"))
	}
	if len(report.Notes) > 0 {
		out.Linef("\nThese delay nothing:")
	}
	for _, note := range report.Notes {
		drawWait(out, screen.Faint, note)
	}
}

func drawWait(out *screen.Screen, color screen.Color, w wait) {
	heading := ""
	if w.Pool != "" {
		heading += " in pool " + w.Pool
	}
	if w.Machine != "" {
		heading += ", machine " + w.Machine
	}
	if !w.Since.IsZero() {
		heading += fmt.Sprintf(", for %s (since %s)", age(w.Since), w.Since.UTC().Format(time.RFC3339))
	}
	out.Linef("\n%s%s\n  %s", color.Paint(w.Reason), heading, w.Message)
	if w.Until != nil {
		label := "Ends by"
		if w.Reason == string(v1alpha1.BlockerDrainBlocked) {
			label = "Forced at"
		}
		out.Linef("  %s: %s", label, w.Until.UTC().Format(time.RFC3339))
	}
	if w.Remedy != "" {
		out.Linef("  What helps: %s", w.Remedy)
	}
	if w.Command != "" {
		out.Linef("  Try: %s", screen.Bold.Paint(w.Command))
	}
}
