package clusterapi_test

import (
	"context"
	"net"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/traffic"
	"github.com/furrow-dev/furrow/internal/sandbox/traffic/web"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// This suite needs what real nodes need, so `make test-real` runs it. Furrow and MCM are pods there.
var realSuite = framework.NewSuite("on real nodes", sandbox.Options{RealNodes: true})

func installOnRealNodes(ctx context.Context, box *framework.Sandbox) error {
	// A real node needs its token for longer than a simulated one, so the provider keeps its default.
	installClusterAPI(ctx, box)
	return box.Helm(ctx, "upgrade", box.Releases()[0], "--set", "clusterAPI.enabled=true", "--wait", "--timeout=10m")
}

var _ = realSuite.Story("join-and-roll", func(s *framework.Story) {
	c := newCluster(s, "real")
	p := &pool{cluster: c, name: "real-general"}
	run := func(args ...string) {
		_, err := kubectl(s.Ctx, s.Sandbox, nil, append(args, "-n", s.Namespace)...)
		s.Expect(err).NotTo(HaveOccurred())
	}
	host, port, err := net.SplitHostPort(s.Sandbox.RealNodes().Kubeadm.APIServer)
	s.Expect(err).NotTo(HaveOccurred())
	run("patch", "hostedcontrolplane", c.name, "--type=merge", "-p", `{"spec":{"controlPlaneEndpoint":{"host":"`+host+`","port":`+port+`}}}`)
	nodes := p.watchNodes()
	run("create", "-f", "testdata/real-nodes.yaml")
	old := p.awaitRunning(2, newVersion)
	_, userData := p.classAndToken(c.control())
	s.Expect(strings.Fields(userData)[:3]).To(Equal([]string{"##", "template:", "jinja"}), "the data is the provider's own")

	app := &traffic.App{Cluster: s.Sandbox.Target, Namespace: s.Namespace, Name: "web", Worker: c.name}
	s.Expect(app.Deploy(s.Ctx)).To(Succeed())
	s.Expect(app.StartLoad(s.Ctx, 80)).To(Succeed())
	counts := func() (web.Counts, error) { return app.Counts(s.Ctx) }

	nodes.floor.Store(2)
	rolled := p.watchRoll()
	run("patch", "furrowmachinepool", p.name, "--type=merge", "-p", `{"spec":{"machineImage":{"version":"1.1"}}}`)
	s.Eventually(rolled).Should(BeTrue())
	s.Expect(p.awaitRunning(2, newVersion)).NotTo(ContainElement(BeElementOf(old)))
	s.Expect(p.nodes()).To(HaveEach(And(
		HaveField("Status.NodeInfo.OSImage", "linux 1.1"), HaveField("Status.NodeInfo.ContainerRuntimeVersion", HavePrefix("containerd://")))))

	time.Sleep(web.RequestTimeout) // A request that hangs counts as failed only then.
	var last web.Counts
	s.Eventually(func() (_ int, err error) {
		last, err = counts()
		return last.Served(), err
	}).Should(BeNumerically(">", 2_000))
	s.Logf("%s", last)
	s.Expect(last.Failures).To(BeEmpty())
	nodes.floor.Store(0)
})
