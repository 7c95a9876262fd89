package actuator

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/mcm"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

func (p *pass) stuckAfter() time.Duration {
	return p.worker.Spec.MachineController.StuckAfter.Or(v1alpha1.DefaultStuckAfter)
}

// leaseWait is how long a new pod may do nothing though it is well. An External MCM's flags are not known.
func (p *pass) leaseWait() time.Duration {
	if p.managed() {
		return mcm.LeaseWait
	}
	return 0
}

// judge forms the verdict on MCM's health. Without mayAct, it only reports.
func (p *pass) judge(mayAct bool) {
	watchdog, ledger := &p.memory.watchdog, mcm.LedgerOf(p.worker)
	work := mcm.Waiting(p.world.Groups)
	if p.plan != nil {
		work = append(work, mcm.Unapplied(p.plan.Unapplied)...)
	}
	// Uncached reads run ahead of the cache, which would then look like progress.
	if !p.fresh {
		watchdog.Observe(work, p.now)
	}
	if recoveredAt := p.options.RecoveredAt; recoveredAt != nil {
		watchdog.Excuse(recoveredAt())
	}
	if view := p.targets.View(p.key); view.Error != "" {
		watchdog.Excuse(p.now.Add(mcm.Recovery))
	}
	name := p.worker.Spec.MachineController.DeploymentName
	p.verdict = mcm.Verdict{Reason: v1alpha1.ReasonNotRunning, Message: "Deployment " + name + " has no ready pod", Ledger: ledger}
	switch {
	case p.installation.Deployment == nil:
		p.verdict.Message = "Deployment " + name + " does not exist"
	case p.installation.Replicas() == 0:
		p.verdict.Reason, p.verdict.Message = v1alpha1.ReasonScaledToZero, "Deployment "+name+" has no replicas"
	}
	if !p.installation.Running() {
		watchdog.Excuse(p.now)
		p.memory.wasDown = true
		return
	}
	if p.memory.wasDown {
		watchdog.Excuse(p.now.Add(p.leaseWait()))
		p.memory.wasDown = false
	}
	p.verdict = watchdog.Judge(work, ledger, p.stuckAfter(), p.now)
	p.recheckAt(p.verdict.Recheck)
	if culprit := p.verdict.Culprit; culprit != nil && !watchdog.Confirms(work, culprit.Process) {
		watchdog.Excuse(p.now) // It is the cache that is stuck.
		p.verdict = watchdog.Judge(work, ledger, p.stuckAfter(), p.now)
	}
	if !mayAct {
		p.verdict.Culprit, p.verdict.Ledger = nil, ledger
	}
}

func (p *pass) ledgerChanges() bool {
	return p.verdict.Reason != "" && p.plan != nil && p.verdict.Ledger != mcm.LedgerOf(p.worker)
}

// supervise restarts a stuck MCM. The record comes first, so that a crash cannot lift the limit.
func (p *pass) supervise(ctx context.Context) error {
	culprit := p.verdict.Culprit
	// MCM hangs, through no fault of its own, while the target does not answer.
	if culprit == nil || p.sources.KubeconfigDigest != "" && p.targets.View(p.key).Version == "" {
		if p.ledgerChanges() {
			return p.editWorker(ctx, func(w *v1alpha1.Worker) { p.verdict.Ledger.Store(&w.ObjectMeta) })
		}
		return nil
	}
	pods, err := p.installation.Pods(ctx, p.options.Fresh)
	if err != nil {
		return err
	}
	// The time is cut to seconds, so the pod may be a second younger than it seems.
	if started := mcm.LastStart(pods).Add(time.Second + p.leaseWait()); len(pods) == 0 || p.now.Sub(started) < p.stuckAfter() {
		p.memory.watchdog.Excuse(started)
		p.recheckIn(time.Second)
		return nil
	}
	ledger := mcm.Ledger{Count: p.verdict.Ledger.Count + 1, Last: metav1.NewTime(p.now), Process: culprit.Process}
	if err := p.editWorker(ctx, func(w *v1alpha1.Worker) { ledger.Store(&w.ObjectMeta) }); err != nil {
		return err
	}
	p.memory.watchdog.Excuse(p.now)
	for i := range pods {
		if err := p.options.Client.Delete(ctx, &pods[i], client.Preconditions{UID: &pods[i].UID}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("restarting MCM: %w", err)
		}
	}
	restartsTotal.WithLabelValues(p.key.Namespace, p.key.Name).Inc()
	p.event(ctx, effect.Event{
		Warning: true, Reason: "MachineControllerRestarted",
		Message: fmt.Sprintf("Restarted MCM (%d of %d), which was stuck: %s", ledger.Count, mcm.MaxRestarts, p.verdict.Message),
	})
	return nil
}
