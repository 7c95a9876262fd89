package v1alpha1_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = Describe("a value that makes a healthy node look sick", func() {
	DescribeTable("is refused as a condition",
		func(ctx SpecContext, condition string, refused bool) {
			err := env.Client.Create(ctx, object(sample(inPool("nodeConditions", `["PIDPressure","`+condition+`"]`))), client.DryRunAll)
			Expect(v1alpha1.TrueWhenHealthy(condition)).To(Equal(refused))
			if refused {
				Expect(err).To(MatchError(ContainSubstring("spec.pools[0].nodeConditions")))
			} else {
				Expect(err).NotTo(HaveOccurred())
			}
		},
		Entry(nil, "Ready", true),
		Entry(nil, "KernelReady", true),
		Entry(nil, "example.com/GPUHealthy", true),
		Entry(nil, "NetworkAvailable", true),
		Entry(nil, "EtcdIsVoter", true),
		Entry(nil, "SysctlChanged", true),
		Entry(nil, "DiskPressure", false),
		Entry(nil, "NetworkUnavailable", false),
		Entry(nil, "KubeletUnhealthy", false),
		Entry(nil, "GPUUnHealthy", false),
		Entry(nil, "RuntimeNotReady", false),
	)

	DescribeTable("is refused as a taint",
		func(ctx SpecContext, key string, refused bool) {
			err := env.Client.Create(ctx, object(sample(inPool("taints", `[{"key":"`+key+`","effect":"NoSchedule"}]`))), client.DryRunAll)
			Expect(v1alpha1.ReportsFault(key)).To(Equal(refused))
			if refused {
				Expect(err).To(MatchError(ContainSubstring("spec.pools[0].taints[0].key")))
			} else {
				Expect(err).NotTo(HaveOccurred())
			}
		},
		Entry(nil, "node.kubernetes.io/not-ready", true),
		Entry(nil, "node.kubernetes.io/unreachable", true),
		Entry(nil, "node.kubernetes.io/out-of-service", true),
		Entry(nil, "node.kubernetes.io/unschedulable", true),
		Entry(nil, "node.kubernetes.io/network-unavailable", true),
		Entry(nil, "node.kubernetes.io/disk-pressure", true),
		Entry(nil, "node.cloudprovider.kubernetes.io/shutdown", true),
		Entry(nil, "aws-node-termination-handler/spot-itn", true),
		Entry(nil, "ToBeDeletedByClusterAutoscaler", true),
		Entry(nil, "node.kubernetes.io/gpu", false),
		Entry(nil, "node-role.kubernetes.io/ingress", false),
	)
})
