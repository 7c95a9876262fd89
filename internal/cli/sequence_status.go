package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/cli/screen"
	"github.com/furrow-dev/furrow/internal/sequence"
)

// workersShown bounds the Workers that are drawn for one stage.
const workersShown = 10

func (o *statusOptions) runForSequence(cmd *cobra.Command, name string) error {
	c, err := o.connect(cmd)
	if err != nil {
		return err
	}
	var last []byte
	err = c.followSequence(cmd.Context(), cmd, name, func(report sequenceReport) (bool, error) {
		shown, err := screen.JSON(report)
		if err != nil || bytes.Equal(last, shown) {
			return false, err
		}
		last = shown
		return !o.watch, o.printSequence(cmd, report)
	})
	if o.watch && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (o *statusOptions) printSequence(cmd *cobra.Command, report sequenceReport) error {
	if o.output != "" {
		o.separate(cmd)
		return encode(cmd, o.output, report)
	}
	out := screen.New(cmd.OutOrStdout())
	drawSequence(out, report)
	return o.flush(out)
}

func drawSequence(out *screen.Screen, report sequenceReport) {
	out.Linef("Sequence %s  %s  %s", screen.Bold.Paint(report.Name), headline(report.Conditions, report.current()), describeWorkers(report.WorkerCounts))
	note := stem("", len(report.Stages) == 0)
	if ready := condition(report.Conditions, v1alpha1.ConditionReady); !report.current() {
		out.Linef("%s%s", note, unobservedMessage(report.Generation))
	} else if !isTrue(ready) && ready.Reason != v1alpha1.ReasonRolling {
		out.Linef("%s%s", note, ready.Message)
	}
	if len(report.Unplaced) > 0 {
		out.Linef("%s%s %s", note, screen.Yellow.Paint("In no stage:"), abridged(namesOf(report.Unplaced)))
	}
	width := 0
	for _, stage := range report.Stages {
		width = max(width, len(stage.Name))
	}
	for i, stage := range report.Stages {
		last := i == len(report.Stages)-1
		out.Linef("%sstage %s  %s %s", branch("", last), screen.Bold.Paint(fmt.Sprintf("%-*s", width, stage.Name)), stageBar(stage.WorkerCounts), describeWorkers(stage.WorkerCounts))
		drawStage(out, stem("", last), stage, report.Software)
	}
}

func drawStage(out *screen.Screen, indent string, stage stageReport, software []v1alpha1.SoftwareStatus) {
	pending := stage.pending()
	for _, known := range software {
		if trial := sequence.TrialIn(known, stage.Name); trial.State == v1alpha1.TrialSoaking && trial.Until != nil {
			out.Linef("%s%s soaks until %s", stem(indent, len(pending) == 0), known.Software, trial.Until.UTC().Format(time.RFC3339))
		}
	}
	colors := map[sequence.Standing]screen.Color{sequence.Halted: screen.Red, sequence.Rolling: screen.Yellow, sequence.Waiting: screen.Faint}
	for i, member := range pending[:min(len(pending), workersShown)] {
		out.Linef("%s%s  %s", branch(indent, i == len(pending)-1), member, colors[member.Standing].Paint(string(member.Standing)))
	}
	if hidden := len(pending) - workersShown; hidden > 0 {
		out.Linef("%s%d more: -o json lists them", branch(indent, true), hidden)
	}
}

// stageBar draws the Workers as bar draws machines. Nobody waits for an inactive one.
func stageBar(counts v1alpha1.WorkerCounts) string {
	active := counts.Workers - counts.Inactive
	return bar(v1alpha1.Counts{Desired: active, UpToDate: counts.UpToDate, Outdated: active - counts.UpToDate})
}

func describeWorkers(counts v1alpha1.WorkerCounts) string {
	parts := []string{fmt.Sprintf("%d/%d up to date", counts.UpToDate, counts.Workers-counts.Inactive)}
	for _, other := range []struct {
		count int32
		state string
	}{{counts.Halted, "halted"}, {counts.Rolling, "rolling"}, {counts.Waiting, "waiting"}, {counts.Inactive, "inactive"}} {
		if other.count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", other.count, other.state))
		}
	}
	return strings.Join(parts, ", ")
}

func namesOf(members []memberReport) (names []string) {
	for _, member := range members {
		names = append(names, member.String())
	}
	return names
}
