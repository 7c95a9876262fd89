package cli

import (
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/aws"
	"github.com/furrow-dev/furrow/providers/azure"
	"github.com/furrow-dev/furrow/providers/gcp"
	"github.com/furrow-dev/furrow/providers/openstack"
	"github.com/furrow-dev/furrow/providers/sim"
)

// backends are those that the furrow command is built with.
var backends = []providers.Backend{sim.Backend{}, aws.Backend{}, gcp.Backend{}, azure.Backend{}, openstack.Backend{}}
