package cli

import "github.com/furrow-dev/furrow/providers"

// Backends are the program's own, for the tests.
var Backends = providers.NewRegistry(backends...)
