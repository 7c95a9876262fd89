// Command furrow is Furrow's manager, drain guard and CLI.
package main

import (
	"os"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/furrow-dev/furrow/controllers/autoscaler"
	"github.com/furrow-dev/furrow/controllers/guard"
	"github.com/furrow-dev/furrow/controllers/manager"
	"github.com/furrow-dev/furrow/internal/cli"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/aws"
	"github.com/furrow-dev/furrow/providers/azure"
	"github.com/furrow-dev/furrow/providers/gcp"
	"github.com/furrow-dev/furrow/providers/openstack"
	"github.com/furrow-dev/furrow/providers/sim"
)

func main() { os.Exit(program().Main(signals.SetupSignalHandler(), os.Args)) }

func program() cli.Program {
	backends := []providers.Backend{sim.Backend{}, aws.Backend{}, gcp.Backend{}, azure.Backend{}, openstack.Backend{}}
	return cli.Program{
		Backends: providers.NewRegistry(backends...),
		Servers:  []*cobra.Command{manager.NewCommand(backends...), guard.NewCommand(), autoscaler.NewCommand()},
	}
}
