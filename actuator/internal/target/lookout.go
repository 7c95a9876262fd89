package target

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/furrow-dev/furrow/internal/targetclient"
)

// noNode selects no Node, since a name cannot hold an underscore.
const noNode = "metadata.name=_"

// Lookout notices when the target of a Worker that has no questions stops answering. It holds one
// watch open that never has an event, so a settled Worker costs its target no polling. HTTP/2's own
// pings end the watch within a minute of a hang.
type Lookout struct {
	ctx  context.Context
	wake func(types.NamespacedName)

	mu    sync.Mutex
	posts map[types.NamespacedName]*post
}

// Sight is what the lookout knows of one target.
type Sight struct {
	// Lost is true from a failed try to reach the target until one succeeds.
	Lost bool
	// Version is the API server's, or empty. An upgrade ends the watch, so it stays current.
	Version string
}

type post struct {
	digest string
	stop   context.CancelFunc
	sight  Sight
}

// NewLookout returns a Lookout that works until ctx ends. It calls wake when a Worker's sight has changed.
func NewLookout(ctx context.Context, wake func(types.NamespacedName)) *Lookout {
	return &Lookout{ctx: ctx, wake: wake, posts: map[types.NamespacedName]*post{}}
}

// Sight returns what is known of a Worker's target. It never waits.
func (l *Lookout) Sight(worker types.NamespacedName) Sight {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.posts[worker]; p != nil {
		return p.sight
	}
	return Sight{}
}

// Keep watches a Worker's target from now on. A connection with an empty digest ends the watch.
func (l *Lookout) Keep(worker types.NamespacedName, connection Connection) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.posts[worker]; p != nil {
		if p.digest == connection.Digest {
			return
		}
		p.stop()
		delete(l.posts, worker)
	}
	if connection.Digest == "" || l.ctx.Err() != nil {
		return
	}
	ctx, stop := context.WithCancel(l.ctx)
	p := &post{digest: connection.Digest, stop: stop}
	l.posts[worker] = p
	go l.stand(ctx, worker, p, connection)
}

func (l *Lookout) stand(ctx context.Context, worker types.NamespacedName, p *post, connection Connection) {
	report := func(sight Sight) {
		l.mu.Lock()
		changed := p.sight != sight
		p.sight = sight
		l.mu.Unlock()
		if changed {
			l.wake(worker)
		}
	}
	for ctx.Err() == nil {
		next := time.After(interval)
		if err := watchOnce(ctx, connection, report); err != nil && ctx.Err() == nil {
			report(Sight{Lost: true})
		}
		select {
		case <-ctx.Done():
		case <-next:
		}
	}
}

// watchOnce reports the target's version and then returns when its watch ends.
func watchOnce(ctx context.Context, connection Connection, report func(Sight)) error {
	config, err := connection.Config(ctx)
	if err != nil {
		return err
	}
	client, err := targetclient.New(config, targetclient.Watches)
	if err != nil {
		return err
	}
	prompt, cancel := context.WithTimeout(ctx, targetclient.RequestTimeout)
	defer cancel()
	info, err := client.Discovery().ServerVersionWithContext(prompt)
	if err != nil {
		return err
	}
	watch, err := client.CoreV1().Nodes().Watch(ctx, metav1.ListOptions{FieldSelector: noNode, ResourceVersion: "0"})
	if err != nil {
		return err
	}
	defer watch.Stop()
	report(Sight{Version: info.GitVersion})
	<-watch.ResultChan() // The only event that can come is the error that ends it.
	return nil
}
