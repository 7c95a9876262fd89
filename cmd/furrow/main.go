// Command furrow is Furrow's manager, drain guard and CLI.
package main

import (
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/furrow-dev/furrow/internal/cli"
)

func main() { os.Exit(cli.Main(signals.SetupSignalHandler(), os.Args)) }
