package manager

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"
)

// slowAnswer is how long a request may wait for its first byte before the server counts as away.
const slowAnswer = 10 * time.Second

// outages notes when the API server last failed to answer. Watches and the
// lease keep trying all through an outage, so none goes unseen.
type outages struct{ last atomic.Int64 }

func (o *outages) lastSeen() time.Time { return time.Unix(0, o.last.Load()) }

func (o *outages) wrap(next http.RoundTripper) http.RoundTripper { return outageSensor{o, next} }

type outageSensor struct {
	*outages
	next http.RoundTripper
}

func (s outageSensor) RoundTrip(request *http.Request) (*http.Response, error) {
	began := time.Now()
	response, err := s.next.RoundTrip(request)
	failed := err != nil && !errors.Is(err, context.Canceled) ||
		err == nil && (response.StatusCode == http.StatusServiceUnavailable || response.StatusCode == http.StatusGatewayTimeout)
	if failed || time.Since(began) > slowAnswer {
		s.last.Store(time.Now().UnixNano())
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the transport below, to close its idle connections.
func (s outageSensor) WrappedRoundTripper() http.RoundTripper { return s.next }
