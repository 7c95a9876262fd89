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

// stageSmall stages Workers of 3 × 3 whose boot times are spread.
func (g *rig) stageSmall(ctx context.Context, c contender, count int) ([]staged, error) {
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

type createFigures struct{ took, apiServerCPU time.Duration }

func measureCreate(ctx context.Context, r *run) ([]result, error) {
	count := r.scaled(100, 1)
	f, err := inTurn(ctx, r, func(ctx context.Context, g *rig, c contender) (createFigures, error) {
		return g.createAtOnce(ctx, c, count)
	})
	if err != nil {
		return nil, err
	}
	cells := sooner(pair[time.Duration]{f.furrow.took, f.gardener.took}, 4)
	cells.size = fmt.Sprint(count, " Workers")
	return []result{cells, costs(pair[time.Duration]{f.furrow.apiServerCPU, f.gardener.apiServerCPU}, 0.8)}, nil
}

func (g *rig) createAtOnce(ctx context.Context, c contender, count int) (f createFigures, err error) {
	controller, _, err := g.warmUp(ctx, c, launchOptions{})
	if err != nil {
		return f, err
	}
	all, err := g.stageSmall(ctx, c, count)
	if err != nil {
		return f, err
	}
	defer g.profileAPIServer(ctx, c.String())()
	before, err := g.cost(ctx)
	if err != nil {
		return f, err
	}
	began := time.Now()
	if err := forEach(ctx, count, 10, func(ctx context.Context, i int) error { return all[i].submit(ctx) }); err != nil {
		return f, err
	}
	var booted time.Duration
	for _, w := range all {
		at, err := g.seen.awaitReady(ctx, w.namespace, began)
		if err != nil {
			return f, err
		}
		f.took, booted = max(f.took, at.Sub(began)), max(booted, g.standIn.bootsIn(w.namespace).last.Sub(began))
	}
	// What a contender writes after its report belongs to the creation too.
	if _, err := controller.awaitRest(ctx, count); err != nil {
		return f, err
	}
	after, err := g.cost(ctx)
	f.apiServerCPU = after.cpu[apiServerProgram] - before.cpu[apiServerProgram]
	g.logf("%s: the last machine ran after %s, and all Workers were ready after %s; %s", c, short(booted), short(f.took), after.since(before))
	return f, err
}

func measureReady(ctx context.Context, r *run) (result, error) {
	count := r.scaled(20, 3)
	times, err := together(ctx, r, standInMCM, func(ctx context.Context, g *rig, c contender) (time.Duration, error) {
		if _, _, err := g.warmUp(ctx, c, launchOptions{}); err != nil {
			return 0, err
		}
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
	cells := sooner(times, 30)
	cells.size = fmt.Sprint("median of ", count)
	return cells, nil
}
