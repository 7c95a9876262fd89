package cli_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/internal/cli/workerfile"
)

var _ = Describe("A file", func() {
	clean := strings.TrimPrefix(string(config.Sample()), "\n---\n")
	compact, _ := yaml.YAMLToJSON([]byte(clean))
	asJSON := string(compact)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	secret := "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {key: hunter2}\n"
	read := func(text string) ([]*workerfile.File, error) { return workerfile.Read(strings.NewReader(text)) }
	with := func(old, replacement string) string { return strings.Replace(clean, old, replacement, 1) }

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
		Entry("at the limit", clean+"#"+strings.Repeat("x", workerfile.MaxBytes-len(clean)-1)),
	)

	DescribeTable("is refused, with the cause", func(text, cause string) {
		Expect(read(text)).Error().To(MatchError(And(ContainSubstring(cause), Not(ContainSubstring("hunter2")))))
	},
		Entry("empty", "# nothing\n", "empty"),
		Entry("without a Worker", secret, "only Secret of v1"),
		Entry("past the limit", clean+"#"+strings.Repeat("x", workerfile.MaxBytes-len(clean)), "8 MiB"),
		Entry("with a misspelt field", with("maximum", "maximun"), `unknown field "spec.pools[0].maximun"`),
		Entry("with a field in another case", with("machineType", "MachineType"), "spec.pools[0].MachineType"),
		Entry("with misspelt metadata", with("namespace", "namespce"), "metadata.namespce"),
		Entry("with a misspelt kind", with("kind: Worker", "kind: worker"), `kind "worker"`),
		Entry("with a key twice", with("    minimum: 3", "    minimum: 3\n    minimum: 4"), `"minimum" already defined`),
		Entry("with a key twice in JSON", strings.Replace(asJSON, `"minimum":3`, `"minimum":3,"minimum":4`, 1), "spec.pools[0].minimum"),
		Entry("with a number for a version", with(`"1.0"`, "1.10"), "machineImage.version"),
		Entry("with a zone twice", with("north-b", "north-a"), "spec.pools[0].zones[1]"),
		Entry("with the minimum above the maximum", with("minimum: 3", "minimum: 30"), "spec.pools[0].minimum"),
		Entry("without a name", with("  name: shop\n", ""), "metadata.name"),
		Entry("with a tab", with("    minimum", "\tminimum"), "line "),
		Entry("with a key that JSON cannot hold", strings.Replace(secret, "key:", "null:", 1), "line 1"),
	)
})
