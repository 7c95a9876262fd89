package actuator

import (
	"context"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/decide"
	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/history"
	"github.com/furrow-dev/furrow/actuator/internal/observe"
)

const (
	// historyTimeout bounds what a slow write of the history can cost a roll.
	historyTimeout = 10 * time.Second
	// historyPatience is the number of failures in a row that are worth an Event.
	historyPatience = 4
	// historyDoublings lets the wait after a failure grow to about a minute.
	historyDoublings = 8
)

// historyWrites returns what the history lacks. It reads the history only if the pools have moved on since it was last found complete.
func (p *pass) historyWrites(ctx context.Context) []effect.Write {
	if p.decision.State != decide.Serving || p.seen.Worker.Spec.Suspend {
		return nil
	}
	now := history.Present{Worker: p.seen.Worker, Pools: p.decision.Pools(), Now: p.seen.Now}
	if p.memory.history.Covers(now) {
		return nil
	}
	if retry := p.memory.history.RetryAt; retry.After(p.seen.Now) {
		p.decision.Recheck.At(retry)
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, historyTimeout)
	defer cancel()
	entries, err := history.Read(ctx, p.options.Fresh, p.seen.Worker)
	if err != nil {
		p.historyFailed(ctx, err)
		return nil
	}
	writes, complete := history.Update(entries, now)
	if p.completeHistory = complete; len(writes) == 0 {
		p.memory.history = complete
	}
	return writes
}

// recordHistory comes before the status that ends a roll, so whoever has waited for a roll finds it in the history. It fails no pass.
func (p *pass) recordHistory(ctx context.Context) {
	// A cache may show an earlier spec again, and it leaves out who has set the fields.
	if p.seen.Source != observe.FromAPIServer {
		return
	}
	writes := p.historyWrites(ctx)
	if len(writes) == 0 {
		return
	}
	limited, cancel := context.WithTimeout(ctx, historyTimeout)
	defer cancel()
	if err := p.write(limited, writes); err != nil {
		p.historyFailed(ctx, err)
		return
	}
	p.memory.history = p.completeHistory
}

// historyFailed puts off the next try, so that a history that cannot be written does not make every pass an uncached one.
func (p *pass) historyFailed(ctx context.Context, err error) {
	failures := p.memory.history.Failures + 1
	if failures >= historyPatience {
		p.event(ctx, effect.Event{Warning: true, Reason: "HistoryNotWritten", Message: "The pools go on, and their history is behind: " + err.Error()})
	}
	wait := overtakenRetry << min(failures-1, historyDoublings)
	p.memory.history = history.Memory{Failures: failures, RetryAt: p.seen.Now.Add(wait)}
	p.decision.Recheck.In(wait)
}
