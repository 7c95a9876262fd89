package clusterapi

import (
	"io"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
)

var (
	writes writeLog
	// saboteur holds a function that may fail a request of the door before it is sent.
	saboteur atomic.Pointer[func(*http.Request) error]
	// gates holds, for each resource whose watch lags, a channel that is closed when it goes on.
	gates sync.Map
)

// sabotage passes the door's requests by a function, until the spec ends or stop is called.
func sabotage(with func(*http.Request) error) (stop func()) {
	saboteur.Store(&with)
	stop = func() { saboteur.Store(nil) }
	DeferCleanup(stop)
	return stop
}

// lag keeps a resource's events from the door's cache, until the spec ends or catchUp is called.
func lag(resource string) (catchUp func()) {
	gate := make(chan struct{})
	gates.Store(resource, gate)
	catchUp = sync.OnceFunc(func() {
		gates.Delete(resource)
		close(gate)
	})
	DeferCleanup(catchUp)
	return catchUp
}

type laggingWatch struct {
	io.ReadCloser
	resource string
}

func (w laggingWatch) Read(into []byte) (int, error) {
	n, err := w.ReadCloser.Read(into)
	if gate, shut := gates.Load(w.resource); shut {
		<-gate.(chan struct{})
	}
	return n, err
}

// writeLog records the door's writing requests.
type writeLog struct {
	mutex    sync.Mutex
	requests []string
}

func (l *writeLog) in(namespaces ...string) (requests []string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, request := range l.requests {
		for _, namespace := range namespaces {
			if strings.Contains(request, "/namespaces/"+namespace+"/") {
				requests = append(requests, request)
			}
		}
	}
	return requests
}

type doorTransport struct{ next http.RoundTripper }

func (t doorTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		writes.mutex.Lock()
		writes.requests = append(writes.requests, request.Method+" "+request.URL.Path)
		writes.mutex.Unlock()
	}
	if check := saboteur.Load(); check != nil {
		if err := (*check)(request); err != nil {
			return nil, err
		}
	}
	response, err := t.next.RoundTrip(request)
	if err == nil && request.URL.Query().Has("watch") {
		response.Body = laggingWatch{response.Body, path.Base(request.URL.Path)}
	}
	return response, err
}
