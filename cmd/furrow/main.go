// Command furrow is Furrow's manager, drain guard and CLI.
package main

import (
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/furrow-dev/furrow/internal/cli"
)

func main() {
	if err := cli.NewCommand().ExecuteContext(signals.SetupSignalHandler()); err != nil {
		os.Exit(1)
	}
}
