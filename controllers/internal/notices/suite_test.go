package notices_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"

	"github.com/furrow-dev/furrow/controllers/manager"
	"github.com/furrow-dev/furrow/internal/cli"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
	"github.com/furrow-dev/furrow/internal/testenv"
	"github.com/furrow-dev/furrow/providers/aws"
)

// asFurrow makes the test binary the furrow command, so that the tests have a real manager to kill.
const asFurrow = "FURROW_TEST_AS_FURROW"

func TestMain(m *testing.M) {
	if os.Getenv(asFurrow) == "" {
		os.Exit(m.Run())
	}
	if (cli.Program{Servers: []*cobra.Command{manager.NewCommand(aws.Backend{})}}).Command().Execute() != nil {
		os.Exit(1)
	}
}

func TestNotices(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	SetDefaultConsistentlyDuration(1500 * time.Millisecond) // Longer than a message stays hidden.
	SetDefaultConsistentlyPollingInterval(200 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "Notices")
}

var (
	env    *testenv.Env
	cloud  *fakeSQS
	furrow *managerProcess
)

var _ = BeforeSuite(func(ctx SpecContext) {
	dir := GinkgoT().TempDir()
	cloud = startSQS(ctx, dir)
	var err error
	env, err = testenv.Start(testenv.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)

	furrow = &managerProcess{dir: dir}
	Expect(os.WriteFile(filepath.Join(dir, "kubeconfig"), env.KubeConfig, 0o600)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(dir, "config.yaml"), fmt.Appendf(nil, `
notices:
  endpoints: {aws: %q}
  taints: [{key: example.com/preempted, kind: Interruption, warning: 30s}]
`, cloud.proxy.URL), 0o600)).To(Succeed())
	furrow.start()
	DeferCleanup(func() { furrow.Kill() })
})

var _ = AfterEach(func() {
	log := furrow.log()
	if CurrentSpecReport().Failed() {
		GinkgoWriter.Println(log[max(0, len(log)-6000):])
	}
	Expect(furrow.Exited()).To(BeFalse(), "the manager has crashed")
	Expect(regexp.MustCompile(`AKIA|s3cret`).FindString(log)).To(BeEmpty(), "a key is in the manager's log")
})

type managerProcess struct {
	*process.Process
	dir, metrics string
}

func (m *managerProcess) start(args ...string) {
	port, err := process.FreePort()
	Expect(err).NotTo(HaveOccurred())
	self, err := os.Executable()
	Expect(err).NotTo(HaveOccurred())
	m.metrics = process.Address(port)
	m.Process, err = process.Start(process.Spec{
		Path: self,
		Args: append([]string{"manager", "--kubeconfig", filepath.Join(m.dir, "kubeconfig"), "--config", filepath.Join(m.dir, "config.yaml"),
			"--metrics-bind-address", m.metrics, "--leader-elect=false"}, args...),
		// The manager has an identity of its own, which it must never use.
		Env: []string{asFurrow + "=true", "AWS_ACCESS_KEY_ID=AKIAMANAGER", "AWS_SECRET_ACCESS_KEY=manager"},
		Log: filepath.Join(m.dir, "manager.log"),
	})
	Expect(err).NotTo(HaveOccurred())
}

func (m *managerProcess) log() string {
	content, err := os.ReadFile(filepath.Join(m.dir, "manager.log"))
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}

func (m *managerProcess) metric(ctx context.Context, series string) (int, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+m.metrics+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err
	}
	found := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (\d+)$`).FindSubmatch(page)
	if found == nil {
		return 0, fmt.Errorf("there is no series %s", series)
	}
	return strconv.Atoi(string(found[1]))
}

// counter returns a function that tells how far a series has grown since now.
func (m *managerProcess) counter(ctx context.Context, series string) func() (int, error) {
	before, err := m.metric(ctx, series)
	Expect(err).NotTo(HaveOccurred())
	return func() (int, error) {
		now, err := m.metric(ctx, series)
		return now - before, err
	}
}
