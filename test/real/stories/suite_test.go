// These stories run on real nodes: `make test-real`. They share one sandbox, and all run at once.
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
	framework.Run(t, "Real nodes")
}

var suite = framework.NewSuite("real", sandbox.Options{RealNodes: true})
