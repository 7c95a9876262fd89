package clusterapi_test

import (
	"fmt"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// The Nodes' label "edition" shows which bootstrap template each was made from.
const (
	bootstrapTemplate = `
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: {name: %[1]s}
spec:
  template:
    spec:
      preKubeadmCommands: [": --node-labels=<<NODE_LABELS>>,edition=%[1]s --register-with-taints=node.cluster.x-k8s.io/uninitialized:NoSchedule"]
`
	poolTemplate = `
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: FurrowMachinePoolTemplate
metadata: {name: %[1]s}
spec:
  template:
    spec: {machineType: %[1]s, machineImage: {id: linux-1}}
`
	templatesPatch = `[{"op":"replace","path":"/spec/workers/machinePools/0/bootstrap/templateRef/name","value":%q},
		{"op":"replace","path":"/spec/workers/machinePools/0/infrastructure/templateRef/name","value":%q}]`
)

var _ = suite.Story("cluster-class", func(s *framework.Story) {
	c := newCluster(s, "classy")
	p := &pool{cluster: c, name: "classy-general"}
	nodes := p.watchNodes()
	apply := func(input []byte, args ...string) {
		_, err := kubectl(s.Ctx, s.Sandbox, input, append(args, "-n", s.Namespace)...)
		s.Expect(err).NotTo(HaveOccurred())
	}
	addTemplates := func(edition, machineType string) {
		apply(fmt.Appendf(fmt.Appendf(nil, bootstrapTemplate+"---", edition), poolTemplate, machineType), "apply", "-f", "-")
	}
	addTemplates("first", "small")
	// The topology controller makes no pool until the control plane reports its version.
	apply(nil, "patch", "hostedcontrolplane", c.name, "--type=merge", "-p", `{"status":{"version":"`+oldVersion+`"}}`)
	apply(nil, "create", "-f", "testdata/clusterclass.yaml")
	s.Eventually(func() (_ string, err error) {
		var machinePool *clusterv1.MachinePool
		machinePool, err = p.machinePool()
		p.infraName = machinePool.Spec.Template.Spec.InfrastructureRef.Name
		return p.infraName, err
	}).ShouldNot(BeEmpty())
	p.awaitRunning(1, oldVersion)
	control := c.control()

	for rolls, next := range []struct{ edition, machineType string }{{"second", "small"}, {"third", "large"}} {
		s.Logf("the class gets the %s bootstrap template, and %s machines", next.edition, next.machineType)
		addTemplates(next.edition, next.machineType)
		apply(nil, "patch", "clusterclass", "sim", "--type=json", "-p", fmt.Sprintf(templatesPatch, next.edition, next.machineType))
		s.Eventually(p.nodes).Should(ConsistOf(HaveField("Labels", And(
			HaveKeyWithValue("edition", next.edition), HaveKeyWithValue(corev1.LabelInstanceTypeStable, next.machineType)))))
		settled := p.awaitRunning(1, oldVersion)
		p.expectTokenRollsNothing(control)
		s.Expect(c.vms()).To(Equal(settled))
		s.Eventually(nodes.drained.Load).Should(BeEquivalentTo(rolls + 1))
	}
})
