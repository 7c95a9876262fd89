// Package decide names a Worker's state, and says what one pass should do about it. It may read, and writes
// nothing. The pools are left to the planner; this package decides on MCM, the autoscaler, the Secrets and the finalizer.
package decide

import (
	"cmp"
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/furrow-dev/furrow/actuator/internal/autoscaler"
	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/mcm"
	"github.com/furrow-dev/furrow/actuator/internal/observe"
	"github.com/furrow-dev/furrow/actuator/internal/orphans"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/secrets"
	"github.com/furrow-dev/furrow/actuator/internal/supervise"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sequence"
)

// Input is what a decision rests on.
type Input struct {
	*observe.Seen
	// UnknownType is set if the manager has no backend of the Worker's type.
	UnknownType error
	// Target holds the answers to the last pass's questions, and ServerVersion is that cluster's version.
	Target        target.View
	ServerVersion string
	// Sequence is the RolloutSequence that the Worker names, if it names one.
	Sequence sequence.View
	// RecoveredAt is when MCM can be expected to work again after the API server's last outage.
	RecoveredAt        time.Time
	Settings           mcm.Settings
	AutoscalerSettings autoscaler.Settings

	Readers    observe.Readers
	Keeper     *secrets.Keeper
	Orphans    orphans.Checker
	Supervisor *supervise.Supervisor
}

// Finalizer says what becomes of Furrow's finalizer on the Worker.
type Finalizer int

const (
	// KeepFinalizer leaves it as it is, present or not.
	KeepFinalizer Finalizer = iota
	// AddFinalizer comes before every other write.
	AddFinalizer
	// DropFinalizer comes after every other write, and lets the Worker go.
	DropFinalizer
)

// Decision is what a pass writes, in the order of these fields, and what it then reports.
type Decision struct {
	State     State
	Finalizer Finalizer
	// Sources are the Worker's Secrets. Their copies are written only if WriteCopies is true.
	Sources     secrets.Inspection
	WriteCopies bool
	Before      []effect.Write
	// Plan is nil for a Worker that has no pools to report on.
	Plan  *plan.Plan
	After []effect.Write
	// Surplus names the copies of Secrets to remove.
	Surplus []string
	// Pinned names the Secrets of others that keep the finalizer of an MCM which will not run again.
	Pinned []string

	Health mcm.Health
	// Autoscaler is the health of a Managed one, and nil for any other.
	Autoscaler *effect.Problem
	// Stall needs a person. Wait keeps the Worker from being Ready, whatever its pools say.
	Stall, Wait *effect.Problem
	Recheck     effect.Timer

	// standstill is true if the plan of a Worker that may act only reports.
	standstill bool
}

// Pools returns the plan's pools, if there is a plan.
func (d *Decision) Pools() []plan.Pool {
	if d.Plan == nil {
		return nil
	}
	return d.Plan.Pools
}

// Make decides one pass.
func Make(ctx context.Context, in Input) (*Decision, error) {
	found, err := in.classify(ctx)
	if err != nil {
		return nil, err
	}
	d := &Decision{State: found.state}
	if in.Deleting() {
		d.Wait = &effect.Problem{Reason: v1alpha1.ReasonDeleting}
		d.Health = in.reportHealth(d)
	} else if d.State != Displaced && !in.Worker.Spec.Suspend && !controllerutil.ContainsFinalizer(in.Worker, v1alpha1.Finalizer) {
		d.Finalizer = AddFinalizer
	}
	switch d.State {
	case Displaced:
		d.Stall, d.Health = &found.rivalry.Problem, mcm.Health{Reason: v1alpha1.ReasonNotRunning, Message: "this Worker has no MCM"}
		d.Recheck.In(found.rivalry.Recheck)
	case Refused:
		d.Stall = found.refusal
		in.standBy(d)
	case Adopting:
		if in.Worker.Spec.Suspend {
			d.Wait = &effect.Problem{Reason: v1alpha1.ReasonSuspended, Message: suspended.Message}
		} else {
			d.Before, d.Wait = found.adoption, &effect.Problem{Reason: v1alpha1.ReasonProgressing, Message: "adopting MachineDeployments"}
		}
		in.standBy(d)
	case Serving:
		err = in.serve(ctx, d)
	case Stranded:
		err = in.strand(ctx, d)
	case Orphaning:
		d.Finalizer = DropFinalizer
	case Emptying:
		err = in.empty(ctx, d)
	case Uninstalling:
		err = in.uninstall(ctx, d)
	}
	if err != nil {
		return nil, err
	}
	return d, in.runAutoscaler(ctx, d)
}

// standBy reports on the pools of a Worker that may not act.
func (in Input) standBy(d *Decision) {
	// The emergency stop works even while nothing else is written.
	if in.Worker.Spec.MachineController.Stopped && !in.Worker.Spec.Suspend {
		d.Before = append(in.Installation.Stop(in.Worker), d.Before...)
	}
	if why := cmp.Or(d.Stall, d.Wait); len(in.World.Groups) > 0 {
		d.Plan = plan.Make(in.forPlanner(nil, &v1alpha1.Blocker{Reason: v1alpha1.BlockerSuspended, Message: why.Message}))
	}
	d.Health = in.reportHealth(d)
}

// forPlanner returns the planner's input. Sources is nil for a Worker whose Secrets were not inspected.
func (in Input) forPlanner(sources *secrets.Inspection, standstill *v1alpha1.Blocker) plan.Input {
	sources = cmp.Or(sources, &secrets.Inspection{})
	return plan.Input{
		Worker: in.Worker, Backend: in.Backend, World: in.World, Now: in.Now, Standstill: standstill, Sequence: in.Sequence,
		Target: in.targetView(sources), ServerVersion: in.ServerVersion, RecoveredAt: in.RecoveredAt, UnusableUserData: sources.UnusableUserData,
	}
}

// judgeHealth judges MCM, and may ask for its restart.
func (in Input) judgeHealth(d *Decision) mcm.Health {
	in.Supervisor.Excuse(in.RecoveredAt)
	// MCM hangs, through no fault of its own, while the target does not answer.
	if in.Target.Error != "" {
		in.Supervisor.Excuse(in.Now.Add(mcm.Recovery))
	}
	if in.Managed() {
		in.Supervisor.ExcuseRenewal(d.Sources.Renewed)
	}
	var unapplied []string
	if d.Plan != nil {
		unapplied = d.Plan.Unapplied
	}
	health := in.Supervisor.Judge(in.Seen, unapplied)
	d.Recheck.At(health.Recheck)
	return health
}

// reportHealth judges MCM for status alone: it asks for no restart, and leaves their record as it is.
func (in Input) reportHealth(d *Decision) mcm.Health {
	health := in.judgeHealth(d)
	health.Culprit, health.Restarts = nil, mcm.RestartsOf(in.Worker)
	return health
}
