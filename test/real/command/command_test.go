// These tests run the program furrow-sandbox with real nodes, as a person would: `make test-real`.
package command_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/furrow-dev/furrow/test/e2e/framework"
)

func TestCommand(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(5 * time.Minute)
	SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	RunSpecs(t, "furrow-sandbox with real nodes")
}

func output(program string, args ...string) string {
	GinkgoHelper()
	out, err := exec.Command(program, args...).CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", out)
	return string(out)
}

// hostState is what a sandbox must never change.
func hostState() []string {
	state := []string{output("ip", "-brief", "address"), output("ip", "route"), output("ip", "netns"), output("cat", "/proc/self/mounts")}
	for _, setting := range []string{"net/ipv4/ip_forward", "net/ipv4/conf/all/route_localnet", "kernel/panic", "kernel/panic_on_oops", "vm/overcommit_memory"} {
		state = append(state, output("cat", "/proc/sys/"+setting))
	}
	return state
}

// footprint is what one sandbox has made in the kernel. It is taken from /proc, not from the sandbox's own records.
// Its mounts and namespaces have no name on the host, so they end with its processes.
type footprint struct {
	// cgroup is the name of the one that holds the nodes.
	cgroup string
}

// eachProcess returns the wanted processes' directories in /proc.
func eachProcess(wanted func(dir string) bool) []string {
	all, err := filepath.Glob("/proc/[0-9]*")
	Expect(err).NotTo(HaveOccurred())
	return slices.DeleteFunc(all, func(dir string) bool { return !wanted(dir) })
}

// read and networkOf return nothing for a process that has ended meanwhile.
func read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func networkOf(dir string) string {
	namespace, _ := os.Readlink(dir + "/ns/net")
	return namespace
}

func footprintOf(session *gexec.Session) (f footprint) {
	parent := fmt.Sprintf("\nPPid:\t%d\n", session.Command.Process.Pid)
	for _, child := range eachProcess(func(dir string) bool { return strings.Contains(read(dir+"/status"), parent) }) {
		f.cgroup = max(f.cgroup, regexp.MustCompile(`furrow-sandbox-\w+`).FindString(read(child+"/cgroup")))
	}
	Expect(f.cgroups()).NotTo(BeEmpty())
	return f
}

func (f footprint) processes() []string {
	return eachProcess(func(dir string) bool {
		alive := networkOf(dir) != ""
		return alive && (strings.Contains(read(dir+"/cgroup"), f.cgroup) || strings.Contains(read(dir+"/cmdline"), f.cgroup))
	})
}

func (f footprint) cgroups() (found []string) {
	Expect(filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == f.cgroup {
			found = append(found, path)
		}
		return nil
	})).To(Succeed())
	return found
}

