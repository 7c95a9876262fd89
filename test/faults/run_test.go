package faults_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	testclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/sim"
)

const (
	// stepTime is what one of MCM's steps takes. Some changes of status then wait for their second, and some do not.
	stepTime = 400 * time.Millisecond
	// patience is real time, for the one thing that runs beside a run: the actuator's check of the kubeconfig.
	patience = 5 * time.Minute
	// maxChanges is several times what the longest story takes.
	maxChanges = 600
	// maxPassesAtOnce is what a manager may do while no time passes. More would be a busy loop.
	maxPassesAtOnce = 200
)

// run is one story with at most one fault.
type run struct {
	history
	story *story
	fault fault

	ctx       context.Context
	key       types.NamespacedName
	clock     *testclock.FakePassiveClock
	user, mcm client.Client
	cache     *cache
	fresh     client.Reader
	actuator  *actuator.Actuator
	// woken carries the actuator's own requests for a pass, queued is a watch's, and timer is its last RequeueAfter.
	woken  chan struct{}
	queued bool
	timer  time.Time
	// passesAtOnce counts the passes since the clock reached instant.
	instant      time.Time
	passesAtOnce int

	modelVersion int
	// soldOut is true while the cloud has no small machine.
	soldOut bool
	// nodes holds the template that each Node was last given.
	nodes map[string]machinev1.NodeTemplateSpec
	// began is the number of writes in the story's set-up, once that has ended.
	began int
	// struck is true once the fault has happened, and counts say how far the story has come.
	struck bool
	counts counts
	// notes are shown among the writes, by the number of writes before them.
	notes map[int][]string
}

// counts are the things at which a fault can strike.
type counts struct {
	// writes are Furrow's, changes are anyone's of a watched kind, passes are those that wrote, and steps are MCM's or the user's.
	writes, changes, passes, steps int
}

// failure ends a run.
type failure struct{ error }

// play runs the story, and returns its end state.
func play(ctx context.Context, s *story, f fault) (r *run, end string, err error) {
	r = &run{story: s, ctx: ctx, clock: testclock.NewFakePassiveClock(time.Now()), notes: map[int][]string{}, nodes: map[string]machinev1.NodeTemplateSpec{}}
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case failure:
			err = caught.error
		default:
			panic(caught)
		}
	}()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "faults-"}}
	r.must(env.Client.Create(ctx, namespace))
	r.key = types.NamespacedName{Namespace: namespace.Name, Name: "shop"}
	r.written, r.user, r.mcm = r.witness, r.client(user, unbroken), r.client(mcm, unbroken)
	// The history has every write that the API server took, so the many runs of a full search can spare it
	// their reads. They must end like the undisturbed run, which does read it.
	if r.fresh = env.Client; *exhaustive && f.name != "" {
		r.fresh = view(func(of kind) []client.Object { return r.now()[of] })
	}
	r.start()
	defer r.clearAway()

	r.furnish()
	if !s.fromNothing {
		r.take(create)
	}
	r.began, r.fault = len(r.writes), f
	for _, step := range s.steps {
		r.take(step)
	}
	clear(r.cache.held)
	r.until(s.steps[len(s.steps)-1].reached)
	r.fault = fault{}
	r.checkSettled()
	return r, r.endState(), nil
}

// clearAway removes what the later runs would have to read through, since pods and Nodes are listed across namespaces.
func (r *run) clearAway() {
	r.tendNodes(nil)
	r.must(env.Client.DeleteAllOf(r.ctx, &corev1.Pod{}, client.InNamespace(r.key.Namespace)))
}

// start starts a manager, which knows nothing of the one before.
func (r *run) start() {
	r.cache = &cache{Client: r.client(furrow, r.send), history: &r.history, seen: map[kind]int{}, held: map[kind]bool{}}
	woken := make(chan struct{}, 1)
	r.woken, r.timer = woken, time.Time{}
	r.actuator = actuator.New(actuator.Options{
		Client: r.cache, Fresh: r.fresh, Backends: providers.NewRegistry(sim.Backend{}), Recorder: &record.FakeRecorder{}, Clock: r.clock,
		// A run must be repeatable, so the target's answer is there when the pass ends.
		Background: func(reading func()) { reading() },
		Wake: func(types.NamespacedName) {
			select {
			case woken <- struct{}{}:
			default:
			}
		},
	})
}

func (r *run) take(s step) {
	s.do(r)
	r.stepped()
	r.until(s.reached)
}

