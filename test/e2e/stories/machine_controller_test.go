package stories_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// The node of MCM's pod loses the API server and keeps the cloud. Kubernetes starts a second pod elsewhere, whose
// Machines the first never hears of.
var _ = suite.Story("cut-off-mcm", func(s *framework.Story) {
	const lease = 20 * time.Second
	w := newWorker(s)
	s.AwaitReady(w)
	driver, cut := startDriverBehindRelay(s)
	cut()
	// All of the sandbox's processes have one host name, so the story waits for the lease as a second pod would.
	time.Sleep(lease)

	s.Edit(w, withSize(2))
	s.Eventually(s.Machines).Should(And(HaveLen(2), HaveEach(HaveField("Spec.ProviderID", Not(BeEmpty())))))
	s.Consistently(s.VMs).Should(HaveLen(2))
	s.Expect(driver.Exited()).To(BeTrue())

	s.Expect(s.Control.Delete(s.Ctx, w)).To(Succeed())
	awaitGone(s, w)
	s.Eventually(s.MCMPods).Should(BeEmpty())
	s.Expect(objectsOf(s, &coordinationv1.LeaseList{})).To(BeEmpty())
})

// startDriverBehindRelay runs the driver of the story's MCM a second time, with the same flags. It returns
// once that one works, with a function that cuts it off from the control cluster.
func startDriverBehindRelay(s *framework.Story) (driver *process.Process, cut func()) {
	first := listOf(s, s.MCMProcesses(mcmpod.Driver.Command()))
	s.Expect(first).To(HaveLen(1))
	words := strings.Fields(first[0].Command)
	var kubeconfig string
	for _, word := range words {
		if value, found := strings.CutPrefix(word, "--control-kubeconfig="); found {
			kubeconfig = value
		}
	}
	config, err := clientcmd.LoadFromFile(kubeconfig)
	s.Expect(err).NotTo(HaveOccurred())
	cluster := config.Clusters[config.Contexts[config.CurrentContext].Cluster]
	server, err := url.Parse(cluster.Server)
	s.Expect(err).NotTo(HaveOccurred())
	server.Host, cut = relay(s, server.Host)
	cluster.Server = server.String()

	dir := s.Sandbox.Path(s.Namespace + "-second-driver")
	kubeconfig, log := filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "log")
	s.Expect(clientcmd.WriteToFile(*config, kubeconfig)).To(Succeed())
	port, err := process.FreePort()
	s.Expect(err).NotTo(HaveOccurred())
	driver, err = process.Start(process.Spec{Path: words[0], Log: log, Args: append(words[1:],
		"--control-kubeconfig="+kubeconfig, fmt.Sprint("--port=", port), "--machine-safety-orphan-vms-period=1s", "--v=3")})
	s.Expect(err).NotTo(HaveOccurred())
	s.Go(func() {
		<-s.Ctx.Done()
		driver.Kill()
	})
	s.Eventually(func() ([]byte, error) { return os.ReadFile(log) }).Should(ContainSubstring("reconcileClusterMachineSafetyOrphanVMs: End"))
	return driver, cut
}

// relay passes connections on to an address, until cut closes them all.
func relay(s *framework.Story, to string) (address string, cut func()) {
	ctx, cut := context.WithCancel(s.Ctx)
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", net.JoinHostPort(process.Loopback, "0"))
	s.Expect(err).NotTo(HaveOccurred())
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	pass := func(into, from net.Conn) {
		context.AfterFunc(ctx, func() { _ = from.Close() })
		_, _ = io.Copy(into, from)
	}
	s.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			if far, err := (&net.Dialer{}).DialContext(ctx, "tcp", to); err == nil {
				go pass(near, far)
				go pass(far, near)
			}
		}
	})
	return listener.Addr().String(), cut
}

var _ = suite.Story("many machines that are slow to go", func(s *framework.Story) {
	w := newWorker(s)
	s.AwaitReady(w)
	s.SetSim("deleteTime", "1h")
	replace := func() {
		var staying machinev1.Machine
		running := ContainElement(And(HaveField("DeletionTimestamp", BeNil()), HaveField("Status.CurrentStatus.Phase", machinev1.MachineRunning)), &staying)
		s.Eventually(s.Machines).Should(running)
		s.Expect(s.Control.Delete(s.Ctx, &staying)).To(Succeed())
		s.Eventually(s.Machines).Should(running)
	}
	for range 3 {
		replace()
	}
	// MCM looks for sets to freeze once a minute.
	s.Consistently(s.MachineDeployments, 70*time.Second).Should(HaveEach(HaveField("Labels", Not(HaveKey("freeze")))))
	replace()
	s.SetSim("deleteTime", "")
})
