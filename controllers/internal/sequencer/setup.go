package sequencer

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/paged"
)

const (
	// lease is the same for every shard, so that one of them grants for all.
	lease = "furrow-sequences"
	// pageSize bounds how many Workers are in memory untrimmed.
	pageSize = 100
)

// Election says whether and where the managers agree on the one that grants the turns.
type Election struct {
	Enabled   bool
	Namespace string
	Retry     time.Duration
}

// Setup runs the controller beside a manager, with a lease and a cache of its own, since it has to see the
// Workers of every shard. It starts with the first RolloutSequence, so it costs nothing where there is none.
func Setup(mgr manager.Manager, election Election) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		if err := awaitSequence(ctx, mgr.GetCache()); err != nil || ctx.Err() != nil {
			return err
		}
		own, err := manager.New(mgr.GetConfig(), manager.Options{
			Scheme: mgr.GetScheme(), Logger: mgr.GetLogger(), Controller: mgr.GetControllerOptions(), Cache: caching(), Metrics: metricsserver.Options{BindAddress: "0"},
			LeaderElection: election.Enabled, LeaderElectionID: lease, LeaderElectionNamespace: election.Namespace,
			LeaderElectionReleaseOnCancel: true, RetryPeriod: &election.Retry,
		})
		if err == nil {
			err = addController(own)
		}
		if err != nil {
			return fmt.Errorf("setting up the controller of RolloutSequences: %w", err)
		}
		return own.Start(ctx)
	}))
}

// awaitSequence returns once there is a RolloutSequence, or the context ends.
func awaitSequence(ctx context.Context, informers cache.Informers) error {
	informer, err := informers.GetInformer(ctx, &v1alpha1.RolloutSequence{}, cache.BlockUntilSynced(false))
	if err != nil {
		return fmt.Errorf("watching RolloutSequences; install their CRD, or pass --rollout-sequences=None: %w", err)
	}
	found := make(chan struct{})
	announce := sync.OnceFunc(func() { close(found) })
	if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: func(any) { announce() }}); err != nil {
		return err
	}
	select {
	case <-found:
	case <-ctx.Done():
	}
	return nil
}

func caching() cache.Options {
	return cache.Options{
		DefaultTransform: func(object any) (any, error) {
			trim(object)
			return object, nil
		},
		NewInformer: func(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			return toolscache.NewSharedIndexInformer(paged.Source(source, pageSize, func(item runtime.Object) { trim(item) }), kind, resync, indexers)
		},
	}
}

// trim keeps only what judge reads.
func trim(object any) {
	switch object := object.(type) {
	case *metav1.PartialObjectMetadata:
		object.ManagedFields, object.Annotations = nil, nil
	case *v1alpha1.RolloutSequence:
		object.ManagedFields = nil
	case *v1alpha1.Worker:
		spec, status := object.Spec, object.Status
		object.ManagedFields, object.Annotations = nil, nil
		object.Spec = v1alpha1.WorkerSpec{RolloutSequence: spec.RolloutSequence, Hibernated: spec.Hibernated, Suspend: spec.Suspend}
		object.Status = v1alpha1.WorkerStatus{ObservedGeneration: status.ObservedGeneration, SequenceTicket: status.SequenceTicket}
		if spec.RolloutSequence == "" {
			return
		}
		if stalled := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled); stalled != nil {
			object.Status.Conditions = []metav1.Condition{{Type: stalled.Type, Status: stalled.Status, Reason: stalled.Reason}}
		}
		for _, pool := range spec.Pools {
			object.Spec.Pools = append(object.Spec.Pools, v1alpha1.Pool{
				Name: pool.Name, KubernetesVersion: pool.KubernetesVersion, PoolSettings: v1alpha1.PoolSettings{MachineImage: pool.MachineImage},
			})
		}
		for _, pool := range status.Pools {
			object.Status.Pools = append(object.Status.Pools, v1alpha1.PoolStatus{Name: pool.Name, Sequence: pool.Sequence, Counts: v1alpha1.Counts{Desired: pool.Desired}})
		}
	}
}

// matters passes over the many writes of a Worker's status that change nothing in its trimmed form.
func matters(update event.UpdateEvent) bool {
	before, after := *update.ObjectOld.(*v1alpha1.Worker), *update.ObjectNew.(*v1alpha1.Worker)
	before.ResourceVersion = after.ResourceVersion
	return !equality.Semantic.DeepEqual(&before, &after)
}
