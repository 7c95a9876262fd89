package clusterapi

import (
	"context"
	"errors"
	"fmt"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/furrow-dev/furrow/actuator"
	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/paged"
	"github.com/furrow-dev/furrow/providers"
)

// Options configure the door.
type Options struct {
	// InheritedLabels are the keys of the labels that a Worker takes from its
	// FurrowCluster: those by which the manager selects its Workers.
	InheritedLabels []string
	// Backends are the manager's. The door lets them adapt bootstrap data.
	Backends providers.Registry

	// targetConfig replaces actuator.TargetConfig in tests.
	targetConfig func(context.Context, client.Reader, *furrowv1.Worker) (*rest.Config, error)
}

// AddToScheme registers the kinds that the door needs beyond Kubernetes', MCM's and the Worker.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(clusterv1.AddToScheme(scheme), infrav1.AddToScheme(scheme))
}

// Setup adds the door's controllers to a manager, whose cache must reach the control namespaces.
func Setup(mgr manager.Manager, options Options) error {
	if options.targetConfig == nil {
		options.targetConfig = actuator.TargetConfig
	}
	d := door{client: mgr.GetClient(), uncached: paged.Reader(mgr.GetAPIReader())}
	clusters := &clusterReconciler{door: d, inheritedLabels: options.InheritedLabels}
	pools := &poolReconciler{door: d, backends: options.Backends, nodes: &nodeReader{
		door: d, targetConfig: options.targetConfig, seen: map[types.UID]map[types.UID]lastSeen{},
	}}
	enqueue := handler.EnqueueRequestsFromMapFunc

	err := builder.ControllerManagedBy(mgr).For(&infrav1.FurrowCluster{}).WithOptions(controllerOptions()).
		Watches(&clusterv1.Cluster{}, enqueue(d.clustersOfCluster), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&furrowv1.Worker{}, enqueue(d.clustersOfOrigin)).
		Watches(&infrav1.FurrowMachinePool{}, enqueue(d.deletingClusters)).
		WatchesMetadata(&corev1.Secret{}, enqueue(d.clustersOfSecret)).
		Complete(reconcile.AsReconciler(d.client, clusters))
	if err != nil {
		return fmt.Errorf("setting up the FurrowCluster controller: %w", err)
	}

	forget := predicate.Funcs{DeleteFunc: func(e event.DeleteEvent) bool {
		pools.nodes.forget(e.Object.GetUID())
		return true
	}}
	pools.configs.cache = mgr.GetCache()
	pools.configs.pools, err = builder.ControllerManagedBy(mgr).For(&infrav1.FurrowMachinePool{}, builder.WithPredicates(forget)).WithOptions(controllerOptions()).
		Watches(&clusterv1.MachinePool{}, enqueue(d.poolsOfMachinePool),
			builder.WithPredicates(predicate.Or(predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		Watches(&clusterv1.Cluster{}, enqueue(d.poolsOfCluster), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&infrav1.FurrowCluster{}, enqueue(d.poolsOfFurrowCluster)).
		Watches(&furrowv1.Worker{}, enqueue(d.poolsOfOrigin)).
		Watches(&machinev1.Machine{}, enqueue(d.poolsOfMachine), builder.WithPredicates(predicate.Funcs{UpdateFunc: nodeMayHaveChanged})).
		WatchesMetadata(&corev1.Secret{}, enqueue(d.poolsOfSecret)).
		Build(reconcile.AsReconciler(d.client, pools))
	if err != nil {
		return fmt.Errorf("setting up the FurrowMachinePool controller: %w", err)
	}
	return (&machineReconciler{door: d, nodes: pools.nodes}).setup(mgr)
}

// controllerOptions keep an unreachable cluster from holding up the others, and
// a pool whose entry cannot be written from leaving its new Nodes unlisted for long.
func controllerOptions() controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: 10,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, slowPoll),
	}
}
