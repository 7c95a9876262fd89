package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
)

// freezeLag is ample for the sandbox to suspend a pod's processes.
const freezeLag = 5 * time.Second

type frozenFigures struct {
	// restart is from an edit to the deletion of a frozen MCM's pod.
	restart time.Duration
	// busyFor is how long the healthy MCM took over its work, and needless how often it was restarted meanwhile.
	busyFor  time.Duration
	needless int
}

func measureFrozen(ctx context.Context, r *run) (result, error) {
	figures, err := together(ctx, r, realMCM, func(ctx context.Context, g *rig, c contender) (f frozenFigures, err error) {
		pods := &deletions{at: map[string][]time.Time{}}
		if err := follow(ctx, g.cache, &corev1.Pod{}, pods.note); err != nil {
			return f, err
		}
		if _, err := g.launch(ctx, c, launchOptions{}); err != nil {
			return f, err
		}
		both, ctx := errgroup.WithContext(ctx)
		both.Go(func() (err error) {
			f.restart, err = g.freeze(ctx, c, pods)
			return err
		})
		both.Go(func() (err error) {
			f.busyFor, f.needless, err = g.overload(ctx, c, pods)
			return err
		})
		err = both.Wait()
		return f, err
	})
	if err != nil {
		return result{}, err
	}
	return judgeFrozen(figures)
}

func judgeFrozen(f pair[frozenFigures]) (result, error) {
	if f.furrow.needless == 0 && f.furrow.busyFor <= v1alpha1.DefaultStuckAfter {
		return result{}, fmt.Errorf("the healthy MCM was busy for only %s, which cannot show a needless restart", short(f.furrow.busyFor))
	}
	cells := sooner(pair[time.Duration]{f.furrow.restart, f.gardener.restart}, 4)
	control := func(f frozenFigures) string {
		return fmt.Sprintf("; %d restarts of a healthy MCM that was busy for %s", f.needless, short(f.busyFor))
	}
	cells.furrow += control(f.furrow)
	cells.gardener += control(f.gardener)
	cells.require(f.furrow.needless == 0, "healthy MCM")
	return cells, nil
}

// freeze suspends a settled Worker's MCM, changes the image, and times the restart.
func (g *rig) freeze(ctx context.Context, c contender, pods *deletions) (time.Duration, error) {
	w := newWorker(c, "frozen")
	w.pools, w.zones = []int32{1}, 1
	if err := g.settle(ctx, c, w); err != nil {
		return 0, err
	}
	var list corev1.PodList
	if err := g.client.List(ctx, &list, client.InNamespace(w.namespace)); err != nil {
		return 0, err
	}
	if len(list.Items) != 1 || len(pods.in(w.namespace)) > 0 {
		return 0, fmt.Errorf("MCM in %s was restarted before it was frozen", w.namespace)
	}
	if err := g.client.Patch(ctx, &list.Items[0], mergePatch(`{"metadata":{"annotations":{%q:"true"}}}`, mcmpod.FrozenAnnotation)); err != nil {
		return 0, err
	}
	w.image = newImage
	send, err := c.stage(ctx, g, w)
	if err != nil {
		return 0, err
	}
	began, err := send.after(ctx, freezeLag)
	if err != nil {
		return 0, err
	}
	if err := await(ctx, "a restart of MCM in "+w.namespace, func() bool { return len(pods.in(w.namespace)) > 0 }); err != nil {
		return 0, err
	}
	took := pods.in(w.namespace)[0].Sub(began)
	g.logf("%s restarted the frozen MCM after %s", c, short(took))
	return took, nil
}

// overload gives a healthy MCM more work than it can do within stuckAfter. Its
// own rate limit makes it slow on any hardware, and empty MDs cost no machines.
func (g *rig) overload(ctx context.Context, c contender, pods *deletions) (busyFor time.Duration, restarts int, err error) {
	w := newWorker(c, "busy")
	w.pools, w.zones, w.mcmArgs = []int32{0, 0}, 16, []string{"--kube-api-qps=3", "--kube-api-burst=3"}
	began, err := g.create(ctx, c, w)
	if err != nil {
		return 0, 0, err
	}
	ended, err := g.seen.awaitReady(ctx, w.namespace, began)
	if err == nil {
		g.logf("%s: the healthy MCM has done its work after %s", c, short(ended.Sub(began)))
	}
	return ended.Sub(began), len(pods.in(w.namespace)), err
}

// deletions holds when the pods of each namespace were deleted.
type deletions struct {
	mu sync.Mutex
	at map[string][]time.Time
}

func (d *deletions) note(before, after *corev1.Pod) {
	if before != nil && before.DeletionTimestamp == nil && (after == nil || after.DeletionTimestamp != nil) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.at[before.Namespace] = append(d.at[before.Namespace], time.Now())
	}
}

func (d *deletions) in(namespace string) []time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.at[namespace]
}
