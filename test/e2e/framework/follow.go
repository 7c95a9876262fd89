package framework

import (
	"context"
	"slices"
	"sync"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Follow hands over every change to the namespace's objects of a kind since they were listed, so that no
// moment between two polls is missed. It calls done when the story ends or stop is called.
func Follow[T client.Object](s *Story, listed client.ObjectList, handle func(watch.EventType, T), done func()) (stop func()) {
	return follow(s, s.Control, listed, handle, done)
}

// WatchPods returns a function that lists every state that the namespace's pods in the target cluster have had
// since this call, in order. A story can then wait for one that may already have passed.
func (s *Story) WatchPods() (history func() []corev1.Pod) {
	var list corev1.PodList
	s.Expect(s.Target.List(s.Ctx, &list, client.InNamespace(s.Namespace))).To(gomega.Succeed())
	var mu sync.Mutex
	states := slices.Clone(list.Items)
	follow(s, s.Target, &list, func(_ watch.EventType, pod *corev1.Pod) {
		mu.Lock()
		defer mu.Unlock()
		states = append(states, *pod)
	}, func() {})
	return func() []corev1.Pod {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(states)
	}
}

func follow[T client.Object](s *Story, c client.WithWatch, listed client.ObjectList, handle func(watch.EventType, T), done func()) (stop func()) {
	ctx, cancel := context.WithCancel(s.Ctx)
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, listed.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return c.Watch(ctx, listed, &client.ListOptions{Namespace: s.Namespace, Raw: &options})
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
