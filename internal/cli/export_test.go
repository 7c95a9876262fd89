package cli

import "github.com/furrow-dev/furrow/providers"

// Backends are the program's own, for the tests.
var Backends = providers.NewRegistry(backends...)

// UseBackend replaces the program's backends.
func UseBackend(backend providers.Backend) { backends = []providers.Backend{backend} }

// PlayFirstProcess makes the program act as it does as the first process of a container.
func PlayFirstProcess() { isFirstProcess = true }
