package worker_test

import (
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/furrow-dev/furrow/controllers/worker"
)

var _ = Describe("The cache", func() {
	It("keeps once what the Machines of a set have in common, and each one's differences", func() {
		store := worker.Cache(labels.Everything()).DefaultTransform
		cached := func(tier, priority string) *machinev1.Machine {
			machine := &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{
				Annotations:     map[string]string{"priority": priority},
				OwnerReferences: []metav1.OwnerReference{{UID: "set", Controller: new(true)}},
			}}
			machine.Spec.NodeTemplateSpec.Labels = map[string]string{"tier": tier}
			Expect(store(machine.DeepCopy())).To(Equal(machine))
			Expect(store(machine)).To(BeIdenticalTo(machine))
			return machine
		}
		first, marked, relabelled := cached("web", "3"), cached("web", "1"), cached("db", "1")
		first.Spec.NodeTemplateSpec.Labels["shared"], marked.Annotations["shared"] = "yes", "yes"
		Expect(marked.Spec.NodeTemplateSpec.Labels).To(HaveKey("shared"))
		Expect(relabelled.Annotations).To(HaveKey("shared"))
		Expect(first.Annotations).To(Equal(map[string]string{"priority": "3"}))
		Expect(relabelled.Spec.NodeTemplateSpec.Labels).To(Equal(map[string]string{"tier": "db"}))
	})
})