var _ = Describe("furrow-sandbox --real-nodes", func() {
	var dir string
	BeforeEach(func() {
		dir = filepath.Join(GinkgoT().TempDir(), "with space, and:colon")
		DeferCleanup(func(before []string) { Expect(hostState()).To(Equal(before)) }, hostState())
	})
	command := func(verb string, flags ...string) *exec.Cmd {
		program, err := framework.Program("furrow-sandbox")
		Expect(err).NotTo(HaveOccurred())
		return exec.Command(program, append([]string{verb, "--real-nodes", "--dir", dir}, flags...)...)
	}
	start := func(cmd *exec.Cmd) *gexec.Session {
		session, err := gexec.Start(cmd, GinkgoWriter, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { Eventually(session.Terminate()).Should(gexec.Exit()) })
		return session
	}
	up := func(flags ...string) (*gexec.Session, footprint) {
		session := start(command("up", flags...))
		Eventually(session).Should(gbytes.Say("The sandbox is ready"))
		return session, footprintOf(session)
	}
	kubectl := func(kubeconfig string, args ...string) string {
		return output(filepath.Join(dir, "kubectl"), append([]string{"--cache-dir=", "--kubeconfig", filepath.Join(dir, kubeconfig)}, args...)...)
	}
	expectNothingLeft := func(f footprint) {
		GinkgoHelper()
		Expect(f.processes()).To(BeEmpty())
		Expect(f.cgroups()).To(BeEmpty())
		Expect(framework.Processes(dir)).To(BeEmpty())
	}

	It("plays the demo", func() {
		session := start(command("demo"))
		Eventually(session, 25*time.Minute).Should(gexec.Exit(0))
		Expect(session).To(gbytes.Say(`(?s)joined by kubeadm.*SERVED +FAILED.*none has failed.*restarted MCM once.*none has failed.*Done in`))
	})

	It("leaves nothing behind, however it ends, and takes its directory again", func() {
		By("killing the sandbox")
		session, first := up("--no-manager", "--no-guard")
		Eventually(session.Kill()).Should(gexec.Exit())
		Eventually(first.cgroups).Should(BeEmpty())
		Eventually(first.processes).Should(BeEmpty())
		expectNothingLeft(first)

		By("killing it along with the process that would clean up, while a node is frozen")
		session, second := up("--no-manager", "--no-guard")
		for _, cgroup := range second.cgroups() {
			if state := filepath.Join(cgroup, "freezer.state"); read(state) != "" { // Under cgroup v2, SIGKILL ends a frozen process too.
				Expect(os.WriteFile(state, []byte("FROZEN"), 0)).To(Succeed())
			}
		}
		janitors, err := framework.Processes("vm-janitor", second.cgroup)
		Expect(janitors, err).To(HaveLen(1))
		Expect(syscall.Kill(janitors[0].PID, syscall.SIGKILL)).To(Succeed())
		Eventually(session.Kill()).Should(gexec.Exit())
		Expect(second.cgroups()).NotTo(BeEmpty())

		By("starting again, with the nodes in a cluster of their own")
		session, third := up("--separate-target", "--manager-arg=--concurrency=2")
		Expect(second.processes()).To(BeEmpty())
		Expect(second.cgroups()).To(BeEmpty())
		kubectl("kubeconfig", "apply", "-f", "../../../config/samples/real-nodes.yaml")
		kubectl("kubeconfig", "wait", "worker/shop", "--for=condition=Ready", "--timeout=5m")
		Expect(strings.Fields(kubectl("node-kubeconfig", "get", "nodes", "-l", "furrow.dev/worker=shop", "-o", "name"))).To(HaveLen(3))
		Expect(kubectl("manager-kubeconfig", "get", "workers", "-A")).To(ContainSubstring("shop"))
		Expect(kubectl("kubeconfig", "get", "pods", "-n", "furrow-system", "-o", "yaml")).To(ContainSubstring("--concurrency=2"))
		Expect(kubectl("target-kubeconfig", "get", "pods", "-n", "furrow-guard")).To(ContainSubstring("Running"))
		for _, log := range []string{"manager.log", "guard.log", "mcm_default_manager.log", "mcm_default_driver.log"} {
			Expect(read(filepath.Join(dir, "logs", log))).NotTo(BeEmpty(), log)
		}

		By("interrupting it")
		Eventually(session.Interrupt()).Should(gexec.Exit(0))
		expectNothingLeft(third)
		Expect(os.ReadDir(dir)).To(ConsistOf(HaveField("Name()", "logs"), HaveField("Name()", "kubectl")))
	})

	It("never gets ready with a manager that refuses its flags", func() {
		session := start(command("up", "--no-guard", "--manager-arg=--no-such-flag"))
		Eventually(session).Should(gexec.Exit(1))
		Expect(session.Err).To(gbytes.Say(`furrow manager ended.*no-such-flag`))
		Expect(framework.Processes(dir)).To(BeEmpty())
	})

	DescribeTable("says in one line what is missing, before it starts anything",
		func(missing string, wrapper ...string) {
			session := start(exec.Command(wrapper[0], append(wrapper[1:], command("up").Args...)...))
			Eventually(session).Should(gexec.Exit(1))
			Expect(string(session.Err.Contents())).To(MatchRegexp(`^Error: real nodes need [^\n]*` + missing + `[^\n]*\n$`))
			Expect(os.ReadDir(filepath.Join(dir, "logs"))).To(ConsistOf(HaveField("Name()", "sandbox.log")))
		},
		Entry("a program", "the program ip", "env", "PATH=/nowhere"),
		Entry("the right to create namespaces", "CAP_SYS_ADMIN", "setpriv", "--bounding-set=-sys_admin"),
		Entry("users for the pods", "65536 user IDs", "unshare", "--map-root-user"),
		Entry("cgroups", "cgroup", "unshare", "--mount", "sh", "-c", `mount -t tmpfs none /sys/fs/cgroup && exec "$@"`, "sh"),
	)
})
