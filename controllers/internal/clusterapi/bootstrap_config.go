package clusterapi

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Each bootstrap provider has kinds of its own in this group.
// +kubebuilder:rbac:groups=bootstrap.cluster.x-k8s.io,resources=*,verbs=get;list;watch

const bootstrapGroup = "bootstrap.cluster.x-k8s.io"

// bootstrapConfig is what the door knows of the object that a pool's bootstrap data is made from.
type bootstrapConfig struct {
	// schema is its API version and kind. Digests of different schemas cannot be compared.
	schema, digest string
	// observed is false while the provider may still be writing data from an earlier spec.
	observed bool
}

// readConfig returns nil for a MachinePool whose data is a plain Secret, or whose config has gone.
func (r *poolReconciler) readConfig(ctx context.Context, pool *clusterv1.MachinePool) (*bootstrapConfig, error) {
	ref := pool.Spec.Template.Spec.Bootstrap.ConfigRef
	if ref.APIGroup != bootstrapGroup {
		return nil, nil
	}
	mapping, err := r.client.RESTMapper().RESTMapping(schema.GroupKind{Group: ref.APIGroup, Kind: ref.Kind})
	object := &unstructured.Unstructured{}
	if err == nil {
		object.SetGroupVersionKind(mapping.GroupVersionKind)
		err = r.uncached.Get(ctx, client.ObjectKey{Namespace: pool.Namespace, Name: ref.Name}, object)
	}
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err == nil {
		err = r.configs.watch(r.door, mapping.GroupVersionKind)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s %s: %w", ref.Kind, ref.Name, err)
	}
	// A MachinePool that was just pointed at another config still names the data of the one before.
	if made, found, _ := unstructured.NestedString(object.Object, "status", "dataSecretName"); found && made != bootstrapSource(pool) {
		return nil, nil
	}
	// kubeadm's provider fills in this part itself, and writes each new token there.
	unstructured.RemoveNestedField(object.Object, "spec", "joinConfiguration", "discovery", "bootstrapToken")
	spec, err := json.Marshal(object.Object["spec"])
	observed, reports, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration")
	return &bootstrapConfig{
		schema: mapping.GroupVersionKind.Version + "/" + ref.Kind, digest: shortDigest(spec), observed: !reports || observed >= object.GetGeneration(),
	}, err
}

// configWatches wakes a pool when its bootstrap config is edited. A kind is watched once a MachinePool names it.
type configWatches struct {
	pools controller.Controller
	cache cache.Cache

	mu      sync.Mutex
	watched sets.Set[schema.GroupVersionKind]
}

func (w *configWatches) watch(d door, kind schema.GroupVersionKind) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watched.Has(kind) {
		return nil
	}
	configs := &metav1.PartialObjectMetadata{}
	configs.SetGroupVersionKind(kind)
	err := w.pools.Watch(source.Kind[client.Object](w.cache, configs, handler.EnqueueRequestsFromMapFunc(d.poolsOfConfig), predicate.GenerationChangedPredicate{}))
	if err == nil {
		w.watched = sets.New(kind).Union(w.watched)
	}
	return err
}

func (d door) poolsOfConfig(ctx context.Context, config client.Object) []reconcile.Request {
	return d.poolsOfMachinePools(ctx, config.GetNamespace(), func(pool *clusterv1.MachinePool) bool {
		return pool.Spec.Template.Spec.Bootstrap.ConfigRef.Name == config.GetName()
	})
}
