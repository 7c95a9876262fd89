package cloudtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

// goldenClass is one document of testdata/classes.yaml.
type goldenClass struct {
	Group        string              `json:"group"`
	Provider     string              `json:"provider"`
	ProviderSpec json.RawMessage     `json:"providerSpec"`
	Capacity     corev1.ResourceList `json:"capacity,omitempty"`
	NodeLabels   map[string]string   `json:"nodeLabels,omitempty"`
}

// ItBehavesLikeACloud declares the specs that are the same for every cloud.
// Configs are its two providerConfig types.
func ItBehavesLikeACloud(backend providers.Backend, configs ...reflect.Type) {
	samplePath := "../../config/samples/" + backend.Type() + ".yaml"
	sample := func() *v1alpha1.Worker {
		worker, err := ReadWorker(samplePath)
		Expect(err).NotTo(HaveOccurred())
		return worker
	}

	// The driver's own decoder and validation accepted the golden file. Whoever changes it has to repeat that check.
	It("renders the classes that the driver accepted", func() {
		rendered := render(backend, "sample", sample()) + render(backend, "test", Worker())
		if os.Getenv("UPDATE_GOLDEN") != "" {
			Expect(os.WriteFile("testdata/classes.yaml", []byte(rendered), 0o600)).To(Succeed())
		}
		golden, err := os.ReadFile("testdata/classes.yaml")
		Expect(err).NotTo(HaveOccurred())
		Expect(rendered).To(BeComparableTo(string(golden)))
	})

	It("uses every setting in those classes, and explains each in the manual", func() {
		worker, err := os.ReadFile("testdata/worker.yaml")
		Expect(err).NotTo(HaveOccurred())
		manual, err := os.ReadFile("../../docs/clouds/" + backend.Type() + ".md")
		Expect(err).NotTo(HaveOccurred())
		for _, key := range keysOf(configs...) {
			Expect(bytes.Contains(worker, []byte(key+":"))).To(BeTrue(), "testdata/worker.yaml lacks %s", key)
			Expect(string(manual)).To(MatchRegexp("[`.{ ]" + key + "[`,.:}]"))
		}
	})

	It("ships a sample that cannot be deleted by mistake, with a script that takes Furrow's and MCM's values", func(ctx SpecContext) {
		Expect(sample().Spec.DeletionPolicy).To(Equal(v1alpha1.DeletionPolicyForbid))
		content, err := os.ReadFile(samplePath)
		Expect(err).NotTo(HaveOccurred())
		var secret corev1.Secret
		Expect(yaml.UnmarshalStrict(bytes.Split(content, []byte("\n---\n"))[0], &secret)).To(Succeed())
		for _, pool := range sample().Spec.Pools {
			Expect(pool.UserDataSecretRef).To(HaveField("Name", BeEquivalentTo(secret.Name)))
			Expect(pool.KubernetesVersion).NotTo(BeEmpty())
		}
		script := secret.StringData["userData"]
		Expect(script).To(HavePrefix("#!/bin/bash\n"))
		for _, name := range []string{"KUBERNETES_VERSION", "NODE_LABELS", "NODE_TAINTS", "BOOTSTRAP_TOKEN"} {
			Expect(script).To(ContainSubstring("'<<" + name + ">>'"))
		}
		syntax := exec.CommandContext(ctx, "bash", "-n")
		syntax.Stdin = strings.NewReader(script)
		Expect(syntax.CombinedOutput()).To(BeEmpty())
	})

	It("asks for credentials", func() {
		Expect(Refused(backend, Edited("secretRef: null", ""))).To(ConsistOf("spec.secretRef"))
	})

	DescribeTable("refuses a size that no disk has",
		func(size string) {
			Expect(Refused(backend, Edited("", "volume: {size: "+size+"}"))).To(ConsistOf("spec.pools[0].volume.size"))
		},
		Entry("without a unit", "50"), Entry("below zero", "-5Gi"), Entry("too large", "65Ti"), Entry("astronomic", `"1e999"`),
	)

	It("rounds a size up to whole GiB, and tells the autoscaler", func() {
		capacity := Class(backend, Edited("", "volume: {size: 100G}")).Capacity
		Expect(capacity.StorageEphemeral().String()).To(Equal("94Gi"))
	})
}

// render returns the classes of each pool's first zone.
func render(backend providers.Backend, source string, worker *v1alpha1.Worker) string {
	Expect(backend.Validate(worker)).To(BeEmpty())
	var out strings.Builder
	for _, pool := range worker.Spec.Pools {
		for _, request := range cloud.Requests(worker, pool)[:1+len(pool.Fallbacks)] {
			class, err := backend.Describe(request)
			Expect(err).NotTo(HaveOccurred())
			group := fmt.Sprintf("%s/%s/%s/%s", source, pool.Name, request.Pool.MachineType, request.Pool.CapacityType)
			document, err := yaml.Marshal(goldenClass{group, class.Provider, class.ProviderSpec, class.Capacity, class.NodeLabels})
			Expect(err).NotTo(HaveOccurred())
			fmt.Fprintf(&out, "---\n%s", document)
		}
	}
	return out.String()
}

// keysOf returns the JSON keys of types, at every depth.
func keysOf(types ...reflect.Type) (keys []string) {
	for _, t := range types {
		switch t.Kind() {
		case reflect.Pointer, reflect.Slice:
			keys = append(keys, keysOf(t.Elem())...)
		case reflect.Struct:
			for field := range t.Fields() {
				if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
					keys = append(keys, key)
				}
				keys = append(keys, keysOf(field.Type)...)
			}
		}
	}
	return keys
}
