package actuator

import (
	"context"
	"slices"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/decide"
	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/actuator/internal/status"
)

const (
	// noteDelay keeps the notes of groups that come up together out of Ready's way.
	noteDelay = time.Second
	// largeWorker is the number of machines from which an uncached pass takes longer than skewDelay.
	largeWorker = 500
	// skewDelay outlasts the moment by which the cache of one kind trails that of another.
	skewDelay = 250 * time.Millisecond
)

// needsConfirmation reports whether the pass would do anything that a stale cache could make wrong.
func (p *pass) needsConfirmation(ctx context.Context) bool {
	was := &p.seen.Worker.Status
	newVerdict := status.Urgent(was, p.planned) || p.statusWait() <= 0 && status.VerdictsDiffer(was, p.planned)
	return newVerdict || p.decision.Plan != nil && p.decision.Plan.NeedsConfirmation() || p.writesBesidePools(ctx) ||
		!status.VerdictsDiffer(was, p.planned) && len(p.historyWrites(ctx)) > 0
}

func (p *pass) writesBesidePools(ctx context.Context) bool {
	d := p.decision
	return d.Finalizer != decide.KeepFinalizer || len(d.Before)+len(d.After)+len(d.Surplus) > 0 || d.WriteCopies && d.Sources.Pending() ||
		d.Health.Culprit != nil || p.restartsChange() || p.userDataDue(ctx)
}

func (p *pass) userDataDue(ctx context.Context) bool {
	return slices.ContainsFunc(p.decision.Pools(), func(pool plan.Pool) bool {
		return slices.ContainsFunc(pool.UserData, func(data effect.UserData) bool { return p.keeper.UserDataDue(ctx, data) })
	})
}

// lasting is the clock of a state that counts only once it has lasted.
type lasting struct{ since time.Time }

// remaining returns how much longer the state has to last. It starts afresh after any break.
func (l *lasting) remaining(isTrue bool, now time.Time, delay time.Duration) time.Duration {
	if !isTrue {
		l.since = time.Time{}
		return 0
	}
	if l.since.IsZero() {
		l.since = now
	}
	return max(delay-now.Sub(l.since), 0)
}

// deferNotes takes the notes out of the plan while they can wait. The pass that reports Ready leaves them
// to the next one, which queues behind the other Workers that wait for their turn.
func (p *pass) deferNotes() {
	hasNotes := p.decision.Plan != nil && p.decision.Plan.HasNotes()
	wait := p.memory.notes.remaining(hasNotes, p.seen.Now, noteDelay)
	switch ready := status.IsReady(p.planned); {
	case hasNotes && ready && !status.IsReady(&p.seen.Worker.Status):
		wait = time.Millisecond
	case ready || wait == 0:
		return
	}
	p.decision.Plan.DropNotes()
	p.decision.Recheck.In(wait)
}

// hesitation returns how long a large Worker waits before it confirms a plan. In a fast roll, sets and
// machines disagree in the cache every so often, and each time would cost a list of all the machines.
func (p *pass) hesitation(confirm bool) time.Duration {
	doubtful := confirm && !status.VerdictsDiffer(&p.seen.Worker.Status, p.planned) && p.seen.World.Size() >= largeWorker
	return p.memory.doubt.remaining(doubtful, p.seen.Now, skewDelay)
}
