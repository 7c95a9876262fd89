package plan_test

import (
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = Describe("an edit of an MD that Furrow undoes", func() {
	// editAs leaves the managed fields that the API server would.
	editAs := func(c *cluster, manager, fields string, change func(*machinev1.MachineDeployment)) {
		c.editMD(0, func(md *machinev1.MachineDeployment) {
			change(md)
			md.ManagedFields = []metav1.ManagedFieldsEntry{
				{Manager: "furrow", FieldsV1: &metav1.FieldsV1{Raw: []byte(`{"f:metadata":{"f:annotations":{"f:furrow.dev/progress":{}}}}`)}},
				{Manager: manager, FieldsV1: &metav1.FieldsV1{Raw: []byte(`{"f:spec":` + fields + `}`)}},
			}
		})
		c.worker.Generation, c.worker.Status.ObservedGeneration = 1, 1
	}
	scale := func(replicas int32) func(*machinev1.MachineDeployment) {
		return func(md *machinev1.MachineDeployment) { md.Spec.Replicas = replicas }
	}
	const replicas = `{"f:replicas":{}}`

	DescribeTable("is told in an Event",
		func(hibernated bool, fields string, change func(*machinev1.MachineDeployment), words ...string) {
			c := settled(autoscaled(newPool("general", 0, "a"), 2, 3))
			c.worker.Spec.Hibernated = hibernated
			c.finish()
			editAs(c, "kubectl", fields, change)
			c.pass()
			Expect(c.events).To(ConsistOf(And(HaveField("Warning", true), HaveField("Reason", "EditUndone"))))
			for _, word := range append(words, "kubectl", "shop-general-a") {
				Expect(c.events[0].Message).To(ContainSubstring(word))
			}
		},
		Entry("above the maximum", false, replicas, scale(5), "from 5 to 3", "2 to 3 machines"),
		Entry("below the minimum", false, replicas, scale(0), "from 0 to 2", "2 to 3 machines"),
		Entry("in hibernation", true, replicas, scale(1), "from 1 to 0", "hibernated"),
		Entry("a pause", false, `{"f:paused":{}}`, func(md *machinev1.MachineDeployment) { md.Spec.Paused = true }, "spec.paused"),
		Entry("a class", false, `{"f:template":{"f:spec":{"f:class":{"f:name":{}}}}}`,
			func(md *machinev1.MachineDeployment) { md.Spec.Template.Spec.Class.Name = "mine" }, "spec.template.spec.class"),
	)

	It("is told even if its machine has come up before Furrow sees it", func() {
		c := settled(newPool("general", 1, "a"))
		editAs(c, "kubectl", replicas, scale(2))
		for c.Step() {
			c.watch()
		}
		c.until(func() bool { return len(c.terminating()) == 1 })
		Expect(c.events).To(ConsistOf(HaveField("Reason", "EditUndone")))
	})

	It("is no edit within the bounds, nor one that a replacement builds on", func() {
		c := settled(autoscaled(newPool("general", 0, "a"), 2, 3))
		editAs(c, "autoscaler", replicas, scale(3))
		c.finish()
		c.annotate(c.names()[0], v1alpha1.AnnotationReplace, "true")
		c.finish()
		Expect(c.events).To(HaveEach(HaveField("Reason", "ReplacingMachine")))
	})

	It("is no change of the bounds, which has an Event of its own", func() {
		c := settled(newPool("general", 2, "a"))
		c.resize("general", 3, 3)
		c.finish()
		Expect(c.events).To(ConsistOf(And(HaveField("Warning", false), HaveField("Reason", "ScalingGroup"), HaveField("Message", ContainSubstring("from 2 to 3")))))
	})
})
