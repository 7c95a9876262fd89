package stories_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// lookInterval is longer than the usual one, since each look starts a program.
const lookInterval = 3 * time.Second

// The story runs the shell blocks of docs/tutorial.md as they stand. The suite's sandbox takes the place of the one
// that the first block starts and the last block stops, and the story's namespace that of "default".
var _ = suite.Story("tutorial", func(s *framework.Story) {
	steps := readTutorial(s)
	s.Expect(steps[0].commands).To(ContainSubstring("furrow-sandbox up"))
	s.Expect(steps[len(steps)-1].commands).To(HavePrefix("kill "))

	// The reader creates this ConfigMap, which every story is given.
	s.Expect(s.Control.Delete(s.Ctx, &corev1.ConfigMap{ObjectMeta: objectIn(s, cloud.SettingsName)})).To(Succeed())
	run := newReaderShell(s)
	for _, step := range steps[1 : len(steps)-1] {
		check := func(g Gomega) {
			output, code := run(step.commands)
			g.Expect(code).To(Equal(step.exitCode), "%s printed:\n%s", step.commands, output)
			// Rows are sorted by the machines' names, so their order is no more stable than those.
			g.Expect(step.stablePart(output)).To(ConsistOf(step.stablePart(step.output)), "%s printed:\n%s", step.commands, output)
			s.Logf("%s%s", step.commands, output)
		}
		// An undo prints a plan and cannot be repeated, so its dry run first has to show the same, but for the last line.
		if step.commands == "furrow undo\n" {
			shown := step.stablePart(step.output)
			s.Eventually(func() []string {
				output, _ := run("furrow undo --dry-run")
				return step.stablePart(output)
			}).WithPolling(lookInterval).Should(ContainElements(shown[:len(shown)-1]))
		}
		// What such a command shows may trail the step before it by a moment, which a reader spends on typing.
		if onlyLooks.MatchString(step.commands) {
			s.Eventually(check).WithPolling(lookInterval).Should(Succeed())
		} else {
			check(s.Gomega)
		}
	}

	serving := slices.DeleteFunc(listOf(s, s.VMs), func(vm cloud.VM) bool { return vm.ImageVersion != "1.1" })
	s.Expect(serving).To(HaveLen(3), "the pool ends on the last good image")
})

// tutorialStep is a shell block. The text up to the next one has its output in a block of its own, if it prints any,
// and names its exit code, if that is not 0.
type tutorialStep struct {
	commands, output string
	exitCode         int
}

var (
	shownOutput = regexp.MustCompile("(?s)\n```text\n(.*?)```\n")
	namedExit   = regexp.MustCompile(`exits with (\d)`)
	onlyLooks   = regexp.MustCompile(`^furrow (status|why|nodes|history|plan -f worker.yaml)\n$`)
)

func readTutorial(s *framework.Story) (steps []tutorialStep) {
	page, err := os.ReadFile("../../../docs/tutorial.md")
	s.Expect(err).NotTo(HaveOccurred())
	for _, part := range strings.Split(string(page), "```sh\n")[1:] {
		commands, text, _ := strings.Cut(part, "```\n")
		step := tutorialStep{commands: commands}
		if match := shownOutput.FindStringSubmatch(text); match != nil {
			step.output = match[1]
		}
		if match := namedExit.FindStringSubmatch(text); match != nil {
			step.exitCode, err = strconv.Atoi(match[1])
			s.Expect(err).NotTo(HaveOccurred())
		}
		steps = append(steps, step)
	}
	s.Expect(len(steps)).To(BeNumerically(">", 2), "shell blocks")
	return steps
}

// newReaderShell returns a function that runs commands in an empty directory, with the environment that the tutorial sets up.
func newReaderShell(s *framework.Story) func(commands string) (output string, exitCode int) {
	program, err := framework.Program("furrow")
	s.Expect(err).NotTo(HaveOccurred())
	dir, err := os.MkdirTemp(s.Sandbox.Path(), "tutorial-")
	s.Expect(err).NotTo(HaveOccurred())
	config, err := clientcmd.Load(s.Sandbox.Control.Kubeconfig)
	s.Expect(err).NotTo(HaveOccurred())
	config.Contexts[config.CurrentContext].Namespace = s.Namespace
	kubeconfig := filepath.Join(dir, "kubeconfig")
	s.Expect(clientcmd.WriteToFile(*config, kubeconfig)).To(Succeed())

	return func(commands string) (string, int) {
		cmd := exec.CommandContext(s.Ctx, "bash", "-euo", "pipefail", "-c", commands)
		cmd.Dir = dir
		cmd.Env = []string{"HOME=" + dir, "KUBECONFIG=" + kubeconfig, "PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH")}
		// Ending bash leaves its child with the pipe, and a `furrow wait` would keep that open for ever.
		cmd.WaitDelay = time.Minute
		output, err := cmd.CombinedOutput()
		if exit := (*exec.ExitError)(nil); !errors.As(err, &exit) {
			s.Expect(err).NotTo(HaveOccurred())
		}
		return strings.ReplaceAll(string(output), s.Namespace, "default"), cmd.ProcessState.ExitCode()
	}
}

var (
	// A progress line of `furrow wait` shows whichever step the command happened to see. Only its last line is certain.
	progressLine = regexp.MustCompile(`^ *[0-9hms]+s  `)
	machineName  = regexp.MustCompile(`(north-[a-c])-[a-z0-9]+-[a-z0-9]{5}(/[a-z0-9]+)?\b`)
	lastWord     = regexp.MustCompile(`last word: .*`)
	timeOrAge    = regexp.MustCompile(`\b(\d{4}-\d\d-\d\dT)?\d\d:\d\d:\d\dZ?|\b(\d+[hms])+\b`)
)

// stablePart returns the lines of an output without what differs between runs: the random ends of machines' names,
// times, the widths of columns, MCM's last word on a machine, and the progress of a wait.
func (step tutorialStep) stablePart(output string) (lines []string) {
	all := strings.Split(strings.TrimRight(output, "\n"), "\n")
	for i, line := range all {
		if progressLine.MatchString(line) && i < len(all)-1 {
			continue
		}
		// The manager's warning at an apply is left out or reworded when it cannot answer within seconds.
		if strings.HasPrefix(line, "Warning: ") && strings.Contains(step.commands, "kubectl apply") {
			continue
		}
		line = lastWord.ReplaceAllString(line, "last word")
		line = timeOrAge.ReplaceAllString(machineName.ReplaceAllString(line, "$1-ID"), "TIME")
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}
