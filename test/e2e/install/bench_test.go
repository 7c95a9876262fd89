package install_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// BenchmarkShutdown ends the leader of two managers, which serve one settled Worker. It measures
// from SIGTERM to the exit, and to the moment at which the other manager holds the lease.
func BenchmarkShutdown(b *testing.B) {
	g := NewWithT(b)
	g.SetDefaultEventuallyTimeout(5 * time.Minute)
	g.SetDefaultEventuallyPollingInterval(25 * time.Millisecond)
	g.EnforceDefaultTimeoutsWhenUsingContexts()
	box, err := framework.Start(b.Context(), bare)
	g.Expect(err).NotTo(HaveOccurred())
	defer box.Close()
	i := newInstallation(b.Context(), g, box, "furrow-system", "furrow")
	defer i.close()
	i.kustomizeInstall()
	i.start()
	worker := sample(g, metav1.NamespaceDefault, 3)
	i.create(worker)
	i.awaitReady(worker)

	var exits, handovers []time.Duration
	for b.Loop() {
		old, err := i.leader()
		g.Expect(err).NotTo(HaveOccurred())
		i.start()
		time.Sleep(rand.N(2 * time.Second)) // Any phase of the standby's polling.
		signalled, exited := i.stop(i.pods[0])
		g.Eventually(i.leader).ShouldNot(BeElementOf(old, ""))
		exits, handovers = append(exits, exited.Sub(signalled)), append(handovers, time.Since(signalled))
	}
	b.ReportMetric(0, "ns/op")
	for name, samples := range map[string][]time.Duration{"exit": exits, "handover": handovers} {
		slices.Sort(samples)
		b.ReportMetric(samples[len(samples)/2].Seconds(), name+"-median-s")
		b.ReportMetric(samples[len(samples)-1].Seconds(), name+"-max-s")
	}
}
