package cli_test

import (
	"context"
	"os"
	"os/exec"
	"runtime/debug"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/cli"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/sim"
)

// The variables that steer the program furrow-crashing.
const (
	crashVariable = "FURROW_TEST_CRASH"
	firstVariable = "FURROW_TEST_FIRST_PROCESS"
)

var crashes = map[string]func(){
	"none":              func() {},
	"panic":             func() { panic("on purpose") },
	"another goroutine": func() { go panic("on purpose"); select {} },
	"fatal error":       func() { new(sync.Mutex).Unlock() },
	"stack overflow": func() {
		debug.SetMaxStack(1 << 20)
		var descend func() int
		descend = func() int { return descend() + 1 }
		descend()
	},
}

type crashingBackend struct{ sim.Backend }

func (crashingBackend) Validate(*v1alpha1.Worker) field.ErrorList {
	crashes[os.Getenv(crashVariable)]()
	return nil
}

// crashingFurrow is the program with a backend that crashes in the middle of a plan.
func crashingFurrow() {
	if os.Getenv(firstVariable) != "" {
		_ = os.Unsetenv(firstVariable) // A child is never the first process.
		cli.PlayFirstProcess()
	}
	os.Exit(cli.Program{Backends: providers.NewRegistry(crashingBackend{})}.Main(context.Background(), os.Args))
}

var _ = DescribeTable("A plan that removes machines", func(ctx SpecContext, crash string, first bool, ending, says string) {
	files, err := os.Getwd()
	Expect(err).NotTo(HaveOccurred())
	files += "/testdata/files/"
	plan := exec.CommandContext(ctx, "furrow-crashing", "plan", "-f", files+"one.yaml", "--from", files+"three.yaml")
	plan.Dir, plan.Env = GinkgoT().TempDir(), append(os.Environ(), crashVariable+"="+crash)
	if first {
		plan.Env = append(plan.Env, firstVariable+"=true")
	}
	output, err := plan.CombinedOutput()
	Expect(err).To(MatchError(HavePrefix(ending)))
	Expect(string(output)).To(ContainSubstring(says))
},
	Entry("exits with 2", "none", false, "exit status 2", "1 removed"),
	Entry("exits with 1 after a panic", "panic", false, "exit status 1", "on purpose"),
	Entry("is aborted by a panic in another goroutine", "another goroutine", false, "signal: aborted", "on purpose"),
	Entry("is aborted by a fatal error", "fatal error", false, "signal: aborted", "unlock of unlocked mutex"),
	Entry("is aborted by a stack overflow", "stack overflow", false, "signal: aborted", "stack overflow"),
	Entry("exits with 2 as a container's first process", "none", true, "exit status 2", "1 removed"),
	Entry("exits with 1 after a fatal error in a container's first process", "fatal error", true, "exit status 1", "Error: signal: aborted"),
)
