package sim_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/cloudtest"
	"github.com/furrow-dev/furrow/providers/sim"
)

func TestSim(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Sim backend")
}

func FuzzProviderConfig(f *testing.F) { cloudtest.FuzzConfig(f, sim.Backend{}) }

func FuzzReadClass(f *testing.F) { cloudtest.FuzzClass(f, sim.Backend{}) }

// The conformance suite's own tests hold sim to the rest.
var _ = Describe("The sim backend", func() {
	It("lays a pool's tags over the Worker's, beside the two of orphan collection", func() {
		request := providers.Request{
			ClusterID: "shop", OwnerTag: "mine",
			ProviderConfig: &runtime.RawExtension{Raw: []byte(`{"tags": {"team": "shop", "tier": "any"}}`)},
		}
		request.Pool.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"tags": {"tier": "web"}}`)}
		class, err := sim.Backend{}.Describe(request)
		Expect(err).NotTo(HaveOccurred())
		var spec sim.ProviderSpec
		Expect(json.Unmarshal(class.ProviderSpec, &spec)).To(Succeed())
		Expect(spec.Tags).To(Equal(map[string]string{
			"team": "shop", "tier": "web", "kubernetes.io/cluster/shop": "1", "kubernetes.io/role/mine": "1",
		}))
	})
})
