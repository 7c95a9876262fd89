package cli_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^ *```([a-z]*)\n(.*?)^ *```$")
	// The API reference quotes patterns, whose brackets and parentheses are no link.
	linkTarget  = regexp.MustCompile(`\]\(([^)\s[]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^a-z0-9_ -]`)
	// A command ends at a comment, a pipe or the next command.
	furrowCommand = regexp.MustCompile(`(?m)(?:^ *|&& |\| )furrow ([^#|&\n]*)`)
	// One of these stands for a single argument, whatever spaces it holds.
	substitution = regexp.MustCompile(`"\$\(.*\)"`)
)

// pagesLike returns the files that match patterns, which start at the checkout's root.
func pagesLike(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		found, err := filepath.Glob("../../" + pattern)
		Expect(err).NotTo(HaveOccurred())
		Expect(found).NotTo(BeEmpty(), pattern)
		paths = append(paths, found...)
	}
	return paths
}

func readPage(path string) string {
	content, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}

func blocksOf(path, language string) (blocks []string) {
	for _, match := range fencedBlock.FindAllStringSubmatch(readPage(path), -1) {
		if match[1] == language {
			blocks = append(blocks, match[2])
		}
	}
	return blocks
}

func proseOf(path string) string { return fencedBlock.ReplaceAllString(readPage(path), "") }

// anchorsOf returns the anchors that GitHub gives a page's headings.
func anchorsOf(path string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(proseOf(path), -1) {
		words := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		anchor := words
		for repeat := 1; slices.Contains(anchors, anchor); repeat++ {
			anchor = fmt.Sprintf("%s-%d", words, repeat)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

// edited returns a Worker's fields as a reader would leave them after typing an edit in. Pools go by their names.
func edited(fields, edit map[string]any) map[string]any {
	for key, value := range edit {
		inner, isObject := fields[key].(map[string]any)
		switch {
		case key == "pools":
			pools := fields[key].([]any)
			for _, pool := range value.([]any) {
				name := pool.(map[string]any)["name"]
				i := slices.IndexFunc(pools, func(p any) bool { return p.(map[string]any)["name"] == name })
				Expect(i).NotTo(Equal(-1), "the sample has no pool %s", name)
				edited(pools[i].(map[string]any), pool.(map[string]any))
			}
		case isObject:
			edited(inner, value.(map[string]any))
		default:
			fields[key] = value
		}
	}
	return fields
}

var _ = Describe("The manual", func() {
	pages := pagesLike("README.md", "docs/*.md", "docs/*/*.md")

	It("links only to files and headings that exist", func() {
		var links, broken []string
		for _, page := range pages {
			for _, match := range linkTarget.FindAllStringSubmatch(proseOf(page), -1) {
				if strings.Contains(match[1], "://") {
					continue
				}
				file, anchor, _ := strings.Cut(match[1], "#")
				target := page
				if file != "" {
					target = filepath.Join(filepath.Dir(page), file)
				}
				links = append(links, target)
				if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchorsOf(target), anchor) {
					broken = append(broken, page+": "+match[1])
				}
			}
		}
		Expect(broken).To(BeEmpty())
		Expect(links).To(ContainElements(pagesLike("docs/*.md", "docs/*/*.md")), "some link leads to each page")
	})

	It("shows only commands that furrow takes", func() {
		var checked []string
		for _, page := range pages {
			shell := substitution.ReplaceAllString(strings.Join(blocksOf(page, "sh"), ""), "VALUE")
			// The reference also names commands by their synopsis, so only a how-to page's prose holds whole ones.
			if strings.Contains(page, "/how-to/") {
				shell += strings.ReplaceAll(proseOf(page), "`", "\n")
			}
			for _, match := range furrowCommand.FindAllStringSubmatch(shell, -1) {
				// The servers are not part of this package's program.
				if strings.HasPrefix(match[1], "manager") {
					continue
				}
				where := page + ": furrow " + match[1]
				cmd, args, err := program.Command().Find(strings.Fields(match[1]))
				Expect(err).NotTo(HaveOccurred(), where)
				Expect(cmd.Runnable()).To(BeTrue(), where)
				Expect(cmd.ParseFlags(args)).To(Succeed(), where)
				Expect(cmd.ValidateArgs(cmd.Flags().Args())).To(Succeed(), where)
				Expect(cmd.ValidateRequiredFlags()).To(Succeed(), where)
				checked = append(checked, page)
			}
		}
		Expect(checked).To(ContainElements(pagesLike("docs/tutorial.md", "docs/how-to/*.md")))
	})

	It("shows only edits that the sample for AWS can take, in its how-to pages", func(ctx SpecContext) {
		env, err := server()
		Expect(err).NotTo(HaveOccurred())
		documents := bytes.Split([]byte(readPage("../../config/samples/aws.yaml")), []byte("\n---\n"))
		sample := documents[slices.IndexFunc(documents, namesOurs.Match)]

		var checked []string
		for _, page := range pagesLike("docs/how-to/*.md") {
			for _, block := range blocksOf(page, "yaml") {
				if !strings.HasPrefix(block, "spec:") {
					continue
				}
				var fields, edit map[string]any
				Expect(yaml.Unmarshal(sample, &fields)).To(Succeed())
				Expect(yaml.UnmarshalStrict([]byte(block), &edit)).To(Succeed(), block)
				object := &unstructured.Unstructured{Object: edited(fields, edit)}
				object.SetNamespace("default")
				Expect(env.Client.Create(ctx, object, client.DryRunAll, client.FieldValidation("Strict"))).To(Succeed(), block)
				var worker v1alpha1.Worker
				Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &worker)).To(Succeed())
				Expect(actuator.Validate(&worker, program.Backends)).To(BeEmpty(), block)
				checked = append(checked, page)
			}
		}
		Expect(checked).To(ContainElement(HaveSuffix("patch-the-os.md")))
	})
})
