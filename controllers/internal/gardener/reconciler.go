package gardener

import (
	"context"
	"errors"
	"fmt"
	"time"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/takeover"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
	"github.com/furrow-dev/furrow/internal/kube"
)

const (
	// recheckAfter paces the few waits on objects that the door does not watch.
	recheckAfter = 2 * time.Second
	// retryRefusedAfter paces the attempts at something that needs a person.
	retryRefusedAfter = time.Minute
)

type reconciler struct {
	client   client.Client
	uncached client.Reader
	// extensions has the provider extensions' Deployments and pods.
	extensions client.Reader
	clock      clock.PassiveClock
	backends   map[string]translate.Backend
}

// pass is one reconcile of one Worker. Both Workers are read uncached, since
// a stale one would report the last request's success as this request's.
type pass struct {
	client    client.Client
	clock     clock.PassiveClock
	backend   translate.Backend
	namespace namespace
	cluster   translate.Cluster
	worker    *extensionsv1alpha1.Worker
	operation core.LastOperationType
	// inner is nil if there is no inner Worker.
	inner *v1alpha1.Worker
	// nameTaken is true if a Furrow Worker that the door did not make has the inner Worker's name.
	nameTaken bool
	// providerServes is true while the provider extension's worker controller is on.
	providerServes bool
}

// Reconcile implements reconcile.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p, err := r.observe(ctx, request.NamespacedName)
	if p == nil {
		return reconcile.Result{}, err
	}
	switch classify(p.worker, p.inner, p.cluster, p.providerServes) {
	case unasked, released, theProviders:
	case handingBack:
		err = p.handBack(ctx)
	case requested:
		err = p.accept(ctx)
	case underway:
		err = p.follow(ctx)
	case adoptable:
		err = p.adoptAtRest(ctx)
	case atRest, superseded:
		err = p.writeStatus(ctx, func(statusEdit) {})
	case migrating:
		// gardenlet next saves and deletes MCM's objects. An inner Worker would write them again, so it has to be gone first.
		err = p.leave(ctx, p.orphan, "Furrow has let go of the machines")
	case deleting:
		err = p.leave(ctx, p.removeMachines, "All machines are deleted")
	case abandoning:
		err = p.leave(ctx, p.orphan, "The Shoot is deleted by force, so its VMs are left in the cloud")
	}
	return retryFor(err)
}

// retryFor chooses when the next pass runs. Any error that it does not know is left to the controller's backoff.
func retryFor(err error) (reconcile.Result, error) {
	_, isWait := errors.AsType[waiting](err)
	_, isFailure := errors.AsType[*failure](err)
	switch {
	case isWait, apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: recheckAfter}, nil
	case isFailure:
		return reconcile.Result{RequeueAfter: retryRefusedAfter}, nil
	default:
		return reconcile.Result{}, err
	}
}

// observe returns no pass if there is nothing that the door may do.
func (r *reconciler) observe(ctx context.Context, key client.ObjectKey) (*pass, error) {
	// The cache holds only the Workers that this manager selects, so it decides whether this one is served here.
	var cached extensionsv1alpha1.Worker
	if err := r.client.Get(ctx, key, &cached); err != nil || !r.serves(&cached) {
		return nil, client.IgnoreNotFound(err)
	}
	// With another UID, the Worker was made anew, perhaps for another type or manager. Its own event will follow.
	worker := &extensionsv1alpha1.Worker{}
	if err := r.uncached.Get(ctx, key, worker); err != nil || worker.UID != cached.UID || onAnotherSeed(worker) {
		return nil, client.IgnoreNotFound(err)
	}
	providerServes, err := takeover.ProviderServes(ctx, r.extensions, worker.Spec.Type)
	if err != nil {
		return nil, err
	}
	// A Failed Shoot is handed back too, since its inner Worker would go on beside the provider extension.
	cluster, err := r.readCluster(ctx, worker)
	if err != nil || cluster.Failed() && !providerServes {
		return nil, err
	}
	p := &pass{
		client: r.client, clock: r.clock, backend: r.backends[cached.Spec.Type], cluster: cluster, worker: worker, operation: operationOf(worker), providerServes: providerServes,
		namespace: namespace{name: key.Namespace, client: r.client, uncached: r.uncached},
	}
	var inner v1alpha1.Worker
	switch err := r.uncached.Get(ctx, key, &inner); {
	case apierrors.IsNotFound(err):
	case err != nil:
		return nil, fmt.Errorf("reading Furrow's Worker: %w", err)
	case linked(&inner):
		p.inner = &inner
	default:
		p.nameTaken = true
	}
	return p, nil
}

func (r *reconciler) serves(worker *extensionsv1alpha1.Worker) bool {
	const shoot = extensionsv1alpha1.ExtensionClassShoot
	return r.backends[worker.Spec.Type] != nil && ptr.Deref(worker.Spec.Class, shoot) == shoot
}

func (r *reconciler) readCluster(ctx context.Context, worker *extensionsv1alpha1.Worker) (translate.Cluster, error) {
	// gardenlet writes the Cluster just before it asks, so at a request the cache may not have that write yet.
	reader := client.Reader(r.client)
	if asked(worker) != "" {
		reader = r.uncached
	}
	var stored extensionsv1alpha1.Cluster
	if err := reader.Get(ctx, client.ObjectKey{Name: worker.Namespace}, &stored); err != nil {
		return translate.Cluster{}, fmt.Errorf("reading Cluster %s: %w", worker.Namespace, err)
	}
	return translate.DecodeCluster(&stored)
}

// edit patches the metadata of Gardener's Worker. The patch is locked, so that it cannot remove a request that has arrived since the read.
func (p *pass) edit(ctx context.Context, change func(worker *extensionsv1alpha1.Worker)) error {
	return kube.Edit(ctx, p.client, p.worker, change, fieldOwner)
}
