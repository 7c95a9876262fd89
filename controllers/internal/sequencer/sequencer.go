// Package sequencer writes the status of RolloutSequences: it puts Workers into stages, follows their
// software through them, and grants the turns. It reads only the Workers' public API, and writes no Worker.
package sequencer

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/internal/metrics"
)

// maxBackoff is short, since every waiting Worker depends on the next write.
const maxBackoff = 10 * time.Second

// addController adds the controller to a manager whose cache has the options of caching.
func addController(mgr manager.Manager) error {
	c := mgr.GetClient()
	named := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		if name := object.(*v1alpha1.Worker).Spec.RolloutSequence; name != "" {
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: string(name)}}}
		}
		return nil
	})
	all := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) (requests []reconcile.Request) {
		var sequences v1alpha1.RolloutSequenceList
		if err := c.List(ctx, &sequences, client.UnsafeDisableDeepCopy); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Listing RolloutSequences")
		}
		for i := range sequences.Items {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&sequences.Items[i])})
		}
		return requests
	})
	return errors.Join(metrics.SetupSequences(mgr), builder.ControllerManagedBy(mgr).
		For(&v1alpha1.RolloutSequence{}).
		Watches(&v1alpha1.Worker{}, named, builder.WithPredicates(predicate.Funcs{UpdateFunc: matters})).
		WatchesMetadata(&corev1.Namespace{}, all, builder.WithPredicates(predicate.LabelChangedPredicate{})).
		WithOptions(controller.Options{RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, maxBackoff)}).
		Complete(reconciler{c}))
}

type reconciler struct{ client.Client }

// Reconcile writes on the condition that the sequence is as it was read. So even two controllers never give one turn twice.
func (r reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	stored := &v1alpha1.RolloutSequence{}
	if err := r.Get(ctx, request.NamespacedName, stored); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	candidates, err := r.candidates(ctx, stored.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	status, recheck := judge(stored, candidates, time.Now())
	if !equality.Semantic.DeepEqual(&stored.Status, status) {
		stored.Status = *status
		// After a conflict, the newer sequence's own event brings the next pass.
		if err := r.Status().Update(ctx, stored); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return reconcile.Result{}, fmt.Errorf("writing status: %w", err)
		}
	}
	if recheck.IsZero() {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{RequeueAfter: max(time.Until(recheck), time.Millisecond)}, nil
}

func (r reconciler) candidates(ctx context.Context, name string) (candidates []candidate, _ error) {
	var workers v1alpha1.WorkerList
	namespaces := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "NamespaceList"}}
	if err := errors.Join(r.List(ctx, &workers, client.UnsafeDisableDeepCopy), r.List(ctx, namespaces, client.UnsafeDisableDeepCopy)); err != nil {
		return nil, fmt.Errorf("reading the Workers and their namespaces: %w", err)
	}
	labelsOf := make(map[string]labels.Set, len(namespaces.Items))
	for i := range namespaces.Items {
		labelsOf[namespaces.Items[i].Name] = namespaces.Items[i].Labels
	}
	for i := range workers.Items {
		// A namespace that the cache does not show yet is not one without labels, which NotIn would select.
		if set, known := labelsOf[workers.Items[i].Namespace]; known && string(workers.Items[i].Spec.RolloutSequence) == name {
			candidates = append(candidates, candidate{&workers.Items[i], set})
		}
	}
	return candidates, nil
}
