package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
)

func measureResync(ctx context.Context, r *run) (result, error) {
	requests, err := together(ctx, r, standInMCM, resync)
	if err != nil {
		return result{}, err
	}
	cell := func(requests []request) string {
		reads := len(filter(requests, request.reads))
		return fmt.Sprintf("%d (%d reads, %d writes)", len(requests), reads, len(requests)-reads)
	}
	cells := result{furrow: cell(requests.furrow), gardener: cell(requests.gardener)}
	cells.require(len(requests.furrow) == 0, "requests")
	return cells, nil
}

// resync returns the requests of one pass over a settled Worker. The annotation is how gardenlet asks for one.
// It means nothing to Furrow, which gets the same event for an unchanged spec as from a resync of its cache.
func resync(ctx context.Context, g *rig, c contender) ([]request, error) {
	controller, w, err := g.warmUp(ctx, c, launchOptions{counted: true})
	if err != nil {
		return nil, err
	}
	before, err := controller.awaitRest(ctx, 1)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	if len(controller.requests.between(time.Time{}, began)) == 0 {
		return nil, errors.New("a Worker became ready without a request through the proxy")
	}
	object := c.kind()
	object.SetNamespace(w.namespace)
	object.SetName(w.name)
	if err := g.client.Patch(ctx, object, mergePatch(`{"metadata":{"annotations":{%q:%q}}}`, constants.GardenerOperation, constants.GardenerOperationReconcile)); err != nil {
		return nil, err
	}
	after, err := controller.awaitRest(ctx, before.passes+1)
	requests := controller.requests.between(began, time.Now())
	g.logf("%s: %d passes, %s", c, after.passes-before.passes, summarize(requests))
	return requests, err
}
