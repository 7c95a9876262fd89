// Package workloads_test runs drains through the guard, on a sandbox of its own because the stories kill it.
package workloads_test

import (
	"testing"

	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

func TestWorkloads(t *testing.T) { framework.Run(t, "Workloads") }

var suite = framework.NewSuite("workloads", sandbox.Options{SeparateTarget: true})
