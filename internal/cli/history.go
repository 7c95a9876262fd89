package cli

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/internal/cli/screen"
)

type historyReport struct {
	Namespace string                  `json:"namespace"`
	Name      string                  `json:"name"`
	Revisions []actuator.HistoryEntry `json:"revisions"`
}

func newHistoryCommand() *cobra.Command {
	var output format
	var pool string
	cmd := &cobra.Command{
		Use:     "history [WORKER] [--pool POOL]",
		Short:   "List each revision of the pools: what changed, when, by whom, and how it ended",
		Example: "  furrow history -n shop\n  furrow history -n shop --pool general -o json",
		Args:    cobra.MaximumNArgs(1),
	}
	t := newClusterFlags(cmd)
	output.addFlag(cmd)
	cmd.Flags().StringVar(&pool, "pool", "", "List this pool only, which may be a removed one")
	completeFlag(cmd, "pool", t.completePools)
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
		entries, err := actuator.History(cmd.Context(), c, worker)
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("pool") {
			entries = slices.DeleteFunc(entries, func(entry actuator.HistoryEntry) bool { return entry.Pool != pool })
			if len(entries) == 0 && !slices.Contains(poolNames(worker), pool) {
				return noSuchPool(worker, pool)
			}
		}
		return show(cmd, output, historyReport{worker.Namespace, worker.Name, entries}, drawHistory)
	}
	return cmd
}

func drawHistory(out *screen.Screen, report historyReport) {
	out.Linef("Worker %s", screen.Bold.Paint(report.Namespace+"/"+report.Name))
	if len(report.Revisions) == 0 {
		out.Linef("It has no history.")
	}
	colors := map[actuator.Outcome]screen.Color{actuator.OutcomeInPlace: screen.Green, actuator.OutcomeHalted: screen.Red, actuator.OutcomeInProgress: screen.Yellow}
	for i, entry := range report.Revisions {
		if i == 0 || entry.Pool != report.Revisions[i-1].Pool {
			out.Linef("\n  pool %s", screen.Bold.Paint(entry.Pool))
		}
		out.Linef("  %3d  %s  %s  %s", entry.Number, entry.Revision, colors[entry.Outcome].Paint(string(entry.Outcome)), describeCourse(entry))
		drawEntry(out, entry)
	}
}

func describeCourse(entry actuator.HistoryEntry) string {
	course := "from before the history"
	if !entry.Began.IsZero() {
		course = "began " + entry.Began.UTC().Format(time.RFC3339)
		if entry.Ended.IsZero() {
			course += ", for " + age(entry.Began) + " so far"
		} else {
			course += ", took " + duration.HumanDuration(entry.Ended.Sub(entry.Began.Time))
		}
	}
	if entry.Manager != "" {
		course += ", set by " + entry.Manager
	}
	return course
}

func drawEntry(out *screen.Screen, entry actuator.HistoryEntry) {
	const indent = "         "
	for _, change := range entry.Changes {
		out.Linef("%s%s", indent, describeChange(change))
	}
	if fields := entry.Fields; len(entry.Changes) == 0 && fields.MachineType != "" {
		out.Linef("%s%s, %s", indent, fields.MachineType, fields.Software())
	}
	if halt := entry.Halt; halt != nil {
		out.Linef("%s%s %s", indent, screen.Red.Paint(fmt.Sprintf("halted at %s, %s:", halt.At.UTC().Format(time.RFC3339), halt.Reason)), halt.Message)
		out.Linef("%smachine %s, provider ID %s, node %s", indent, halt.Machine, cmp.Or(halt.ProviderID, "(none)"), cmp.Or(halt.Node, "(none)"))
		if halt.LastWord != "" {
			out.Linef("%slast word: %s", indent, halt.LastWord)
		}
	}
}
