package actuator_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/sim"
)

// sampleWith returns the sample, which has 3 to 9 machines, with the YAML's fields in its pool.
func sampleWith(pool string) *v1alpha1.Worker {
	worker := &v1alpha1.Worker{}
	Expect(yaml.UnmarshalStrict(config.Sample(), worker)).To(Succeed())
	Expect(yaml.UnmarshalStrict([]byte("{"+pool+"}"), &worker.Spec.Pools[0])).To(Succeed())
	return worker
}

var _ = Describe("Without a cluster, a preview", func() {
	preview := func(old, worker *v1alpha1.Worker) *actuator.Outlook {
		outlook, err := actuator.Preview(context.Background(), worker, actuator.PreviewOptions{Backends: providers.NewRegistry(sim.Backend{}), Old: old})
		Expect(err).NotTo(HaveOccurred())
		return outlook
	}

	DescribeTable("says what it cannot know", func(old, edited string, atRisk int, words string) {
		outlook := preview(sampleWith(old), sampleWith(edited))
		Expect(outlook.AtRisk).To(BeEquivalentTo(atRisk))
		Expect(outlook.Pools[0].Unknowns).To(ConsistOf(HaveField("Message", ContainSubstring(words))))
	},
		Entry("a new expireAfter", "", "expireAfter: 1m", 9, "older than 1m"),
		Entry("a shorter expireAfter", "expireAfter: 30d", "expireAfter: 7d", 9, "older than 7d"),
		Entry("a new returnAfter", "fallbacks: [{machineType: large}]", "fallbacks: [{machineType: large}], returnAfter: 2d", 9, "on a fallback for 2d"),
		Entry("a lower maximum", "", "maximum: 6", 3, "from 3 to as many as 9"),
		Entry("a roll of a pool that scales from zero", "minimum: 0", "minimum: 0, machineType: large", 9, "autoscaler"),
		Entry("leaving OnTrigger", "rollout: {mode: OnTrigger}", "", 9, "OnTrigger"),
		Entry("lifting a pause", "rollout: {paused: true}", "", 9, "paused"),
		Entry("dropping a fallback", "fallbacks: [{machineType: large}]", "", 9, "fallback"),
		Entry("heeding hints", "capacityType: Spot", "capacityType: Spot, interruption: {rebalance: Replace}", 9, "hint"),
		Entry("a new node condition", "", "nodeConditions: [Frozen]", 0, "unhealthy"),
	)

	DescribeTable("has no doubt about", func(old, edited string) {
		outlook := preview(sampleWith(old), sampleWith(edited))
		Expect(outlook.AtRisk).To(BeZero())
		Expect(outlook.Pools[0].Unknowns).To(BeEmpty())
	},
		Entry("the same file", "expireAfter: 1m, fallbacks: [{machineType: large}]", "expireAfter: 1m, fallbacks: [{machineType: large}]"),
		Entry("a returnAfter that comes with its fallback", "", "fallbacks: [{machineType: large}], returnAfter: 2d"),
		Entry("a longer expireAfter", "expireAfter: 24h", "expireAfter: 2d"),
		Entry("a label and higher bounds", "", "labels: {a: b}, minimum: 6, maximum: 12"),
		Entry("a roll of a pool of fixed size", "maximum: 3", "maximum: 3, machineType: large, expireAfter: 1m"),
	)

	It("takes sizes and rolls under way from the old status", func() {
		old := sampleWith("")
		old.Status.Pools = []v1alpha1.PoolStatus{{Name: "general", Counts: v1alpha1.Counts{Desired: 6}}}
		Expect(preview(old, sampleWith("maximum: 6")).AtRisk).To(BeZero())
		old.Status.Pools[0].Outdated = 2
		Expect(preview(old, sampleWith("")).AtRisk).To(BeEquivalentTo(2))
	})
})
