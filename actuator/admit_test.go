package actuator_test

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/sim"
)

var _ = Describe("A Worker's mistakes", func() {
	backends := providers.NewRegistry(sim.Backend{})
	annotations := func(text string, count int) string { return `annotations: {a: '` + strings.Repeat(text, count) + `'}` }

	DescribeTable("are refused with their field", func(pool, fault string) {
		Expect(actuator.Validate(sampleWith(pool), backends).ToAggregate()).To(MatchError(And(ContainSubstring(fault), Not(ContainSubstring("\n")))))
	},
		Entry("a tag with no value", "providerConfig: {tags: {team=shop}}", "providerConfig.tags[team=shop]: Required value"),
		Entry("a no-break space after a tag", `providerConfig: {tags: {team: "shop\u00a0"}}`, "providerConfig.tags.team: Invalid value: starts or ends with an invisible"),
		Entry("a bare number for a tag", "providerConfig: {tags: {release: 1.30}}", "providerConfig: Invalid value: tags must be text: put a number"),
		Entry("a line break in a key", `providerConfig: {"a\nb": 1}`, `providerConfig.a\nb`),
		Entry("annotations that grow as JSON", annotations("<", 8<<10), "spec.pools[0].annotations"),
	)

	It("do not include annotations at their limit, with quotes", func() {
		Expect(actuator.Validate(sampleWith(annotations(`"abcdefg`, 4<<10-1)), backends)).To(BeEmpty())
	})

	It("include a spec that leaves its status no room", func() {
		worker := sampleWith("providerConfig: {tags: {a: " + strings.Repeat("x", 65000) + "}}")
		for i := range 23 {
			worker.Spec.Pools = append(worker.Spec.Pools, worker.Spec.Pools[0])
			worker.Spec.Pools[i].Name = fmt.Sprint("pool", i)
		}
		Expect(actuator.Validate(worker, backends).ToAggregate()).To(MatchError(ContainSubstring("etcd stores 1.5 MiB")))
		worker.Spec.Pools = worker.Spec.Pools[:20]
		Expect(actuator.Validate(worker, backends)).To(BeEmpty())
	})

	DescribeTable("leave a stored Worker that has them free to roll", func(pool string) {
		options := actuator.PreviewOptions{Backends: backends, Old: sampleWith(pool)}
		Expect(actuator.Preview(context.Background(), sampleWith(pool+", machineType: large"), options)).To(HaveField("Replaced", BeEquivalentTo(3)))
	},
		Entry("a tag with no value", "providerConfig: {tags: {team}}"),
		Entry("annotations that grow as JSON, and still fit", annotations("<", 16<<10)),
	)

	It("stall a stored Worker whose roll could not be written", func() {
		worker := sampleWith(annotations("<", 32<<10-1) + ", providerConfig: {tags: {a: " + strings.Repeat("x", v1alpha1.MaxProviderConfigBytes-20) + "}}")
		Expect(actuator.Preview(context.Background(), worker, actuator.PreviewOptions{Backends: backends, Old: worker})).Error().
			To(MatchError(ContainSubstring("too large for a roll to record")))
	})
})
