// Package notices records on Machines what a cloud announces about their VMs,
// from the Worker's queue and from its Nodes' taints. Acting on a notice is the actuator's part.
package notices

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/paged"
	"github.com/furrow-dev/furrow/providers"
)

const (
	workers = 4
	// lookAgainAfter is the wait after a failed read of a Secret's copy. A copy that appears or changes wakes the controller
	// at once.
	lookAgainAfter = 15 * time.Second
)

// reconciler keeps a poller and a taint watcher running for each Worker that needs one.
type reconciler struct {
	client            client.Client
	uncached          client.Reader
	backends          providers.Registry
	options           Options
	pollers, watchers *tasks
}

// Setup adds the controller to a manager. It runs only on the leader.
func Setup(ctx context.Context, mgr manager.Manager, backends providers.Registry, options Options) error {
	if err := options.Validate(backends); err != nil {
		return err
	}
	startSeries()
	r := &reconciler{mgr.GetClient(), paged.Reader(mgr.GetAPIReader()), backends, options, newTasks(), newTasks()}
	return errors.Join(
		mgr.GetFieldIndexer().IndexField(ctx, &machinev1.Machine{}, instanceIndex, instanceOf),
		mgr.Add(r.pollers),
		mgr.Add(r.watchers),
		builder.ControllerManagedBy(mgr).
			Named("notices").
			WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
			For(&v1alpha1.Worker{}, builder.WithPredicates(predicate.Funcs{UpdateFunc: matters})).
			WatchesMetadata(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(workerOfCopy)).
			Complete(r),
	)
}

// matters lets through a new spec, and the appearance or removal of NoticesHealthy. The last pass may have missed either
// in a stale cache.
func matters(update event.UpdateEvent) bool {
	before, after := update.ObjectOld.(*v1alpha1.Worker), update.ObjectNew.(*v1alpha1.Worker)
	reported := func(worker *v1alpha1.Worker) bool {
		return meta.FindStatusCondition(worker.Status.Conditions, v1alpha1.ConditionNoticesHealthy) != nil
	}
	return before.UID != after.UID || before.Generation != after.Generation || reported(before) != reported(after)
}

func workerOfCopy(_ context.Context, secret client.Object) []reconcile.Request {
	if name := secret.GetLabels()[v1alpha1.LabelWorker]; name != "" {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: secret.GetNamespace(), Name: name}}}
	}
	return nil
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var worker v1alpha1.Worker
	err := r.client.Get(ctx, request.NamespacedName, &worker)
	if apierrors.IsNotFound(err) || err == nil && worker.Spec.Suspend {
		r.pollers.stop(request.NamespacedName)
		r.watchers.stop(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, fmt.Errorf("reading the Worker: %w", err)
	}
	s := scope{r.client, r.uncached, request.NamespacedName, worker.UID}
	if err := errors.Join(r.poll(ctx, s, &worker), r.watch(ctx, s, &worker)); err != nil {
		// Most often the actuator has not yet copied the Worker's Secrets, and its own conditions say why.
		log.FromContext(ctx).V(1).Info("Not every source of notices is read yet", "cause", err.Error())
		return reconcile.Result{RequeueAfter: lookAgainAfter}, nil
	}
	return reconcile.Result{}, nil
}

func (r *reconciler) poll(ctx context.Context, s scope, worker *v1alpha1.Worker) error {
	source, ok := r.backends[worker.Spec.Type].(providers.NoticeSource)
	if !ok || source.QueueName(worker) == "" {
		r.pollers.stop(s.worker)
		return s.withdrawReport(ctx)
	}
	request := providers.QueueRequest{Name: source.QueueName(worker), Region: worker.Spec.Region, Endpoint: r.options.Endpoints[worker.Spec.Type]}
	purpose := string(worker.UID) + "/" + request.Name
	var err error
	if request.Credentials, err = actuator.Credentials(ctx, r.uncached, worker); err != nil {
		if r.pollers.keep(s.worker, purpose) {
			return err
		}
		const message = "the queue waits for usable credentials: see the Ready condition"
		return errors.Join(err, s.report(ctx, &providers.QueueError{Reason: v1alpha1.ReasonSecretMissing, Message: message}))
	}
	err = r.pollers.ensure(ctx, s.worker, purpose, request.Credentials, func() (func(context.Context), error) {
		queue, err := source.OpenQueue(request)
		return (&poller{scope: s, queue: queue, seesOnlySome: r.options.SeesOnlySome}).run, err
	})
	if err != nil {
		return errors.Join(err, s.report(ctx, err))
	}
	return nil
}

func (r *reconciler) watch(ctx context.Context, s scope, worker *v1alpha1.Worker) error {
	if worker.Spec.KubeconfigSecretRef == nil || worker.Spec.Hibernated || !r.options.WatchAllWorkers && !usesSpot(worker) {
		r.watchers.stop(s.worker)
		return nil
	}
	target, err := actuator.TargetConfig(ctx, r.uncached, worker)
	if err != nil {
		r.watchers.keep(s.worker, string(worker.UID))
		return err
	}
	access := []any{target.Host, target.TLSClientConfig, target.BearerToken, target.Username, target.Password, target.Impersonate}
	return r.watchers.ensure(ctx, s.worker, string(worker.UID), access, func() (func(context.Context), error) {
		watcher, err := newTaintWatcher(s, target, r.options.taintsByKey())
		return watcher.run, err
	})
}

func usesSpot(worker *v1alpha1.Worker) bool {
	return slices.ContainsFunc(worker.Spec.Pools, func(pool v1alpha1.Pool) bool {
		return pool.CapacityType == v1alpha1.CapacitySpot ||
			slices.ContainsFunc(pool.Fallbacks, func(fallback v1alpha1.Fallback) bool { return fallback.CapacityType == v1alpha1.CapacitySpot })
	})
}
