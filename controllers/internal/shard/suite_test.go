package shard_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/internal/testenv"
)

func TestShard(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
	log.SetLogger(logr.Discard())
	RunSpecs(t, "Shard")
}

var (
	env *testenv.Env
	ctx = context.Background()
)

var _ = BeforeSuite(func() {
	var err error
	env, err = testenv.Start(testenv.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
})

// line is the way between a cache and the API server, on which the requests for Machines can be disturbed.
type line struct {
	// reads counts the requests that name a namespace, which no informer does.
	reads atomic.Int64
	// refusals is the number of lists by a field that have yet to fail.
	refusals atomic.Int64
	// held keeps the watches' events back while it is locked.
	held sync.RWMutex
	// cuts ends the watches that began before it last grew, and drops what they held back.
	cuts atomic.Int64
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (l *line) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		if strings.Contains(request.URL.Path, "/namespaces/") {
			l.reads.Add(1)
		}
		ofMachines, query := strings.HasSuffix(request.URL.Path, "/machines"), request.URL.Query()
		if ofMachines && query.Get("fieldSelector") != "" && l.refusals.Add(-1) >= 0 {
			return nil, errors.New("the list is refused")
		}
		response, err := next.RoundTrip(request)
		if err == nil && ofMachines && query.Get("watch") == "true" {
			response.Body = &watchBody{response.Body, l, l.cuts.Load()}
		}
		return response, err
	})
}

type watchBody struct {
	io.ReadCloser
	line *line
	cuts int64
}

func (b *watchBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	b.line.held.RLock()
	defer b.line.held.RUnlock()
	if b.cuts != b.line.cuts.Load() {
		return 0, io.EOF
	}
	return n, err
}
