// Package stories_test runs Workers on the real MCM, with their Nodes on a second API server.
package stories_test

import (
	"testing"

	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

func TestStories(t *testing.T) { framework.Run(t, "Stories") }

var suite = framework.NewSuite("stories", sandbox.Options{SeparateTarget: true, NoGuard: true})
