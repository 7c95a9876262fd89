// Package shard keeps the objects of other managers' Workers out of a manager's cache. MCM's objects carry no
// label of their Worker's shard, so the API server sends them all, and they are left out by their namespace.
//
// No reader has to know: a read of what the cache does not hold whole goes to the API server.
package shard

import (
	"context"
	"errors"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/features"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/furrow-dev/furrow/internal/paged"
)

// Cache makes the cache of a manager that serves, in all namespaces, the Workers that selector picks.
// The options must have a NewInformer.
func Cache(selector labels.Selector) cache.NewCacheFunc {
	return func(config *rest.Config, options cache.Options) (cache.Cache, error) {
		if !features.FeatureGates().Enabled(features.AtomicFIFO) {
			return nil, errors.New("a manager that serves only some Workers needs client-go's feature AtomicFIFO: unset KUBE_FEATURE_AtomicFIFO")
		}
		uncached, err := client.New(config, client.Options{HTTPClient: options.HTTPClient, Scheme: options.Scheme, Mapper: options.Mapper})
		if err != nil {
			return nil, err
		}
		c := &narrowCache{uncached: paged.Reader(uncached), scheme: options.Scheme}
		if c.territory, err = newTerritory(config, selector); err != nil {
			return nil, err
		}
		newInformer := options.NewInformer
		options.NewInformer = func(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			remnant := remnants[c.kindOf(kind)]
			if remnant == nil {
				return newInformer(source, kind, resync, indexers)
			}
			s := newSieve(source, kind, remnant, c.territory)
			informer := newInformer(s.source(), kind, resync, indexers)
			s.store = informer.GetIndexer()
			return informer
		}
		c.Cache, err = cache.New(config, options)
		return c, err
	}
}

type narrowCache struct {
	cache.Cache
	uncached  client.Reader
	scheme    *runtime.Scheme
	territory *territory
}

func (c *narrowCache) Start(ctx context.Context) error {
	go c.territory.workers.RunWithContext(ctx)
	return c.Cache.Start(ctx)
}

func (c *narrowCache) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	return c.read(c.kindOf(object), key.Namespace, object, func(from client.Reader) error { return from.Get(ctx, key, object, options...) })
}

// List answers two kinds of list over all namespaces from the cache: one of classes, for which it has the remnants,
// and one by an index, which finds only what the cache holds.
func (c *narrowCache) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	kind, asked := c.kindOf(list), new(client.ListOptions).ApplyOptions(options)
	_, ofClasses := list.(*machinev1.MachineClassList)
	if asked.Namespace == "" && remnants[kind] != nil && !ofClasses && asked.FieldSelector == nil {
		return c.uncached.List(ctx, list, options...)
	}
	return c.read(kind, asked.Namespace, list, func(from client.Reader) error { return from.List(ctx, list, options...) })
}

// read takes the cache's answer only if the namespace was whole in it from the start of the read to its end.
func (c *narrowCache) read(kind schema.GroupKind, namespace string, into runtime.Object, read func(client.Reader) error) error {
	if remnants[kind] == nil || namespace == "" {
		return read(c.Cache)
	}
	if stay, whole := c.territory.stayOf(namespace); whole {
		err := read(c.Cache)
		if stayAfter, wholeAfter := c.territory.stayOf(namespace); wholeAfter && stayAfter == stay {
			return err
		}
		blank(into)
	}
	return read(c.uncached)
}

// blank lets go of what an object shares with the cache, or the next answer would be decoded into that.
func blank(object runtime.Object) {
	kind := object.GetObjectKind().GroupVersionKind()
	runtime.SetZeroValue(object) //nolint:errcheck // It fails only for what is no pointer.
	object.GetObjectKind().SetGroupVersionKind(kind)
}

// kindOf returns the kind of an object, or of a list's items.
func (c *narrowCache) kindOf(object runtime.Object) schema.GroupKind {
	kind, _ := apiutil.GVKForObject(object, c.scheme) // The cache itself refuses a type that is not in the scheme.
	return schema.GroupKind{Group: kind.Group, Kind: strings.TrimSuffix(kind.Kind, "List")}
}
