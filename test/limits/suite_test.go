// Package limits_test runs the real programs on Workers at, and one past, each limit.
package limits_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/furrow-dev/furrow/controllers/manager"
	"github.com/furrow-dev/furrow/internal/cli"
	"github.com/furrow-dev/furrow/internal/testenv"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/sim"
)

// memoryFile makes this binary run as furrow, and names the file for its peak memory.
const memoryFile = "FURROW_TEST_MEMORY_FILE"

// memoryCap, in MiB, is what a manager may use for a fleet of 1,000 Workers.
const memoryCap = 600

var full = flag.Bool("full", false, "also run the manager on the largest Workers, which takes minutes")

func TestMain(m *testing.M) {
	path := os.Getenv(memoryFile)
	if path == "" {
		os.Exit(m.Run())
	}
	program := cli.Program{Backends: providers.NewRegistry(sim.Backend{}), Servers: []*cobra.Command{manager.NewCommand(sim.Backend{})}}
	code := program.Main(signals.SetupSignalHandler(), append([]string{"furrow"}, os.Args[1:]...))
	// Sys never falls. The kernel's own figure for a child would include its parent's.
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	if err := os.WriteFile(path, fmt.Append(nil, memory.Sys>>20), 0o600); err != nil { //nolint:gosec // The parent chose the path.
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func TestLimits(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(10 * time.Minute)
	SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
	log.SetLogger(logr.Discard())
	RunSpecs(t, "Limits")
}

var env *testenv.Env

var _ = BeforeSuite(func() {
	var err error
	env, err = testenv.Start(testenv.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
})

// program is one run of furrow.
type program struct {
	*exec.Cmd
	output bytes.Buffer
	memory string
}

func start(args ...string) *program {
	GinkgoHelper()
	self, err := os.Executable()
	Expect(err).NotTo(HaveOccurred())
	p := &program{Cmd: exec.CommandContext(GinkgoT().Context(), self, args...), memory: save(nil)} //nolint:gosec // This very binary.
	p.Env = []string{memoryFile + "=" + p.memory, "AWS_EC2_METADATA_DISABLED=true"}
	p.Stdout, p.Stderr = &p.output, &p.output
	Expect(p.Start()).To(Succeed())
	return p
}

// end waits for the program, holds it to its exit code and to the cap, and returns what it printed.
func (p *program) end(code int) string {
	GinkgoHelper()
	_ = p.Wait() // The exit code says more.
	output := p.output.String()
	Expect(p.ProcessState.ExitCode()).To(Equal(code), output[max(len(output)-2000, 0):])
	text, err := os.ReadFile(p.memory)
	Expect(err).NotTo(HaveOccurred())
	AddReportEntry(fmt.Sprintf("furrow %s: %s MiB", p.Args[1], text), ReportEntryVisibilityFailureOrVerbose)
	Expect(strconv.Atoi(string(text))).To(BeNumerically("<", memoryCap), "peak memory in MiB")
	return output
}

func save(content []byte) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "file")
	Expect(os.WriteFile(path, content, 0o600)).To(Succeed())
	return path
}
