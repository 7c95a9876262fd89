package actuator

import (
	"context"
	"slices"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan"
)

const (
	// noteDelay lets the notes of groups that come up together share one uncached pass, and keeps them out of Ready's way.
	noteDelay = time.Second
	// largeWorker is the number of machines from which an uncached pass takes longer than skewDelay.
	largeWorker = 500
	// skewDelay outlasts the moment by which the cache of one kind trails that of another.
	skewDelay = 250 * time.Millisecond
)

// needsConfirmation reports whether the pass would do anything that a stale cache could make wrong.
func (p *pass) needsConfirmation(ctx context.Context) bool {
	was := &p.worker.Status
	newVerdict := urgent(was, p.planned) || p.statusWait() <= 0 && verdictsDiffer(was, p.planned)
	return newVerdict || p.plan != nil && p.plan.NeedsConfirmation() || p.writesBesidePools(ctx)
}

func (p *pass) writesBesidePools(ctx context.Context) bool {
	return p.claim || p.release || len(p.before)+len(p.after)+len(p.surplus) > 0 || p.copies && p.sources.Pending() ||
		p.verdict.Culprit != nil || p.ledgerChanges() || p.userDataDue(ctx)
}

func (p *pass) userDataDue(ctx context.Context) bool {
	return p.plan != nil && slices.ContainsFunc(p.plan.Pools, func(pool plan.Pool) bool {
		return slices.ContainsFunc(pool.UserData, func(data effect.UserData) bool { return p.keeper.UserDataDue(ctx, data) })
	})
}

// lasting is the clock of a state that counts only once it has lasted.
type lasting struct{ since time.Time }

// remaining returns how much longer the state has to hold. It starts afresh after any break.
func (l *lasting) remaining(holds bool, now time.Time, delay time.Duration) time.Duration {
	if !holds {
		l.since = time.Time{}
		return 0
	}
	if l.since.IsZero() {
		l.since = now
	}
	return max(delay-now.Sub(l.since), 0)
}

// deferNotes takes the notes out of the plan while they can wait.
func (p *pass) deferNotes() {
	if wait := p.memory.notes.remaining(p.plan != nil && p.plan.HasNotes(), p.now, noteDelay); wait > 0 && !isReady(p.planned) {
		p.plan.DropNotes()
		p.recheckIn(wait)
	}
}

// hesitation returns how long a large Worker waits before it confirms a plan. In a fast roll, sets and
// machines disagree in the cache every so often, and each time would cost a list of all the machines.
func (p *pass) hesitation(confirm bool) time.Duration {
	doubtful := confirm && !verdictsDiffer(&p.worker.Status, p.planned) && len(p.machines()) >= largeWorker
	return p.memory.doubt.remaining(doubtful, p.now, skewDelay)
}
