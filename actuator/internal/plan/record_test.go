package plan_test

import (
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = Describe("a group's record", func() {
	setRecord := func(c *cluster, record string) {
		c.editMD(0, func(md *machinev1.MachineDeployment) { md.Annotations[v1alpha1.AnnotationProgress] = record })
	}

	DescribeTable("freezes its pool, and no other, while it cannot be read", func(garbled, cause string) {
		c := settled(newPool("general", 2), newPool("other", 1))
		c.pool().MachineImage.Version = badImage
		c.until(c.halted)
		c.run(time.Hour)
		machines, record := c.names(), c.Deployments[0].Annotations[v1alpha1.AnnotationProgress]

		setRecord(c, garbled)
		c.run(time.Hour)
		Expect(c.status()).To(And(HaveField("Standing.Stall.Reason", v1alpha1.ReasonRecordUnreadable), blockedBy(v1alpha1.BlockerRecordUnreadable, cause)))
		Expect(c.status("other").Standing.Done).To(BeTrue())
		Expect(c.Deployments[0].Annotations).To(HaveKeyWithValue(v1alpha1.AnnotationProgress, garbled))

		setRecord(c, record)
		c.run(time.Minute)
		Expect(c.halted()).To(BeTrue())
		Expect(c.names()).To(Equal(machines))
	},
		Entry("cut short", `{"pool":"gen`, "not the JSON"),
		Entry("empty", ``, "not the JSON"),
		Entry("null", `null`, "not the JSON"),
		Entry("with a field of another type", `{"pool":"general","padding":"1"}`, "not the JSON"),
		Entry("of a later format", `{"version":2,"pool":{"name":"general"}}`, "format 2"),
	)

	It("keeps the fields that a later release has added", func() {
		c := settled(newPool("general", 1))
		setRecord(c, strings.Replace(c.Deployments[0].Annotations[v1alpha1.AnnotationProgress], "{", `{"later":{"size":3},`, 1))
		c.pool().MachineImage.Version = "2"
		c.finish()
		Expect(c.Deployments[0].Annotations[v1alpha1.AnnotationProgress]).To(And(ContainSubstring(`"later":{"size":3}`), Not(ContainSubstring(`"roll"`))))
	})
})
