package main

import (
	"context"
	"fmt"
	"time"

	"github.com/furrow-dev/furrow/test/interop/upstream"
)

// stuckFor is how long the stuck Workers have had their MDs when the healthy one comes.
const stuckFor = 20 * time.Second

func measureStuck(ctx context.Context, r *run) (result, error) {
	times, err := together(ctx, r, standInMCM, behindStuck)
	if err != nil {
		return result{}, err
	}
	return sooner(times, 100), nil
}

func behindStuck(ctx context.Context, g *rig, c contender) (time.Duration, error) {
	if _, _, err := g.warmUp(ctx, c, launchOptions{}); err != nil {
		return 0, err
	}
	untilWritten := func(ctx context.Context, w worker) (time.Duration, error) {
		began, err := g.create(ctx, c, w)
		if err != nil {
			return 0, err
		}
		at, err := g.seen.awaitWrite(ctx, w.namespace, began)
		return at.Sub(began), err
	}
	const stuck = upstream.ConcurrentReconciles
	if err := forEach(ctx, stuck, stuck, func(ctx context.Context, i int) error {
		w := newWorker(c, fmt.Sprint("stuck-", i))
		g.standIn.setBootTime(w.namespace, 24*time.Hour)
		_, err := untilWritten(ctx, w)
		return err
	}); err != nil {
		return 0, err
	}
	if err := pause(ctx, stuckFor); err != nil {
		return 0, err
	}
	took, err := untilWritten(ctx, newWorker(c, "healthy"))
	if err == nil {
		g.logf("%s: %s", c, short(took))
	}
	return took, err
}
