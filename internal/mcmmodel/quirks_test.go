package mcmmodel_test

import (
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/internal/mcmmodel"
)

// The trace has neither case. The rules for preservation are those of ActiveMachines.Less,
// shouldFailedMachineBeTerminated and manageMachinePreservation in MCM's source.
var _ = Describe("the model, with a group of four", func() {
	var (
		m     *mcmmodel.Model
		first string
		most  int
	)
	rest := func() {
		for m.Step() {
			most = max(most, len(m.Machines))
		}
	}
	edit := func(step mcmmodel.Step) {
		md := m.Deployments[0].DeepCopy()
		step.Apply(md)
		Expect(m.Write(&m.Deployments[0], md)).To(Succeed())
		rest()
	}
	annotate := func(key, value string) {
		machine := m.Machines[0].DeepCopy()
		metav1.SetMetaDataAnnotation(&machine.ObjectMeta, key, value)
		Expect(m.Write(&m.Machines[0], machine)).To(Succeed())
		rest()
	}
	BeforeEach(func() {
		m, most = &mcmmodel.Model{Now: time.Unix(0, 0)}, 0
		for _, class := range []string{"a", "b"} {
			Expect(m.Write(nil, &machinev1.MachineClass{ObjectMeta: metav1.ObjectMeta{Name: class}})).To(Succeed())
		}
		Expect(m.Write(nil, &machinev1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Name: "group"}})).To(Succeed())
		edit(mcmmodel.Step{Class: "a", Replicas: 4, Surge: 1})
		first = m.Machines[0].Name
	})

	It("keeps to its surge", func() {
		edit(mcmmodel.Step{Class: "b", Replicas: 4, Surge: 1})
		Expect([]int{most, m.Overshot}).To(Equal([]int{5, 0}))
	})

	It("overshoots by one machine when asked to, and counts that", func() {
		m.Overshoot = true
		edit(mcmmodel.Step{Class: "b", Replicas: 4, Surge: 1})
		Expect([]int{most, m.Overshot}).To(Equal([]int{6, 1}))
	})

	It("removes a preserved machine last, whatever its priority", func() {
		annotate(mcmmodel.AnnotationPreserve, "now")
		annotate("machinepriority.machine.sapcloud.io", "1")
		edit(mcmmodel.Step{Class: "a", Replicas: 1, Surge: 1})
		Expect(m.Machines).To(ConsistOf(HaveField("Name", first)))
	})

	DescribeTable("keeps a failed machine in its place, until its preservation",
		func(end func()) {
			annotate(mcmmodel.AnnotationPreserve, "when-failed")
			Expect(m.Machines[0].Status.CurrentStatus.PreserveExpiryTime).To(BeNil())
			m.SetPhase(first, machinev1.MachineFailed)
			rest()
			Expect(m.Machines).To(And(HaveLen(4), ContainElement(HaveField("Name", first))))
			end()
			rest()
			Expect(m.Machines).To(And(HaveLen(4), Not(ContainElement(HaveField("Name", first)))))
		},
		Entry("expires", func() { m.Now = m.Now.Add(96 * time.Hour) }),
		Entry("is called off", func() { annotate(mcmmodel.AnnotationPreserve, "false") }),
	)
})