// until gives turns until a goal holds and nobody has anything left to do. Furrow gets a pass only for an
// event, a timer or a request of its own, so a run also fails if the manager would have slept for ever.
func (r *run) until(reached func(*run) bool) {
	deadline := time.Now().Add(patience)
	for heldUntil := r.clock.Now().Add(staleFor); ; {
		r.expect(time.Now().Before(deadline) && r.changes < maxChanges, "the story does not end")
		r.queued = r.cache.catchUp() || r.queued
		passed := r.pass()
		if r.stepMCM() {
			r.clock.SetTime(r.clock.Now().Add(stepTime))
			r.stepped()
			continue
		}
		soon := !r.timer.IsZero() && r.timer.Sub(r.clock.Now()) <= time.Second
		switch {
		case passed:
		case reached(r) && !soon:
			return
		case len(r.cache.held) > 0 && (r.timer.IsZero() || r.timer.After(heldUntil)):
			r.note("the cache catches up")
			clear(r.cache.held)
		case !r.timer.IsZero():
			r.clock.SetTime(r.timer)
		default:
			select {
			case <-r.woken:
				r.queued = true
			case <-time.After(time.Until(deadline)):
				r.fail("the story is not at its end, and nothing will wake the manager")
			}
		}
	}
}

// pass reconciles if that is due, and reports whether it was.
func (r *run) pass() bool {
	select {
	case <-r.woken:
	default:
		if !r.queued && (r.timer.IsZero() || r.timer.After(r.clock.Now())) {
			return false
		}
	}
	if now := r.clock.Now(); !now.Equal(r.instant) {
		r.instant, r.passesAtOnce = now, 0
	}
	r.passesAtOnce++
	r.expect(r.passesAtOnce < maxPassesAtOnce, "the manager wakes itself without end")
	before := len(r.writes)
	if r.reconcile(); len(r.writes) > before {
		r.reach(&r.counts.passes, r.fault.afterPass)
	}
	return true
}

func (r *run) reconcile() {
	r.queued, r.timer = false, time.Time{}
	crashed, after, err := r.reconcileUntilCrash()
	switch {
	case crashed:
		r.leaveAlone()
		r.start()
	case errors.Is(err, errLostReply):
		r.queued = true
	case err != nil:
		r.fail("a pass failed: %v", err)
	case after > 0:
		r.timer = r.clock.Now().Add(after)
	}
}

func (r *run) reconcileUntilCrash() (crashed bool, after time.Duration, err error) {
	defer func() {
		caught := recover()
		if _, crashed = caught.(crash); caught != nil && !crashed {
			panic(caught)
		}
	}()
	after, err = r.actuator.Reconcile(r.ctx, r.key)
	return false, after, err
}

// leaveAlone lets MCM do all that it can with no manager looking on.
func (r *run) leaveAlone() {
	for r.stepMCM() {
		r.expect(r.changes < maxChanges, "MCM does not come to rest")
		r.clock.SetTime(r.clock.Now().Add(stepTime))
	}
}

func (r *run) stepped() { r.reach(&r.counts.steps, r.fault.afterStep) }

// due counts one more point of the story, and reports whether the fault, if it is of that sort, belongs there.
func (r *run) due(count *int, ofThatSort bool) bool {
	if r.began == 0 {
		return false
	}
	if *count++; !ofThatSort || r.fault.point != *count && r.fault.point != everyPoint {
		return false
	}
	r.struck = true
	r.note("FAULT: " + r.fault.name)
	return true
}

func (r *run) reach(count *int, strike func(*run)) {
	if r.due(count, strike != nil) {
		strike(r)
	}
}

// send makes one of Furrow's writes.
func (r *run) send(object client.Object, send request) error {
	if r.due(&r.counts.writes, r.fault.atWrite != nil) {
		return r.fault.atWrite(object, send)
	}
	return send(object)
}

func (r *run) witness(w write) {
	r.checkPromises(w)
	if slices.Contains(watched, w.kind) && r.due(&r.counts.changes, r.fault.atChange != nil) {
		r.fault.atChange(r, w)
	}
}

func (r *run) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.key.Namespace, Name: name}
}

func (r *run) fail(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func (r *run) expect(holds bool, format string, args ...any) {
	if !holds {
		r.fail(format, args...)
	}
}

func (r *run) must(err error) { r.expect(err == nil, "%v", err) }

func (r *run) note(text string) { r.notes[len(r.writes)] = append(r.notes[len(r.writes)], text) }

// describe lists the story's writes, and where the Worker stands.
func (r *run) describe() string {
	var lines []string
	for i := r.began; i <= len(r.writes); i++ {
		lines = append(lines, r.notes[i]...)
		if i < len(r.writes) {
			lines = append(lines, "  "+r.writes[i].String())
		}
	}
	if worker := r.worker(); worker != nil {
		for _, c := range worker.Status.Conditions {
			lines = append(lines, fmt.Sprintf("%s=%s %s: %s", c.Type, c.Status, c.Reason, c.Message))
		}
	}
	return strings.Join(lines, "\n")
}
