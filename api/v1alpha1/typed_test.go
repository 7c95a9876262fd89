package v1alpha1_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

func capacity(cpu string) string { return inPool("nodeTemplate", `{"capacity":{"cpu":`+cpu+`}}`) }
func size(value string) string   { return inPool("volume", `{"size":`+value+`}`) }

var _ = Describe("What people type", func() {
	DescribeTable("is refused in words", func(ctx SpecContext, field, words, operation string) {
		for _, server := range bothServers() {
			Expect(server.Client.Create(ctx, object(sample(operation)), client.DryRunAll)).
				To(MatchError(And(ContainSubstring("spec.pools[0]."+field), ContainSubstring(words), Not(ContainSubstring("should match")))))
		}
	},
		Entry("a label with no value", "labels", `write ""`, inPool("labels", `{"node-role.kubernetes.io/worker":null}`)),
		Entry("a label with an equals sign", "labels", "needs a value", inPool("labels", `{"team=shop":null}`)),
		Entry("an annotation with no value", "annotations", "needs a value", inPool("annotations", `{"note":null}`)),
		Entry("a Secret's label with no value", "machineDeployment.secretLabels", "needs a value", inPool("machineDeployment", `{"secretLabels":{"a":null}}`)),
		Entry("a no-break space after a type", "machineType", "no-break space", inPool("machineType", `"small\u00a0"`)),
		Entry("a space after a type", "machineType", "at either end", inPool("machineType", `"small "`)),
		Entry("a zero-width space in a fallback", "fallbacks[0].machineType", "invisible", inPool("fallbacks", `[{"machineType":"sm\u200ball"}]`)),
		Entry("curly quotes around a version", "machineImage.version", "curly quotes", inPool("machineImage", `{"name":"l","version":"“1.0”"}`)),
		Entry("a long dash in an image's ID", "machineImage.id", "long dash", inPool("machineImage", `{"id":"ami–123"}`)),
		Entry("a line break after an image's name", "machineImage.name", "invisible", inPool("machineImage", `{"name":"linux\n"}`)),
		Entry("a no-break space in a volume's type", "volume.type", "no-break space", inPool("volume", `{"type":"\u00a0gp3"}`)),
		Entry("a no-break space after a trigger", "rollout.trigger", "invisible", inPool("rollout", `{"trigger":"1\u00a0"}`)),
		Entry("weeks", "expireAfter", "such as 90s, 1h30m or 30d", inPool("expireAfter", `"2w"`)),
		Entry("a unit spelt out", "drain.timeout", "such as 90s, 1h30m or 30d", inPool("drain", `{"timeout":"10 minutes"}`)),
		Entry("an empty duration", "drain.timeout", "such as 90s", inPool("drain", `{"timeout":""}`)),
		Entry("more days than fit", "expireAfter", "such as 90s", inPool("expireAfter", `"999999d"`)),
		Entry("zero days", "expireAfter", "at least 1s", inPool("expireAfter", `"0d"`)),
		Entry("gigabytes", "volume.size", "such as 50Gi", size(`"50GB"`)),
		Entry("gibibytes after a space", "dataVolumes[0].size", "such as 50Gi", inPool("dataVolumes", `[{"name":"a","size":"50 GiB"}]`)),
		Entry("a size with no unit", "volume.size", "such as 50Gi", size(`50`)),
		Entry("a quoted size with no unit", "volume.size", "such as 50Gi", size(`"50"`)),
		Entry("a size of zero", "volume.size", "such as 50Gi", size(`"0Gi"`)),
		Entry("a quoted surge", "maxSurge", "without quotes", inPool("maxSurge", `"2"`)),
		Entry("a quoted maxUnavailable", "maxUnavailable", "without quotes", inPool("maxUnavailable", `"1"`)),
		Entry("a taint that no Node can have", "taints[0].key", "253", inPool("taints", `[{"key":"`+strings.Repeat("a", 254)+`/b","effect":"NoSchedule"}]`)),
	)

	// One stored value that the Go types cannot hold would keep the manager from listing any Worker.
	DescribeTable("is refused where a program could not read it back", func(ctx SpecContext, field, operation string) {
		for _, server := range bothServers() {
			Expect(server.Client.Create(ctx, object(sample(operation)), client.DryRunAll)).To(MatchError(ContainSubstring(field)))
		}
	},
		Entry(nil, "volume.size", size(`"100e1.5"`)),
		Entry(nil, "volume.size", size(`"1e999999999"`)),
		Entry(nil, "capacity.cpu", capacity(`"1e1.5"`)),
		Entry(nil, "capacity.cpu", capacity(`"8GB"`)),
		Entry(nil, "capacity.cpu", capacity(`true`)),
		Entry(nil, "capacity.cpu", capacity(`[]`)),
		Entry(nil, "capacity.cpu", capacity(`[1]`)),
		Entry(nil, "capacity.cpu", capacity(`{}`)),
		Entry(nil, "capacity.cpu", capacity(`{"a":1}`)),
		Entry(nil, "capacity.cpu", capacity(`-1`)),
		Entry(nil, "priority", inPool("priority", "3000000000")),
		Entry(nil, "maxEvictRetries", inPool("drain", `{"maxEvictRetries":3000000000}`)),
	)

	DescribeTable("is stored and read back", func(ctx SpecContext, operation string, read func(v1alpha1.Pool) string, want string) {
		for _, server := range bothServers() {
			stated := object(sample(operation))
			Expect(server.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(stated), client.DryRunAll, client.FieldOwner("test"))).To(Succeed())
			stored, err := stated.MarshalJSON()
			Expect(err).NotTo(HaveOccurred())
			var worker v1alpha1.Worker
			Expect(json.Unmarshal(stored, &worker)).To(Succeed())
			Expect(read(worker.Spec.Pools[0])).To(Equal(want))
		}
	},
		Entry("days", inPool("expireAfter", `"30d"`), func(p v1alpha1.Pool) string { return p.ExpireAfter.Or(0).String() }, "720h0m0s"),
		Entry("days and hours", inPool("drain", `{"timeout":"1d12h"}`), func(p v1alpha1.Pool) string { return p.Drain.Timeout.Or(0).String() }, "36h0m0s"),
		Entry("half a CPU", capacity("0.5"), func(p v1alpha1.Pool) string { return p.NodeTemplate.Capacity.Cpu().String() }, "500m"),
		Entry("whole CPUs", capacity("4"), func(p v1alpha1.Pool) string { return p.NodeTemplate.Capacity.Cpu().String() }, "4"),
		Entry("CPUs as text", capacity(`"250m"`), func(p v1alpha1.Pool) string { return p.NodeTemplate.Capacity.Cpu().String() }, "250m"),
		Entry("a size in bytes", size("53687091200"), func(p v1alpha1.Pool) string { return p.Volume.Size.String() }, "53687091200"),
		Entry("a fraction of a size", size(`"0.5Ti"`), func(p v1alpha1.Pool) string { return p.Volume.Size.String() }, "512Gi"),
		Entry("an empty label", inPool("labels", `{"a":""}`), func(p v1alpha1.Pool) string { return fmt.Sprint(p.Labels) }, "map[a:]"),
		Entry("an image's name in words", inPool("machineImage", `{"name":"Débian 12 (x86)"}`),
			func(p v1alpha1.Pool) string { return p.MachineImage.Name }, "Débian 12 (x86)"),
	)

	It("is a label's key exactly where Kubernetes says so", func(ctx SpecContext) {
		name, prefix := strings.Repeat("n", 63), strings.Repeat("p", 253)
		for _, key := range []string{
			"a", "A_b.c-d", "a.b/c", name, name + "n", prefix + "/" + name, prefix + "p/n", "", "/a", "a/", "A/b", "a_b/c", "a..b/c", "-a", "a-", "a/b/c", "a\n", "é",
		} {
			for _, field := range []string{"labels", "annotations"} {
				err := oldest.Client.Create(ctx, object(sample(inPool(field, fmt.Sprintf(`{%q:"x"}`, key)))), client.DryRunAll)
				Expect(err == nil).To(Equal(len(validation.IsQualifiedName(key)) == 0), "%s key %q: %v", field, key, err)
			}
		}
	})

	It("is bounded in every integer field", func(ctx SpecContext) {
		var unbounded []string
		var visit func(path string, schema apiextensionsv1.JSONSchemaProps)
		visit = func(path string, schema apiextensionsv1.JSONSchemaProps) {
			if schema.Format == "int32" && (schema.Minimum == nil || schema.Maximum == nil || *schema.Maximum > math.MaxInt32) {
				unbounded = append(unbounded, path)
			}
			if schema.Items != nil {
				visit(path, *schema.Items.Schema)
			}
			for name, property := range schema.Properties {
				visit(path+"."+name, property)
			}
		}
		var crds apiextensionsv1.CustomResourceDefinitionList
		Expect(env.Client.List(ctx, &crds)).To(Succeed())
		for _, crd := range crds.Items {
			if strings.Contains(crd.Name, "furrow") {
				visit(crd.Name, crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"])
			}
		}
		Expect(unbounded).To(BeEmpty())
	})
})

var _ = DescribeTable("A Duration", func(text v1alpha1.Duration, want time.Duration) {
	const unreadable = -1
	Expect(text.Or(unreadable)).To(Equal(want))
},
	Entry(nil, v1alpha1.Duration("1.5h"), 90*time.Minute),
	Entry(nil, v1alpha1.Duration("0.5d"), 12*time.Hour),
	Entry(nil, v1alpha1.Duration("2d3h4m"), 51*time.Hour+4*time.Minute),
	Entry(nil, v1alpha1.Duration("9999d99999h99999h99999h99999h"), (9999*24+4*99999)*time.Hour),
	Entry(nil, v1alpha1.Duration("999999d"), time.Duration(-1)),
	Entry(nil, v1alpha1.Duration("1h2d"), time.Duration(-1)),
	Entry(nil, v1alpha1.Duration("1d-1h"), time.Duration(-1)),
	Entry(nil, v1alpha1.Duration("d"), time.Duration(-1)),
)
