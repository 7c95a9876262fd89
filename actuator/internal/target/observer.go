package target

import (
	"context"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const (
	eagerInterval = time.Second
	interval      = 5 * time.Second
	// shelfLife is how long an answer may be acted on.
	shelfLife      = 30 * time.Second
	requestTimeout = 10 * time.Second
	readTimeout    = 25 * time.Second
)

// Connection says how to reach a Worker's target.
type Connection struct {
	// Digest changes with the kubeconfig.
	Digest string
	Config func(context.Context) (*rest.Config, error)
	// MayChange is asked just before a node or its pods are changed.
	MayChange func(ctx context.Context, node string) (bool, error)
}

// Observer answers the queries of all Workers. It keeps a client only while a Worker has a question.
type Observer struct {
	// Wake is called when a Worker's view has changed.
	Wake func(types.NamespacedName)

	mu       sync.Mutex
	sessions map[types.NamespacedName]*session
}

type session struct {
	digest string
	client kubernetes.Interface
	asked  Query
	view   View
	// rested is when the last reading ended.
	rested time.Time
	busy   bool
}

// View returns the last answer for a Worker. It never waits.
func (o *Observer) View(worker types.NamespacedName) View {
	o.mu.Lock()
	defer o.mu.Unlock()
	if s := o.sessions[worker]; s != nil && (s.view.Error != "" || time.Since(s.view.At) < shelfLife) {
		return s.view
	}
	return View{}
}

// Ask starts a reading if one is due, and returns when to ask again, or zero for an empty query.
func (o *Observer) Ask(ctx context.Context, worker types.NamespacedName, connection Connection, query Query) time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	if query.Empty() {
		delete(o.sessions, worker)
		return 0
	}
	s := o.sessions[worker]
	if s == nil || s.digest != connection.Digest {
		s = &session{digest: connection.Digest}
		if o.sessions == nil {
			o.sessions = map[types.NamespacedName]*session{}
		}
		o.sessions[worker] = s
	}
	pause := interval
	if query.Eager && s.view.Error == "" {
		pause = eagerInterval
	}
	wait := pause - time.Since(s.rested)
	isNew := s.view.Error == "" && !reflect.DeepEqual(query, s.asked)
	if !s.busy && (wait <= 0 || isNew) {
		s.busy, s.asked = true, query
		// The reading outlives the reconcile, whose context ends when it returns.
		go o.run(context.WithoutCancel(ctx), worker, s, connection, reading{client: s.client, mayChange: connection.MayChange, query: query, before: s.view})
	}
	if s.busy {
		return pause
	}
	return wait
}

// Forget drops what is kept for a Worker.
func (o *Observer) Forget(worker types.NamespacedName) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.sessions, worker)
}

func (o *Observer) run(ctx context.Context, worker types.NamespacedName, s *session, connection Connection, r reading) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	began := time.Now()
	view, err := r.connectAndRead(ctx, connection)
	if err != nil {
		view = View{Error: describeError(err)}
	}
	view.At = began

	o.mu.Lock()
	s.client, s.view, s.rested, s.busy = r.client, view, time.Now(), false
	o.mu.Unlock()
	o.Wake(worker)
}

func (r *reading) connectAndRead(ctx context.Context, connection Connection) (View, error) {
	if r.client == nil {
		config, err := connection.Config(ctx)
		if err != nil {
			return View{}, err
		}
		if r.client, err = newClient(config); err != nil {
			return View{}, err
		}
	}
	return r.read(ctx)
}

func newClient(config *rest.Config) (kubernetes.Interface, error) {
	config = rest.CopyConfig(config)
	config.Timeout, config.QPS, config.Burst = requestTimeout, 100, 200
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return client, nil
}
