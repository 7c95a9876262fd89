package faults_test

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// staleFor is how long a view stays stale while the story waits for it: long enough to make MCM look stuck.
const staleFor = 3 * v1alpha1.DefaultStuckAfter

// everyPoint makes a fault strike again and again.
const everyPoint = 0

// fault strikes at a point that counts from 1. Which of its functions is set says what the point counts.
type fault struct {
	name  string
	point int

	atWrite   func(client.Object, request) error
	atChange  func(*run, write)
	afterPass func(*run)
	afterStep func(*run)
}

func (f fault) points(undisturbed counts) int {
	switch {
	case f.atWrite != nil:
		return undisturbed.writes
	case f.atChange != nil:
		return undisturbed.changes
	case f.afterPass != nil:
		return undisturbed.passes
	default:
		return undisturbed.steps
	}
}

// crash is the panic that ends a manager. MCM then does all that it can before the next one starts.
type crash struct{}

var errLostReply = errors.New("the reply was lost")

var faults = []fault{
	{name: "a crash after a write", atWrite: func(object client.Object, send request) error {
		_ = send(object) // A manager also dies after a write that was refused.
		panic(crash{})
	}},
	{name: "a write that succeeds and returns an error", atWrite: func(object client.Object, send request) error {
		_ = send(copyOf(object)) // Whatever the answer was, it is lost.
		return errLostReply
	}},
	{name: "a view that stops just before a change", atChange: func(r *run, w write) {
		r.queued = r.cache.show(w.kind, len(r.writes)-1) || r.queued
		r.cache.held[w.kind] = true
	}},
	{name: "views that go back in time", afterPass: func(r *run) {
		for _, of := range watched {
			r.replay(of)
		}
		r.replay(watched...)
	}},
	{name: "missed events", afterStep: func(r *run) {
		// An edit that is taken back must leave no trace, and neither must all that MCM does unseen.
		if worker := r.worker(); worker != nil && worker.DeletionTimestamp == nil {
			edit(image("fleeting"))(r)
			edit(image(worker.Spec.Pools[0].MachineImage.Version))(r)
		}
		r.leaveAlone()
		r.clock.SetTime(r.clock.Now().Add(time.Minute))
	}},
}

// replay is a new manager whose watches of some kinds reach a server that lags far behind. It gets
// a pass for every state that those kinds ever had, while all else is current.
func (r *run) replay(kinds ...kind) {
	r.note(fmt.Sprint("replaying ", kinds))
	r.start()
	for i, w := range r.writes {
		if slices.Contains(kinds, w.kind) {
			r.cache.catchUp()
			for _, of := range kinds {
				r.cache.show(of, i)
			}
			r.reconcile()
		}
	}
	r.queued = true
}
