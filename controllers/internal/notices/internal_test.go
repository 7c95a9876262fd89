package notices

import (
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/aws"
	"github.com/furrow-dev/furrow/providers/sim"
)

// The tests' manager is this binary, so this shortens its pauses too.
func init() { pauses.Duration, pauses.Cap = 100*time.Millisecond, time.Second }

var _ = DescribeTable("The configuration is refused",
	func(config, complaint string) {
		var options Options
		Expect(yaml.UnmarshalStrict([]byte(config), &options)).To(Succeed())
		Expect(options.Validate(providers.NewRegistry(aws.Backend{}, sim.Backend{}))).To(MatchError(ContainSubstring(complaint)))
	},
	EntryDescription("%s, at %s"),
	Entry(nil, "endpoints: {sim: 'http://127.0.0.1:1'}", "notices.endpoints[sim]"),
	Entry(nil, "endpoints: {aws: 'sqs.example.com'}", "notices.endpoints[aws]"),
	Entry(nil, "taints: [{key: 'a b', kind: Rebalance}]", "notices.taints[0].key"),
	Entry(nil, "taints: [{key: a, kind: Rebalance}, {key: a, kind: Maintenance}]", "notices.taints[1].key"),
	Entry(nil, "taints: [{key: a, kind: interruption}]", "notices.taints[0].kind"),
	Entry(nil, "taints: [{key: a, kind: Interruption, warning: -1s}]", "notices.taints[0].warning"),
	Entry(nil, "taints: [{key: a, kind: Rebalance, warning: 1s}]", "notices.taints[0].warning"),
)

// A real cache cannot be made to lag on demand, so both views are given here.
var _ = Describe("An instance that the cache does not know", func() {
	sent := time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)
	born := func(uid types.UID, after time.Duration) metav1.ObjectMeta {
		return metav1.ObjectMeta{UID: uid, CreationTimestamp: metav1.NewTime(sent.Add(after))}
	}
	old, young := born("a", -time.Minute), born("b", time.Hour)

	DescribeTable("may be a Machine's",
		func(ctx SpecContext, machine metav1.ObjectMeta, cached bool, providerID string, want bool) {
			c := machineSearch{cached: &machinev1.MachineList{}, stored: &metav1.PartialObjectMetadataList{Items: []metav1.PartialObjectMetadata{{ObjectMeta: machine}}}}
			if cached {
				c.cached.Items = []machinev1.Machine{{ObjectMeta: machine, Spec: machinev1.MachineSpec{ProviderID: providerID}}}
			}
			Expect(c.mayAppear(ctx, "i-1", sent)).To(Equal(want))
		},
		Entry("if one has no VM yet", old, true, "", true),
		Entry("if the cache lacks one", old, false, "", true),
		Entry("if the cache has just learned of it", old, true, "aws:///r/i-1", true),
		Entry("not if all have other VMs", old, true, "aws:///r/i-2", false),
		Entry("not if the one without a VM is younger than the message", young, true, "", false),
	)
})
