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

// restartsChange reports whether the stored record of MCM's restarts is out of date.
func (p *pass) restartsChange() bool {
	return p.decision.Plan != nil && p.decision.Health.Restarts != mcm.RestartsOf(p.seen.Worker)
}

func (p *pass) storeRestarts(ctx context.Context, restarts mcm.Restarts) error {
	return p.editWorker(ctx, func(w *v1alpha1.Worker) { restarts.Store(&w.ObjectMeta) })
}

// restartMCM deletes the pods of a stuck MCM, and keeps the record of such restarts.
func (p *pass) restartMCM(ctx context.Context) error {
	health, supervisor := p.decision.Health, &p.memory.supervisor
	// MCM hangs, through no fault of its own, while the target does not answer.
	targetUnheard := p.decision.Sources.KubeconfigDigest != "" && p.targets.View(p.key).Version == ""
	if health.Culprit == nil || targetUnheard {
		if p.restartsChange() {
			return p.storeRestarts(ctx, health.Restarts)
		}
		return nil
	}
	pods, err := p.seen.Installation.Pods(ctx, p.options.Fresh)
	if err != nil {
		return err
	}
	if !supervisor.HadItsChance(p.seen, pods) {
		p.decision.Recheck.In(time.Second)
		return nil
	}
	// The record comes first, so that a crash cannot lift the limit.
	restarts := mcm.Restarts{Count: health.Restarts.Count + 1, Last: metav1.NewTime(p.seen.Now), Process: health.Culprit.Process}
	if err := p.storeRestarts(ctx, restarts); err != nil {
		return err
	}
	supervisor.Excuse(p.seen.Now)
	for i := range pods {
		if err := p.options.Client.Delete(ctx, &pods[i], client.Preconditions{UID: &pods[i].UID}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("restarting MCM: %w", err)
		}
	}
	restartsTotal.WithLabelValues(p.key.Namespace, p.key.Name).Inc()
	p.event(ctx, effect.Event{
		Warning: true, Reason: "MachineControllerRestarted",
		Message: fmt.Sprintf("Restarted MCM (%d of %d), which was stuck: %s", restarts.Count, mcm.MaxRestarts, health.Message),
	})
	return nil
}
