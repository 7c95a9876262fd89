package cli_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/internal/cli/workerfile"
	"github.com/furrow-dev/furrow/internal/input"
)

var _ = Describe("A file", func() {
	clean := strings.TrimPrefix(string(config.Sample()), "\n---\n")
	compact, _ := yaml.YAMLToJSON([]byte(clean))
	asJSON := string(compact)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	secret := "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {key: hunter2}\n"
	read := func(text string) ([]*workerfile.File, error) { return workerfile.Read(strings.NewReader(text)) }
	with := func(old, replacement string) string { return strings.Replace(clean, old, replacement, 1) }

	inPool := func(line string) string { return with("    minimum:", "    "+line+"\n    minimum:") }

	It("takes days and fractions", func() {
		files, err := read(inPool("expireAfter: 30d\n    nodeTemplate: {capacity: {cpu: 0.5}}"))
		Expect(err).NotTo(HaveOccurred())
		Expect(files[0].Worker.Spec.Pools[0].ExpireAfter.Or(0).Hours()).To(BeEquivalentTo(720))
		Expect(files[0].Worker.Spec.Pools[0].NodeTemplate.Capacity.Cpu().MilliValue()).To(BeEquivalentTo(500))
	})

	DescribeTable("gives the same Worker", func(text string) {
		want, err := read(clean)
		Expect(err).NotTo(HaveOccurred())
		Expect(want[0].Worker.Spec.Pools[0].Maximum).To(BeEquivalentTo(9))
		Expect(read(text)).To(ConsistOf(HaveField("Worker.Spec", want[0].Worker.Spec)))
	},
		Entry("with a BOM and CRLF", "\ufeff"+strings.ReplaceAll(secret+"---\n"+clean, "\n", "\r\n")),
		Entry("with CR alone", strings.ReplaceAll(secret+"---\n"+clean, "\n", "\r")),
		Entry("in UTF-16", utf16),
		Entry("among other and empty documents", "---\n# nothing\n--- # one\n"+secret+"---\n"+clean+"---\n"),
		Entry("beside Gardener's Worker", clean+"---\napiVersion: extensions.gardener.cloud/v1alpha1\nkind: Worker\n"),
		Entry("as JSON with a BOM", "\ufeff"+asJSON),
		Entry("in a stream of JSON", `{"apiVersion":"v1","kind":"Namespace"}`+"\n"+asJSON),
		Entry("in a List", `{"apiVersion":"v1","kind":"List","items":[`+asJSON+`]}`),
		Entry("with a merged key overridden", with("{name: linux,", "{<<: {name: other}, name: linux,")),
		Entry("with an empty field", with("    minimum:", "    taints:\n    minimum:")),
		Entry("joined from files with BOMs", "\ufeff"+secret+"---\n\ufeff# Ours.\n"+clean),
		Entry("beside another kind with a key twice", secret+"stringData: {}\n---\n"+clean),
		Entry("beside deeply nested maps", clean+"---\napiVersion: v1\nkind: ConfigMap\ndata: "+strings.Repeat("{a: ", 5000)+strings.Repeat("}", 5000)),
		Entry("in YAML that opens with a brace", strings.ReplaceAll(asJSON, `"kind":"Worker"`, "kind: Worker")),
		Entry("as JSON with a point in a count", strings.Replace(asJSON, `"maximum":9`, `"maximum":9.0`, 1)),
		Entry("at the limit", clean+"#"+strings.Repeat("x", input.MaxBytes-len(clean)-1)),
	)

	DescribeTable("is refused, with the cause", func(text, cause string) {
		Expect(read(text)).Error().To(MatchError(And(ContainSubstring(cause), Not(ContainSubstring("hunter2")))))
	},
		Entry("empty", "# nothing\n", "empty"),
		Entry("without a Worker", secret, "only Secret of v1"),
		Entry("past the limit", clean+"#"+strings.Repeat("x", input.MaxBytes-len(clean)), "8 MiB"),
		Entry("with a misspelt field", with("maximum", "maximun"), `unknown field "spec.pools[0].maximun"`),
		Entry("with a field in another case", with("machineType", "MachineType"), "spec.pools[0].MachineType"),
		Entry("with misspelt metadata", with("namespace", "namespce"), "metadata.namespce"),
		Entry("with a misspelt kind", with("kind: Worker", "kind: worker"), `kind "worker"`),
		Entry("with a key twice", with("    minimum: 3", "    minimum: 3\n    minimum: 4"), "spec.pools[0].minimum is already set"),
		Entry("with a key twice in JSON", strings.Replace(asJSON, `"minimum":3`, `"minimum":3,"minimum":4`, 1), "spec.pools[0].minimum"),
		Entry("with a number for a version", with(`"1.0"`, "1.10"), "machineImage.version"),
		Entry("with a zone twice", with("north-b", "north-a"), "spec.pools[0].zones[1]"),
		Entry("with the minimum above the maximum", with("minimum: 3", "minimum: 30"), "spec.pools[0].minimum"),
		Entry("without a name", with("  name: shop\n", ""), "metadata.name"),
		Entry("with a second Worker that lacks its closing line", clean+"---\n"+clean+secret, "put a line with --- before it"),
		Entry("with a second Worker that lacks its dash in a List", "apiVersion: v1\nkind: List\nitems:\n- "+asJSON+"\n- kind: Worker\n  kind: Secret\n  apiVersion: v1", "line 6: kind is already set"),
		Entry("with a second Worker without its group", clean+"---\n"+with("furrow.dev/", ""), `apiVersion "v1alpha1" is unknown`),
		Entry("with a second Worker in a misspelt group", clean+"---\n"+with("furrow.dev/", "furow.dev/"), `apiVersion "furow.dev/v1alpha1" is unknown`),
		Entry("with a second Worker that has items", clean+"---\n"+clean+"items: []\n", `unknown field "items"`),
		Entry("with a second Worker after text on its ---", clean+"--- "+asJSON, "kubectl cannot read"),
		Entry("with a key twice in a stream of JSON", `{"apiVersion":"v1","kind":"Namespace"}`+strings.Replace(asJSON, `"minimum":3`, `"minimum":3,"minimum":4`, 1), "spec.pools[0].minimum"),
		Entry("as JSON in Windows-1252", strings.Replace(asJSON, `"linux"`, "\n\"d\xe9bian\"", 1), "line 2 is not UTF-8"),
		Entry("with a password that starts with a star", strings.Replace(secret, "hunter2", "*hunter2", 1), "line 4"),
		Entry("with a label with no value", inPool("annotations:\n      node-role.kubernetes.io/worker:"), "annotations[node-role.kubernetes.io/worker]: Invalid value: has no value"),
		Entry("with an equals sign in a label", with("tier: web", "team=shop"), "labels[team=shop]: Invalid value: has no value"),
		Entry("with a key that YAML respells", with("tier: web", "on: call"), "spec.pools[0].labels.on as text: put it in quotes"),
		Entry("with a bare true for a label", with("tier: web", "gpu: yes"), "put it in quotes"),
		Entry("with a bare version", inPool("kubernetesVersion: 1.30"), "kubernetesVersion: Invalid value: must be text, and YAML reads it as a number or as true or false: put it in quotes"),
		Entry("with a bare number in metadata", with("  name: shop", "  name: shop\n  labels: {release: 1.30}"), "metadata.labels: must be text"),
		Entry("with a leading zero", with("maximum: 9", "maximum: 010"), "octal"),
		Entry("with a quoted count", with("maximum: 9", `maximum: "9"`), "without quotes"),
		Entry("with a quoted surge", inPool(`maxSurge: "2"`), "without quotes"),
		Entry("with a fraction for a surge", inPool(`maxSurge: 0.25`), "or a percentage"),
		Entry("with a size in GB", inPool("volume: {size: 50GB}"), "such as 50Gi"),
		Entry("with a size in words", inPool("volume: {size: 50 gigs}"), "such as 50Gi"),
		Entry("with memory in GB", inPool("nodeTemplate: {capacity: {memory: 8GB}}"), "with a unit such as m, Gi or G"),
		Entry("with a duration without a unit", inPool("expireAfter: 3600"), "with a unit"),
		Entry("with one zone for a list", with("[north-a, north-b, north-c]", "north-a"), "must be a list"),
		Entry("with a space in a name", with("general", "general purpose"), "must consist of letters"),
		Entry("with a no-break space", with("small", "small\u00a0"), "no-break space"),
		Entry("with too many values", strings.Repeat("- 1\n", input.MaxValues), "more than 500000"),
		Entry("with a tab", with("    minimum", "\tminimum"), "line 15 is indented with a tab"),
		Entry("with a no-break space after a colon", with("apiVersion: ", "apiVersion:\u00a0"), "line 2 has a no-break space"),
		Entry("as JSON below a comment", "// exported\n{\n  \"kind\": \"Worker\"\n}\n", "line 1 has a comment with //"),
		Entry("in a Markdown fence", "```yaml\n"+clean+"```\n", "line 1 is a Markdown fence"),
		Entry("with a key that JSON cannot hold", strings.Replace(secret, "key:", "null:", 1), "line 1"),
	)
})
