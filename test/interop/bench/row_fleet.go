package main

import (
	"context"
	"fmt"
	"time"
)

const (
	// fleetWindow is how many Workers are on their way to Ready at once, at either size.
	fleetWindow = 10
	// Every fifth Worker is edited, with a pause in which the last edit settles.
	editEvery, editPause = 5, 250 * time.Millisecond
	mebibyte             = 1 << 20
	// Of the fleet's shards, shardsMeasured get a manager, one after another.
	shards, shardsMeasured = 10, 3
	shardLabel             = "shard"
)

// fleetFigures are of two managers: one that creates the fleet, and one that starts on it and takes the edits.
type fleetFigures struct {
	creating, restarted usage
	edit                time.Duration
	// The peaks are of managers that only start: before there is a Worker, on the whole fleet, and on one shard of it.
	emptyPeak, wholePeak, shardPeak uint64
}

func (f fleetFigures) cpu() time.Duration { return f.creating.cpu + f.restarted.cpu }

func (f fleetFigures) peakMiB() uint64 {
	return max(f.creating.peakBytes, f.restarted.peakBytes) / mebibyte
}

func measureFleet(ctx context.Context, r *run) ([]result, error) {
	at := func(count int) (fleetFigures, error) {
		return onRig(ctx, r, standInMCM, func(ctx context.Context, g *rig) (fleetFigures, error) { return g.runFleet(ctx, count) })
	}
	count := r.scaled(100, 1)
	tenth, err := at(count)
	if err != nil {
		return nil, err
	}
	whole, err := at(10 * count)
	if err != nil {
		return nil, err
	}
	cells := judgeFleet(whole, tenth)
	cells.size = fmt.Sprintf("%d Workers, %d MDs, %d Machines", 10*count, 90*count, 500*count)
	return []result{cells, judgeShard(whole)}, nil
}

func judgeFleet(whole, tenth fleetFigures) result {
	cpu, edit := whole.cpu().Seconds()/tenth.cpu().Seconds(), whole.edit.Seconds()/tenth.edit.Seconds()
	cells := result{
		furrow: fmt.Sprintf("%d MiB; CPU %s against %s; edit %s against %s", whole.peakMiB(), short(whole.cpu()), short(tenth.cpu()), short(whole.edit), short(tenth.edit)),
		ratio:  fmt.Sprintf("CPU %.2f×; edit %.2f×", cpu, edit),
	}
	cells.require(whole.peakMiB() < 600, "memory")
	cells.require(cpu <= 12, "CPU time")
	cells.require(edit <= 2, "edit")
	return cells
}

func judgeShard(f fleetFigures) result {
	above := func(peak uint64) float64 { return (float64(peak) - float64(f.emptyPeak)) / mebibyte }
	shard, whole := above(f.shardPeak), above(f.wholePeak)
	cells := result{
		furrow: fmt.Sprintf("%.0f MiB against %.0f MiB, above %d MiB", shard, whole, f.emptyPeak/mebibyte), ratio: fmt.Sprintf("%.2f×", shard/whole),
	}
	cells.require(shard <= whole/5, "memory")
	return cells
}

// fleetWorker has 9 MDs and 50 machines.
func fleetWorker(i int) worker {
	w := newWorker(furrow{}, fmt.Sprint(i))
	w.pools, w.shard = []int32{17, 17, 16}, i%shards
	return w
}

