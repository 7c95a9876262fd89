package shard

import (
	"context"
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// flushed is the version of a bookmark by which the store shows that it has taken in all before it.
	flushed       = "flushed"
	flushInterval = time.Millisecond
	// listTimeout bounds how long one namespace's list holds up the events of all others.
	listTimeout = time.Minute
)

// relay passes the events of one watch on to the informer. Between two of them, it takes a namespace
// that has changed sides out of the store or into it, by events of its own.
type relay struct {
	*sieve
	out chan<- watch.Event
	// position is the version from which the informer must watch again if this watch ends.
	position string
	// filling is true while the watch sends the objects that were there before it. They are not in the store until it has sent all.
	filling bool
}

func (r *relay) run(ctx context.Context, events <-chan watch.Event) {
	r.roster.rouse() // The last watch may have ended with work left.
	for {
		wake := r.roster.wake
		if r.filling {
			wake = nil
		}
		select {
		case <-ctx.Done():
			return
		case event, open := <-events:
			if !open {
				return
			}
			r.pass(ctx, event)
		case <-wake:
			if err := r.followTerritory(ctx); err != nil {
				if ctx.Err() == nil {
					log.FromContext(ctx).Error(err, "A namespace is not in the cache yet, and is read from the API server meanwhile")
				}
				// After an error the informer pauses and fills its store anew, and the next watch tries again.
				r.send(ctx, watch.Error, &metav1.Status{Status: metav1.StatusFailure, Message: err.Error()})
				return
			}
		}
	}
}

func (r *relay) send(ctx context.Context, kind watch.EventType, object runtime.Object) {
	select {
	case r.out <- watch.Event{Type: kind, Object: object}:
	case <-ctx.Done():
	}
}

func (r *relay) pass(ctx context.Context, event watch.Event) {
	object, isObject := event.Object.(client.Object)
	if !isObject {
		r.send(ctx, event.Type, event.Object)
		return
	}
	r.position = object.GetResourceVersion()
	if event.Type == watch.Bookmark {
		r.filling = r.filling && object.GetAnnotations()[metav1.InitialEventsAnnotationKey] != "true"
		maps.DeleteFunc(r.loadedAt, func(_, version string) bool { return notAfter(version, r.position) })
		r.send(ctx, event.Type, object)
		return
	}
	// The list had this change already, and the event would take the store back in time.
	if notAfter(r.position, r.loadedAt[object.GetNamespace()]) {
		return
	}
	if kept := r.sift(object); kept != nil {
		r.send(ctx, event.Type, kept)
	}
}

// notAfter is false if either is no version.
func notAfter(version, other string) bool {
	if other == "" {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order <= 0
}

func (r *relay) followTerritory(ctx context.Context) error {
	for {
		namespace, foreign, found := r.territory.nextDue(r.roster)
		if !found {
			return nil
		}
		move := r.takeIn
		if foreign {
			move = r.leaveOut
		}
		if err := move(ctx, namespace); err != nil {
			return err
		}
	}
}

// leaveOut turns the readers away before it removes anything.
func (r *relay) leaveOut(ctx context.Context, namespace string) error {
	r.territory.record(r.roster, namespace, true)
	stored, err := r.stored(ctx, namespace)
	if err != nil || len(stored) == 0 {
		return err
	}
	for _, object := range stored {
		if kept := r.remnant(object); kept == nil {
			r.send(ctx, watch.Deleted, object)
		} else {
			r.send(ctx, watch.Modified, kept)
		}
	}
	return r.flush(ctx)
}

// takeIn lets the readers in once the store has everything.
func (r *relay) takeIn(ctx context.Context, namespace string) error {
	limited, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list, _, err := pager.New(r.whole.ListWithContext).ListWithAlloc(limited,
		metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.namespace", namespace).String()})
	if err != nil {
		return fmt.Errorf("listing the %T of namespace %s: %w", r.kind, namespace, err)
	}
	items, err := meta.ExtractListWithAlloc(list)
	if err != nil {
		return err
	}
	gone, err := r.stored(ctx, namespace)
	if err != nil {
		return err
	}
	for _, item := range items {
		delete(gone, item.(client.Object).GetName())
		r.send(ctx, watch.Modified, item)
	}
	for _, object := range gone {
		r.send(ctx, watch.Deleted, object)
	}
	if err := r.flush(ctx); err != nil {
		return err
	}
	r.loadedAt[namespace] = list.(metav1.ListInterface).GetResourceVersion()
	r.territory.record(r.roster, namespace, false)
	return nil
}

// stored returns, by name, what the store has of a namespace after all the events so far.
// The objects are copies, since the informer trims whatever it is sent.
func (r *relay) stored(ctx context.Context, namespace string) (map[string]client.Object, error) {
	if err := r.flush(ctx); err != nil {
		return nil, err
	}
	items, err := r.store.ByIndex(toolscache.NamespaceIndex, namespace)
	objects := make(map[string]client.Object, len(items))
	for _, item := range items {
		object := item.(client.Object).DeepCopyObject().(client.Object)
		objects[object.GetName()] = object
	}
	return objects, err
}

// flush waits until the store has taken in all that was sent. It leaves the informer at the watch's own
// position, which would otherwise be the version of whatever object was sent last.
func (r *relay) flush(ctx context.Context) error {
	for _, version := range []string{flushed, r.position} {
		bookmark := r.kind.DeepCopyObject().(client.Object)
		bookmark.SetResourceVersion(version)
		r.send(ctx, watch.Bookmark, bookmark)
		if err := wait.PollUntilContextCancel(ctx, flushInterval, true, func(context.Context) (bool, error) {
			return r.store.LastStoreSyncResourceVersion() == version, nil
		}); err != nil {
			return err
		}
	}
	return nil
}
