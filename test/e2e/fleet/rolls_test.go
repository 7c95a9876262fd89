package fleet_test

import (
	"context"
	"sync"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// span is the roll of one namespace, from its first new Machine until the last of its first Machines is gone.
// It counts in events of one watch, so it takes nothing from what Furrow says, nor from a clock.
type span struct {
	began, ended int
	firstCreated time.Time
	old          int
}

func (s span) Over() bool { return s.ended > 0 }

// rolls are the spans of every namespace.
type rolls struct {
	mu    sync.Mutex
	spans map[string]span
}

// follow hands over every change of one kind since it was listed, in all namespaces, until the context ends.
func follow[T client.Object](ctx context.Context, g Gomega, c client.WithWatch, listed client.ObjectList, handle func(watch.EventType, T)) {
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, listed.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return c.Watch(ctx, listed, &client.ListOptions{Raw: &options})
		},
	})
	g.Expect(err).NotTo(HaveOccurred())
	for event := range watcher.ResultChan() {
		object, ok := event.Object.(T)
		g.Expect(ok || ctx.Err() != nil).To(BeTrue(), "the watch broke: %v", event.Object)
		if ok {
			handle(event.Type, object)
		}
	}
}

// watchRolls records from now on. Beside runs a function until the context ends.
func watchRolls(ctx context.Context, g Gomega, c client.WithWatch, beside func(func())) *rolls {
	r, old, events := &rolls{spans: map[string]span{}}, map[types.UID]bool{}, 0
	var list machinev1.MachineList
	g.Expect(c.List(ctx, &list)).To(Succeed())
	for _, machine := range list.Items {
		old[machine.UID], r.spans[machine.Namespace] = true, span{old: r.spans[machine.Namespace].old + 1}
	}
	beside(func() {
		follow(ctx, g, c, &list, func(event watch.EventType, machine *machinev1.Machine) {
			r.mu.Lock()
			defer r.mu.Unlock()
			s := r.spans[machine.Namespace]
			switch events++; {
			case event == watch.Added && s.began == 0:
				s.began, s.firstCreated = events, machine.CreationTimestamp.Time
			case event == watch.Deleted && old[machine.UID]:
				if s.old--; s.old == 0 {
					s.ended = events
				}
			}
			r.spans[machine.Namespace] = s
		})
	})
	return r
}

func (r *rolls) of(namespace string) span {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.spans[namespace]
}

// mostAtOnce returns how many of some rolls, which are all over, were under way together.
func mostAtOnce(spans []span) (most int) {
	for _, one := range spans {
		together := 0
		for _, other := range spans {
			if other.began <= one.began && one.began < other.ended {
				together++
			}
		}
		most = max(most, together)
	}
	return most
}
