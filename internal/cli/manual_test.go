package cli_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/cli/workerfile"
)

var (
	// A Worker in the manual is in a fenced block, which may be a shell's with a here-document.
	quotedYAML = regexp.MustCompile("(?ms)^```ya?ml\n(.*?)^```$|<<'?EOF'?[^\n]*\n(.*?)^EOF$")
	namesOurs  = regexp.MustCompile(`(?m)^apiVersion: furrow\.dev/`)
)

// workerStreams returns the YAML streams of a sample or a page that hold a Worker.
func workerStreams(path string) (streams [][]byte) {
	content, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	if streams = [][]byte{content}; filepath.Ext(path) == ".md" {
		streams = nil
		for _, match := range quotedYAML.FindAllSubmatch(content, -1) {
			streams = append(streams, slices.Concat(match[1], match[2]))
		}
	}
	streams = slices.DeleteFunc(streams, func(stream []byte) bool { return !namesOurs.Match(stream) })
	Expect(namesOurs.FindAll(bytes.Join(streams, nil), -1)).To(HaveLen(len(namesOurs.FindAll(content, -1))), "%s has a Worker that this test cannot find", path)
	return streams
}

var _ = Describe("The Workers of the samples and the manual", func() {
	var paths []string
	for _, pattern := range []string{"config/samples/*.yaml", "*.md", "docs/*.md", "docs/*/*.md"} {
		found, err := filepath.Glob("../../" + pattern)
		Expect(err).NotTo(HaveOccurred())
		paths = append(paths, slices.DeleteFunc(found, func(path string) bool { return len(workerStreams(path)) == 0 })...)
	}

	It("are found", func() {
		Expect(paths).To(ContainElements(HaveSuffix("samples/aws.yaml"), HaveSuffix(".md")))
	})

	for _, path := range paths {
		It("pass the API server, the actuator and the CLI in "+path, func(ctx SpecContext) {
			env, err := server()
			Expect(err).NotTo(HaveOccurred())
			for _, stream := range workerStreams(path) {
				var admitted []v1alpha1.WorkerSpec
				for decoder := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(stream)); ; {
					var object unstructured.Unstructured
					if err = decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
						break
					}
					if Expect(err).NotTo(HaveOccurred()); object.GetAPIVersion() != v1alpha1.GroupVersion.String() {
						continue
					}
					object.SetNamespace("default")
					Expect(env.Client.Create(ctx, &object, client.DryRunAll, client.FieldValidation("Strict"))).To(Succeed())
					if object.GetKind() != "Worker" {
						continue
					}
					var worker v1alpha1.Worker
					Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &worker)).To(Succeed())
					Expect(actuator.Validate(&worker, program.Backends)).To(BeEmpty())
					Expect(actuator.Render(&worker, program.Backends)).Error().NotTo(HaveOccurred())
					admitted = append(admitted, worker.Spec)
				}
				files, err := workerfile.Read(bytes.NewReader(stream))
				if len(admitted) == 0 {
					Expect(err).To(MatchError(workerfile.ErrNoWorker))
					continue
				}
				Expect(err).NotTo(HaveOccurred())
				Expect(files).To(HaveLen(len(admitted)))
				for i, file := range files {
					Expect(file.Worker.Spec).To(BeComparableTo(admitted[i]), "the offline defaults are the server's")
				}
			}
		})
	}
})
