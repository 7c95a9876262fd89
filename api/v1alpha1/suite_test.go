package v1alpha1_test

import (
	"os"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/internal/testenv"
)

func TestAPI(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Worker API")
}

// env runs the pinned Kubernetes, and oldest the oldest one that Furrow supports.
var env, oldest *testenv.Env

func startServer() *testenv.Env {
	server, err := testenv.Start(testenv.Options{CRDPaths: []string{"../../config/clusterapi/crd"}})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Stop)
	return server
}

var _ = BeforeSuite(func() {
	env = startServer()
	program := os.Getenv("FURROW_OLDEST_APISERVER")
	Expect(program).NotTo(BeEmpty(), "FURROW_OLDEST_APISERVER is not set: run the tests through make")
	GinkgoT().Setenv("TEST_ASSET_KUBE_APISERVER", program)
	oldest = startServer()
})

func bothServers() []*testenv.Env { return []*testenv.Env{env, oldest} }
