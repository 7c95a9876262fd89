package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/furrow-dev/furrow/internal/cli/screen"
)

// The exit codes.
const (
	exitOK         = 0
	exitError      = 1
	exitDisruptive = 2
	exitRefused    = 3
)

var isFirstProcess = os.Getpid() == 1

// dieBySignal makes a crash that nothing can recover from end the program with SIGABRT. Go would exit
// with 2 when memory runs out or another goroutine panics, and a pipeline would take that for a plan.
func dieBySignal() { debug.SetTraceback("crash") }

// runAsChild runs the command line again, and passes on the child's exit code. The kernel keeps SIGABRT
// from the first process of a container, and Go then exits with 2 after all.
func runAsChild(commandLine []string, stop <-chan struct{}) int {
	self, err := os.Executable()
	child := &exec.Cmd{Path: self, Args: commandLine, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Err: err}
	if err = child.Start(); err == nil {
		go func() {
			<-stop
			_ = child.Process.Signal(syscall.SIGTERM) // It may have ended by now.
		}()
		err = child.Wait()
	}
	if state := child.ProcessState; state != nil && state.Exited() {
		return state.ExitCode()
	}
	return fail(fmt.Sprint(err))
}

// fail prints the lines of an error.
func fail(lines ...string) int {
	out := screen.New(os.Stderr)
	for i, line := range lines {
		if i == 0 {
			out.Linef("Error: %s", line)
		} else {
			out.Linef("  %s", strings.TrimLeft(line, "\t"))
		}
	}
	_ = out.Flush() // There is nowhere left to report to.
	return exitError
}

// linesOf breaks an error's text only where the program did: between joined errors, and before a cause.
// Any other line break is part of someone's text, and must not start a line that looks like ours.
func linesOf(err error) []string {
	text := err.Error()
	if joined, ok := err.(interface{ Unwrap() []error }); ok && errors.Join(joined.Unwrap()...).Error() == text {
		var lines []string
		for _, part := range joined.Unwrap() {
			lines = append(lines, linesOf(part)...)
		}
		return lines
	}
	cause := errors.Unwrap(err)
	if cause == nil || !strings.HasSuffix(text, cause.Error()) {
		return []string{text}
	}
	context, lines := strings.TrimSuffix(text, cause.Error()), linesOf(cause)
	if heading, ok := strings.CutSuffix(context, ":\n"); ok {
		return slices.Insert(lines, 0, heading+":")
	}
	lines[0] = context + lines[0]
	return lines
}
