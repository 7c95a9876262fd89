package main

import (
	"context"
	"errors"
	"sync"
	"time"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// follow calls handle for each event of a kind, in order. Before is nil for a new object, and after for one that is gone.
func follow[T client.Object](ctx context.Context, from cache.Cache, kind T, handle func(before, after T)) error {
	informer, err := from.GetInformer(ctx, kind)
	if err != nil {
		return err
	}
	var none T
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { handle(none, object.(T)) },
		UpdateFunc: func(before, after any) { handle(before.(T), after.(T)) },
		DeleteFunc: func(object any) {
			if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = missed.Obj
			}
			handle(object.(T), none)
		},
	})
	return err
}

// witness notes when things happen in each namespace, by the same watches for both contenders.
type witness struct {
	mu sync.Mutex
	// ready holds since when a Worker has been ready for its current generation.
	ready map[string]time.Time
	// written holds when an MD was created or its spec changed.
	written map[string][]time.Time
}

func startWitness(ctx context.Context, from cache.Cache) (*witness, error) {
	w := &witness{ready: map[string]time.Time{}, written: map[string][]time.Time{}}
	return w, errors.Join(
		follow(ctx, from, &v1alpha1.Worker{}, func(_, worker *v1alpha1.Worker) {
			if worker != nil {
				w.note(worker.Namespace, worker.Status.ObservedGeneration == worker.Generation && meta.IsStatusConditionTrue(worker.Status.Conditions, v1alpha1.ConditionReady))
			}
		}),
		follow(ctx, from, &extensionsv1alpha1.Worker{}, func(_, worker *extensionsv1alpha1.Worker) {
			if worker != nil {
				last := worker.Status.LastOperation
				w.note(worker.Namespace, worker.Status.ObservedGeneration == worker.Generation && last != nil && last.State == core.LastOperationStateSucceeded)
			}
		}),
		follow(ctx, from, &machinev1.MachineDeployment{}, func(before, md *machinev1.MachineDeployment) {
			if md != nil && (before == nil || before.Generation != md.Generation) {
				w.mu.Lock()
				defer w.mu.Unlock()
				w.written[md.Namespace] = append(w.written[md.Namespace], time.Now())
			}
		}),
	)
}

func (w *witness) note(namespace string, ready bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !ready {
		delete(w.ready, namespace)
	} else if w.ready[namespace].IsZero() {
		w.ready[namespace] = time.Now()
	}
}

// awaitReady returns when a Worker turned ready, once that is after since.
func (w *witness) awaitReady(ctx context.Context, namespace string, since time.Time) (at time.Time, err error) {
	err = await(ctx, "the Worker in "+namespace+" to be ready", func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		at = w.ready[namespace]
		return at.After(since)
	})
	return at, err
}

// writeAfter returns the time of the first write to an MD after since, if there is one.
func (w *witness) writeAfter(namespace string, since time.Time) (time.Time, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, at := range w.written[namespace] {
		if at.After(since) {
			return at, true
		}
	}
	return time.Time{}, false
}

// awaitWrite waits for what writeAfter returns.
func (w *witness) awaitWrite(ctx context.Context, namespace string, since time.Time) (at time.Time, err error) {
	err = await(ctx, "a write to an MD in "+namespace, func() (written bool) {
		at, written = w.writeAfter(namespace, since)
		return written
	})
	return at, err
}
