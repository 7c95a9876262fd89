package gardener_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io/fs"
	"os"
	"path"

	corev1 "github.com/gardener/gardener/pkg/apis/core/v1"
	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/utils"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
	"github.com/furrow-dev/furrow/test/interop/upstream"
)

const configDir = "../../../config"

func readStrictly[T any](name string) (object T) {
	content, err := os.ReadFile(path.Join(configDir, "gardener", name))
	Expect(err).NotTo(HaveOccurred())
	Expect(yaml.UnmarshalStrict(content, &object)).To(Succeed())
	return object
}

func packChart(g Gomega, dir, chart string) []byte {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	charts := os.DirFS(dir)
	g.Expect(fs.WalkDir(charts, chart, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(charts, name)
		g.Expect(archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))})).To(Succeed())
		g.Expect(archive.Write(content)).To(Equal(len(content)))
		return err
	})).To(Succeed())
	g.Expect(archive.Close()).To(Succeed())
	g.Expect(zipped.Close()).To(Succeed())
	return packed.Bytes()
}

var _ = Describe("The registration", func() {
	It("renders, in gardenlet's renderer, to a manager that can work in a seed", func() {
		registration := readStrictly[core.ControllerRegistration]("controller-registration.yaml")
		deployment := readStrictly[corev1.ControllerDeployment]("controller-deployment.yaml")
		Expect(registration.Spec.Deployment.DeploymentRefs).To(ConsistOf(HaveField("Name", deployment.Name)))

		var values map[string]any
		Expect(json.Unmarshal(deployment.Helm.Values.Raw, &values)).To(Succeed())
		fromGardenlet := map[string]any{"gardener": map[string]any{"version": "v1.155.2", "seed": map[string]any{"name": "a"}}, "usablePorts": []int{10101}}
		rendered, err := upstream.Renderer.RenderArchive(packChart(Default, path.Join(configDir, "charts"), "furrow"), registration.Name, "extension-furrow-x", utils.MergeMaps(values, fromGardenlet))
		Expect(err).NotTo(HaveOccurred())
		objects, err := manifest.Decode[unstructured.Unstructured](rendered.Manifest())
		Expect(err).NotTo(HaveOccurred())
		byKind := map[string]string{}
		for _, object := range objects {
			encoded, err := object.MarshalJSON()
			Expect(err).NotTo(HaveOccurred())
			byKind[object.GetKind()] += string(encoded)
		}

		Expect(byKind["Deployment"]).To(And(
			ContainSubstring("--gardener-worker-types=aws"), ContainSubstring("to-runtime-apiserver"), ContainSubstring("to-all-shoots-kube-apiserver")))
		Expect(byKind["ClusterRole"]).To(ContainSubstring("extensions.gardener.cloud"))
		Expect(byKind["Role"]).To(ContainSubstring("gardener-extension-heartbeat"))
		Expect(byKind["CustomResourceDefinition"]).To(And(ContainSubstring("workers.furrow.dev"), Not(ContainSubstring("machines.machine.sapcloud.io"))))
		Expect(byKind["Service"]).To(ContainSubstring("from-all-webhook-targets-allowed-ports"))
		for _, kind := range []string{"Secret", "ValidatingWebhookConfiguration"} {
			Expect(byKind[kind]).To(ContainSubstring(`"resources.gardener.cloud/ignore":"true"`), "the resource manager would undo the certificate in the %s", kind)
		}
	})
})
