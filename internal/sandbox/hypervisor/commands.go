package hypervisor

import (
	"io"

	"github.com/spf13/cobra"
)

const (
	bootCommand    = "vm-boot"
	probeCommand   = "vm-probe"
	janitorCommand = "vm-janitor"
)

// Commands returns the hidden subcommands as which a hypervisor starts its Executable.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		{
			Use: bootCommand + " DIR HOSTNAME ADDRESS CONSOLE", Hidden: true, Args: cobra.ExactArgs(4),
			RunE: func(cmd *cobra.Command, args []string) error {
				return boot(cmd.Context(), args[0], args[1], args[2], args[3])
			},
		},
		{
			Use: probeCommand + " DIR", Hidden: true, Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error { return tryKernel(cmd.Context(), args[0]) },
		},
		{
			Use: janitorCommand + " CGROUP...", Hidden: true,
			RunE: func(cmd *cobra.Command, dirs []string) error {
				// The kernel removes processes, mounts and namespaces by itself when a sandbox is killed, but no cgroup.
				_, _ = io.Copy(io.Discard, cmd.InOrStdin())
				return removeSandboxCgroup(dirs)
			},
		},
	}
}
