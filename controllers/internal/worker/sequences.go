package worker

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sequence"
)

// wordingInterval spaces the passes that only bring a blocker's message up to date. Each freed
// turn changes that of every waiting Worker, and the one that got the turn must not queue behind them.
const wordingInterval = 100 * time.Millisecond

// followSequences wakes the Workers for which a change of their sequence makes a difference.
func followSequences(cache client.Reader) handler.EventHandler {
	viewOf := func(object client.Object) sequence.View {
		return sequence.View{Object: object.(*v1alpha1.RolloutSequence)}
	}
	absent := sequence.View{Absent: true}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) {
			wake(ctx, cache, q, e.Object.GetName(), absent, viewOf(e.Object))
		},
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) {
			wake(ctx, cache, q, e.Object.GetName(), viewOf(e.Object), absent)
		},
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) {
			wake(ctx, cache, q, e.ObjectNew.GetName(), viewOf(e.ObjectOld), viewOf(e.ObjectNew))
		},
	}
}

// wake goes by the cached status of each Worker. One whose status is about to change gets a pass for that change.
func wake(ctx context.Context, cache client.Reader, q queue, name string, before, after sequence.View) {
	var workers v1alpha1.WorkerList
	if err := cache.List(ctx, &workers, client.UnsafeDisableDeepCopy); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Listing Workers", "sequence", name)
	}
	var reworded []reconcile.Request
	for i := range workers.Items {
		worker := &workers.Items[i]
		if string(worker.Spec.RolloutSequence) != name {
			continue
		}
		request := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(worker)}
		switch sequence.Compare(before, after, worker) {
		case sequence.OtherAnswer:
			q.Add(request)
		case sequence.OtherWords:
			reworded = append(reworded, request)
		}
	}
	// The queue keeps a Worker's earliest time, so even the first waits in proportion to their number.
	for i, request := range reworded {
		q.AddAfter(request, time.Duration(len(reworded)+i)*wordingInterval/2)
	}
}
