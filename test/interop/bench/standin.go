package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const standInWorkers = 10

// standIn plays MCM for a whole fleet: it creates, grows and rolls MDs, and never repairs or shrinks one.
// It watches MDs alone, and remembers the sets and Machines that it has written.
type standIn struct {
	client client.Client
	cache  client.Reader
	queue  workqueue.TypedDelayingInterface[client.ObjectKey]

	mu     sync.Mutex
	groups map[client.ObjectKey]*group
	// bootTimes are by namespace. Without one, a Machine runs as soon as it exists.
	bootTimes map[string]time.Duration
	boots     map[string]boots
}

// boots counts the Machines of a namespace that came to run. Last is when the write for the latest was sent.
type boots struct {
	count int
	last  time.Time
}

func startStandIn(ctx context.Context, g *rig) (*standIn, error) {
	s := &standIn{
		client: g.client, cache: g.cache, queue: workqueue.NewTypedDelayingQueue[client.ObjectKey](),
		groups: map[client.ObjectKey]*group{}, bootTimes: map[string]time.Duration{}, boots: map[string]boots{},
	}
	context.AfterFunc(ctx, s.queue.ShutDown)
	for range standInWorkers {
		go func() { g.fail(s.work(ctx)) }()
	}
	return s, follow(ctx, g.cache, &machinev1.MachineDeployment{}, func(before, md *machinev1.MachineDeployment) {
		if md != nil && (before == nil || before.Generation != md.Generation) {
			s.queue.Add(client.ObjectKeyFromObject(md))
		}
	})
}

// work gives up at the first error, after which its memory could be wrong.
func (s *standIn) work(ctx context.Context) error {
	for {
		key, ended := s.queue.Get()
		if ended {
			return nil
		}
		if err := s.sync(ctx, key); err != nil {
			return fmt.Errorf("the stand-in for MCM, at %s: %w", key, err)
		}
		s.queue.Done(key)
	}
}

func (s *standIn) sync(ctx context.Context, key client.ObjectKey) error {
	s.mu.Lock()
	if s.groups[key] == nil {
		s.groups[key] = &group{client: s.client, onBoot: func() { s.noteBoot(key.Namespace) }}
	}
	g, bootTime := s.groups[key], s.bootTimes[key.Namespace]
	s.mu.Unlock()

	var md machinev1.MachineDeployment
	if err := s.cache.Get(ctx, key, &md); err != nil {
		return err
	}
	next, err := g.step(ctx, &md, bootTime)
	if !next.IsZero() {
		s.queue.AddAfter(key, time.Until(next))
	}
	return err
}

// setBootTime also applies to the Machines that are booting.
func (s *standIn) setBootTime(namespace string, bootTime time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bootTimes[namespace] = bootTime
	for key := range s.groups {
		if key.Namespace == namespace {
			s.queue.Add(key)
		}
	}
}

func (s *standIn) noteBoot(namespace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.boots[namespace] = boots{s.boots[namespace].count + 1, time.Now()}
}

func (s *standIn) bootsIn(namespace string) boots {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.boots[namespace]
}
