// These stories run on real nodes: `make test-real`. They share one sandbox, and several run at once.
package stories_test

import (
	"testing"
	"time"

	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

func TestStories(t *testing.T) {
	// Far above the few minutes of a roll, because all stories share the machine.
	suite.Patience = 12 * time.Minute
	// These stories promise that no request times out, which holds only while the nodes get their turn on two cores.
	suite.Concurrency = 6
	framework.Run(t, "Real nodes")
}

var suite = framework.NewSuite("real", sandbox.Options{RealNodes: true})
