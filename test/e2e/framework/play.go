package framework

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/onsi/gomega"
)

const (
	// storyTimeout ends a story that hangs, so that the others are still reported.
	storyTimeout = 20 * time.Minute
	// eventuallyTimeout is long enough for a small roll on a loaded machine.
	eventuallyTimeout = 8 * time.Minute
	pollInterval      = 500 * time.Millisecond
)

type outcome struct {
	log, failure string
}

// run is the state that a story shares with its goroutines and further namespaces.
type run struct {
	began      time.Time
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	mu         sync.Mutex
	log        strings.Builder
	failure    string
	over       bool
	namespaces []string
}

// abort unwinds a goroutine whose assertion failed.
type abort struct{}

func play(parent context.Context, box *Sandbox, name string, patience time.Duration, body func(*Story)) outcome {
	ctx, cancel := context.WithTimeout(parent, storyTimeout)
	defer cancel()
	r := &run{began: time.Now(), cancel: cancel}
	g := gomega.NewGomega(func(message string, _ ...int) {
		r.fail(message + "\n" + testFrames())
		panic(abort{})
	})
	g.SetDefaultEventuallyTimeout(cmp.Or(patience, eventuallyTimeout))
	g.SetDefaultEventuallyPollingInterval(pollInterval)
	g.SetDefaultConsistentlyDuration(10 * time.Second)
	g.SetDefaultConsistentlyPollingInterval(pollInterval)
	g.EnforceDefaultTimeoutsWhenUsingContexts()

	story := &Story{Gomega: g, Ctx: ctx, Sandbox: box, Control: box.Control.Client, Target: box.Target.Client, run: r}
	r.guard(func() { body(story.inNamespace(namespaceName(name))) })
	r.mu.Lock()
	r.over = true
	r.mu.Unlock()
	cancel()
	r.goroutines.Wait()

	story.Logf("the story ends")
	for _, namespace := range r.namespaces {
		if r.failure != "" {
			r.log.WriteString(box.dump(parent, namespace))
		}
		if err := box.sweep(parent, namespace); err != nil {
			story.Logf("clearing namespace %s: %v", namespace, err)
		}
	}
	if r.failure != "" && parent.Err() != nil {
		r.failure = fmt.Sprintf("%v\n%s", context.Cause(parent), r.failure)
	}
	return outcome{log: r.log.String(), failure: r.failure}
}

// fail keeps the first failure and ends the story. A goroutine that fails once the story is over has
// only lost its context.
func (r *run) fail(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure == "" && !r.over {
		r.failure = message
	}
	r.cancel()
}

func (r *run) guard(body func()) {
	defer func() {
		if cause := recover(); cause != nil && cause != (abort{}) {
			r.fail(fmt.Sprintf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()
	body()
}

// testFrames lists the calls in test files that led here: Ginkgo can only point at the It that waits.
func testFrames() string {
	var out strings.Builder
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); strings.HasSuffix(frame.File, "_test.go") {
			fmt.Fprintf(&out, "at %s:%d\n", frame.File, frame.Line)
		}
	}
	return out.String()
}
