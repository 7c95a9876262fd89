package process_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

func TestProcess(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	RunSpecs(t, "Child processes")
}

var _ = Describe("A service", func() {
	var crashes chan error
	script := func(text string) *process.Service {
		reported := make(chan error, 1000)
		crashes = reported
		service := &process.Service{
			Spec:         process.Spec{Path: "sh", Args: []string{"-c", text}, Log: filepath.Join(GinkgoT().TempDir(), "log")},
			OnCrash:      func(err error) { reported <- err },
			RestartAfter: 200 * time.Millisecond,
		}
		Expect(service.Start()).To(Succeed())
		DeferCleanup(service.Stop, time.Duration(0))
		return service
	}
	starts := func(service *process.Service) func() int {
		return func() int { return strings.Count(process.Tail(service.Spec.Log, 1000), "started") }
	}

	It("is restarted after a crash, which is reported with the log, until it is stopped", func() {
		service := script("echo started; exit 3")
		Eventually(crashes).Should(Receive(MatchError(And(ContainSubstring("exit status 3"), ContainSubstring("started")))))
		Eventually(starts(service)).Should(BeNumerically(">", 1))
		service.Stop(0)
		Consistently(starts(service), time.Second).Should(Equal(starts(service)()))
	})

	It("is killed when it ignores SIGTERM, which is no crash, and can be started again", func() {
		service := script("trap '' TERM; echo started; exec sleep 3600")
		Eventually(starts(service)).Should(Equal(1))
		service.Stop(100 * time.Millisecond)
		Expect(service.Start()).To(Succeed())
		Expect(service.Start()).To(Succeed())
		Eventually(starts(service)).Should(Equal(2))
		Consistently(starts(service), time.Second).Should(Equal(2))
		Expect(crashes).NotTo(Receive())
	})
})

var _ = It("Tail returns the last lines of a log of any size", func() {
	path := filepath.Join(GinkgoT().TempDir(), "log")
	for _, filler := range []int{0, 1 << 20} {
		Expect(os.WriteFile(path, []byte(strings.Repeat("x\n", filler)+"a\nb\nc\n"), 0o600)).To(Succeed())
		Expect(process.Tail(path, 2)).To(Equal("b\nc"))
	}
})
