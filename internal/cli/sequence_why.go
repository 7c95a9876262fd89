package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/cli/screen"
	"github.com/furrow-dev/furrow/internal/sequence"
)

type sequenceWhy struct {
	Name string `json:"name"`
	// Ready is true only if no Worker of a stage has a roll due.
	Ready bool           `json:"ready"`
	Waits []sequenceWait `json:"waits"`

	headline screen.Painted
}

// sequenceWait is one wait, with all the Workers of a stage that have it. One of the whole sequence has neither.
type sequenceWait struct {
	Stage   string   `json:"stage,omitempty"`
	Workers []string `json:"workers,omitempty"`
	wait    `json:",inline"`
}

func whySequence(cmd *cobra.Command, c *cluster, name string, output format) error {
	return c.followSequence(cmd.Context(), cmd, name, func(report sequenceReport) (bool, error) {
		return true, show(cmd, output, explainSequence(report), drawSequenceWhy)
	})
}

func explainSequence(report sequenceReport) sequenceWhy {
	why := sequenceWhy{Name: report.Name, Ready: report.done(), Waits: []sequenceWait{}, headline: headline(report.Conditions, report.current())}
	switch ready := condition(report.Conditions, v1alpha1.ConditionReady); {
	case !report.current():
		why.Waits = append(why.Waits, sequenceWait{wait: wait{
			Reason: reasonUnobserved, Message: unobservedMessage(report.Generation), Remedy: "if this lasts, check that a manager runs with --rollout-sequences=Grant",
		}})
	case isStalled(report.Conditions) || ready.Reason == v1alpha1.ReasonPaused:
		why.Waits = append(why.Waits, sequenceWait{wait: wait{Reason: ready.Reason, Since: ready.LastTransitionTime, Message: ready.Message}})
	}
	for _, stage := range report.Stages {
		why.add(stage.Name, stage.pending())
	}
	why.add("", stageReport{Members: report.Unplaced}.pending())
	return why
}

// add gives the most pressing wait of each Worker, and each wait once.
func (why *sequenceWhy) add(stage string, members []memberReport) {
	for _, member := range members {
		waits := explain(member.worker).Waits
		if len(waits) == 0 {
			continue
		}
		first := waits[0]
		if i := slices.IndexFunc(why.Waits, func(w sequenceWait) bool { return w.Workers != nil && w.Stage == stage && w.Message == first.Message }); i >= 0 {
			why.Waits[i].Workers = append(why.Waits[i].Workers, member.String())
			continue
		}
		if first.Reason == string(v1alpha1.BlockerWaitingForSequence) {
			first.Pool = "" // Others share this wait, whatever their pools are called.
		} else if member.Standing != sequence.Waiting || first.Command == "" {
			first.Command = fmt.Sprintf("furrow why %s -n %s", member.Name, member.Namespace)
		}
		why.Waits = append(why.Waits, sequenceWait{Stage: stage, Workers: []string{member.String()}, wait: first})
	}
}

func drawSequenceWhy(out *screen.Screen, why sequenceWhy) {
	out.Linef("Sequence %s  %s", screen.Bold.Paint(why.Name), why.headline)
	if len(why.Waits) == 0 {
		out.Linef("It waits for nothing.")
	}
	for _, w := range why.Waits {
		drawWait(out, screen.Yellow, w.wait)
		if w.Stage != "" {
			out.Linef("  In stage %s: %s", w.Stage, abridged(w.Workers))
		} else if w.Workers != nil {
			out.Linef("  In no stage: %s", abridged(w.Workers))
		}
	}
}
