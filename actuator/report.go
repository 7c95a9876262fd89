package actuator

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/furrow-dev/furrow/actuator/internal/status"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// statusInterval spaces the writes that are not urgent.
const statusInterval = time.Second

// report writes the status if it has changed, and marks its transitions with Events.
func (p *pass) report(ctx context.Context, next *v1alpha1.WorkerStatus) error {
	before := p.seen.Worker.Status
	if equality.Semantic.DeepEqual(&before, next) {
		return nil
	}
	if wait := p.statusWait(); wait > 0 && !status.Urgent(&before, next) {
		p.decision.Recheck.In(wait)
		return nil
	}
	updated := p.seen.Worker.DeepCopy()
	updated.Status = *next
	if err := p.options.Client.Status().Update(ctx, updated); err != nil {
		return fmt.Errorf("writing status: %w", err)
	}
	p.seen.Worker.ResourceVersion, p.seen.Worker.Status, p.memory.statusWritten = updated.ResourceVersion, *next, p.options.Clock.Now()
	observeRolls(before.Pools, next.Pools, p.seen.Now)
	for _, event := range status.Transitions(before.Conditions, next.Conditions) {
		p.event(ctx, event)
	}
	return nil
}

// statusWait counts from the start of the pass, so that deciding to confirm a status and to write it cannot disagree.
func (p *pass) statusWait() time.Duration {
	return statusInterval - p.seen.Now.Sub(p.memory.statusWritten)
}
