package shard

import (
	"context"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// territory knows which namespaces are foreign: those that have a Worker, and none that this manager serves.
// One without a Worker is not, since a front door works there before it creates one.
type territory struct {
	selector labels.Selector
	// workers has the labels of every Worker of the cluster.
	workers toolscache.SharedIndexInformer
	synced  toolscache.InformerSynced

	mu      sync.RWMutex
	foreign sets.Set[string]
	// rosters has one for each narrowed kind, and returns counts the times that a namespace has come back into one.
	rosters []*roster
	returns int
}

// roster says which namespaces one kind's store leaves out. Its sets are guarded by the territory's lock.
type roster struct {
	leftOut sets.Set[string]
	// due are the namespaces that have changed sides since, and wake says that there are some.
	due  sets.Set[string]
	wake chan struct{}
}

func newTerritory(config *rest.Config, selector labels.Selector) (*territory, error) {
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	t := &territory{selector: selector, foreign: sets.New[string]()}
	t.workers = metadatainformer.NewFilteredMetadataInformer(client, v1alpha1.GroupVersion.WithResource("workers"), metav1.NamespaceAll, 0,
		toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc}, nil).Informer()
	if err := t.workers.SetTransform(func(object any) (any, error) {
		if worker, ok := object.(*metav1.PartialObjectMetadata); ok {
			worker.ManagedFields, worker.Annotations = nil, nil
		}
		return object, nil
	}); err != nil {
		return nil, err
	}
	registration, err := t.workers.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: t.survey, UpdateFunc: func(_, worker any) { t.survey(worker) }, DeleteFunc: t.survey,
	})
	if err != nil {
		return nil, err
	}
	t.synced = registration.HasSynced
	return t, nil
}

// survey looks again at the namespace of a Worker.
func (t *territory) survey(worker any) {
	name, _ := toolscache.DeletionHandlingObjectToName(worker)                          // An informer passes only objects.
	all, _ := t.workers.GetIndexer().ByIndex(toolscache.NamespaceIndex, name.Namespace) // The index exists.
	foreign := len(all) > 0 && !slices.ContainsFunc(all, func(worker any) bool {
		return t.selector.Matches(labels.Set(worker.(metav1.Object).GetLabels()))
	})
	t.mu.Lock()
	defer t.mu.Unlock()
	if foreign == t.foreign.Has(name.Namespace) {
		return
	}
	include(t.foreign, name.Namespace, foreign)
	for _, l := range t.rosters {
		l.due.Insert(name.Namespace)
		l.rouse()
	}
}

func (l *roster) rouse() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func include(set sets.Set[string], namespace string, included bool) {
	if included {
		set.Insert(namespace)
	} else {
		set.Delete(namespace)
	}
}

// openRoster returns that of a store which is still empty, once the Workers are known.
func (t *territory) openRoster(ctx context.Context) (*roster, error) {
	if !toolscache.WaitForCacheSync(ctx.Done(), t.synced) {
		return nil, context.Cause(ctx)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	l := &roster{leftOut: t.foreign.Clone(), due: sets.New[string](), wake: make(chan struct{}, 1)}
	t.rosters = append(t.rosters, l)
	return l, nil
}

// nextDue returns a namespace on which a roster is behind, and whether that is foreign now.
func (t *territory) nextDue(l *roster) (namespace string, foreign, found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for namespace := range l.due {
		if foreign := t.foreign.Has(namespace); foreign != l.leftOut.Has(namespace) {
			return namespace, foreign, true
		}
		l.due.Delete(namespace)
	}
	return "", false, false
}

func (t *territory) record(l *roster, namespace string, leftOut bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if include(l.leftOut, namespace, leftOut); !leftOut {
		t.returns++
	}
}

func (t *territory) leavesOut(l *roster, namespace string) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return l.leftOut.Has(namespace)
}

// stayOf reports whether every store holds a namespace whole. If so, it has not been away between two calls that give the same stay.
func (t *territory) stayOf(namespace string) (stay int, whole bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.returns, !t.foreign.Has(namespace) && !slices.ContainsFunc(t.rosters, func(l *roster) bool { return l.leftOut.Has(namespace) })
}
