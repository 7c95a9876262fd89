// Package gardener is the front door for Gardener's extensions.gardener.cloud
// Workers. It turns each into a Furrow Worker of the same name, called the
// inner Worker here, and reports back as gardenlet expects. The generic actuator
// is Gardener's own controller for Workers, whose place the door takes.
//
// state.go names what a pass can find, and Reconcile switches on that. docs/gardener.md is
// the manual, and config/gardener/rbac.yaml holds the rights that the door needs.
package gardener

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/takeover"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
	"github.com/furrow-dev/furrow/internal/paged"
	"github.com/furrow-dev/furrow/providers"
)

const (
	// finalizer is the generic actuator's, so that a Worker passes between the two without an edit.
	finalizer  = "extensions.gardener.cloud/worker"
	fieldOwner = client.FieldOwner("furrow-gardener")

	// annotationPending on Gardener's Worker holds a generation that was asked for and could not be applied yet.
	annotationPending = "gardener.furrow.dev/pending"
	// annotationRestoring names the request to restore that the door has answered. Such a request stays on the Worker until it has succeeded.
	annotationRestoring = "gardener.furrow.dev/restoring"

	concurrentReconciles = 10
)

// Options configures the door.
type Options struct {
	// Types are the values of spec.type that the door serves.
	Types []string
	// Backends must hold a providers.GardenerTranslator for each of the types.
	Backends providers.Registry
	// HeartbeatNamespace is the extension's own namespace, where gardenlet looks for its heartbeat.
	HeartbeatNamespace string
}

// Add adds the door and its heartbeat to a manager that has not started. The
// manager's scheme must know the kinds of Kubernetes, MCM, Furrow, and Gardener's extensions and resources.
func Add(mgr manager.Manager, opts Options) error {
	backends, err := backendsFor(opts.Types, opts.Backends)
	if err != nil {
		return err
	}
	if opts.HeartbeatNamespace == "" {
		return errors.New("the heartbeat for Gardener needs a namespace")
	}
	extensions, err := watchProviders(mgr, opts.Types)
	if err != nil {
		return err
	}
	r := &reconciler{client: mgr.GetClient(), uncached: paged.Reader(mgr.GetAPIReader()), extensions: extensions, clock: clock.RealClock{}, backends: backends}
	if err := mgr.Add(heartbeat{client: r.client, namespace: opts.HeartbeatNamespace}); err != nil {
		return err
	}
	return builder.ControllerManagedBy(mgr).
		Named("gardener-worker").
		WithOptions(controller.Options{
			MaxConcurrentReconciles: concurrentReconciles,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, retryRefusedAfter),
		}).
		For(&extensionsv1alpha1.Worker{}).
		Watches(&v1alpha1.Worker{}, &handler.EnqueueRequestForObject{}, builder.WithPredicates(predicate.NewPredicateFuncs(linked))).
		Watches(&extensionsv1alpha1.Cluster{}, handler.EnqueueRequestsFromMapFunc(r.workersOfCluster)).
		WatchesRawSource(source.Kind[client.Object](extensions, &appsv1.Deployment{}, handler.EnqueueRequestsFromMapFunc(r.allWorkers), predicate.GenerationChangedPredicate{})).
		WatchesRawSource(source.Kind[client.Object](extensions, &corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(r.allWorkers), predicate.Funcs{UpdateFunc: changesPhase})).
		Complete(r)
}

// changesPhase keeps a pod's probes from waking every Worker. Its flags cannot change, so all that matters is whether it has ended.
func changesPhase(update event.UpdateEvent) bool {
	before, after := update.ObjectOld.(*corev1.Pod), update.ObjectNew.(*corev1.Pod)
	return before.UID != after.UID || before.Status.Phase != after.Status.Phase
}

// watchProviders returns a cache of the provider extensions' Deployments and pods.
func watchProviders(mgr manager.Manager, types []string) (cache.Cache, error) {
	var names []string
	for _, workerType := range types {
		names = append(names, takeover.ProviderName(workerType))
	}
	named, err := labels.NewRequirement(takeover.LabelProvider, selection.In, names)
	if err != nil {
		return nil, err
	}
	extensions, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), DefaultLabelSelector: labels.NewSelector().Add(*named),
	})
	if err != nil {
		return nil, err
	}
	return extensions, mgr.Add(extensions)
}

func backendsFor(types []string, backends providers.Registry) (map[string]translate.Backend, error) {
	able := map[string]translate.Backend{}
	for name, backend := range backends {
		if c, ok := backend.(translate.Backend); ok {
			able[name] = c
		}
	}
	chosen := map[string]translate.Backend{}
	for _, name := range types {
		if chosen[name] = able[name]; chosen[name] == nil {
			return nil, fmt.Errorf("cannot serve Gardener's Workers of type %q: the types with a translation are %s",
				name, strings.Join(slices.Sorted(maps.Keys(able)), ", "))
		}
	}
	return chosen, nil
}

func linked(inner client.Object) bool { return inner.GetAnnotations()[translate.AnnotationLink] != "" }

func (r *reconciler) workersOfCluster(ctx context.Context, cluster client.Object) []reconcile.Request {
	return r.workersIn(ctx, cluster.GetName())
}

func (r *reconciler) allWorkers(ctx context.Context, _ client.Object) []reconcile.Request {
	return r.workersIn(ctx, corev1.NamespaceAll)
}

func (r *reconciler) workersIn(ctx context.Context, namespace string) []reconcile.Request {
	var workers extensionsv1alpha1.WorkerList
	if err := r.client.List(ctx, &workers, client.InNamespace(namespace)); err != nil {
		log.FromContext(ctx).Error(err, "Listing Gardener's Workers failed", "namespace", namespace)
	}
	requests := make([]reconcile.Request, len(workers.Items))
	for i := range workers.Items {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&workers.Items[i])
	}
	return requests
}
