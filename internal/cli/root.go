// Package cli is the furrow command.
package cli

import (
	"github.com/spf13/cobra"

	"github.com/furrow-dev/furrow/controllers/manager"
)

// NewCommand returns the furrow command with all its subcommands.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:          "furrow",
		Short:        "Run and steer the worker pools of Kubernetes clusters",
		SilenceUsage: true,
	}
	root.AddCommand(manager.NewCommand(backends...), newGuardCommand())
	return root
}
