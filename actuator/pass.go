package actuator

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/furrow-dev/furrow/actuator/internal/autoscaler"
	"github.com/furrow-dev/furrow/actuator/internal/decide"
	"github.com/furrow-dev/furrow/actuator/internal/history"
	"github.com/furrow-dev/furrow/actuator/internal/mcm"
	"github.com/furrow-dev/furrow/actuator/internal/observe"
	"github.com/furrow-dev/furrow/actuator/internal/orphans"
	"github.com/furrow-dev/furrow/actuator/internal/secrets"
	"github.com/furrow-dev/furrow/actuator/internal/status"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// pass is one look at one Worker, and the decision that follows from it. Its methods carry the decision out.
type pass struct {
	*Actuator
	key    types.NamespacedName
	memory *memory
	keeper *secrets.Keeper

	seen     *observe.Seen
	decision *decide.Decision
	// planned is the status if every write succeeds.
	planned *v1alpha1.WorkerStatus
	// completeHistory is what may be remembered once the history's writes have succeeded.
	completeHistory history.Memory
}

// prepare observes and decides, and writes nothing. It returns nil for a Worker that is gone, or that only others' finalizers keep.
func (a *Actuator) prepare(ctx context.Context, key types.NamespacedName, source observe.Source) (*pass, error) {
	readers := observe.Readers{Cache: a.options.Client, Uncached: a.options.Fresh}
	reader, worker, now := readers.Of(source), &v1alpha1.Worker{}, a.options.Clock.Now()
	err := reader.Get(ctx, key, worker)
	if apierrors.IsNotFound(err) || worker.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(worker, v1alpha1.Finalizer) {
		a.forget(key)
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the Worker: %w", err)
	}
	makeEffective(worker)
	seen := &observe.Seen{Source: source, Now: now, Worker: worker, Backend: backendFor(a.options.Backends, worker)}
	p := &pass{Actuator: a, key: key, memory: a.remember(key, worker.UID), seen: seen}
	wake := func() { a.options.Wake(key) }
	p.keeper = &secrets.Keeper{Client: a.options.Client, Fresh: a.options.Fresh, Worker: worker, Backend: seen.Backend, Memory: &p.memory.secrets, Wake: wake}

	objects, err := observe.Objects(ctx, reader, key.Namespace)
	if err != nil {
		return nil, err
	}
	if objects.Machines, err = p.keeper.Redact(ctx, objects.Machines); err != nil {
		return nil, err
	}
	seen.World = world.Link(worker, objects)
	if seen.Installation, err = mcm.Observe(ctx, reader, worker); err != nil {
		return nil, err
	}
	// Most Workers have no autoscaler. The cache is enough to find the objects of one that they once had.
	if !worker.Spec.ManagesAutoscaler() && !seen.Deleting() {
		reader = readers.Cache
	}
	if seen.Autoscaler, err = autoscaler.Observe(ctx, reader, worker); err != nil {
		return nil, err
	}

	in := decide.Input{
		Seen: seen, Sequence: a.readSequence(ctx, readers.Of(source), worker), Target: a.targets.View(key), ServerVersion: a.lookout.Sight(key).Version, RecoveredAt: a.options.RecoveredAt(),
		Settings: mcm.Settings(a.options.MachineController), AutoscalerSettings: autoscaler.Settings(a.options.Autoscaler),
		Readers: readers, Keeper: p.keeper, Supervisor: &p.memory.supervisor,
		Orphans: orphans.Checker{Cache: readers.Cache, Census: &p.memory.census, Connect: a.connector(worker), Wake: wake},
	}
	if unknown, isUnknown := seen.Backend.(unknownBackend); isUnknown {
		in.UnknownType = unknown
	}
	if p.decision, err = decide.Make(ctx, in); err != nil {
		return nil, err
	}
	// No event follows a read that failed.
	if in.Sequence.Unread != "" && !a.options.NoSequences {
		p.decision.Recheck.In(sequenceRetry)
	}
	p.planned = status.Of(seen, p.decision, nil)
	return p, nil
}
