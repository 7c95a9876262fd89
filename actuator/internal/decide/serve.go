package decide

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/observe"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/plan/validate"
	"github.com/furrow-dev/furrow/actuator/internal/secrets"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmpods"
	"github.com/furrow-dev/furrow/providers"
)

var (
	suspended = v1alpha1.Blocker{Reason: v1alpha1.BlockerSuspended, Message: "spec.suspend is true, so Furrow writes nothing", Remedy: "set it to false"}
	stopped   = v1alpha1.Blocker{Reason: v1alpha1.BlockerSuspended, Message: "machineController.stopped is true, so no VM is created or deleted", Remedy: "set it to false"}
)

// Standstill returns why a Worker's spec leaves its pools as they are, or nil.
func Standstill(worker *v1alpha1.Worker) *v1alpha1.Blocker {
	switch {
	case worker.Spec.Suspend:
		return &suspended
	case worker.Spec.MachineController.Stopped:
		return &stopped
	default:
		return nil
	}
}

// WaitingReason returns the reason of a Ready that is false for no fault.
func WaitingReason(worker *v1alpha1.Worker) string {
	switch spec := &worker.Spec; {
	case worker.DeletionTimestamp != nil:
		return v1alpha1.ReasonDeleting
	case spec.Suspend:
		return v1alpha1.ReasonSuspended
	case spec.MachineController.Stopped:
		return v1alpha1.ReasonMachineControllerStopped
	case spec.Hibernated:
		return v1alpha1.ReasonHibernating
	default:
		return v1alpha1.ReasonProgressing
	}
}

// serve plans the Secrets, the pools and MCM of a Worker that may act. A Worker that is Emptying comes here too.
func (in Input) serve(ctx context.Context, d *Decision) (err error) {
	if d.Sources, err = in.Keeper.Inspect(ctx, fleetOf(in.Seen)); err != nil {
		return err
	}
	standstill := Standstill(in.Worker)
	if standstill == nil && d.Sources.Lacking && d.State == Serving {
		standstill = &v1alpha1.Blocker{Reason: v1alpha1.BlockerSecretUnusable, Message: d.Sources.Problem.Message, Remedy: "create or correct the Secret"}
	}
	if err := in.planPools(ctx, d, standstill); err != nil {
		return err
	}
	in.reportSources(d)

	mcmRuns := in.needsMCM(d)
	if mcmRuns && standstill == nil {
		if mcmRuns, standstill, err = in.holdForOrphans(ctx, d); err != nil {
			return err
		}
	}
	if !in.Worker.Spec.Suspend {
		d.WriteCopies = true
		if err := in.install(d, mcmRuns); err != nil {
			return err
		}
	}
	if d.standstill = standstill != nil; d.standstill {
		d.Health = in.reportHealth(d)
	} else {
		d.Health = in.judgeHealth(d)
		if d.Surplus, err = in.Keeper.Surplus(ctx, in.Readers.Of(in.Source), in.secretsInUse(d.Plan)); err != nil {
			return err
		}
	}
	if !mcmRuns && in.Managed() {
		return in.awaitShutdown(ctx, d)
	}
	return nil
}

// fleetOf returns what depends on the Worker's Secrets.
func fleetOf(seen *observe.Seen) (fleet secrets.Fleet) {
	listed := map[string]bool{}
	for _, machine := range seen.Machines() {
		fleet.HasMachines = true
		if class := seen.World.Classes[machine.Spec.Class.Name]; class != nil && !listed[class.Name] && machine.MayHaveVM() {
			listed[class.Name], fleet.Classes = true, append(fleet.Classes, class)
		}
	}
	return fleet
}

// planPools plans a second time if the first plan needs user data that is too large for the cloud.
func (in Input) planPools(ctx context.Context, d *Decision, standstill *v1alpha1.Blocker) error {
	d.Plan = plan.Make(in.forPlanner(&d.Sources, standstill))
	tooLarge, err := in.Keeper.InspectSizes(ctx, &d.Sources, d.Plan.Pools)
	if tooLarge {
		d.Plan = plan.Make(in.forPlanner(&d.Sources, standstill))
	}
	d.Recheck.At(d.Plan.Recheck)
	return err
}

// reportSources stalls on what is wrong outside the pools: a Secret, or the spec of a Worker that has no pool to say so.
func (in Input) reportSources(d *Decision) {
	d.Recheck.In(d.Sources.Recheck)
	if d.State == Serving || in.deletionLacksSecret(&d.Sources) {
		d.Stall = d.Sources.Problem
	}
	if d.Sources.Checking {
		d.Wait = &effect.Problem{Reason: v1alpha1.ReasonProgressing, Message: "trying the new kubeconfig"}
	}
	if d.State == Serving && len(in.Worker.Spec.Pools) == 0 {
		if faults := validate.Worker(in.Worker, in.Backend); len(faults) > 0 {
			d.Stall = cmp.Or(d.Stall, &effect.Problem{Reason: v1alpha1.ReasonInvalidSpec, Message: faults.ToAggregate().Error()})
		}
	}
}

