package cli

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = DescribeTable("the counts of a pool add up",
	func(counts v1alpha1.Counts, ready, roll string) {
		Expect(describeReady(counts)).To(Equal(ready))
		Expect(describeRoll(counts)).To(Equal(roll))
	},
	Entry("while the first new machine boots", v1alpha1.Counts{Desired: 3, Ready: 3, Outdated: 3}, "3/3 ready", "0/3 up to date, 3 outdated"),
	Entry("while it stands beside the old ones", v1alpha1.Counts{Desired: 3, Ready: 4, UpToDate: 1, Outdated: 3},
		"3/3 ready, 1 extra", "1/3 up to date, 2 outdated, 1 replaced and yet to go"),
	Entry("while the last old one drains", v1alpha1.Counts{Desired: 3, Ready: 3, UpToDate: 3, Outdated: 1, Terminating: 1},
		"3/3 ready", "3/3 up to date, 0 outdated, 1 replaced and yet to go"),
)
