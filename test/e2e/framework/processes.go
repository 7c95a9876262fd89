package framework

import (
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/internal/sandbox/mcmpod"
)

// Process is a running process.
type Process struct {
	PID       int
	Suspended bool
	Command   string
}

// Processes returns the live processes whose command line holds all of the words.
func Processes(words ...string) ([]Process, error) {
	out, err := exec.Command("ps", "-A", "-ww", "-o", "pid=,stat=,args=").Output() //nolint:noctx // It returns at once.
	if err != nil {
		return nil, err
	}
	var found []Process
	for line := range strings.Lines(string(out)) {
		lacks := func(word string) bool { return !strings.Contains(line, word) }
		if fields := strings.Fields(line); !slices.ContainsFunc(words, lacks) && fields[1][0] != 'Z' {
			pid, err := strconv.Atoi(fields[0])
			if err != nil {
				return nil, err
			}
			found = append(found, Process{PID: pid, Suspended: fields[1][0] == 'T', Command: strings.Join(fields[2:], " ")})
		}
	}
	return found, nil
}

// MCMProcesses returns a function that lists the story's MCM processes whose subcommand starts with command.
func (s *Story) MCMProcesses(command string) func() ([]Process, error) {
	return func() ([]Process, error) { return Processes(s.Sandbox.Path(), " "+command, "--pod="+s.Namespace+"/") }
}

// Freeze suspends both processes of an MCM pod. The signal follows the annotation, so it waits until they stand still.
func (s *Story) Freeze(pod *corev1.Pod) {
	s.Annotate(s.Control, pod, mcmpod.FrozenAnnotation, "true")
	s.Eventually(s.MCMProcesses("mcm-")).Should(gomega.And(gomega.HaveLen(2), gomega.HaveEach(gomega.HaveField("Suspended", true))))
}
