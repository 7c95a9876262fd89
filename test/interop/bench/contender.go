package main

import (
	"context"
	"fmt"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// contender is Furrow or Gardener's generic actuator.
type contender interface {
	fmt.Stringer
	// account returns the kubeconfig of its ServiceAccount.
	account(context.Context, *rig) ([]byte, error)
	// command returns how to run it.
	command(r *run, kubeconfig, metricsAddress string) (path string, args []string)
	// stage writes what a Worker refers to, and returns the request that creates or edits it.
	stage(context.Context, *rig, worker) (submit, error)
	// kind returns an empty Worker of its API.
	kind() client.Object
}

type submit func(context.Context) error

// pair holds one value for each contender.
type pair[T any] struct{ furrow, gardener T }

// inTurn measures one contender and then the other, each on a rig of its own with the stand-in for MCM.
func inTurn[T any](ctx context.Context, r *run, measure func(context.Context, *rig, contender) (T, error)) (values pair[T], err error) {
	alone := func(c contender) (T, error) {
		return onRig(ctx, r, standInMCM, func(ctx context.Context, g *rig) (T, error) { return measure(ctx, g, c) })
	}
	if values.furrow, err = alone(furrow{}); err != nil {
		return values, err
	}
	values.gardener, err = alone(gardener{})
	return values, err
}

// together measures both at once on one rig. Neither sees the other's kind of Worker.
func together[T any](ctx context.Context, r *run, mcm mcmKind, measure func(context.Context, *rig, contender) (T, error)) (pair[T], error) {
	return onRig(ctx, r, mcm, func(ctx context.Context, g *rig) (values pair[T], err error) {
		both, ctx := errgroup.WithContext(ctx)
		for c, into := range map[contender]*T{furrow{}: &values.furrow, gardener{}: &values.gardener} {
			both.Go(func() (err error) {
				*into, err = measure(ctx, g, c)
				return err
			})
		}
		err = both.Wait()
		return values, err
	})
}

const (
	workerName        = "shoot"
	kubernetesVersion = "1.34.1"
	oldImage          = "1.0"
	newImage          = "2.0"
)

// worker describes a Worker of either API.
type worker struct {
	namespace, name string
	// pools holds the number of machines of each pool. Every pool has all the zones.
	pools []int32
	zones int
	image string
	surge int32
	// shard is a label, and kubeconfig leads to the cluster that the nodes join. Only Furrow's Workers have them.
	shard      int
	kubeconfig []byte
	// mcmArgs are flags for the real MCM.
	mcmArgs []string
}

// newWorker returns 3 pools × 3 zones with one machine each.
func newWorker(c contender, name string) worker {
	return worker{namespace: c.String() + "-" + name, name: workerName, pools: []int32{3, 3, 3}, zones: 3, image: oldImage, surge: 1}
}

func (w worker) zoneNames() (names []string) {
	for i := range w.zones {
		names = append(names, fmt.Sprintf("north-%c", 'a'+i))
	}
	return names
}

func poolName(i int) string { return fmt.Sprint("pool", i) }

// furnish creates a Worker's namespace, credentials and MCM, which are the same for both contenders, and stages the Worker.
func (g *rig) furnish(ctx context.Context, c contender, w worker) (submit, error) {
	shoot := g.seed.NewShoot(w.namespace)
	shoot.MCMArgs = w.mcmArgs
	if err := shoot.Prepare(ctx); err != nil {
		return nil, err
	}
	mcm := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: constants.DeploymentNameMachineControllerManager}}
	var err error
	if g.sandbox == nil { // Furrow supervises only an MCM that runs, and that work belongs in its figures.
		err = g.client.Status().Patch(ctx, mcm, mergePatch(`{"status":{"replicas":1,"readyReplicas":1}}`))
	} else {
		err = await(ctx, "MCM in "+w.namespace, func() bool {
			return g.client.Get(ctx, client.ObjectKeyFromObject(mcm), mcm) == nil && mcm.Status.ReadyReplicas > 0
		})
	}
	if err != nil {
		return nil, err
	}
	return c.stage(ctx, g, w)
}

// cacheLag is left between staging and submitting: Gardener drops a Worker's event if its cache lacks the Cluster.
const cacheLag = time.Second

// create furnishes and submits a Worker, and returns when it was submitted.
func (g *rig) create(ctx context.Context, c contender, w worker) (time.Time, error) {
	send, err := g.furnish(ctx, c, w)
	if err != nil {
		return time.Time{}, err
	}
	return send.after(ctx, cacheLag)
}

// settle creates a Worker and waits until it is ready.
func (g *rig) settle(ctx context.Context, c contender, w worker) error {
	began, err := g.create(ctx, c, w)
	if err == nil {
		_, err = g.seen.awaitReady(ctx, w.namespace, began)
	}
	return err
}

// edit changes a Worker, and returns when the change was submitted.
func (g *rig) edit(ctx context.Context, c contender, w worker) (time.Time, error) {
	send, err := c.stage(ctx, g, w)
	if err != nil {
		return time.Time{}, err
	}
	return send.after(ctx, 0)
}

func (s submit) after(ctx context.Context, wait time.Duration) (time.Time, error) {
	if err := pause(ctx, wait); err != nil {
		return time.Time{}, err
	}
	at := time.Now()
	return at, s(ctx)
}

func (g *rig) putSecret(ctx context.Context, namespace, name, key string, content []byte) error {
	return client.IgnoreAlreadyExists(g.client.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: map[string][]byte{key: content},
	}))
}
