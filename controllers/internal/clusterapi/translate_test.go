package clusterapi

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/aws"
	"github.com/furrow-dev/furrow/providers/gcp"
)

type translation struct {
	pool    clusterv1.MachinePool
	infra   infrav1.FurrowMachinePool
	offered []string
}

func translate(edit func(*translation)) (furrowv1.Pool, error) {
	t := &translation{offered: []string{"c", "a", "b"}}
	t.pool.Name, t.pool.Spec.Replicas = "web", new(int32(3))
	t.pool.Spec.Template.Spec.Version, t.pool.Spec.Template.Spec.Bootstrap.DataSecretName = "v1.34.3", new("web-data")
	t.infra.Spec.MachineType, t.infra.Spec.Minimum, t.infra.Spec.Maximum = "small", new(int32(1)), new(int32(9))
	edit(t)
	return poolEntry(&t.pool, &t.infra, t.offered, bootstrapCopy("web", "web-data"))
}

func managedBy(value string) func(*translation) {
	return func(t *translation) { annotate(&t.pool, clusterv1.ReplicasManagedByAnnotation, value) }
}

func between(minimum, maximum int32) types.GomegaMatcher {
	return And(HaveField("Minimum", minimum), HaveField("Maximum", maximum))
}

var _ = DescribeTable("A pool's entry",
	func(edit func(*translation), want types.GomegaMatcher) { Expect(translate(edit)).To(want) },
	// The copy's name is part of the revision: a release that changed it would roll every pool.
	Entry("is the same in every release", func(*translation) {}, Equal(furrowv1.Pool{
		Name: "web", Zones: []string{"a", "b", "c"}, Minimum: 3, Maximum: 3, KubernetesVersion: "1.34.3",
		UserDataSecretRef: &furrowv1.UserDataReference{Name: "cluster-api-bootstrap-327c5066ebb6824d", Key: "value"},
		PoolSettings:      furrowv1.PoolSettings{MachineType: "small"},
	})),
	Entry("can be empty", func(t *translation) { t.pool.Spec.Replicas = new(int32(0)) }, between(0, 0)),
	Entry("has the bounds under an autoscaler", managedBy("autoscaler"), between(1, 9)),
	Entry("takes an empty annotation for an autoscaler", managedBy(""), between(1, 9)),
	Entry(`does not take "false" for one`, managedBy("false"), between(3, 3)),
	Entry("has the MachinePool's failure domains, once each",
		func(t *translation) { t.pool.Spec.FailureDomains = []string{"b", "a", "b"} }, HaveField("Zones", []string{"a", "b"})),
	Entry("has the template's one failure domain",
		func(t *translation) { t.pool.Spec.Template.Spec.FailureDomain = "b" }, HaveField("Zones", []string{"b"})),
	Entry("takes any failure domain where none is offered",
		func(t *translation) { t.offered, t.pool.Spec.FailureDomains = nil, []string{"x"} }, HaveField("Zones", []string{"x"})),
	Entry("can do without zones", func(t *translation) { t.offered = nil }, HaveField("Zones", BeEmpty())),
)

var _ = DescribeTable("A pool has no entry",
	func(edit func(*translation), message string) {
		_, err := translate(edit)
		Expect(err).To(And(Satisfy(isProblem), MatchError(ContainSubstring(message))))
	},
	Entry("without replicas", func(t *translation) { t.pool.Spec.Replicas = nil }, "spec.replicas"),
	Entry("under an autoscaler without bounds", func(t *translation) {
		managedBy("autoscaler")(t)
		t.infra.Spec.Minimum, t.infra.Spec.Maximum = nil, nil
	}, "spec.minimum"),
	Entry("in an unknown zone", func(t *translation) { t.pool.Spec.FailureDomains = []string{"a", "x"} }, `spec.failureDomains of MachinePool web names "x"`),
	Entry("without bootstrap data", func(t *translation) { t.pool.Spec.Template.Spec.Bootstrap.DataSecretName = nil }, "dataSecretName"),
)

var _ = It("Long names become valid label values and stay different", func() {
	for _, prefix := range []string{strings.Repeat("a", 70), strings.Repeat("a", 51) + "." + strings.Repeat("b", 200)} {
		Expect(validation.IsValidLabelValue(shorten(prefix + "1"))).To(BeEmpty())
		Expect(shorten(prefix + "1")).NotTo(Equal(shorten(prefix + "2")))
	}
	Expect(shorten(strings.Repeat("a", 63))).To(Equal(strings.Repeat("a", 63)))
})

var _ = Describe("Bootstrap data", func() {
	const header, body = "## template: jinja\n", "#cloud-config\nruncmd: [kubeadm join]\n"
	backends := providers.NewRegistry(aws.Backend{}, gcp.Backend{})
	userData := func(backend string, data []byte) ([]byte, error) {
		picked, err := bootstrapData(backends[backend])(&corev1.Secret{Data: secretData{valueKey: data}})
		return picked[valueKey], err
	}
	DescribeTable("reaches the driver", func(backend, data, want string) {
		Expect(userData(backend, []byte(data))).To(BeEquivalentTo(want))
	},
		Entry("unchanged", "aws", header+body+"{{ ds.meta_data }}", header+body+"{{ ds.meta_data }}"),
		Entry("unchanged for a type without a backend", "metal", header+body, header+body),
		Entry("as cloud-config on GCP", "gcp", header+body, body),
		Entry("as cloud-config on GCP, with CRLF", "gcp", "## template: jinja\r\n"+body, body),
		Entry("as a script on GCP", "gcp", "#!/bin/sh\necho {{", "#!/bin/sh\necho {{"),
	)
	It("is refused on GCP if it needs Jinja, and is not quoted", func() {
		Expect(userData("gcp", []byte(header+body+"hush {{ ds.meta_data }}"))).Error().
			To(MatchError(And(ContainSubstring("Jinja"), Not(ContainSubstring("hush")))))
	})
})

var _ = Describe("The schema", func() {
	It("refuses bounds that make no sense, and a budget of nothing", func() {
		m := draftSite(newNamespace(), "shop", furrowClusterKind).draftPool("web")
		m.infra.Spec.Minimum = new(int32(2))
		Expect(api.Create(ctx, m.infra)).To(MatchError(ContainSubstring("set both minimum and maximum")))
		m.infra.Spec.Maximum, m.infra.Spec.MaxSurge = new(int32(1)), new(intstr.FromInt32(0))
		Expect(api.Create(ctx, m.infra)).To(MatchError(And(ContainSubstring("minimum must not be above"), ContainSubstring("must not both be zero"))))
	})
	It("refuses a change that the Worker would refuse", func() {
		s := newSite()
		patch := client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"type":"aws","region":"south","clusterID":"late"}}`))
		Expect(api.Patch(ctx, s.infra, patch)).To(MatchError(And(
			ContainSubstring("type is immutable"), ContainSubstring("region is immutable"), ContainSubstring("clusterID is immutable"))))
	})
})
