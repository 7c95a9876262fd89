package manager

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// slowAnswer is how long a request may wait for its first byte before the server counts as away.
const slowAnswer = 10 * time.Second

// outages notes when the API server last failed to answer. Watches and the
// lease keep trying all through an outage, so none goes unseen.
type outages struct{ last atomic.Int64 }

func (o *outages) lastSeen() time.Time { return time.Unix(0, o.last.Load()) }

// inherit notes an outage that ended the previous manager, and so took its memory
// along. The trace is a lease that was neither renewed nor given back.
func (o *outages) inherit(ctx context.Context, reader client.Reader, key client.ObjectKey) {
	var lease coordinationv1.Lease
	_ = reader.Get(ctx, key, &lease) // Without a lease there was no manager, and the sensor notes a failure.
	if held := lease.Spec; ptr.Deref(held.HolderIdentity, "") != "" && held.RenewTime != nil && time.Since(held.RenewTime.Time) > slowAnswer {
		o.last.Store(time.Now().UnixNano())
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
	failed := err != nil && !errors.Is(err, context.Canceled) ||
		err == nil && (response.StatusCode == http.StatusServiceUnavailable || response.StatusCode == http.StatusGatewayTimeout)
	if failed || time.Since(began) > slowAnswer {
		s.last.Store(time.Now().UnixNano())
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the transport below, to close its idle connections.
func (s outageSensor) WrappedRoundTripper() http.RoundTripper { return s.next }
