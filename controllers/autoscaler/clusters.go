package autoscaler

import (
	"context"
	"errors"
	"fmt"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/targetclient"
)

// clusters are the server's ways to the Worker's cluster and to its target.
type clusters struct {
	control client.Client
	target  kubernetes.Interface
	nodes   func() []*corev1.Node
}

// connect returns once the caches are full, or ctx ends. They run until lifetime ends.
func (o *options) connect(ctx, lifetime context.Context) (c clusters, err error) {
	config, err := clientcmd.BuildConfigFromFlags("", o.targetKubeconfig)
	if err != nil {
		return c, errors.New("the kubeconfig of the cluster that the nodes join cannot be loaded") // The loader's own error may quote it.
	}
	if err := targetclient.HideAddress(config, "of-"+o.worker.Name); err != nil {
		return c, err
	}
	if c.target, err = targetclient.New(config, targetclient.Watches); err != nil {
		return c, err
	}
	if err := checkRights(ctx, c.target); err != nil {
		return c, err
	}
	if c.nodes, err = o.watchNodes(ctx, lifetime, c.target); err != nil {
		return c, err
	}
	c.control, err = o.watchWorker(ctx, lifetime)
	return c, err
}

func ofWorker(name string) string { return labels.Set{v1alpha1.LabelWorker: name}.String() }

func (o *options) watchNodes(ctx, lifetime context.Context, target kubernetes.Interface) (func() []*corev1.Node, error) {
	factory := informers.NewSharedInformerFactoryWithOptions(target, 0,
		informers.WithTweakListOptions(func(options *metav1.ListOptions) { options.LabelSelector = ofWorker(o.worker.Name) }),
		informers.WithTransform(func(object any) (any, error) {
			// A Node's status is most of its size, and the server reads none of it.
			if node, isNode := object.(*corev1.Node); isNode {
				return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, ResourceVersion: node.ResourceVersion}, Spec: node.Spec}, nil
			}
			return object, nil
		}))
	nodes := factory.Core().V1().Nodes()
	synced := nodes.Informer().HasSynced
	factory.Start(lifetime.Done())
	if !toolscache.WaitForCacheSync(ctx.Done(), synced) {
		return nil, ctx.Err()
	}
	return func() []*corev1.Node {
		all, _ := nodes.Lister().List(labels.Everything()) // A lister's List never fails.
		return all
	}, nil
}

func (o *options) watchWorker(ctx, lifetime context.Context) (client.Client, error) {
	config, err := clientcmd.BuildConfigFromFlags("", o.kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("loading the kubeconfig: %w", err)
	}
	config.QPS = -1
	scheme := runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(scheme), machinev1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	control, err := cluster.New(config, func(options *cluster.Options) {
		options.Scheme = scheme
		options.Cache = cache.Options{DefaultNamespaces: map[string]cache.Config{o.worker.Namespace: {}}, DefaultTransform: cache.TransformStripManagedFields()}
		// The autoscaler reads a size right after it has changed it, and orders again if the change does not show.
		options.Client.Cache = &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}
	})
	if err != nil {
		return nil, err
	}
	go func() {
		if err := control.Start(lifetime); err != nil {
			log.FromContext(lifetime).Error(err, "The cache has stopped")
		}
	}()
	for _, kind := range []client.Object{&v1alpha1.Worker{}, &machinev1.MachineClass{}, &machinev1.MachineDeployment{}, &machinev1.MachineSet{}, &machinev1.Machine{}} {
		if _, err := control.GetCache().GetInformer(ctx, kind); err != nil {
			return nil, fmt.Errorf("watching each %T: %w", kind, err)
		}
	}
	control.GetCache().WaitForCacheSync(ctx)
	return client.WithFieldOwner(control.GetClient(), "furrow-autoscaler"), ctx.Err()
}
