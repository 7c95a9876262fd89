package actuator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/mcm"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/plan/validate"
	"github.com/furrow-dev/furrow/actuator/internal/secrets"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/mcmpods"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers"
)

// pass is one look at one Worker, and what follows from it.
type pass struct {
	*Actuator
	key    types.NamespacedName
	reader client.Reader
	// fresh is true if reader is uncached.
	fresh   bool
	now     time.Time
	worker  *v1alpha1.Worker
	backend providers.Backend
	memory  *memory
	keeper  *secrets.Keeper

	world        *world.World
	installation mcm.Installation
	sources      secrets.Inspection

	// claim adds the finalizer before anything else, and release removes it after everything else.
	claim, release bool
	// copies is true if the copies of credentials and kubeconfig may be written.
	copies bool
	// before and after are the writes around the pools'.
	before, after []effect.Write
	// plan is nil for a Worker that has no pools to report on.
	plan *plan.Plan
	// surplus names the Secrets to remove.
	surplus []string
	// pinned names the Secrets of others that keep the finalizer of an MCM which will not run again.
	pinned []string
	// verdict is on MCM's health.
	verdict mcm.Verdict

	// stall needs a person. Wait keeps the Worker from being Ready, whatever its pools say.
	stall, wait *effect.Problem
	recheck     time.Duration
	// planned is the status if every write succeeds.
	planned *v1alpha1.WorkerStatus
}

func (p *pass) recheckIn(wait time.Duration) {
	if wait > 0 && (p.recheck == 0 || wait < p.recheck) {
		p.recheck = wait
	}
}

func (p *pass) recheckAt(at time.Time) {
	if !at.IsZero() {
		p.recheckIn(max(-p.options.Clock.Since(at), time.Millisecond))
	}
}

func (p *pass) managed() bool {
	return p.worker.Spec.MachineController.Mode == v1alpha1.MachineControllerManaged
}

func (p *pass) decide(ctx context.Context) error {
	if p.worker.DeletionTimestamp != nil {
		return p.decideDeletion(ctx)
	}
	holder, err := p.holder(ctx)
	if err != nil {
		return err
	}
	if holder.Name != p.worker.Name {
		p.stall = &effect.Problem{Reason: v1alpha1.ReasonNamespaceTaken, Message: fmt.Sprintf(
			"Worker %s already runs in this namespace, and one MCM serves one cluster: add the pools to it, or use another namespace", holder.Name)}
		p.verdict = mcm.Verdict{Reason: v1alpha1.ReasonNotRunning, Message: "this Worker has no MCM"}
		p.recheckIn(time.Minute) // The other Worker may belong to another manager, whose events do not come here.
		return nil
	}
	if p.stall, err = p.checkRivals(ctx); err != nil || p.stall != nil {
		p.verdict = mcm.Verdict{Reason: v1alpha1.ReasonNotRunning, Message: "this Worker has no MCM"}
		return err
	}
	p.claim = !controllerutil.ContainsFinalizer(p.worker, v1alpha1.Finalizer) && !p.worker.Spec.Suspend
	if p.decideOwnership() {
		return p.decidePools(ctx)
	}
	// The emergency stop works even while nothing else is written.
	if p.worker.Spec.MachineController.Stopped && !p.worker.Spec.Suspend {
		p.before = append(p.installation.Stop(p.worker), p.before...)
	}
	if why := cmp.Or(p.stall, p.wait); len(p.world.Groups) > 0 {
		p.plan = plan.Make(p.input(&v1alpha1.Blocker{Reason: v1alpha1.BlockerSuspended, Message: why.Message}))
	}
	p.judge(false)
	return nil
}

func (p *pass) input(standstill *v1alpha1.Blocker) plan.Input {
	var recoveredAt time.Time
	if p.options.RecoveredAt != nil {
		recoveredAt = p.options.RecoveredAt()
	}
	return plan.Input{
		ServerVersion: p.lookout.Sight(p.key).Version, RecoveredAt: recoveredAt,
		Worker: p.worker, Backend: p.backend, World: p.world, Target: p.targetView(),
		UnusableUserData: p.sources.UnusableUserData, Standstill: standstill, Now: p.now,
	}
}

// decideOwnership reports whether the Worker may act: everything that it needs is its own, or free.
func (p *pass) decideOwnership() bool {
	left, foreign := p.installation.Strangers(p.worker)
	if unknown, ok := p.backend.(unknownBackend); ok {
		p.stall = &effect.Problem{Reason: v1alpha1.ReasonUnknownType, Message: unknown.Error()}
		return false
	}
	if len(foreign) > 0 {
		p.stall = &effect.Problem{Reason: v1alpha1.ReasonNameTaken, Message: fmt.Sprintf(
			"%s exists and is not Furrow's. Remove it, or create the Worker with machineController.mode External", strings.Join(foreign, ", "))}
		return false
	}
	adoption := plan.Adopt(p.input(nil), left...)
	switch {
	case adoption == nil:
		return true
	case adoption.Stall != nil:
		p.stall = adoption.Stall
	case p.worker.Spec.Suspend:
		p.wait = &effect.Problem{Reason: v1alpha1.ReasonSuspended, Message: suspended.Message}
	default:
		p.before = adoption.Writes
		p.wait = &effect.Problem{Reason: v1alpha1.ReasonProgressing, Message: "adopting MachineDeployments"}
	}
	return false
}

