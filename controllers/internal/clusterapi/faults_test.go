package clusterapi

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = Describe("The door", func() {
	var m *member
	BeforeEach(func() { m = newSite().newPool("web") })

	It("applies a revert although the status after the reverted change was lost", func() {
		var applied atomic.Bool
		recovers := sabotage(func(request *http.Request) error {
			if request.Method == http.MethodPatch && strings.Contains(request.URL.Path, m.control+"/workers/") {
				body, _ := request.GetBody()
				if patch, _ := io.ReadAll(body); strings.Contains(string(patch), "tier") {
					applied.Store(true)
				}
			}
			if applied.Load() && strings.HasSuffix(request.URL.Path, m.namespace+"/furrowmachinepools/web-infra/status") {
				return errors.New("connection reset")
			}
			return nil
		})
		change(m.infra, func(p *infrav1.FurrowMachinePool) { p.Spec.Labels = furrowv1.Labels{"tier": "web"} })
		Eventually(current(m.worker)).Should(haveEntry("Labels", HaveKey("tier")))
		change(m.infra, func(p *infrav1.FurrowMachinePool) { p.Spec.Labels = nil })
		Eventually(current(m.worker)).Should(haveEntry("Labels", BeEmpty()))
		recovers()
		m.actuate()
		Eventually(current(m.infra)).Should(beReady())
	})

	Describe("with a cache that lags", func() {
		It("keeps the machines of a deleted pool that has a successor", func() {
			lag("machinepools")
			change(m.pool, func(p *clusterv1.MachinePool) { p.Spec.Template.Spec.InfrastructureRef.Name = "next" })
			remove(m.infra)
			Eventually(current(m.infra)).Should(beUnready("Deleting", "next"))
			Expect(current(m.worker)()).To(havePools("web"))
		})

		It("deletes nothing of a Cluster that was paused first", func() {
			lag("clusters")
			change(m.cluster, func(c *clusterv1.Cluster) { c.Spec.Paused = new(true) })
			remove(m.infra, m.site.infra)
			Eventually(current(m.infra)).Should(haveCondition("Paused", "True", "Paused"))
			Eventually(current(m.site.infra)).Should(haveCondition("Paused", "True", "Paused"))
			Expect(current(m.worker)()).To(And(havePools("web"), HaveField("DeletionTimestamp", BeNil())))
		})

		DescribeTable("passes on no edit ahead of the MachinePool's earlier one", func(earlier func(*clusterv1.MachinePool), want OmegaMatcher) {
			catchUp := lag("machinepools")
			change(m.pool, earlier)
			change(m.infra, func(p *infrav1.FurrowMachinePool) { p.Spec.MachineType = "large" })
			Consistently(current(m.worker)).Should(haveEntry("MachineType", "small"))
			catchUp()
			Eventually(current(m.worker)).Should(want)
		},
			Entry("a pause", func(p *clusterv1.MachinePool) { setPause(p, true) }, And(haveEntry("MachineType", "small"), haveEntry("Rollout.Paused", true))),
			Entry("a version", func(p *clusterv1.MachinePool) { p.Spec.Template.Spec.Version = "v1.34.0" },
				And(haveEntry("MachineType", "large"), haveEntry("KubernetesVersion", "1.34.0"))),
		)
	})
})
