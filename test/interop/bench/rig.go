package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/controlplane"
	"github.com/furrow-dev/furrow/test/interop/upstream"
)

// patience bounds every single wait. The longest is Gardener's own timeout of five minutes.
const patience = 15 * time.Minute

// rig is a fresh API server with everything installed that either contender needs.
type rig struct {
	*run
	dir     string
	cluster *controlplane.Cluster
	client  client.WithWatch
	cache   cache.Cache
	seed    *upstream.Seed
	seen    *witness
	// Either standIn or a model plays MCM, or sandbox runs the real one.
	standIn *standIn
	sandbox *sandbox.Sandbox
	// target is the cluster that the model's machines join.
	target *controlplane.Cluster
	// fail ends the measurement with a cause.
	fail context.CancelCauseFunc

	mu       sync.Mutex
	cleanups []func()
}

// mcmKind starts a rig's control plane, with or without the real MCM.
type mcmKind func(*rig, context.Context) error

var (
	realMCM        mcmKind = (*rig).startSandbox
	standInMCM     mcmKind = (*rig).startWithStandIn
	modelWithNodes mcmKind = (*rig).startWithModel
)

// onRig measures on a rig of its own, and leaves no process behind.
func onRig[T any](ctx context.Context, r *run, mcm mcmKind, measure func(context.Context, *rig) (T, error)) (value T, err error) {
	g := &rig{run: r}
	ctx, g.fail = context.WithCancelCause(ctx)
	defer func() {
		if cause := context.Cause(ctx); cause != nil { // A dead process explains more than the wait that it broke.
			err = cause
		}
		g.fail(nil)
		for _, cleanup := range slices.Backward(g.cleanups) {
			cleanup()
		}
	}()
	if g.dir, err = os.MkdirTemp(r.dir, r.row+"-"); err != nil {
		return value, err
	}
	if err := mcm(g, ctx); err != nil {
		return value, fmt.Errorf("starting the control plane: %w", err)
	}
	return measure(ctx, g)
}

func (g *rig) onStop(cleanup func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cleanups = append(g.cleanups, cleanup)
}

func (g *rig) startSandbox(ctx context.Context) (err error) {
	g.sandbox, err = sandbox.Start(ctx, sandbox.Options{Dir: g.dir, NoManager: true, NoGuard: true, Executable: g.program("furrow-sandbox")})
	if err != nil {
		return err
	}
	g.onStop(g.sandbox.Stop)
	go func() {
		<-g.sandbox.Done()
		g.fail(g.sandbox.Err())
	}()
	g.cluster = g.sandbox.Control
	return g.connect(ctx)
}

// connect installs Gardener's CRDs and starts to watch.
func (g *rig) connect(ctx context.Context) (err error) {
	if g.seed, err = upstream.NewSeed(ctx, g.cluster.Config); err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(
		clientgoscheme.AddToScheme(scheme), machinev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme), extensionsv1alpha1.AddToScheme(scheme),
	); err != nil {
		return err
	}
	if g.client, err = client.NewWithWatch(g.cluster.Config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	for _, list := range []client.ObjectList{&v1alpha1.WorkerList{}, &extensionsv1alpha1.WorkerList{}, &machinev1.MachineDeploymentList{}} {
		if err := await(ctx, fmt.Sprintf("%T to be served", list), func() bool { return g.client.List(ctx, list) == nil }); err != nil {
			return err
		}
	}
	if g.cache, err = cache.New(g.cluster.Config, cache.Options{Scheme: scheme, DefaultTransform: cache.TransformStripManagedFields()}); err != nil {
		return err
	}
	go func() { g.fail(g.cache.Start(ctx)) }()
	if !g.cache.WaitForCacheSync(ctx) {
		return context.Cause(ctx)
	}
	g.seen, err = startWitness(ctx, g.cache)
	return err
}

// await polls. No figure depends on its interval, since times are taken when an event arrives.
func await(ctx context.Context, what string, done func() bool) error {
	if err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, patience, true, func(context.Context) (bool, error) { return done(), nil }); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
