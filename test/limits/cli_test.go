package limits_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = DescribeTable("A Worker at the limits is accepted, rendered and planned",
	func(ctx SpecContext, w *v1alpha1.Worker, groups int) {
		Expect(env.Client.Create(ctx, w.DeepCopy(), client.DryRunAll)).To(Succeed())
		render, plan := start("render", "-f", fileOf(w)), start("plan", "-f", fileOf(with(w, newImage)), "--from", fileOf(w), "-o", "json")
		Expect(strings.Count(render.end(0), "\nkind: MachineDeployment\n")).To(Equal(groups))
		Expect(strings.Contains(plan.end(2), `"replaced": 10000`)).To(BeTrue())
	},
	Entry("of pools, groups and machines", wide(), 1000),
	Entry("of zones, fallbacks and providerConfigs", deep(), 144),
)

var _ = DescribeTable("A Worker one past a limit is refused by the API server and by the CLI",
	func(ctx SpecContext, w *v1alpha1.Worker, field, limit string) {
		refusal := And(ContainSubstring(field+":"), ContainSubstring(limit))
		Expect(env.Client.Create(ctx, w.DeepCopy(), client.DryRunAll)).To(MatchError(refusal))
		Expect(start("render", "-f", fileOf(w)).end(1)).To(refusal)
	},
	Entry("of pools", newWorker(101, 1, 0, 1), "spec.pools", "100"),
	Entry("of zones", newWorker(1, 17, 0, 1), "spec.pools[0].zones", "16"),
	Entry("of fallbacks", newWorker(1, 1, 9, 1), "spec.pools[0].fallbacks", "8"),
	Entry("of groups", newWorker(91, 11, 0, 1), "spec.pools", "1000 MachineDeployments"),
	Entry("of machines", newWorker(73, 1, 0, 137), "spec.pools", "10000 machines"),
	Entry("of a pool's name", with(newWorker(1, 1, 0, 1), func(w *v1alpha1.Worker) { w.Spec.Pools[0].Name += "0" }), "spec.pools[0].name", "63"),
	Entry("of a zone's name", with(newWorker(1, 1, 0, 1), func(w *v1alpha1.Worker) { w.Spec.Pools[0].Zones[0] += "0" }), "spec.pools[0].zones[0]", "63"),
)

// oversized has a providerConfig one byte past the limit, which no schema can see.
func oversized() *v1alpha1.Worker {
	return with(newWorker(1, 1, 0, 1), func(w *v1alpha1.Worker) {
		w.Spec.Pools[0].ProviderConfig = config("a", v1alpha1.MaxProviderConfigBytes+1)
	})
}

var _ = It("refuses in the CLI a providerConfig one past the limit", func() {
	Expect(start("render", "-f", fileOf(oversized())).end(1)).To(And(ContainSubstring("spec.pools[0].providerConfig:"), ContainSubstring("65536")))
})

var _ = It("passes over a ConfigMap of deeply nested maps", func() {
	content, err := os.ReadFile(fileOf(newWorker(1, 1, 0, 1)))
	Expect(err).NotTo(HaveOccurred())
	text := string(content) + "---\napiVersion: v1\nkind: ConfigMap\ndata: " + strings.Repeat("{a: ", 5000) + "[" + strings.Repeat("x,", 100000) + "]" + strings.Repeat("}", 5000)
	Expect(start("render", "-f", save([]byte(text))).end(0)).To(ContainSubstring("kind: MachineDeployment"))
})

var _ = Describe("A Worker with nearly the most groups and the largest providerConfigs", func() {
	It("is planned", func() {
		Expect(start("plan", "-f", fileOf(with(heavy(), newImage)), "--from", fileOf(heavy())).end(2)).To(ContainSubstring("10000 machines would be replaced"))
	})

	// The flag is parsed by the time that a container's body runs. Each of these prints 190 MB.
	if !*full {
		return
	}
	It("is rendered as YAML", func() {
		Expect(strings.Count(start("render", "-f", fileOf(heavy())).end(0), "\nkind: MachineDeployment\n")).To(Equal(960))
	})

	It("is rendered as JSON", func() {
		var list struct{ Items []struct{ Kind string } }
		Expect(json.Unmarshal([]byte(start("render", "-f", fileOf(heavy()), "-o", "json").end(0)), &list)).To(Succeed())
		Expect(list.Items).To(HaveLen(2 * 960))
	})
})

// nested returns a document that aliases multiply by ten at each level.
func nested(levels int) string {
	text := "apiVersion: v1\nkind: ConfigMap\na0: &a0 lol\n"
	for i := range levels {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	return text
}

var _ = DescribeTable("A file is refused",
	func(text, cause string) {
		Expect(start("render", "-f", save([]byte(text))).end(1)).To(ContainSubstring(cause))
	},
	Entry("past 8 MiB", strings.Repeat("#", 8<<20+1), "larger than 8 MiB"),
	Entry("with millions of values", "["+strings.Repeat("1,", 4<<20-1)+"]", "more than 500000"),
	Entry("with the most values, and no Worker", "{"+strings.Repeat("a,", 499990)+"}", "kind is missing"),
	Entry("with aliases of aliases", nested(10), "aliases"),
	Entry("with many aliases of a long text", "a: &a "+strings.Repeat("x", 1<<20)+"\nb: ["+strings.Repeat("*a,", 900)+"]", "aliases"),
	Entry("with an alias inside its anchor", "a: &a [*a]", "aliases"),
)
