// Package faults_test breaks the actuator in the three ways in which Kubernetes
// controllers are known to break (Sun et al., "Automatic Reliability Testing for
// Cluster Management Controllers", OSDI 2022): states between two writes, stale
// states, and states that go by unseen.
//
// A run plays one story in a namespace of a real API server. The actuator, the
// model of MCM and the user take turns, on a clock of the run's own, so a fault
// can be placed at an exact point. The undisturbed run gives the points, and the
// end state that every other run must reach.
package faults_test

import (
	"flag"
	"runtime/debug"
	"testing"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/internal/testenv"
)

var (
	exhaustive = flag.Bool("faults.exhaustive", false, "try each fault at every point, in a run of its own")
	seed       = flag.Uint64("faults.seed", 1, "picks the points otherwise")
	onlyPoints = flag.String("faults.points", "", "narrows a full search to some points, such as 22,25")

	env *testenv.Env
)

func TestFaults(t *testing.T) {
	RegisterFailHandler(Fail)
	log.SetLogger(logr.Discard())
	// Processor time is scarcer than memory, for the API server too.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	t.Setenv("GOGC", "400")
	RunSpecs(t, "Faults")
}

// A full search leaves hundreds of namespaces in each story, so there each gets an API server of its own.
var _ = BeforeSuite(func() {
	if !*exhaustive {
		startAPIServer()
	}
})

var _ = BeforeEach(func() {
	if *exhaustive {
		startAPIServer()
	}
})

func startAPIServer() {
	var err error
	env, err = testenv.Start(testenv.Options{NoWatchCache: true})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
}
