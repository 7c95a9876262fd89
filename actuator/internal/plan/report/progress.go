package report

import (
	"github.com/furrow-dev/furrow/actuator/internal/plan/classes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Progress is how a pool's wanted revision fares, as the history records it.
type Progress struct {
	// Fields are the revision's inputs, with all the pool's NoExecute taints.
	Fields  revision.Inputs
	Outcome revision.Outcome
	// Halt is set for the outcome Halted.
	Halt *revision.Evidence
	// From is the revision that the roll has left, if there is one.
	From string
	// Left returns the inputs of that revision, if they are known.
	Left func() (revision.Inputs, bool)
}

// ProgressOf returns nil for a pool that the spec no longer has.
func ProgressOf(p *draft.Pool, standing Standing, counts v1alpha1.Counts) *Progress {
	if p.Spec == nil {
		return nil
	}
	progress := &Progress{Fields: p.Inputs, Outcome: revision.InProgress, From: p.From, Left: func() (revision.Inputs, bool) { return classes.Left(p) }}
	progress.Fields.NoExecute = classes.NoExecuteOf(p.Spec)
	// A pool that an autoscaler keeps busy may seldom be done, though its roll is long over.
	whole := standing.Done || !p.InRoll && counts.Desired > 0 && counts.UpToDate >= counts.Desired
	switch {
	case p.Halt != nil:
		progress.Outcome, progress.Halt = revision.Halted, evidenceOf(p)
	case p.Mode() != draft.ModeActive || !whole:
	case counts.Desired == 0, p.Spec.Rollout.Mode == v1alpha1.RolloutOnTrigger && classes.MachinesDiffer(p) != classes.Alike:
		progress.Outcome = revision.NewMachinesOnly
	default:
		progress.Outcome = revision.InPlace
	}
	return progress
}

// evidenceOf copies what is known of the machine that halted a roll, since it will not stay for long.
func evidenceOf(p *draft.Pool) *revision.Evidence {
	cause := p.Halt.Blocker
	evidence := &revision.Evidence{At: cause.Since, Reason: cause.Reason, Message: cause.Message, Machine: cause.Machine}
	for _, m := range machinesOf(p) {
		if m.Name != cause.Machine {
			continue
		}
		evidence.ProviderID, evidence.Node, evidence.LastWord = m.Spec.ProviderID, m.Node(), text.Shorten(m.LastWord())
		if m.Dark() {
			evidence.LastWord = text.Shorten(m.NodeReady().Reason + ": " + m.NodeReady().Message)
		}
	}
	return evidence
}
