// Package worker wakes the actuator whenever a Worker, or anything that it depends on, changes.
package worker

import (
	"context"
	"sync/atomic"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// maxBackoff is short, since a roll's deadlines are kept by the passes.
const maxBackoff = 30 * time.Second

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Setup adds the controller to a manager whose cache has the options of Cache.
// It fills in the clients and Wake of options.
func Setup(mgr manager.Manager, options actuator.Options, concurrency int) error {
	var started atomic.Pointer[queue]
	options.Client, options.Fresh = mgr.GetClient(), mgr.GetAPIReader()
	options.Wake = func(key types.NamespacedName) {
		if q := started.Load(); q != nil {
			(*q).Add(reconcile.Request{NamespacedName: key})
		}
	}
	lifetime, end := context.WithCancel(context.Background())
	options.Lifetime = lifetime
	if err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		<-ctx.Done()
		end()
		return nil
	})); err != nil {
		end()
		return err
	}
	engine := actuator.New(options)

	// A namespace holds one Worker, so whatever changes there may concern it.
	neighbours := handler.EnqueueRequestsFromMapFunc(workersBeside(mgr.GetClient()))
	b := builder.ControllerManagedBy(mgr).
		For(&v1alpha1.Worker{}).
		WatchesMetadata(&corev1.Secret{}, neighbours).
		WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
			started.Store(&q)
			return nil
		})).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: concurrency,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, maxBackoff),
		})
	for _, kind := range []client.Object{
		&v1alpha1.Worker{},
		&machinev1.MachineClass{}, &machinev1.MachineDeployment{}, &machinev1.MachineSet{}, &machinev1.Machine{},
		&appsv1.Deployment{}, &corev1.ServiceAccount{}, &rbacv1.Role{}, &rbacv1.RoleBinding{},
	} {
		b = b.Watches(kind, neighbours)
	}
	if !options.NoSequences {
		b = b.Watches(&v1alpha1.RolloutSequence{}, followSequences(mgr.GetClient()))
	}
	return b.Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		after, err := engine.Reconcile(ctx, request.NamespacedName)
		if err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: after}, nil
	}))
}

func workersBeside(cache client.Reader) handler.MapFunc {
	return func(ctx context.Context, object client.Object) (requests []reconcile.Request) {
		var workers v1alpha1.WorkerList
		if err := cache.List(ctx, &workers, client.InNamespace(object.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Listing Workers", "namespace", object.GetNamespace())
		}
		for i := range workers.Items {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&workers.Items[i])})
		}
		return requests
	}
}
