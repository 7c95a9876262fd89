package main

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/furrow-dev/furrow/actuator"
)

// The guard serves this program's registry too, and FurrowManagerAbsent fires only while nothing serves the histogram.
func TestOnlyAManagerHasTheRollHistogram(t *testing.T) {
	g := NewWithT(t)
	histogram := ContainElement(HaveField("GetName()", "furrow_roll_duration_seconds"))
	g.Expect(metrics.Registry.Gather()).NotTo(histogram)
	actuator.New(actuator.Options{})
	g.Expect(metrics.Registry.Gather()).To(histogram)
}
