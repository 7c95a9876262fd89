package actuator_test

import (
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/sim"
)

var _ = Describe("A Worker that was stored with values that make a healthy node look sick", func() {
	It("runs without them", func() {
		var worker v1alpha1.Worker
		Expect(yaml.Unmarshal(config.Sample(), &worker)).To(Succeed())
		worker.Spec.Pools[0].NodeConditions = []string{"Ready", "DiskPressure"}
		worker.Spec.Pools[0].Taints = []v1alpha1.Taint{
			{Key: "aws-node-termination-handler/spot-itn", Effect: "NoSchedule"}, {Key: "dedicated", Effect: "NoSchedule"},
		}
		objects, err := actuator.Render(&worker, providers.NewRegistry(sim.Backend{}))
		Expect(err).NotTo(HaveOccurred())
		machine := objects[len(objects)-1].(*machinev1.MachineDeployment).Spec.Template.Spec
		Expect(machine.NodeConditions).To(HaveValue(Equal("DiskPressure")))
		Expect(machine.NodeTemplateSpec.Spec.Taints).To(ConsistOf(HaveField("Key", "dedicated")))
	})
})
