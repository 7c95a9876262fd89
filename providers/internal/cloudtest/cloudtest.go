// Package cloudtest holds what the tests of the built-in backends share. It is
// used from a backend's folder, which has testdata/worker.yaml: a Worker whose
// first pool is plain, and whose others use every setting.
package cloudtest

import (
	"bytes"
	"encoding/json"
	"os"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

// ReadWorker returns the last document of a file, with its defaults.
func ReadWorker(path string) (*v1alpha1.Worker, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	documents := bytes.Split(content, []byte("\n---\n"))
	worker := &v1alpha1.Worker{}
	err = yaml.UnmarshalStrict(documents[len(documents)-1], worker)
	worker.Default()
	return worker, err
}

// Worker returns testdata/worker.yaml.
func Worker() *v1alpha1.Worker {
	worker, err := ReadWorker("testdata/worker.yaml")
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return worker
}

// Edited returns the Worker with its first pool only, after a merge patch in YAML for the spec and one for that pool.
func Edited(specPatch, poolPatch string) *v1alpha1.Worker {
	worker := Worker()
	pool := patched(worker.Spec.Pools[0], poolPatch)
	worker.Spec = patched(worker.Spec, specPatch)
	worker.Spec.Pools = []v1alpha1.Pool{pool}
	return worker
}

func patched[T any](value T, patch string) (result T) {
	original, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	merged, err := jsonpatch.MergePatch(original, JSON("{"+patch+"}"))
	Expect(err).NotTo(HaveOccurred())
	Expect(yaml.UnmarshalStrict(merged, &result)).To(Succeed())
	return result
}

// JSON converts YAML.
func JSON(text string) []byte {
	converted, err := yaml.YAMLToJSON([]byte(text))
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return converted
}

// Refused returns the fields that a backend refuses.
func Refused(backend providers.Backend, worker *v1alpha1.Worker) []string {
	var fields []string
	for _, refusal := range backend.Validate(worker) {
		fields = append(fields, refusal.Field)
	}
	return fields
}

// Class returns the class of a valid Worker's first group.
func Class(backend providers.Backend, worker *v1alpha1.Worker) providers.Class {
	ExpectWithOffset(1, backend.Validate(worker)).To(BeEmpty())
	class, err := backend.Describe(cloud.Requests(worker, worker.Spec.Pools[0])[0])
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return class
}

// Secret returns the data of a Secret that is written as a YAML map without its braces.
func Secret(text string) map[string][]byte {
	var values map[string]string
	ExpectWithOffset(1, yaml.Unmarshal([]byte("{"+text+"}"), &values)).To(Succeed())
	data := map[string][]byte{}
	for key, value := range values {
		data[key] = []byte(value)
	}
	return data
}

// Failure returns a driver's message inside MCM's words.
func Failure(code, message string) providers.DriverError {
	return providers.DriverError{
		Code:        code,
		Description: "Cloud provider message - machine codes error: code = [" + code + "] message = [" + message + "]",
	}
}
