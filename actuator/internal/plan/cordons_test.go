package plan_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = DescribeTable("a node that was cordoned for a hint that leaves its machine in service is named", func(policy v1alpha1.RebalancePolicy) {
	c := settled(spot(newPool("general", 2), policy, "spare"))
	hinted := c.names()[0]
	c.node = func(name string, node *target.Node) { node.Cordoned = name == hinted }
	c.hint(hinted)
	c.run(time.Minute)
	Expect(c.status().Status.Blockers).To(ConsistOf(And(HaveField("Machine", hinted), HaveField("Message", ContainSubstring("cordoned")))))
	c.node = nil
	c.run(time.Minute)
	Expect(c.status().Status.Blockers).To(BeEmpty())
},
	Entry("when it is ignored", v1alpha1.RebalanceIgnore),
	Entry("when it is declined", v1alpha1.RebalanceAuto),
)
