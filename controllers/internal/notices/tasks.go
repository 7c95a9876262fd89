package notices

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

type task struct {
	// purpose is what the task reads, and for whom.
	purpose string
	// access is a hash of the task's credentials.
	access [sha256.Size]byte
	cancel context.CancelFunc
	done   chan struct{}
}

// tasks runs at most one goroutine for each Worker, so that a queue or a cluster
// that does not answer delays nobody else. Calls for one Worker never overlap.
type tasks struct {
	mutex   sync.Mutex
	running map[client.ObjectKey]task
	closed  bool
}

func newTasks() *tasks { return &tasks{running: map[client.ObjectKey]task{}} }

// Start implements manager.Runnable: the tasks end with the manager's lease.
func (t *tasks) Start(ctx context.Context) error {
	<-ctx.Done()
	t.mutex.Lock()
	running := t.running
	t.running, t.closed = nil, true
	t.mutex.Unlock()
	for _, task := range running {
		task.cancel()
	}
	for _, task := range running {
		<-task.done
	}
	return nil
}

func (t *tasks) of(worker client.ObjectKey) task {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.running[worker]
}

// keep is called when the credentials cannot be read. A task with this purpose goes on with the credentials that it has,
// and any other is stopped. It reports whether a task still runs.
func (t *tasks) keep(worker client.ObjectKey, purpose string) bool {
	if t.of(worker).purpose == purpose {
		return true
	}
	t.stop(worker)
	return false
}

// ensure leaves a task with the same purpose and credentials running. Otherwise it starts what prepare returns.
func (t *tasks) ensure(ctx context.Context, worker client.ObjectKey, purpose string, credentials any, prepare func() (func(context.Context), error)) error {
	encoded, err := json.Marshal(credentials)
	if err != nil {
		return fmt.Errorf("hashing credentials: %w", err)
	}
	access := sha256.Sum256(encoded)
	if current := t.of(worker); current.purpose == purpose && current.access == access {
		return nil
	}
	t.stop(worker)
	run, err := prepare()
	if err != nil {
		return err
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if !t.closed {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		started := task{purpose, access, cancel, make(chan struct{})}
		t.running[worker] = started
		go func() {
			defer close(started.done)
			run(ctx)
		}()
	}
	return nil
}

// stop returns when the Worker's task can write no more. All of its calls end with its context.
func (t *tasks) stop(worker client.ObjectKey) {
	t.mutex.Lock()
	task, ok := t.running[worker]
	delete(t.running, worker)
	t.mutex.Unlock()
	if ok {
		task.cancel()
		<-task.done
	}
}

// logFailure logs an error of a task, unless there is none or the task is being stopped.
func logFailure(ctx context.Context, err error, message string, keysAndValues ...any) {
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, message, keysAndValues...)
	}
}
