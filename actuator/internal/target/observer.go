package target

import (
	"context"
	"reflect"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/furrow-dev/furrow/internal/targetclient"
)

const (
	eagerInterval = time.Second
	interval      = 5 * time.Second
	// leisurelyInterval paces the question of a settled pool at its maximum, which may be asked for months.
	leisurelyInterval = 25 * time.Second
	// shelfLife is how long an answer may be acted on.
	shelfLife   = 30 * time.Second
	readTimeout = 25 * time.Second
	// A new question is put at once, within this limit. While a cache is stale, the cached and the uncached
	// plan may ask different ones in turns, and each answer would start the next reading.
	readingsPerSecond, readingsAtOnce = 2, 30
)

// Connection says how to reach a Worker's target.
type Connection struct {
	// Digest changes with the kubeconfig.
	Digest    string
	Config    func(context.Context) (*rest.Config, error)
	MayChange MayChange
}

// Observer answers the queries of all Workers. It keeps a client only while a Worker has a question.
type Observer struct {
	// Wake is called when a Worker's view has changed.
	Wake  func(types.NamespacedName)
	Clock clock.PassiveClock
	// Background runs a reading beside the pass that asked for it.
	Background func(reading func())

	mu       sync.Mutex
	sessions map[types.NamespacedName]*session
	// limits outlast the sessions, since one of two questions that take turns may be the empty one.
	limits map[types.NamespacedName]*rate.Limiter
}

type session struct {
	digest string
	client kubernetes.Interface
	asked  Query
	view   View
	// rested is when the last reading ended.
	rested time.Time
	// oldest is the version of an API server that was older than the others when they were last sampled.
	oldest  string
	sampled time.Time
	busy    bool
}

// View returns the last answer for a Worker. It never waits.
func (o *Observer) View(worker types.NamespacedName) View {
	o.mu.Lock()
	defer o.mu.Unlock()
	if s := o.sessions[worker]; s != nil && (s.view.Error != "" || o.Clock.Since(s.view.At) < shelfLife) {
		return s.view
	}
	return View{}
}

// Ask starts a reading if one is due, and returns when to ask again, or zero if nothing is left to learn.
func (o *Observer) Ask(ctx context.Context, worker types.NamespacedName, connection Connection, query Query) time.Duration {
	if query.Empty() {
		shownError := o.View(worker).Error != ""
		o.endSession(worker)
		// This pass has reported an outage that nobody asks about any more, and only another pass takes that back.
		if shownError {
			return time.Millisecond
		}
		return 0
	}
	s, due, wait := o.schedule(worker, connection, query)
	if due != nil {
		// The reading outlives the reconcile, whose context ends when it returns.
		o.Background(func() { o.run(context.WithoutCancel(ctx), worker, s, connection, *due) })
	}
	return wait
}

// schedule returns a Worker's session, a copy of it if a reading is due, and when to ask again.
func (o *Observer) schedule(worker types.NamespacedName, connection Connection, query Query) (_, due *session, _ time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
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
	} else if query.leisurely() {
		pause = leisurelyInterval
	}
	wait := pause - o.Clock.Since(s.rested)
	isNew := s.view.Error == "" && !reflect.DeepEqual(query, s.asked)
	switch {
	case s.busy:
		return s, nil, pause
	case wait > 0 && !isNew:
		return s, nil, wait
	case !o.limitOf(worker).AllowN(o.Clock.Now(), 1):
		return s, nil, time.Second / readingsPerSecond
	}
	s.busy, s.asked = true, query
	return s, new(*s), pause
}

func (o *Observer) limitOf(worker types.NamespacedName) *rate.Limiter {
	if o.limits == nil {
		o.limits = map[types.NamespacedName]*rate.Limiter{}
	}
	if o.limits[worker] == nil {
		o.limits[worker] = rate.NewLimiter(readingsPerSecond, readingsAtOnce)
	}
	return o.limits[worker]
}

func (o *Observer) endSession(worker types.NamespacedName) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.sessions, worker)
}

// Forget drops what is kept for a Worker.
func (o *Observer) Forget(worker types.NamespacedName) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.sessions, worker)
	delete(o.limits, worker)
}

// run makes one reading. It works on a copy of the session, since it holds no lock meanwhile.
func (o *Observer) run(ctx context.Context, worker types.NamespacedName, s *session, connection Connection, was session) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	began := o.Clock.Now()
	client, err := was.connect(ctx, connection)
	var view View
	if err != nil {
		view = View{At: began, Error: targetclient.Message(err)}
	} else {
		view = Read(ctx, client, was.asked, was.view, began, connection.MayChange)
	}
	if was.asked.OldestVersion && view.Error == "" {
		view = was.sampleVersions(ctx, connection, view)
	}

	o.mu.Lock()
	s.client, s.view, s.rested, s.busy = client, view, o.Clock.Now(), false
	s.oldest, s.sampled = was.oldest, was.sampled
	o.mu.Unlock()
	o.Wake(worker)
}

func (s *session) connect(ctx context.Context, connection Connection) (kubernetes.Interface, error) {
	if s.client != nil {
		return s.client, nil
	}
	config, err := connection.Config(ctx)
	if err != nil {
		return nil, err
	}
	return targetclient.New(config, targetclient.Requests)
}
