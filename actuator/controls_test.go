package actuator_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/sim"
)

var _ = Describe("The controls in a preview", func() {
	const all = `protection: {maxTime: 90m, annotations: [example.com/stay]}, keepFailed: {count: 2}, returnAfter: 2d, fallbacks: [{machineType: medium}], ` +
		`drain: {deregistrationDelay: 3m, hooks: [{name: ceph}, {name: db, timeout: 10s, onTimeout: Continue}]}, rollout: {canary: {approval: Manual}}`
	preview := func(old, worker *v1alpha1.Worker) *actuator.Outlook {
		outlook, err := actuator.Preview(context.Background(), worker, actuator.PreviewOptions{Backends: providers.NewRegistry(sim.Backend{}), Old: old})
		Expect(err).NotTo(HaveOccurred())
		return outlook
	}

	DescribeTable("are those that the edit changes or brings into play", func(old, edited string, want ...string) {
		var lines []string
		for _, control := range preview(sampleWith(old), sampleWith(edited)).Pools[0].Controls {
			lines = append(lines, control.Field+": "+control.Message)
		}
		Expect(lines).To(HaveExactElements(want))
	},
		Entry("a roll", all, all+", machineType: large",
			"rollout.canary.approval: after the canary, the other machines wait for `furrow promote`",
			"protection: furrow.dev/do-not-disrupt or example.com/stay holds a machine for at most 1h30m",
			"drain.hooks: each drain gives hook ceph 1h to answer, and goes on waiting after that",
			"drain.hooks: each drain gives hook db 10s to answer, and begins without it after that",
			"drain.deregistrationDelay: each node leaves the load balancers 3m before its drain",
			"keepFailed: a failed machine is kept for 1h outside the budget, 2 at a time",
			"returnAfter: a machine that has run on a fallback for 2d is replaced by a better choice, the new one first"),
		Entry("a roll with the defaults", "", "machineType: large", "protection: furrow.dev/do-not-disrupt holds a machine for at most 24h"),
		Entry("a label", all, all+", labels: {a: b}"),
		Entry("turning two off", "", "protection: {maxTime: 0s}, keepFailed: {count: 0}",
			"protection: furrow.dev/do-not-disrupt is ignored", "keepFailed: no failed machine is kept"),
		Entry("a return from nowhere", "", "returnAfter: 1h", "returnAfter: it has no effect, since the pool has no fallbacks"),
	)

	It("replace no machine by being set", func() {
		worker := sampleWith(all)
		worker.Spec.ZoneOutage = &v1alpha1.ZoneOutage{Action: v1alpha1.OutageFailover}
		outlook := preview(sampleWith(""), worker)
		Expect(outlook.Impact).To(Equal(actuator.Impact{Before: 3, After: 3}))
		Expect(outlook.Pools[0].Changes).To(And(ContainElement(HaveField("Field", "drain.hooks")), HaveEach(HaveField("Action", actuator.ActionInPlace))))
		Expect(outlook.Controls).To(ConsistOf(actuator.Control{Field: "zoneOutage",
			Message: "the nodes of a zone that is down are not replaced for 1h, and other zones make up for them until it has been well for 10m"}))
	})

	It("name a zone that is left, and one that is used again", func() {
		old, worker := sampleWith(""), sampleWith("")
		old.Spec.EvacuatedZones, worker.Spec.EvacuatedZones = []string{"north-a"}, []string{"north-b"}
		Expect(preview(old, worker).Pools[0].Controls).To(ContainElements(
			HaveField("Message", "the pool uses zone north-a again"), HaveField("Message", HavePrefix("the pool leaves zone north-b"))))
	})
})