// needsMCM keeps MCM running until the last VM is gone. It is not woken to delete a Worker that has none.
func (in Input) needsMCM(d *Decision) bool {
	hibernated := in.Worker.Spec.Hibernated && poolsDone(d.Plan)
	offAndLeaving := d.State == Emptying && in.Installation.Replicas() == 0
	asleep := (hibernated || offAndLeaving) && len(in.Machines()) == 0
	return !asleep && !in.Worker.Spec.MachineController.Stopped
}

func poolsDone(planned *plan.Plan) bool {
	return !slices.ContainsFunc(planned.Pools, func(pool plan.Pool) bool { return !pool.Standing.Done })
}

// holdForOrphans keeps MCM from starting, and the pools as they are, until it is known that MCM would delete no serving VM.
func (in Input) holdForOrphans(ctx context.Context, d *Decision) (mcmRuns bool, standstill *v1alpha1.Blocker, _ error) {
	hold, err := in.Orphans.Check(ctx, in.Seen, &d.Sources)
	if hold == nil {
		return true, nil, err
	}
	d.Recheck.In(hold.Recheck)
	if hold.Stall != nil {
		d.Stall = hold.Stall
	} else {
		d.Wait = cmp.Or(d.Wait, &effect.Problem{Reason: v1alpha1.ReasonProgressing, Message: hold.Blocker.Message})
	}
	mcmRuns = in.Installation.Replicas() > 0
	// The cluster of a hibernated Worker may be asleep for long, and its empty pools need no MCM to follow an edit.
	if in.Worker.Spec.Hibernated && len(in.Machines()) == 0 && len(in.OwnClasses()) > 0 {
		return mcmRuns, nil, nil
	}
	d.Plan = plan.Make(in.forPlanner(&d.Sources, &hold.Blocker))
	return mcmRuns, &hold.Blocker, nil
}

// install makes a Managed MCM what it should be.
func (in Input) install(d *Decision, mcmRuns bool) error {
	// A Worker that is Emptying comes here even if someone else's objects have MCM's names.
	if _, foreign := in.Installation.Strangers(in.Worker); !in.Managed() || len(foreign) > 0 {
		return nil
	}
	driver, deployable := in.Backend.(providers.Driver)
	if digest := in.digestForMCM(&d.Sources); deployable && digest != "" {
		writes, err := in.Installation.Install(in.Worker, driver, in.Settings, digest, mcmRuns)
		d.Before = append(d.Before, writes...)
		return err
	}
	if !mcmRuns {
		d.Before = append(d.Before, in.Installation.Stop(in.Worker)...)
	}
	return nil
}

func (in Input) secretsInUse(planned *plan.Plan) []string {
	names := slices.Concat(planned.Secrets, in.secretsOfClasses())
	if in.Worker.Spec.SecretRef != nil {
		names = append(names, effect.CredentialsName(in.Worker))
	}
	if in.Worker.Spec.KubeconfigSecretRef != nil {
		names = append(names, effect.KubeconfigName(in.Worker))
	}
	return names
}

// secretsOfClasses names the Secrets that the namespace's classes refer to, whoever owns them.
func (in Input) secretsOfClasses() (names []string) {
	for _, class := range in.World.Classes {
		for _, ref := range []*corev1.SecretReference{class.SecretRef, class.CredentialsSecretRef} {
			if ref != nil {
				names = append(names, ref.Name)
			}
		}
	}
	return names
}

// awaitShutdown keeps a Worker from being Ready while a pod of an MCM that should be off is still there.
// It polls, since pods are not watched and a Deployment's status does not count a terminating one.
func (in Input) awaitShutdown(ctx context.Context, d *Decision) error {
	status := &in.Worker.Status
	wasReady := status.ObservedGeneration == in.Worker.Generation && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
	if in.Installation.Replicas() == 0 && (wasReady || !poolsDone(d.Plan)) {
		return nil
	}
	down, err := mcmpods.Stopped(ctx, in.Readers.Uncached, in.Installation.Deployment)
	if !down {
		d.Wait = cmp.Or(d.Wait, &effect.Problem{Reason: WaitingReason(in.Worker), Message: "waiting for MCM's pod to stop"})
		if !in.Worker.Spec.Suspend {
			d.Recheck.In(time.Second)
		}
	}
	return err
}
