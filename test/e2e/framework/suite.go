package framework

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	"github.com/onsi/gomega"
	"golang.org/x/sync/semaphore"

	"github.com/furrow-dev/furrow/internal/sandbox"
)

// defaultConcurrency suits two cores, because stories mostly wait for MCM.
const defaultConcurrency = 12

// description is that of the package's Ginkgo suite. Run sets it.
var description string

// Run stands in for Ginkgo's RunSpecs in a package with suites.
func Run(t *testing.T, name string) {
	gomega.RegisterFailHandler(ginkgo.Fail)
	description = name
	ginkgo.RunSpecs(t, name)
}

// selected reports whether Ginkgo's focus and skip leave a spec, since a suite starts its stories before Ginkgo
// reaches their Its. PreviewSpecs would tell, but makes the run that follows lose every top-level It and hook.
func selected(spec string) bool {
	config, _ := ginkgo.GinkgoConfiguration()
	matches := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(description + " " + spec) }
	return (len(config.FocusStrings) == 0 || slices.ContainsFunc(config.FocusStrings, matches)) && !slices.ContainsFunc(config.SkipStrings, matches)
}

// Suite is a set of stories that share a sandbox and run at once. Each story also is an It that waits
// for its result, so reports, focus and skip work as usual. The suites of a package run one after the other.
type Suite struct {
	// Setup is optional. It runs once the sandbox is ready, before any story.
	Setup func(context.Context, *Sandbox) error
	// Patience is how long Eventually waits. Zero stands for eight minutes.
	Patience time.Duration
	// Concurrency is how many stories run at once, unless FURROW_E2E_CONCURRENCY is set. Zero stands for twelve.
	Concurrency int64

	name    string
	opts    sandbox.Options
	entries []*entry
}

type entry struct {
	name     string
	body     func(*Story)
	alone    bool
	location types.CodeLocation

	result outcome // written before done is closed
	done   chan struct{}
}

// NewSuite declares a suite. Like Describe, it belongs at the top level of a test file.
func NewSuite(name string, opts sandbox.Options) *Suite {
	s := &Suite{name: name, opts: opts}
	// Ginkgo calls the body after all package variables are set, and so after every call of Story.
	ginkgo.Describe(name, ginkgo.Offset(1), ginkgo.Ordered, ginkgo.ContinueOnFailure, func() {
		ginkgo.BeforeAll(s.start)
		for _, e := range s.entries {
			ginkgo.It(e.name, e.location, e.await)
		}
	})
	return s
}

// Story adds a story, at the top level of a test file. Stories start in the order in which they are added,
// so add long ones first. The name also names the story's namespace.
func (s *Suite) Story(name string, body func(*Story)) bool {
	return s.add(&entry{name: name, body: body})
}

// StoryAlone adds a story that has the sandbox to itself, after the others: one that stops the manager
// or an API server. It must leave them running.
func (s *Suite) StoryAlone(name string, body func(*Story)) bool {
	return s.add(&entry{name: name, body: body, alone: true})
}

func (s *Suite) add(e *entry) bool {
	e.done = make(chan struct{})
	e.location = types.NewCodeLocation(2)
	s.entries = append(s.entries, e)
	return true
}

func (s *Suite) start(ctx ginkgo.SpecContext) {
	gomega.Expect(description).NotTo(gomega.BeEmpty(), "call framework.Run in place of RunSpecs")
	slots, err := s.concurrency()
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	box, err := Start(ctx, s.opts)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())

	var queue []*entry
	for _, alone := range []bool{false, true} {
		for _, e := range s.entries {
			if e.alone == alone && selected(s.name+" "+e.name) {
				queue = append(queue, e)
			}
		}
	}
	ginkgo.DeferCleanup(func() error {
		if slices.ContainsFunc(queue, (*entry).failed) {
			box.Stop()
			recall(queue)
			fmt.Printf("The logs of the sandbox for %q are in %s\n", s.name, box.Path(sandbox.LogDir))
			return nil
		}
		return box.Close()
	})
	if s.Setup != nil {
		gomega.Expect(s.Setup(ctx, box)).To(gomega.Succeed())
	}

	running, cancel := context.WithCancelCause(context.Background())
	go func() {
		<-box.Done()
		cancel(fmt.Errorf("the sandbox has stopped: %w", box.Err()))
	}()
	go s.dispatch(running, box, queue, slots)
}

func (s *Suite) dispatch(ctx context.Context, box *Sandbox, queue []*entry, slots int64) {
	free := semaphore.NewWeighted(slots)
	for _, e := range queue {
		weight := int64(1)
		if e.alone {
			weight = slots
		}
		if free.Acquire(ctx, weight) != nil {
			e.result.failure = context.Cause(ctx).Error()
			close(e.done)
			continue
		}
		go func() {
			defer free.Release(weight)
			defer close(e.done)
			e.result = play(ctx, box, e.name, s.Patience, e.body)
		}()
	}
}

func (s *Suite) concurrency() (int64, error) {
	const variable = "FURROW_E2E_CONCURRENCY"
	value := os.Getenv(variable)
	if value == "" {
		return cmp.Or(s.Concurrency, defaultConcurrency), nil
	}
	if n, err := strconv.ParseInt(value, 10, 64); err == nil && n > 0 {
		return n, nil
	}
	return 0, fmt.Errorf("%s must be a number above 0, not %q", variable, value)
}

// failed counts an unfinished story as failed.
func (e *entry) failed() bool {
	select {
	case <-e.done:
		return e.result.failure != ""
	default:
		return true
	}
}

func (e *entry) await(ctx ginkgo.SpecContext) {
	select {
	case <-ctx.Done():
		ginkgo.Fail("the story was interrupted")
	case <-e.done:
	}
	ginkgo.GinkgoWriter.Print(e.result.log)
	if e.result.failure != "" {
		ginkgo.Fail(e.result.failure)
	}
}

// recall repeats how each failure began, since CI shows only the end of a suite's output.
func recall(queue []*entry) {
	for _, e := range queue {
		select {
		case <-e.done:
			if e.result.failure != "" {
				fmt.Printf("\nThe story %q failed: %.1500s\n", e.name, strings.Join(strings.Fields(e.result.failure), " "))
			}
		default:
		}
	}
}
