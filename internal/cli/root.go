// Package cli is the furrow command, without its backends and servers, which cmd/furrow gives it.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/furrow-dev/furrow/internal/cli/screen"
	"github.com/furrow-dev/furrow/providers"
)

// version is set by a release's linker flags.
var version string

// errDisruptive ends a plan that replaces or removes machines. The plan has said so already.
var errDisruptive = errors.New("machines would be replaced or removed")

// Program is what the furrow command is built with.
type Program struct {
	// Backends are those that plan and render know.
	Backends providers.Registry
	// Servers are the subcommands that run until they are stopped.
	Servers []*cobra.Command
}

// Main runs the program with its whole command line, and returns the exit code.
func (p Program) Main(ctx context.Context, commandLine []string) (code int) {
	// Go ends a panic with 2, which a pipeline would take for a plan that only needs approval.
	defer func() {
		if cause := recover(); cause != nil {
			fmt.Fprintf(os.Stderr, "panic: %s\n%s", screen.Escape(fmt.Sprint(cause)), debug.Stack())
			code = exitError
		}
	}()
	root, args := p.Command(), commandLine[1:]
	// kubectl finds a plugin, and its completion, by these names.
	switch strings.TrimSuffix(filepath.Base(commandLine[0]), ".exe") {
	case "kubectl_complete-furrow":
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	case "kubectl-furrow":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl furrow"}
	}
	root.SetArgs(args)
	if cmd, _, _ := root.Find(args); cmd.Name() == "plan" || cmd.Name() == "preflight" {
		dieBySignal()
		if isFirstProcess {
			return runAsChild(commandLine, ctx.Done())
		}
	}
	switch cmd, err := root.ExecuteContextC(ctx); {
	case err == nil:
		return exitOK
	case errors.Is(err, errDisruptive):
		return exitDisruptive
	case errors.Is(err, errRefused):
		return exitRefused
	case cmd == root && strings.HasPrefix(err.Error(), "unknown command"):
		// Cobra quotes the command, and lists its suggestions on lines of their own.
		return fail(strings.Split(strings.TrimSpace(err.Error()), "\n")...)
	default:
		return fail(linesOf(err)...)
	}
}

// Command returns the furrow command with all its subcommands.
func (p Program) Command() *cobra.Command {
	root := &cobra.Command{
		Use:   "furrow",
		Short: "Run and steer the worker pools of Kubernetes clusters",
		Long: "Run and steer the worker pools of Kubernetes clusters.\n\n" +
			"Commands that read a cluster take kubectl's --kubeconfig, --context and --namespace.\n" +
			"A namespace holds one Worker, so its name may be left out.",
		Example:       "  furrow status -A\n  furrow why -n shop\n  furrow plan -f worker.yaml",
		Version:       currentVersion().Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	// Known here only so that `furrow -A status` does not take the command for the flag's value.
	root.Flags().BoolP("all-namespaces", "A", false, "")
	root.Flags().Lookup("all-namespaces").Hidden = true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`", err, cmd.CommandPath())
	})
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Look", newStatusCommand(), newWhyCommand(), newWaitCommand(), newNodesCommand(p.Backends), newHistoryCommand(), newPlanCommand(p.Backends), newRenderCommand(p.Backends), newGardenerCommand(p.Backends))
	group("Steer", newPauseCommand(), newResumeCommand(), newRetryCommand(), newPromoteCommand(), newRestartCommand(), newUndoCommand(p.Backends),
		newScaleCommand(), newRemoveCommand(), newReplaceCommand(), newForceDrainCommand(), newEvacuateCommand(p.Backends), newAdoptCommand(), newMoveCommand())
	group("Serve", p.Servers...)
	root.AddCommand(newVersionCommand())
	return root
}

type versionReport struct {
	Version   string `json:"version"`
	GoVersion string `json:"goVersion"`
	Platform  string `json:"platform"`
}

func currentVersion() versionReport {
	var module string
	if info, ok := debug.ReadBuildInfo(); ok {
		module = info.Main.Version
	}
	return versionReport{cmp.Or(version, module, "(devel)"), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
}

func newVersionCommand() *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print this program's version",
		Example: "  furrow version -o json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return show(cmd, output, currentVersion(), func(out *screen.Screen, v versionReport) {
				out.Linef("furrow %s, %s, %s", v.Version, v.GoVersion, v.Platform)
			})
		},
	}
	output.addFlag(cmd)
	return cmd
}
