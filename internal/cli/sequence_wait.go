package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sequence"
)

func (w *waiter) followSequence(ctx context.Context, cmd *cobra.Command, c *cluster, tell func(progress, bool, error) (bool, error)) error {
	if err := refuseForSequence(cmd, "pool"); err != nil {
		return err
	}
	return c.followSequence(ctx, cmd, w.name, func(report sequenceReport) (bool, error) { return tell(judgeSequence(report)) })
}

// judgeSequence says where the wait for a sequence stands. An error ends it.
func judgeSequence(report sequenceReport) (_ progress, done bool, _ error) {
	ready, summary := condition(report.Conditions, v1alpha1.ConditionReady), stageBar(report.WorkerCounts)+" "+describeWorkers(report.WorkerCounts)
	switch {
	case !report.current():
		return progress{summary: unobservedMessage(report.Generation)}, false, nil
	case isStalled(report.Conditions) && report.stallStands(ready.Reason):
		return progress{}, true, errors.Join(fmt.Errorf("the sequence %s is stalled, %s: %s", report.Name, ready.Reason, ready.Message), seeSequenceWhy(report.Name))
	case report.done():
		summary = fmt.Sprintf("Sequence %s is Ready, with %s up to date", report.Name, counted(report.UpToDate, "Worker"))
		if len(report.Unplaced) > 0 {
			summary += fmt.Sprintf("; it leaves out %s in no stage", counted(len(report.Unplaced), "Worker"))
		}
		return progress{summary: summary}, true, nil
	case isTrue(ready) || ready.Reason == v1alpha1.ReasonRolling:
		return progress{summary: summary}, false, nil
	default:
		return progress{summary, ready.Message}, false, nil
	}
}

// stallStands checks the sequence's stall against the Workers, since mending one raises no generation of the sequence.
func (r sequenceReport) stallStands(reason string) bool {
	switch reason {
	case v1alpha1.ReasonHalted:
		return r.haltStands()
	case v1alpha1.ReasonWorkerStalled:
		var pending []*v1alpha1.Worker
		for _, stage := range r.Stages {
			for _, member := range stage.pending() {
				pending = append(pending, member.worker)
			}
		}
		return sequence.FirstStall(pending) != ""
	default:
		return true
	}
}

func (r sequenceReport) haltStands() bool {
	return slices.ContainsFunc(r.Software, func(known v1alpha1.SoftwareStatus) bool {
		due := false
		for _, stage := range r.Stages {
			for _, member := range stage.pending() {
				for _, pool := range member.worker.Spec.Pools {
					status := poolStatus(member.worker, pool.Name)
					if known.Halt == nil || status == nil || status.Sequence == nil || v1alpha1.SoftwareOf(pool.MachineImage, pool.KubernetesVersion) != known.Software {
						continue
					}
					answered := status.Sequence.State != v1alpha1.SequenceHalted || retried(member.worker, status) || !observed(member.worker)
					if answered && sequence.NameOf(member.worker) == known.Halt.Worker && pool.Name == known.Halt.Pool {
						return false
					}
					due = due || observed(member.worker) && status.Sequence.State != v1alpha1.SequenceSettled && status.Sequence.State != v1alpha1.SequenceReturning
				}
			}
		}
		return due
	})
}

func seeSequenceWhy(name string) error {
	return fmt.Errorf("See: furrow why sequence/%s", name) //nolint:staticcheck // It is printed as a line of its own.
}
