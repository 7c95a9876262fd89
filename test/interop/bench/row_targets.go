package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// settledFor outlasts the slowest of the manager's polls of a target.
const settledFor = 30 * time.Second

// targetPhase is a time in which the manager's requests to the targets are counted. The peak is the highest so far.
type targetPhase struct {
	took, cpu time.Duration
	peakBytes uint64
	requests  []request
}

type targetFigures struct {
	machines         int
	settled, rolling targetPhase
}

func measureTargets(ctx context.Context, r *run) ([]result, error) {
	count := r.scaled(200, 2)
	f, err := onRig(ctx, r, modelWithNodes, func(ctx context.Context, g *rig) (targetFigures, error) { return g.rollWithTargets(ctx, count) })
	if err != nil {
		return nil, err
	}
	r.logf("settled: %s; rolling: %s", summarize(f.settled.requests), summarize(f.rolling.requests))
	cells, err := judgeTargets(f)
	cells[0].size = fmt.Sprintf("%d Workers, %d Nodes", count, f.machines)
	return cells, err
}

func (p targetPhase) String() string {
	return fmt.Sprintf("%d MiB; CPU %s and %d requests to targets in %s", p.peakBytes/mebibyte, short(p.cpu), len(p.requests), short(p.took))
}

func judgeTargets(f targetFigures) (_ []result, err error) {
	settled := result{furrow: f.settled.String()}
	settled.require(len(f.settled.requests) == 0, "requests")
	if len(f.rolling.requests) < f.machines {
		err = errors.New("the proxy saw fewer requests than there were new Nodes to read")
	}
	return []result{settled, {furrow: fmt.Sprintf("%s, or %.0f for each machine", f.rolling, float64(len(f.rolling.requests))/float64(f.machines))}}, err
}

func (g *rig) rollWithTargets(ctx context.Context, count int) (f targetFigures, err error) {
	targets, err := newProxy(g.target)
	if err != nil {
		return f, err
	}
	workers := make([]worker, count)
	for i := range workers {
		if workers[i], err = g.workerWithTarget(ctx, i, targets); err != nil {
			return f, err
		}
		f.machines += int(workers[i].pools[0])
	}
	manager, err := g.launch(ctx, furrow{}, launchOptions{})
	if err != nil {
		return f, err
	}
	if err := forEach(ctx, count, 4*fleetWindow, func(ctx context.Context, i int) error { return g.settle(ctx, furrow{}, workers[i]) }); err != nil {
		return f, err
	}
	if _, err := manager.awaitRest(ctx, count); err != nil {
		return f, err
	}
	if f.settled, err = measurePhase(manager, targets, func() error { return pause(ctx, settledFor) }); err != nil {
		return f, err
	}
	f.rolling, err = measurePhase(manager, targets, func() error {
		return forEach(ctx, count, count, func(ctx context.Context, i int) error {
			workers[i].image = newImage
			began, err := g.edit(ctx, furrow{}, workers[i])
			if err == nil {
				_, err = g.seen.awaitReady(ctx, workers[i].namespace, began)
			}
			return err
		})
	})
	return f, err
}

// workerWithTarget returns a Worker of 3 zones × 2. All Workers' Nodes are in one API server, but each Worker
// has a name, a token and an address of its own, so that the manager shares no connection among them.
func (g *rig) workerWithTarget(ctx context.Context, i int, targets *proxy) (worker, error) {
	w := newWorker(furrow{}, fmt.Sprint(i))
	w.name, w.pools, w.surge = w.namespace, []int32{rollZones * rollPerZone}, rollZones
	kubeconfig, err := g.target.ServiceAccountKubeconfig(ctx, "kube-system", "furrow-target")
	if err == nil {
		w.kubeconfig, err = targets.listen(g, kubeconfig)
	}
	return w, err
}

func measurePhase(manager *controller, targets *proxy, wait func() error) (targetPhase, error) {
	before, err := manager.usage()
	began := time.Now()
	if err == nil {
		err = wait()
	}
	if err != nil {
		return targetPhase{}, err
	}
	after, err := manager.usage()
	return targetPhase{time.Since(began), after.cpu - before.cpu, after.peakBytes, targets.between(began, time.Now())}, err
}
