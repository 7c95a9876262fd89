package actuator

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/actuator/internal/history"
	"github.com/furrow-dev/furrow/actuator/internal/observe"
	"github.com/furrow-dev/furrow/actuator/internal/secrets"
	"github.com/furrow-dev/furrow/actuator/internal/supervise"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/internal/paged"
	"github.com/furrow-dev/furrow/providers"
)

// overtakenRetry follows a write that lost a race. The winner's event usually comes sooner.
const overtakenRetry = 250 * time.Millisecond

// namespaceLocks is large, so that passes in different namespaces seldom share a lock.
const namespaceLocks = 4096

// Options are what an Actuator works with.
type Options struct {
	// Client writes, and reads from a cache.
	Client client.Client
	// Fresh reads past the cache.
	Fresh    client.Reader
	Backends providers.Registry
	Recorder record.EventRecorder
	// NoSequences is true for a manager that may not read RolloutSequences. The rolls of a Worker that names one then wait.
	NoSequences bool
	// Wake asks for another pass over a Worker. It must not block.
	Wake func(types.NamespacedName)
	// RecoveredAt returns when MCM can be expected to work again after the API server's last outage. It may be nil.
	RecoveredAt func() time.Time
	// MachineController shapes the pods of Managed MCMs.
	MachineController MachineControllerOptions
	// Autoscaler shapes the pods of Managed autoscalers.
	Autoscaler AutoscalerOptions
	// Lifetime ends the watches by which an outage of a settled Worker's target is noticed. With nil, none is kept.
	Lifetime context.Context
	// Background runs a reading of a target. Nil gives each its own goroutine.
	Background func(reading func())
	// Clock keeps the deadlines. Nil stands for the real one.
	Clock clock.PassiveClock
}

// Actuator reconciles Workers. Different Workers may be reconciled at once.
type Actuator struct {
	options Options
	targets target.Observer
	lookout *target.Lookout
	// namespaces keeps two Workers that were created together from both taking their namespace.
	namespaces keymutex.KeyMutex

	mu       sync.Mutex
	memories map[types.NamespacedName]*memory
}

// memory holds clocks and shortcuts for one Worker. Losing it changes no outcome.
type memory struct {
	uid           types.UID
	secrets       secrets.Memory
	supervisor    supervise.Supervisor
	census        target.Census
	history       history.Memory
	statusWritten time.Time
	restsUntil    time.Time
	notes, doubt  lasting
}

// New returns an Actuator.
func New(options Options) *Actuator {
	registerMetrics()
	if options.Clock == nil {
		options.Clock = clock.RealClock{}
	}
	options.Fresh = paged.Reader(options.Fresh)
	if options.RecoveredAt == nil {
		options.RecoveredAt = func() time.Time { return time.Time{} }
	}
	if options.Background == nil {
		options.Background = func(reading func()) { go reading() }
	}
	if options.Lifetime == nil {
		ended, end := context.WithCancel(context.Background())
		end()
		options.Lifetime = ended
	}
	return &Actuator{
		lookout: target.NewLookout(options.Lifetime, options.Wake),
		options: options, targets: target.Observer{Wake: options.Wake, Clock: options.Clock, Background: options.Background},
		namespaces: keymutex.NewHashed(namespaceLocks), memories: map[types.NamespacedName]*memory{},
	}
}

// Reconcile makes one pass over a Worker, and returns when the next is due if
// nothing changes, or zero. It plans from the cache, and again from uncached
// reads if that plan would change a machine or a verdict.
func (a *Actuator) Reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	a.namespaces.LockKey(key.Namespace)
	defer a.namespaces.UnlockKey(key.Namespace) //nolint:errcheck // It always returns nil.
	if wait := a.restLeft(key); wait > 0 {
		return wait, nil
	}
	p, err := a.prepare(ctx, key, observe.FromCache)
	if err != nil || p == nil {
		return 0, err
	}
	p.beginRest()
	p.deferNotes()
	confirm := p.needsConfirmation(ctx)
	if wait := p.hesitation(confirm); wait > 0 {
		return wait, nil
	}
	if confirm {
		p.memory.doubt = lasting{}
		if p, err = a.prepare(ctx, key, observe.FromAPIServer); err != nil || p == nil {
			return 0, err
		}
		p.deferNotes()
	}
	err = p.carryOut(ctx)
	if overtaken(err) {
		log.FromContext(ctx).V(1).Info("A write was overtaken", "cause", err.Error())
		p.decision.Recheck.In(overtakenRetry)
		err = nil
	}
	return p.decision.Recheck.Remaining(a.options.Clock.Now()), err
}

// overtaken reports whether an error only says that an object changed after it was read.
func overtaken(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

func (a *Actuator) remember(key types.NamespacedName, uid types.UID) *memory {
	a.mu.Lock()
	defer a.mu.Unlock()
	if m := a.memories[key]; m == nil || m.uid != uid {
		a.memories[key] = &memory{uid: uid}
		restartsTotal.WithLabelValues(key.Namespace, key.Name) // A series that starts at 1 is invisible to increase().
		a.targets.Forget(key)
	}
	return a.memories[key]
}

func (a *Actuator) forget(key types.NamespacedName) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.memories, key)
	restartsTotal.DeleteLabelValues(key.Namespace, key.Name)
	a.lookout.Keep(key, target.Connection{})
	a.targets.Forget(key)
}
