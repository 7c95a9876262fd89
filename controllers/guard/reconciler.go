package guard

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/furrow-dev/furrow/controllers/guard/internal/decide"
)

const (
	// lookEvery replaces watches on the eight kinds and five timers that a hold depends on. Holds are
	// few and short, and a look reads only memory.
	lookEvery = time.Second
	// slowestRetry is within the margin that a node's deadline leaves.
	slowestRetry = 5 * time.Second
)

func retryPace() workqueue.TypedRateLimiter[reconcile.Request] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](lookEvery, slowestRetry)
}

// Reconcile moves a hold on between a drainer's retries, and ends one that the drainer has left behind.
func (g *guard) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	again := reconcile.Result{RequeueAfter: lookEvery}
	pod := g.view.Pod(req.NamespacedName)
	if pod == nil || pod.DeletionTimestamp != nil || !decide.Marked(pod) {
		return reconcile.Result{}, nil
	}
	// Before that, a Deployment that is not listed yet would look deleted.
	if err := g.view.WaitUntilReady(ctx); err != nil {
		return reconcile.Result{}, err
	}
	s, err := g.view.Observe(ctx, pod)
	if err != nil {
		return reconcile.Result{}, err
	}
	s.Now = g.clock.Now()
	d := g.settings.Decide(s)
	err = g.carryOut(ctx, s, d)
	if d.Action == decide.EvictOrReturn && err != nil && !raced(err) {
		err = g.carryOut(ctx, s, decide.Refused())
	}
	switch {
	case apierrors.IsTooManyRequests(err):
		return reconcile.Result{RequeueAfter: slowestRetry}, nil
	case err != nil && !raced(err):
		return reconcile.Result{}, err
	}
	return again, nil
}

// raced reports whether the view was behind, or the other replica quicker.
func raced(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }
