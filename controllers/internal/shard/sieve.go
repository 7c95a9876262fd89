package shard

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// sieve stands between one kind's informer and the API server. The informer makes one call at a time.
type sieve struct {
	whole     toolscache.ListerWatcherWithContext
	kind      runtime.Object
	remnant   remnant
	territory *territory
	store     toolscache.Indexer

	// roster is nil until the informer's first call.
	roster *roster
	// loadedAt has the version at which a namespace that came back was listed, while the watch is still behind that.
	loadedAt map[string]string
	// ended is closed once the last watch touches the sieve no more.
	ended chan struct{}
}

func newSieve(whole toolscache.ListerWatcher, kind runtime.Object, remnant remnant, territory *territory) *sieve {
	return &sieve{whole: toolscache.ToListerWatcherWithContext(whole), kind: kind, remnant: remnant, territory: territory, loadedAt: map[string]string{}}
}

func (s *sieve) source() toolscache.ListerWatcher {
	return &toolscache.ListWatch{ListWithContextFunc: s.list, WatchFuncWithContext: s.watch}
}

// begin comes first in each of the informer's calls.
func (s *sieve) begin(ctx context.Context) (err error) {
	if s.ended != nil {
		<-s.ended
	}
	if s.roster == nil {
		s.roster, err = s.territory.openRoster(ctx)
	}
	return err
}

// sift returns what the store keeps of an object, or nil.
func (s *sieve) sift(object client.Object) client.Object {
	if s.territory.leavesOut(s.roster, object.GetNamespace()) {
		return s.remnant(object)
	}
	return object
}

func (s *sieve) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	if err := s.begin(ctx); err != nil {
		return nil, err
	}
	clear(s.loadedAt)
	page, err := s.whole.ListWithContext(ctx, options)
	if err != nil {
		return nil, err
	}
	items, err := meta.ExtractList(page)
	if err != nil {
		return nil, err
	}
	for i, item := range items {
		items[i] = s.sift(item.(client.Object))
	}
	return page, meta.SetList(page, slices.DeleteFunc(items, func(item runtime.Object) bool { return item == nil }))
}

func (s *sieve) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if err := s.begin(ctx); err != nil {
		return nil, err
	}
	events, err := s.whole.WatchWithContext(ctx, options)
	if err != nil {
		return nil, err
	}
	out := make(chan watch.Event)
	r := &relay{sieve: s, out: out, position: options.ResourceVersion, filling: ptr.Deref(options.SendInitialEvents, false)}
	if r.filling {
		clear(s.loadedAt)
	}
	proxy, ended := watch.NewProxyWatcher(out), make(chan struct{})
	s.ended = ended
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		select {
		case <-proxy.StopChan():
		case <-ctx.Done():
		}
	}()
	go func() {
		defer close(ended)
		defer close(out)
		defer events.Stop()
		r.run(ctx, events.ResultChan())
	}()
	return proxy, nil
}
