// Command furrow-sandbox runs Furrow on a real Kubernetes control plane with the real MCM, on loopback,
// with no Docker and no cloud.
package main

import (
	"os"

	"github.com/spf13/cobra"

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
	if root.Execute() != nil {
		os.Exit(1)
	}
}
