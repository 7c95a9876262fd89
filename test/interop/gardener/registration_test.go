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
	"github.com/gardener/gardener/pkg/chartrenderer"
	"github.com/gardener/gardener/pkg/utils"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
)

const configDir = "../../../config"

func readStrictly[T any](name string) (object T) {
	content, err := os.ReadFile(path.Join(configDir, "gardener", name))
	Expect(err).NotTo(HaveOccurred())
	Expect(yaml.UnmarshalStrict(content, &object)).To(Succeed())
	return object
}

func packChart() []byte {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	charts := os.DirFS(path.Join(configDir, "charts"))
	Expect(fs.WalkDir(charts, "furrow", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(charts, name)
		Expect(archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))})).To(Succeed())
		Expect(archive.Write(content)).To(Equal(len(content)))
		return err
	})).To(Succeed())
	Expect(archive.Close()).To(Succeed())
	Expect(zipped.Close()).To(Succeed())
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
		rendered, err := chartrenderer.NewWithServerVersion(&version.Info{GitVersion: "v1.34.3", Major: "1", Minor: "34"}).
			RenderArchive(packChart(), registration.Name, "extension-furrow-x", utils.MergeMaps(values, fromGardenlet))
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
			ContainSubstring("--gardener-worker-types="+registration.Spec.Resources[0].Type), ContainSubstring("to-runtime-apiserver")))
		Expect(byKind["ClusterRole"]).To(ContainSubstring("extensions.gardener.cloud"))
		Expect(byKind["Role"]).To(ContainSubstring("gardener-extension-heartbeat"))
		Expect(byKind["CustomResourceDefinition"]).To(And(ContainSubstring("workers.furrow.dev"), Not(ContainSubstring("machines.machine.sapcloud.io"))))
		Expect(byKind["Service"]).To(ContainSubstring("from-all-webhook-targets-allowed-ports"))
		for _, kind := range []string{"Secret", "ValidatingWebhookConfiguration"} {
			Expect(byKind[kind]).To(ContainSubstring(`"resources.gardener.cloud/ignore":"true"`), "the resource manager would undo the certificate in the %s", kind)
		}
	})
})
