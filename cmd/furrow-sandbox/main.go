// Command furrow-sandbox runs Furrow on a real Kubernetes control plane with the real MCM, on loopback,
// with no Docker and no cloud.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/hypervisor"
	"github.com/furrow-dev/furrow/internal/sandbox/mcmmain"
)

func main() {
	root := &cobra.Command{
		Use:          "furrow-sandbox",
		Short:        "Run Furrow on a real control plane with the real MCM and a simulated cloud",
		SilenceUsage: true,
	}
	root.AddCommand(upCommand(), demoCommand())
	root.AddCommand(mcmmain.Commands()...)
	root.AddCommand(hypervisor.Commands()...)
	if root.Execute() != nil {
		os.Exit(1)
	}
}

// addRealNodesFlag adds --real-nodes. With it, a person who is not root gets a user namespace before the command runs.
func addRealNodesFlag(cmd *cobra.Command, opts *sandbox.Options) {
	cmd.Flags().BoolVar(&opts.RealNodes, "real-nodes", false, "Boot each VM as a real node, and run Furrow and MCM as pods (Linux)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !opts.RealNodes {
			return nil
		}
		return hypervisor.BecomeRoot()
	}
}
