package framework

import (
	"context"

	"github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Follow hands over every change to the namespace's objects of a kind since they were listed, so that no
// moment between two polls is missed. It calls done when the story ends or stop is called.
func Follow[T client.Object](s *Story, listed client.ObjectList, handle func(watch.EventType, T), done func()) (stop func()) {
	ctx, cancel := context.WithCancel(s.Ctx)
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, listed.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return s.Control.Watch(ctx, listed, &client.ListOptions{Namespace: s.Namespace, Raw: &options})
		},
	})
	s.Expect(err).NotTo(gomega.HaveOccurred())
	ended := make(chan struct{})
	s.Go(func() {
		defer close(ended)
		defer done()
		defer cancel()
		for event := range watcher.ResultChan() {
			object, ok := event.Object.(T)
			s.Expect(ok || ctx.Err() != nil).To(gomega.BeTrue(), "the watch broke: %v", event.Object)
			if ok {
				handle(event.Type, object)
			}
		}
	})
	return func() {
		cancel()
		<-ended
	}
}
