package main

import (
	"bytes"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestFurrow(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "The furrow program")
}

var _ = DescribeTable("The program",
	func(says string, args ...string) {
		var output bytes.Buffer
		command := program().Command()
		command.SetOut(&output)
		command.SetArgs(args)
		Expect(command.Execute()).To(Succeed())
		Expect(output.String()).To(ContainSubstring(says))
	},
	Entry("has the manager", "--watch-label-selector", "manager", "--help"),
	Entry("has the guard", "--hold-timeout", "guard", "--help"),
	Entry("knows sim", "provider: sim", "render", "-f", "../../config/samples/sim.yaml"),
	Entry("knows AWS", "provider: AWS", "render", "-f", "../../config/samples/aws.yaml"),
	Entry("knows GCP", "provider: GCP", "render", "-f", "../../config/samples/gcp.yaml"),
	Entry("knows Azure", "provider: Azure", "render", "-f", "../../config/samples/azure.yaml"),
	Entry("knows OpenStack", "provider: OpenStack", "render", "-f", "../../config/samples/openstack.yaml"),
)
