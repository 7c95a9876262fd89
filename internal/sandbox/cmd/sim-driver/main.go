// Command sim-driver is MCM's machine controller for the simulated cloud, as it runs in a pod on a real node.
package main

import (
	"os"

	"github.com/furrow-dev/furrow/internal/sandbox/mcmmain"
)

func main() {
	if mcmmain.RunDriverInPod() != nil {
		os.Exit(1)
	}
}
