package sandbox_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/furrow-dev/furrow/test/e2e/framework"
)

const patience = 5 * time.Minute

const frozenMCM = `
apiVersion: v1
kind: Pod
metadata:
  name: mcm
  labels: {role: machine-controller-manager}
  annotations: {sim.furrow.dev/frozen: "true"}
spec:
  containers: [{name: main, image: any}]
`

var _ = Describe("furrow-sandbox up", func() {
	var dir string
	BeforeEach(func() { dir = GinkgoT().TempDir() })

	up := func(args ...string) *gexec.Session {
		program, err := framework.Program("furrow-sandbox")
		Expect(err).NotTo(HaveOccurred())
		session, err := gexec.Start(exec.Command(program, append([]string{"up", "--dir", dir, "--no-manager", "--no-guard"}, args...)...), GinkgoWriter, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { session.Terminate().Wait(patience) })
		return session
	}
	kubectl := func(stdin string, args ...string) {
		cmd := exec.Command(filepath.Join(dir, "kubectl"), append(args, "--kubeconfig", filepath.Join(dir, "kubeconfig"), "--cache-dir", filepath.Join(dir, "cache"))...)
		cmd.Stdin = strings.NewReader(stdin)
		out, err := cmd.CombinedOutput()
		ExpectWithOffset(1, err).NotTo(HaveOccurred(), string(out))
	}
	upWithMCM := func() *gexec.Session {
		session := up()
		Eventually(session, patience).Should(gbytes.Say("ready"))
		kubectl(frozenMCM, "create", "-f", "-")
		kubectl("", "wait", "--for=condition=Ready", "pod/mcm", "--timeout", patience.String())
		// The sandbox, etcd, three of Kubernetes and two of MCM.
		Expect(framework.Processes(dir)).To(HaveLen(7))
		return session
	}

	It("leaves no process behind, however it ends, and takes its directory again", func() {
		if runtime.GOOS == "linux" { // Only Linux has a parent-death signal.
			upWithMCM().Kill().Wait(patience)
			Eventually(framework.Processes, patience, time.Second).WithArguments(dir).Should(BeEmpty())
		}

		session := upWithMCM()
		second := up()
		Eventually(second, patience).Should(gexec.Exit(1))
		Expect(second.Err).To(gbytes.Say("another sandbox is running"))
		Expect(filepath.Join(dir, "target-kubeconfig")).To(BeARegularFile())

		Eventually(session.Signal(syscall.SIGINT), patience).Should(gexec.Exit(0))
		Expect(framework.Processes(dir)).To(BeEmpty())
		Expect(filepath.Join(dir, "kubeconfig")).NotTo(BeAnExistingFile())
	})

	It("ends with the log of a control plane process that dies", func() {
		session := up()
		var etcd []framework.Process
		Eventually(func() ([]framework.Process, error) {
			var err error
			etcd, err = framework.Processes(dir, "--data-dir")
			return etcd, err
		}, patience, 200*time.Millisecond).Should(HaveLen(1))
		Expect(syscall.Kill(etcd[0].PID, syscall.SIGKILL)).To(Succeed())
		Eventually(session, patience).Should(gexec.Exit(1))
		Expect(session.Err).To(gbytes.Say(`etcd ended \(signal: killed\).*etcd\.log`))
		Expect(framework.Processes(dir)).To(BeEmpty())
	})

	It("never gets ready with a manager that refuses its flags", func() {
		session := up("--no-manager=false", "--manager-arg=--no-such-flag")
		Eventually(session, patience).Should(gexec.Exit(1))
		Expect(session.Err).To(gbytes.Say(`furrow ended \(exit status 1\).*manager\.log`))
		Expect(session.Out.Contents()).To(BeEmpty())
		Expect(framework.Processes(dir)).To(BeEmpty())
	})

	It("keeps a kubeconfig that is not its own", func() {
		path := filepath.Join(dir, "kubeconfig")
		Expect(os.WriteFile(path, []byte("current-context: production\n"), 0o600)).To(Succeed())
		session := up()
		Eventually(session, patience).Should(gexec.Exit(1))
		Expect(session.Err).To(gbytes.Say("kubeconfig is not a sandbox's"))
		Expect(os.ReadFile(path)).To(ContainSubstring("production"))
	})

	It("names a program that it cannot find", func() {
		session := up("--control-plane-dir", dir)
		Eventually(session, patience).Should(gexec.Exit(1))
		Expect(session.Err).To(gbytes.Say("etcd is not in .*make build"))
	})
})
