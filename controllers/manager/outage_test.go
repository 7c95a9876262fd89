package manager

import (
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
