package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// Boot times set the pace of the roll. At the fast one, the periods replace at most two fifths of any zone.
	periodLength, slowBoot, fastBoot = 20 * time.Second, 15 * time.Second, 400 * time.Millisecond
	// leadIn keeps the writes that start the roll out of the first period.
	leadIn = 10 * time.Second
	// leastContrast is how many times more Machine events the busy period must have, for the comparison to count.
	leastContrast = 5
)

// period is a part of a roll in which no zone begins or ends.
type period struct{ events, lists int }

type largeFigures struct {
	quiet, busy period
	// requests are those of the whole roll, up to the write that reports its end.
	requests []request
	// cpu is the manager's, in the time that the roll took.
	cpu, took time.Duration
}

func measureLarge(ctx context.Context, r *run) ([]result, error) {
	size := r.scaled(5000, 500)
	figures, err := onRig(ctx, r, standInMCM, func(ctx context.Context, g *rig) (largeFigures, error) { return g.rollLarge(ctx, int32(size)) })
	if err != nil {
		return nil, err
	}
	r.logf("the roll took %s", summarize(figures.requests))
	r.logf("lists without a limit: %s", summarize(filter(figures.requests, func(r request) bool { return r.verb == "list" && !r.paged })))
	cells, err := judgeLarge(figures)
	cells.size = fmt.Sprint(size, " machines")
	return []result{cells, judgeLargeCPU(figures)}, err
}

func judgeLargeCPU(f largeFigures) result {
	share := f.cpu.Seconds() / f.took.Seconds()
	cells := result{furrow: fmt.Sprintf("%s in %s, or %.2f of a core", short(f.cpu), short(f.took), share)}
	cells.require(share <= 0.16, "CPU time")
	return cells
}

func (g *rig) rollLarge(ctx context.Context, size int32) (f largeFigures, err error) {
	manager, err := g.launch(ctx, furrow{}, launchOptions{counted: true})
	if err != nil {
		return f, err
	}
	w := newWorker(furrow{}, "large")
	w.pools, w.surge = []int32{size}, 3*(size/500)
	if err := g.settle(ctx, furrow{}, w); err != nil {
		return f, err
	}
	var events atomic.Int64
	machines := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: machinev1.SchemeGroupVersion.String(), Kind: "Machine"}}
	if err := follow(ctx, g.cache, machines, func(_, _ *metav1.PartialObjectMetadata) { events.Add(1) }); err != nil {
		return f, err
	}
	if _, err := manager.awaitRest(ctx, 1); err != nil {
		return f, err
	}
	settled, err := manager.usage()
	if err != nil {
		return f, err
	}
	g.logf("%d machines run", size)
	observe := func(bootTime time.Duration) (period, error) {
		began, before := time.Now(), events.Load()
		g.standIn.setBootTime(w.namespace, bootTime)
		err := pause(ctx, periodLength)
		requests := manager.requests.between(began, time.Now())
		g.logf("%d Machine events, %s", events.Load()-before, summarize(requests))
		return period{int(events.Load() - before), len(filter(requests, func(r request) bool { return r.verb == "list" && !r.continued }))}, err
	}

	g.standIn.setBootTime(w.namespace, slowBoot)
	w.image = newImage
	began, err := g.edit(ctx, furrow{}, w)
	if err != nil {
		return f, err
	}
	if _, err := g.seen.awaitWrite(ctx, w.namespace, began); err != nil {
		return f, err
	}
	if err := pause(ctx, leadIn); err != nil {
		return f, err
	}
	if f.quiet, err = observe(slowBoot); err != nil {
		return f, err
	}
	if f.busy, err = observe(fastBoot); err != nil {
		return f, err
	}
	g.standIn.setBootTime(w.namespace, 0)
	ended, err := g.seen.awaitReady(ctx, w.namespace, began)
	if err != nil {
		return f, err
	}
	used, err := manager.usage()
	f.cpu, f.took = used.cpu-settled.cpu, ended.Sub(began)
	g.logf("rolled in %s; since its start, the manager has used %s of CPU and %d MiB", short(f.took), short(used.cpu), used.peakBytes/mebibyte)
	if err == nil {
		err = pause(ctx, time.Second) // The watch may be ahead of the last write's answer.
	}
	f.requests = manager.requests.between(began, ended)
	return f, err
}

// judgeLarge shows the gap before the write that reports Ready and does not judge it: with that one, the Worker is no longer rolling.
func judgeLarge(f largeFigures) (result, error) {
	lists := filter(f.requests, func(r request) bool { return r.verb == "list" })
	writes := filter(f.requests, func(r request) bool { return r.resource == "workers/status" && !r.reads() && r.succeeded })
	switch {
	case f.quiet.events == 0 || f.busy.events < leastContrast*f.quiet.events:
		return result{}, fmt.Errorf("periods of %d and %d Machine events cannot be compared", f.quiet.events, f.busy.events)
	case len(lists) == 0 || len(writes) < 3:
		return result{}, errors.New("the proxy saw no list, or too few writes of status")
	}
	last := len(writes) - 1
	least := writes[1].at.Sub(writes[0].at)
	for i := 2; i < last; i++ {
		least = min(least, writes[i].at.Sub(writes[i-1].at))
	}
	paged := len(filter(lists, func(r request) bool { return r.paged }))
	cells := result{furrow: fmt.Sprintf("%d of %d list requests paged; %d lists for %d Machine events, %d for %d; status writes at least %s apart (%s before Ready)",
		paged, len(lists), f.quiet.lists, f.quiet.events, f.busy.lists, f.busy.events, short(least), short(writes[last].at.Sub(writes[last-1].at)))}
	cells.require(paged == len(lists), "paging")
	cells.require(f.busy.lists <= f.quiet.lists, "number of lists")
	cells.require(least >= time.Second, "status writes")
	return cells, nil
}
