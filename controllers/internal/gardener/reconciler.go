package gardener

import (
	"context"
	"fmt"
	"time"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	// recheckAfter paces the few waits on objects that the door does not watch.
	recheckAfter = 2 * time.Second
	// retryRefusedAfter paces the attempts at something that needs a person.
	retryRefusedAfter = time.Minute
)

type reconciler struct {
	client client.Client
	live   client.Reader
	clock  clock.PassiveClock
	clouds map[string]cloud
}

// pass is one reconcile of one Worker. Both Workers are read past the cache:
// a stale one would report the last request's success for this one.
type pass struct {
	*reconciler
	cloud   cloud
	cluster cluster
	worker  *extensionsv1alpha1.Worker
	// inner is nil if there is none.
	inner *v1alpha1.Worker
	// stranger is true if a Furrow Worker that the door did not make has the inner one's name.
	stranger  bool
	operation core.LastOperationType
	// again asks for another pass after that time.
	again time.Duration
}

// Reconcile implements reconcile.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p, err := r.observe(ctx, request.NamespacedName)
	if p == nil {
		return reconcile.Result{}, err
	}
	switch {
	case p.operation == core.LastOperationTypeMigrate:
		err = p.migrate(ctx)
	case p.operation == core.LastOperationTypeDelete:
		err = p.delete(ctx)
	case p.requested():
		err = p.accept(ctx)
	case p.unfinished():
		err = p.follow(ctx)
	default:
		err = p.idle(ctx)
	}
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: recheckAfter}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: p.again}, nil
}

// observe returns no pass if there is nothing that the door may do.
func (r *reconciler) observe(ctx context.Context, key client.ObjectKey) (*pass, error) {
	// The cache decides whose Worker this is, since it holds only this manager's share.
	var cached extensionsv1alpha1.Worker
	if err := r.client.Get(ctx, key, &cached); err != nil || !r.serves(&cached) {
		return nil, client.IgnoreNotFound(err)
	}
	p := &pass{reconciler: r, cloud: r.clouds[cached.Spec.Type], worker: &extensionsv1alpha1.Worker{}}
	// Another UID is another Worker, perhaps of another type or share. The cache will tell of it.
	if err := r.live.Get(ctx, key, p.worker); err != nil || p.worker.UID != cached.UID {
		return nil, client.IgnoreNotFound(err)
	}
	if p.operation = operationOf(p.worker); p.ignored() {
		return nil, nil
	}
	// gardenlet writes the Cluster just before it asks, so the cache may not have it yet.
	clusters := client.Reader(r.client)
	if p.asked() != "" {
		clusters = r.live
	}
	var err error
	if p.cluster, err = readCluster(ctx, clusters, key.Namespace); err != nil || p.cluster.failed() {
		return nil, err
	}
	var inner v1alpha1.Worker
	switch err := r.live.Get(ctx, key, &inner); {
	case apierrors.IsNotFound(err):
	case err != nil:
		return nil, fmt.Errorf("reading Furrow's Worker: %w", err)
	case linked(&inner):
		p.inner = &inner
	default:
		p.stranger = true
	}
	return p, nil
}

func (r *reconciler) serves(worker *extensionsv1alpha1.Worker) bool {
	const shoot = extensionsv1alpha1.ExtensionClassShoot
	return r.clouds[worker.Spec.Type] != nil && ptr.Deref(worker.Spec.Class, shoot) == shoot
}

// operationOf says which operation is due. Create, Migrate and Restore last until they succeed.
func operationOf(worker *extensionsv1alpha1.Worker) core.LastOperationType {
	asked, last := worker.Annotations[constants.GardenerOperation], worker.Status.LastOperation
	unfinished := func(operation core.LastOperationType) bool {
		return last != nil && last.Type == operation && last.State != core.LastOperationStateSucceeded
	}
	switch {
	case asked == constants.GardenerOperationMigrate, unfinished(core.LastOperationTypeMigrate):
		return core.LastOperationTypeMigrate
	case worker.DeletionTimestamp != nil:
		return core.LastOperationTypeDelete
	case asked == constants.GardenerOperationRestore, unfinished(core.LastOperationTypeRestore):
		return core.LastOperationTypeRestore
	case last == nil, unfinished(core.LastOperationTypeCreate):
		return core.LastOperationTypeCreate
	default:
		return core.LastOperationTypeReconcile
	}
}

// ignored is true for a Worker that waits for its state, and for one that has left this seed.
func (p *pass) ignored() bool {
	if p.asked() == constants.GardenerOperationWaitForState && p.operation != core.LastOperationTypeDelete {
		return true
	}
	last := p.worker.Status.LastOperation
	migrated := last != nil && last.Type == core.LastOperationTypeMigrate && last.State == core.LastOperationStateSucceeded
	return migrated && p.operation != core.LastOperationTypeMigrate && p.operation != core.LastOperationTypeRestore
}

func (p *pass) asked() string { return p.worker.Annotations[constants.GardenerOperation] }

// unfinished is true from the first status of an operation until its last write.
func (p *pass) unfinished() bool {
	last := p.worker.Status.LastOperation
	return last != nil && (last.State != core.LastOperationStateSucceeded || p.asked() == constants.GardenerOperationRestore)
}

// edit patches the metadata of Gardener's Worker, if change changes it. The
// lock keeps a request that has arrived since the read from being lost.
func (p *pass) edit(ctx context.Context, change func(worker *extensionsv1alpha1.Worker)) error {
	return patch(ctx, p.client, p.worker, change)
}
