package gardener_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/manifest"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
	"github.com/furrow-dev/furrow/test/e2e/framework"
	"github.com/furrow-dev/furrow/test/interop/upstream"
)

func TestGardener(t *testing.T) { framework.Run(t, "Gardener") }

// notFurrows is the label of a Worker that the generic actuator serves. The
// manager does not see those, so that stories can switch controllers one by one.
const notFurrows = "test.furrow.dev/upstream"

var (
	// The suite starts the managers itself, since Gardener's CRDs have to come first.
	options = sandbox.Options{NoManager: true, NoGuard: true}
	suite   = newSuite()

	// Shoots begin on the first seed. The second is another API server, which knows nothing of them.
	firstSeed, secondSeed *upstream.Seed
)

func newSuite() *framework.Suite {
	s := framework.NewSuite("Gardener", options)
	s.Setup = func(ctx context.Context, first *framework.Sandbox) error {
		second, err := framework.Start(ctx, options)
		if err != nil {
			return err
		}
		ginkgo.DeferCleanup(func() error {
			if !anyFailed {
				return second.Close()
			}
			second.Stop()
			fmt.Println("The logs of the second seed are in", second.Path(sandbox.LogDir))
			return nil
		})
		if firstSeed, err = startSeed(ctx, first); err != nil {
			return err
		}
		secondSeed, err = startSeed(ctx, second)
		return err
	}
	return s
}

var anyFailed bool

var _ = ginkgo.JustAfterEach(func() { anyFailed = anyFailed || ginkgo.CurrentSpecReport().Failed() })

// startSeed runs the manager with no more rights than config/rbac and config/gardener give it.
func startSeed(ctx context.Context, box *framework.Sandbox) (*upstream.Seed, error) {
	seed, err := upstream.NewSeed(ctx, box.Control.Config)
	if err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(context.Background())
	ginkgo.DeferCleanup(stop)
	seed.Shoots = &upstream.ShootAPI{Config: box.Target.Config, Client: box.Target.Client}
	if err := seed.StartResourceManager(running); err != nil {
		return nil, err
	}
	rights, err := os.ReadFile(configDir + "/gardener/rbac.yaml")
	if err != nil {
		return nil, err
	}
	objects, err := manifest.Decode[unstructured.Unstructured](rights)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		if err := seed.Client.Create(ctx, object); err != nil {
			return nil, err
		}
	}
	if err := sandbox.Apply(ctx, box.Control, config.Policy()); err != nil {
		return nil, err
	}
	furrow, err := framework.Program("furrow")
	if err != nil {
		return nil, err
	}
	manager, err := process.Start(process.Spec{Path: furrow, Log: box.Path(sandbox.LogDir, "manager.log"), Args: []string{
		"manager", "--kubeconfig", box.Path(sandbox.ManagerKubeconfig), "--gardener-worker-types=sim,openstack", "--watch-label-selector=!" + notFurrows,
		"--leader-elect=false", // A loaded machine would cost it the lease.
	}})
	if err != nil {
		return nil, err
	}
	ginkgo.DeferCleanup(func() { manager.Stop(time.Minute) })
	return seed, nil
}
