package manager

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// slowAnswer is how long a request may wait for its first byte before the server counts as away.
	slowAnswer = 10 * time.Second
	// retryGap is longer than the pauses between the tries of the manager's many watches.
	retryGap = 20 * time.Second
	// longestRecovery covers the longest back-off of MCM's watches, and its driver's rest until its next check.
	longestRecovery = 90 * time.Second
)

// outages notes when the API server last failed to answer. Watches and the
// lease keep trying all through an outage, so none goes unseen.
type outages struct {
	mu           sync.Mutex
	began, ended time.Time
}

// note adds a time without an answer. One that follows closely on the last belongs to the same outage.
func (o *outages) note(from, to time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if from.Sub(o.ended) > retryGap || from.Before(o.began) {
		o.began = from
	}
	o.ended = to
}

// recoveredAt returns when MCM's watches are back. They retry at doubling
// intervals, so one slow request must not hide a stuck MCM as long as a real outage does.
func (o *outages) recoveredAt() time.Time {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.ended.Add(min(3*o.ended.Sub(o.began), longestRecovery))
}

// inherit notes an outage that ended the previous manager, and so took its memory
// along. The trace is a lease that was neither renewed nor given back.
func (o *outages) inherit(ctx context.Context, reader client.Reader, key client.ObjectKey) {
	var lease coordinationv1.Lease
	_ = reader.Get(ctx, key, &lease) // Without a lease there was no manager, and the sensor notes a failure.
	if held := lease.Spec; ptr.Deref(held.HolderIdentity, "") != "" && held.RenewTime != nil && time.Since(held.RenewTime.Time) > slowAnswer {
		o.note(held.RenewTime.Time, time.Now())
	}
}

func (o *outages) wrap(next http.RoundTripper) http.RoundTripper { return outageSensor{o, next} }

type outageSensor struct {
	*outages
	next http.RoundTripper
}

func (s outageSensor) RoundTrip(request *http.Request) (*http.Response, error) {
	began := time.Now()
	response, err := s.next.RoundTrip(request)
	// A caller that gives up early, as the webhook does, says nothing about the server.
	failed := err != nil && request.Context().Err() == nil && !errors.Is(err, context.Canceled) ||
		err == nil && (response.StatusCode == http.StatusServiceUnavailable || response.StatusCode == http.StatusGatewayTimeout)
	if failed || time.Since(began) > slowAnswer {
		s.note(began, time.Now())
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the transport below, to close its idle connections.
func (s outageSensor) WrappedRoundTripper() http.RoundTripper { return s.next }
