package mcm_test

import (
	"encoding/json"
	"time"

	manageroptions "github.com/gardener/machine-controller-manager/cmd/machine-controller-manager/app/options"
	driveroptions "github.com/gardener/machine-controller-manager/pkg/util/provider/app/options"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/actuator/internal/mcm"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/aws"
	"github.com/furrow-dev/furrow/providers/azure"
	"github.com/furrow-dev/furrow/providers/gcp"
	"github.com/furrow-dev/furrow/providers/openstack"
)

func managedPod(backend providers.Backend, settings mcm.Settings) corev1.PodSpec {
	GinkgoHelper()
	worker := &v1alpha1.Worker{Spec: v1alpha1.WorkerSpec{Type: backend.Type()}}
	worker.Default()
	writes, err := mcm.Installation{}.Install(worker, backend.(providers.Driver), settings, "digest", true)
	Expect(err).NotTo(HaveOccurred())
	return writes[len(writes)-1].After.(*appsv1.Deployment).Spec.Template.Spec
}

var _ = Describe("The flags of a Managed MCM, as MCM reads them,", func() {
	var (
		manager *manageroptions.MCMServer
		driver  *driveroptions.MCServer
	)
	BeforeEach(func() {
		pod := managedPod(aws.Backend{}, mcm.Settings{})
		manager, driver = manageroptions.NewMCMServer(), driveroptions.NewMCServer()
		managerFlags, driverFlags := new(cobra.Command).Flags(), new(cobra.Command).Flags()
		manager.AddFlags(managerFlags)
		driver.AddFlags(driverFlags)
		Expect(managerFlags.Parse(pod.Containers[0].Args)).To(Succeed())
		Expect(driverFlags.Parse(pod.Containers[1].Args)).To(Succeed())
	})

	It("end a process that is cut off before another takes its lease", func() {
		Expect(driver.LeaderElection).To(Equal(manager.LeaderElection))
		election := driver.LeaderElection
		Expect(election.LeaderElect).To(BeTrue())
		Expect(election.RetryPeriod.Duration + election.RenewDeadline.Duration).To(BeNumerically("<", election.LeaseDuration.Duration))
	})

	It("freeze no set for hundreds of draining machines", func() {
		Expect(manager.SafetyOptions.SafetyUp).To(BeNumerically(">=", 1000))
	})

	It("never mark the Nodes of another Worker as unmanaged", func() {
		Expect(driver.SafetyOptions.MachineCreationTimeout.Duration).To(BeNumerically(">=", 10*365*24*time.Hour))
	})
})

var _ = DescribeTable("A Managed MCM needs an amd64 node", func(backend providers.Backend, settings mcm.Settings, needs bool) {
	rule := ContainElement(corev1.NodeSelectorRequirement{Key: corev1.LabelArchStable, Operator: corev1.NodeSelectorOpIn, Values: []string{"amd64"}})
	if !needs {
		rule = Not(rule)
	}
	terms := managedPod(backend, settings).Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	Expect(terms).To(HaveEach(HaveField("MatchExpressions", rule)))
},
	Entry("on AWS", aws.Backend{}, mcm.Settings{}, true),
	Entry("on GCP", gcp.Backend{}, mcm.Settings{}, true),
	Entry("on Azure", azure.Backend{}, mcm.Settings{}, true),
	Entry("in each term of a patch", aws.Backend{}, mcm.Settings{PodTemplatePatch: json.RawMessage(`{"spec":{"affinity":{"nodeAffinity":
		{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[
			{"matchExpressions":[{"key":"a","operator":"Exists"}]}, {"matchExpressions":[{"key":"b","operator":"Exists"}]}]}}}}}`)}, true),
	Entry("but not on OpenStack", openstack.Backend{}, mcm.Settings{}, false),
	Entry("but not for the user's image", aws.Backend{}, mcm.Settings{DriverImages: map[string]string{"aws": "example.com/driver:v1"}}, false),
	Entry("but not for an image from a patch", aws.Backend{},
		mcm.Settings{PodTemplatePatch: json.RawMessage(`{"spec":{"containers":[{"name":"driver","image":"example.com/driver:v1"}]}}`)}, false),
)
