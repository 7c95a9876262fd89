package main

import (
	"context"
	"fmt"
	"math"
	"time"

	"golang.org/x/sync/errgroup"
)

// gardenerPoll is how often the generic actuator looks at its MDs.
const gardenerPoll = 5 * time.Second

// bootTime spreads any number of Workers evenly over one of Gardener's polls, by the golden ratio.
func bootTime(worker int) time.Duration {
	_, fraction := math.Modf(float64(worker+1) * math.Phi)
	return time.Duration(fraction * float64(gardenerPoll))
}

// forEach runs do for 0 to count-1, so many at once.
func forEach(ctx context.Context, count, atOnce int, do func(context.Context, int) error) error {
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(atOnce)
	for i := range count {
		all.Go(func() error { return do(ctx, i) })
	}
	return all.Wait()
}

type staged struct {
	worker
	submit submit
}

// stageSmall warms a contender up, and stages Workers of 3 × 3 whose boot times are spread.
func (g *rig) stageSmall(ctx context.Context, c contender, count int) ([]staged, error) {
	if _, _, err := g.warmUp(ctx, c, launchOptions{}); err != nil {
		return nil, err
	}
	all := make([]staged, count)
	if err := forEach(ctx, count, 10, func(ctx context.Context, i int) (err error) {
		all[i].worker = newWorker(c, fmt.Sprint(i))
		g.standIn.setBootTime(all[i].namespace, bootTime(i))
		all[i].submit, err = g.furnish(ctx, c, all[i].worker)
		return err
	}); err != nil {
		return nil, err
	}
	return all, pause(ctx, cacheLag)
}

func measureCreate(ctx context.Context, r *run) (result, error) {
	count := r.scaled(100, 1)
	times, err := inTurn(ctx, r, func(ctx context.Context, g *rig, c contender) (took time.Duration, err error) {
		all, err := g.stageSmall(ctx, c, count)
		if err != nil {
			return 0, err
		}
		before, err := cpuByProgram()
		if err != nil {
			return 0, err
		}
		began := time.Now()
		if err := forEach(ctx, count, 10, func(ctx context.Context, i int) error { return all[i].submit(ctx) }); err != nil {
			return 0, err
		}
		var booted time.Duration
		for _, w := range all {
			at, err := g.seen.awaitReady(ctx, w.namespace, began)
			if err != nil {
				return 0, err
			}
			took, booted = max(took, at.Sub(began)), max(booted, g.standIn.bootsIn(w.namespace).last.Sub(began))
		}
		after, err := cpuByProgram()
		r.logf("%s: the last machine ran after %s, and all Workers were ready after %s; CPU time: %s", c, short(booted), short(took), after.since(before))
		return took, err
	})
	if err != nil {
		return result{}, err
	}
	cells := sooner(times, 5)
	cells.size = fmt.Sprint(count, " Workers")
	return cells, nil
}

func measureReady(ctx context.Context, r *run) (result, error) {
	count := r.scaled(20, 3)
	times, err := together(ctx, r, standInMCM, func(ctx context.Context, g *rig, c contender) (time.Duration, error) {
		all, err := g.stageSmall(ctx, c, count)
		if err != nil {
			return 0, err
		}
		var samples []time.Duration
		for _, w := range all {
			began, err := w.submit.after(ctx, 0)
			if err != nil {
				return 0, err
			}
			at, err := g.seen.awaitReady(ctx, w.namespace, began)
			if err != nil {
				return 0, err
			}
			booted := g.standIn.bootsIn(w.namespace)
			if booted.count < len(w.pools)*w.zones || at.Before(booted.last) {
				return 0, fmt.Errorf("%s reported %s ready before its machines ran", c, w.namespace)
			}
			samples = append(samples, at.Sub(booted.last).Round(100*time.Microsecond))
		}
		r.logf("%s: %v", c, samples)
		return median(samples), nil
	})
	if err != nil {
		return result{}, err
	}
	cells := sooner(times, 20)
	cells.size = fmt.Sprint("median of ", count)
	return cells, nil
}