var (
	suspended = v1alpha1.Blocker{Reason: v1alpha1.BlockerSuspended, Message: "spec.suspend is true, so Furrow writes nothing", Remedy: "set it to false"}
	stopped   = v1alpha1.Blocker{Reason: v1alpha1.BlockerSuspended, Message: "machineController.stopped is true, so no VM is created or deleted", Remedy: "set it to false"}
)

// standstill returns why the pools must be left as they are, or nil.
func (p *pass) standstill() *v1alpha1.Blocker {
	switch {
	case p.worker.Spec.Suspend:
		return &suspended
	case p.worker.Spec.MachineController.Stopped:
		return &stopped
	case p.sources.Lacking && p.worker.DeletionTimestamp == nil:
		return &v1alpha1.Blocker{Reason: v1alpha1.BlockerSecretUnusable, Message: p.sources.Problem.Message, Remedy: "create or correct the Secret"}
	default:
		return nil
	}
}

// decidePools plans the Secrets, MCM and the pools of a Worker that may act.
func (p *pass) decidePools(ctx context.Context) (err error) {
	fleet := p.fleet()
	hasMachines := fleet.HasMachines
	if p.sources, err = p.keeper.Inspect(ctx, fleet); err != nil {
		return err
	}
	standstill := p.standstill()
	if err := p.planPools(ctx, standstill); err != nil {
		return err
	}
	p.recheckIn(p.sources.Recheck)
	deleting := p.worker.DeletionTimestamp != nil
	if !deleting || p.deletionLacksSecret() {
		p.stall = p.sources.Problem
	}
	if p.sources.Checking {
		p.wait = &effect.Problem{Reason: v1alpha1.ReasonProgressing, Message: "trying the new kubeconfig"}
	}
	p.recheckAt(p.plan.Recheck)
	if len(p.worker.Spec.Pools) == 0 && !deleting {
		if faults := validate.Worker(p.worker, p.backend); len(faults) > 0 {
			p.stall = cmp.Or(p.stall, &effect.Problem{Reason: v1alpha1.ReasonInvalidSpec, Message: faults.ToAggregate().Error()})
		}
	}

	// MCM runs until the last VM is gone, and is not woken to delete a Worker that has none.
	asleep := p.worker.Spec.Hibernated && !hasMachines && p.poolsDone() || deleting && !hasMachines && p.installation.Replicas() == 0
	on := !asleep && !p.worker.Spec.MachineController.Stopped
	if on && standstill == nil {
		if on, standstill, err = p.holdForOrphans(ctx); err != nil {
			return err
		}
	}
	if p.copies = !p.worker.Spec.Suspend; p.copies {
		if err := p.decideInstallation(on); err != nil {
			return err
		}
	}
	p.judge(standstill == nil)
	if standstill == nil {
		if p.surplus, err = p.keeper.Surplus(ctx, p.reader, p.secretsInUse()); err != nil {
			return err
		}
	}
	if !on && p.managed() {
		return p.awaitShutdown(ctx)
	}
	return nil
}

// planPools plans again if the first plan needs user data that is too large for the cloud.
func (p *pass) planPools(ctx context.Context, standstill *v1alpha1.Blocker) error {
	p.plan = plan.Make(p.input(standstill))
	tooLarge, err := p.keeper.InspectSizes(ctx, &p.sources, p.plan.Pools)
	if tooLarge {
		p.plan = plan.Make(p.input(standstill))
	}
	return err
}

func (p *pass) poolsDone() bool {
	return p.plan != nil && !slices.ContainsFunc(p.plan.Pools, func(pool plan.Pool) bool { return !pool.Standing.Done })
}

func (p *pass) decideInstallation(on bool) error {
	driver, deployable := p.backend.(providers.Driver)
	// A Worker that is being deleted comes here without having passed decideOwnership.
	_, foreign := p.installation.Strangers(p.worker)
	switch {
	case !p.managed() || len(foreign) > 0:
	case deployable && p.digestForMCM() != "":
		writes, err := p.installation.Install(p.worker, driver, mcm.Settings(p.options.MachineController), p.digestForMCM(), on)
		p.before = append(p.before, writes...)
		return err
	case !on:
		p.before = append(p.before, p.installation.Stop(p.worker)...)
	}
	return nil
}

func (p *pass) secretsInUse() []string {
	names := slices.Concat(p.plan.Secrets, p.secretsOfClasses())
	if p.worker.Spec.SecretRef != nil {
		names = append(names, effect.CredentialsName(p.worker))
	}
	if p.worker.Spec.KubeconfigSecretRef != nil {
		names = append(names, effect.KubeconfigName(p.worker))
	}
	return names
}

// secretsOfClasses names the Secrets that the namespace's classes refer to, whoever owns them.
func (p *pass) secretsOfClasses() (names []string) {
	for _, class := range p.world.Classes {
		for _, ref := range []*corev1.SecretReference{class.SecretRef, class.CredentialsSecretRef} {
			if ref != nil {
				names = append(names, ref.Name)
			}
		}
	}
	return names
}

// awaitShutdown keeps a Worker from being Ready while a pod of an MCM that should be off is still there.
// Pods are not watched, and a Deployment's status does not count a terminating one.
func (p *pass) awaitShutdown(ctx context.Context) error {
	if p.installation.Replicas() == 0 && (p.wasReady() || !p.poolsDone()) {
		return nil
	}
	down, err := mcmpods.Stopped(ctx, p.options.Fresh, p.installation.Deployment)
	if !down {
		p.wait = cmp.Or(p.wait, &effect.Problem{Reason: p.waitingReason(), Message: "waiting for MCM's pod to stop"})
		if !p.worker.Spec.Suspend {
			p.recheckIn(time.Second)
		}
	}
	return err
}
