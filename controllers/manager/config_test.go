package manager

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/aws"
	"github.com/furrow-dev/furrow/providers/sim"
)

func TestManager(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Manager")
}

func configFile(content string) string {
	path := filepath.Join(GinkgoT().TempDir(), "config.yaml")
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

func load(content string) (config, error) {
	o := &options{configFile: configFile(content)}
	err := o.loadConfig(providers.NewRegistry(sim.Backend{}, aws.Backend{}))
	return o.config, err
}

// documented returns the configuration that the manual shows.
func documented() string {
	manual, err := os.ReadFile("../../docs/configuration.md")
	Expect(err).NotTo(HaveOccurred())
	_, rest, _ := strings.Cut(string(manual), "```yaml\n")
	example, _, _ := strings.Cut(rest, "```")
	return example
}

var _ = Describe("The configuration file", func() {
	DescribeTable("reads the same however it is saved",
		func(save func(string) string) {
			clean, err := load(documented())
			Expect(err).NotTo(HaveOccurred())
			Expect(string(clean.MachineController.PodTemplatePatch)).To(ContainSubstring("HTTPS_PROXY"))
			Expect(load(save(documented()))).To(Equal(clean))
		},
		Entry("with a BOM and CRLF", func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") }),
		Entry("with a BOM before a document marker", func(s string) string { return "\ufeff---\n" + s }),
		Entry("between empty documents", func(s string) string { return "---\n# Ours.\n---\n" + s + "---\n" }),
		Entry("as UTF-16", func(s string) string { return "\xff\xfe" + strings.Join(strings.Split(s, ""), "\x00") + "\x00" }),
	)

	DescribeTable("accepts",
		func(content string) { Expect(load(content)).Error().NotTo(HaveOccurred()) },
		Entry("nothing", "# Nothing yet.\n"),
		Entry("JSON", "{\n\t\"machineController\": {\"image\": \"mirror/mcm:v1\"}\n}"),
		Entry("an empty patch", "machineController:\n  podTemplatePatch:\n"),
		Entry("a patch's directives", "machineController: {podTemplatePatch: {spec: {securityContext: {$patch: replace}}}}"),
		Entry("days", "notices: {taints: [{key: a, kind: Maintenance, warning: 2d}]}"),
		Entry("a file mode in octal", "machineController: {podTemplatePatch: {spec: {volumes: [{name: a, secret: {defaultMode: 0440}}]}}}"),
		Entry("a sidecar", "machineController: {podTemplatePatch: {spec: {containers: [{name: proxy, image: proxy}]}}}"),
	)

	DescribeTable("names the cause of",
		func(content, cause string) {
			_, err := load(content)
			Expect(err).To(MatchError(ContainSubstring(cause)))
		},
		Entry("an unknown key", "machineController: {Image: x}", `"machineController.Image"`),
		Entry("a repeated key", "machineController: {image: x, image: z}", "line 1: machineController.image is already set"),
		Entry("a wrong type", "machineController: {image: [x]}", "machineController.image"),
		Entry("a second document", "machineController: {}\n---\nnotices: {}", "several YAML documents"),
		Entry("an image that is a URL", "machineController: {image: 'https://mirror/mcm'}", "machineController.image"),
		Entry("a number for text", "machineController: {driverImages: {aws: 1.30}}", "machineController.driverImages: must be text, and YAML reads it as a number"),
		Entry("a no-break space after an image", "machineController: {image: mcm:v1\u00a0}", "machineController.image"),
		Entry("JSON in Windows-1252", "{\n\"notices\": {\"endpoints\": {\"aws\": \"http://caf\xe9\"}}}", "line 2 is not UTF-8"),
		Entry("a document after its end marker", "machineController: {}\n...\nnotices: {}", "line 2"),
		Entry("a warning in words", "notices: {taints: [{key: a, kind: Maintenance, warning: 2 days}]}", "notices.taints[0].warning"),
		Entry("a warning without a unit", "notices: {taints: [{key: a, kind: Maintenance, warning: 120}]}", "warning: must be text"),
		Entry("an autoscaler's image for a patch version", `autoscaler: {images: {"1.34.5": mirror/ca:v1}}`, "autoscaler.images[1.34.5]"),
		Entry("an autoscaler's argument that is no flag", "autoscaler: {extraArgs: [--v, '2']}", "autoscaler.extraArgs[1]"),
		Entry("a typo in the autoscaler's patch", "autoscaler: {podTemplatePatch: {spec: {toleration: []}}}", "autoscaler.podTemplatePatch.spec.toleration"),
		Entry("an unknown backend", "machineController: {driverImages: {awz: x}}", "machineController.driverImages[awz]"),
	)

	DescribeTable("names the field of a patch with",
		func(patch, at string) {
			_, err := load("machineController: {podTemplatePatch: " + patch + "}")
			Expect(err).To(MatchError(ContainSubstring("machineController.podTemplatePatch" + at + ":")))
			Expect(err.Error()).NotTo(ContainSubstring("hunter2"))
		},
		Entry("a JSON patch", "[{op: add}]", ""),
		Entry("a level too many", "{spec: {template: {}}}", ".spec.template"),
		Entry("a typo", "{spec: {containers: [{name: driver, envs: []}]}}", ".spec.containers[0].envs"),
		Entry("a map for a list", "{spec: {tolerations: {key: a}}}", ".spec.tolerations"),
		Entry("a bad quantity", "{spec: {containers: [{name: driver, resources: {limits: {cpu: 1, memory: 1GB}}}]}}", ".spec.containers[0].resources.limits.memory"),
		Entry("a container without a name", "{spec: {containers: [{env: [{name: HTTPS_PROXY, value: 'http://me:hunter2@proxy'}]}]}}", ""),
		Entry("a misspelt container", "{spec: {containers: [{name: mcm}]}}", ".spec.containers[mcm].image"),
		Entry("a deleted container", "{spec: {containers: [{name: driver, $patch: delete}]}}", ".spec.containers[driver]"),
		Entry("flags", "{spec: {containers: [{name: driver, args: [--v=4]}]}}", ".spec.containers[driver].args"),
		Entry("a mount without its volume", "{spec: {containers: [{name: driver, volumeMounts: [{name: ca, mountPath: /ca}]}]}}", ".spec.containers[driver].volumeMounts[/ca].name"),
		Entry("a node selector with no value", "{spec: {nodeSelector: {node-role.kubernetes.io/control-plane: }}}", ".spec.nodeSelector[node-role.kubernetes.io/control-plane]"),
		Entry("a label with no value", "{metadata: {labels: {team=shop}}}", ".metadata.labels[team=shop]"),
		Entry("a bad label", "{metadata: {labels: {'a b': c}}}", ".metadata.labels"),
	)

	It("is checked before the manager connects", func(ctx context.Context) {
		cmd := NewCommand(sim.Backend{})
		cmd.SetOut(io.Discard)
		cmd.SetErr(io.Discard)
		cmd.SetArgs([]string{"--kubeconfig", filepath.Join(GinkgoT().TempDir(), "none"), "--config", configFile("machineController: {podTemplatePatch: {spek: {}}}")})
		Expect(cmd.ExecuteContext(ctx)).To(MatchError(ContainSubstring("podTemplatePatch.spek")))
	})
})
