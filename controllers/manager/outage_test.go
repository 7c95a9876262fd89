package manager

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("MCM is excused after an outage",
	func(until int64, failures ...[2]int64) {
		var seen outages
		for _, failure := range failures {
			seen.note(time.Unix(failure[0], 0), time.Unix(failure[1], 0))
		}
		Expect(seen.recoveredAt().Unix()).To(Equal(until))
	},
	Entry("briefly for one slow request", int64(120), [2]int64{100, 105}),
	Entry("for 90 seconds at most", int64(230), [2]int64{100, 100}, [2]int64{110, 110}, [2]int64{125, 125}, [2]int64{140, 140}),
	Entry("in full if its start is learnt late", int64(231), [2]int64{140, 140}, [2]int64{100, 141}),
	Entry("without regard to an earlier one", int64(1004), [2]int64{100, 200}, [2]int64{1000, 1001}),
)

// failing is a transport that fails at once.
type failing struct{ err error }

func (f failing) RoundTrip(*http.Request) (*http.Response, error) { return nil, f.err }

var _ = DescribeTable("A request that fails",
	func(ctx context.Context, patience time.Duration, cause error, isOutage bool) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		var seen outages
		Expect(seen.wrap(failing{cause}).RoundTrip(httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))).Error().To(MatchError(cause))
		Expect(!seen.recoveredAt().IsZero()).To(Equal(isOutage))
	},
	Entry("is an outage if the server refuses the connection", time.Hour, errors.New("connection refused"), true),
	Entry("is none if its caller's own short time is up", time.Duration(0), context.DeadlineExceeded, false),
)
