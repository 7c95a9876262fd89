// Package clusterapi_test runs Furrow beside Cluster API's real core manager, kubeadm bootstrap
// provider and clusterctl, with the real MCM. Run it with `make test-cluster-api`.
package clusterapi_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// checkout is the root of the repository.
var checkout, _ = filepath.Abs("../../..")

// The manager starts later, from the manifests that clusterctl gives it.
var suite = framework.NewSuite("Cluster API", sandbox.Options{NoManager: true, NoGuard: true})

func TestClusterAPI(t *testing.T) {
	suite.Setup, realSuite.Setup = install, installOnRealNodes
	framework.Run(t, "Cluster API")
}

// tool returns the path of one of Cluster API's programs.
func tool(name string) string { return filepath.Join(checkout, ".tools", "cluster-api", name) }

// environment keeps clusterctl and kubectl to the sandbox: off the network, and away from the user's files.
func environment(box *framework.Sandbox, variables ...string) []string {
	return append([]string{
		"PATH=" + filepath.Dir(tool("clusterctl")) + ":" + box.Path() + ":" + os.Getenv("PATH"),
		"HOME=" + box.Path("home"),
		"XDG_CONFIG_HOME=" + box.Path("home"),
		"KUBECONFIG=" + box.Control.KubeconfigPath,
		"CLUSTERCTL_DISABLE_VERSIONCHECK=true",
	}, variables...)
}

// run returns a program's standard output. A nil environment is the test's own.
func run(ctx context.Context, env []string, input []byte, program string, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, program, args...)
	command.Env, command.Stdin = env, bytes.NewReader(input)
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%s %q: %w\n%s%s", filepath.Base(program), args, err, output, exit.Stderr)
	}
	return output, err
}

func kubectl(ctx context.Context, box *framework.Sandbox, input []byte, args ...string) ([]byte, error) {
	return run(ctx, environment(box), input, box.Path("kubectl"), args...)
}