func (g *rig) runFleet(ctx context.Context, count int) (f fleetFigures, err error) {
	if f.emptyPeak, err = g.peakAtStart(ctx, 0, launchOptions{phase: "-empty"}); err != nil {
		return f, err
	}
	if f.creating, err = g.createFleet(ctx, count); err != nil {
		return f, err
	}
	if f.shardPeak, err = g.peakOfShards(ctx, count); err != nil {
		return f, err
	}
	manager, err := g.launch(ctx, furrow{}, launchOptions{phase: fmt.Sprintf("-%d-restart", count)})
	if err != nil {
		return f, err
	}
	if _, err := manager.awaitRest(ctx, count); err != nil {
		return f, err
	}
	started, err := manager.usage()
	if err != nil {
		return f, err
	}
	f.wholePeak = started.peakBytes
	if f.edit, err = g.editFleet(ctx, count); err != nil {
		return f, err
	}
	f.restarted, err = manager.usage()
	g.logf("%d Workers: creating took %s of CPU and %d MiB, a restart %s and %d MiB, the edits %s; median edit %s", count,
		short(f.creating.cpu), f.creating.peakBytes/mebibyte, short(started.cpu), started.peakBytes/mebibyte, short(f.restarted.cpu-started.cpu), short(f.edit))
	return f, err
}

// peakAtStart returns the memory of a manager that has made its first pass over so many Workers.
func (g *rig) peakAtStart(ctx context.Context, workers int, options launchOptions) (uint64, error) {
	manager, err := g.launch(ctx, furrow{}, options)
	if err != nil {
		return 0, err
	}
	defer manager.stop()
	if _, err := manager.awaitRest(ctx, workers); err != nil {
		return 0, err
	}
	used, err := manager.usage()
	g.logf("a manager that starts on %d Workers takes %s of CPU and %d MiB", workers, short(used.cpu), used.peakBytes/mebibyte)
	return used.peakBytes, err
}

// peakOfShards returns the median.
func (g *rig) peakOfShards(ctx context.Context, count int) (_ uint64, err error) {
	peaks := make([]uint64, shardsMeasured)
	for shard := range peaks {
		options := launchOptions{phase: fmt.Sprintf("-%d-shard-%d", count, shard), args: []string{fmt.Sprintf("--watch-label-selector=%s=%d", shardLabel, shard)}}
		if peaks[shard], err = g.peakAtStart(ctx, count/shards, options); err != nil {
			return 0, err
		}
	}
	return median(peaks), nil
}

func (g *rig) createFleet(ctx context.Context, count int) (usage, error) {
	manager, err := g.launch(ctx, furrow{}, launchOptions{phase: fmt.Sprintf("-%d-create", count)})
	if err != nil {
		return usage{}, err
	}
	defer manager.stop()
	if err := forEach(ctx, count, fleetWindow, func(ctx context.Context, i int) error {
		w := fleetWorker(i)
		send, err := g.furnish(ctx, furrow{}, w)
		if err != nil {
			return err
		}
		began, err := send.after(ctx, 0)
		if err != nil {
			return err
		}
		if _, err = g.seen.awaitReady(ctx, w.namespace, began); err == nil && (i+1)%max(count/10, 10) == 0 {
			g.logf("%d of %d Workers are ready", i+1, count)
		}
		return err
	}); err != nil {
		return usage{}, err
	}
	if _, err := manager.awaitRest(ctx, count); err != nil {
		return usage{}, err
	}
	return manager.usage()
}

// editFleet adds a machine to one Worker after another, and returns the median time until an MD is written.
func (g *rig) editFleet(ctx context.Context, count int) (time.Duration, error) {
	var samples []time.Duration
	edited := map[string]time.Time{}
	for i := 0; i < count; i += editEvery {
		w := fleetWorker(i)
		w.pools[0]++
		began, err := g.edit(ctx, furrow{}, w)
		if err != nil {
			return 0, err
		}
		at, err := g.seen.awaitWrite(ctx, w.namespace, began)
		if err != nil {
			return 0, err
		}
		samples, edited[w.namespace] = append(samples, at.Sub(began)), began
		if err := pause(ctx, editPause); err != nil {
			return 0, err
		}
	}
	for namespace, began := range edited {
		if _, err := g.seen.awaitReady(ctx, namespace, began); err != nil {
			return 0, err
		}
	}
	return median(samples), nil
}
