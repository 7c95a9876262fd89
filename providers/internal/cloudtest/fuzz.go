package cloudtest

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

// ReadingBackend is a backend that can read its classes back.
type ReadingBackend interface {
	providers.Backend
	providers.ClassReader
}

func seedWorker(f *testing.F) *v1alpha1.Worker {
	f.Helper()
	seed, err := ReadWorker("testdata/worker.yaml")
	NewWithT(f).Expect(err).NotTo(HaveOccurred())
	return seed
}

// FuzzConfig checks that no pair of providerConfigs makes a backend panic, that a refusal names a
// field, and that a pair that it accepts is described in one way, and can be read back.
func FuzzConfig(f *testing.F, backend ReadingBackend) {
	seed := seedWorker(f)
	for i, pool := range seed.Spec.Pools {
		config := []byte("null")
		if pool.ProviderConfig != nil {
			config = pool.ProviderConfig.Raw
		}
		f.Add(uint8(i), seed.Spec.ProviderConfig.Raw, config)
	}
	f.Fuzz(func(t *testing.T, index uint8, workerConfig, poolConfig []byte) {
		g, worker := NewWithT(t), seed.DeepCopy()
		pool := worker.Spec.Pools[int(index)%len(worker.Spec.Pools)]
		worker.Spec.ProviderConfig, pool.ProviderConfig = &runtime.RawExtension{Raw: workerConfig}, &runtime.RawExtension{Raw: poolConfig}
		worker.Spec.Pools = []v1alpha1.Pool{pool}
		refusals := backend.Validate(worker)
		for _, refusal := range refusals {
			g.Expect(refusal.Field).To(HavePrefix("spec."))
		}
		for _, request := range cloud.Requests(worker, pool) {
			class, err := backend.Describe(request)
			if len(refusals) == 0 {
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(backend.Describe(request)).To(Equal(class), "every pass would write the class")
				g.Expect(backend.ReadClass(class.ProviderSpec)).To(HaveField("MachineType", Not(BeEmpty())))
			}
		}
	})
}

// FuzzClass checks that no hand-written providerSpec makes a backend panic, that
// it refuses what is no JSON, and that it reads the same class in the same way.
func FuzzClass(f *testing.F, backend ReadingBackend) {
	seed := seedWorker(f)
	for _, pool := range seed.Spec.Pools {
		class, err := backend.Describe(cloud.Requests(seed, pool)[0])
		NewWithT(f).Expect(err).NotTo(HaveOccurred())
		f.Add([]byte(class.ProviderSpec))
	}
	f.Fuzz(func(t *testing.T, spec []byte) {
		g := NewWithT(t)
		if identity, err := backend.ReadClass(spec); err == nil {
			g.Expect(json.Valid(spec)).To(BeTrue(), "it has read what is no JSON")
			g.Expect(backend.ReadClass(spec)).To(Equal(identity))
		}
	})
}
