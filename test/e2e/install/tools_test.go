package install_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

const (
	configDir = "../../../config"
	chart     = configDir + "/charts/furrow"
	base      = configDir + "/default"
)

func TestInstall(t *testing.T) { framework.Run(t, "Install") }

// tools runs helm and kubectl. Without a sandbox they have no cluster to talk to.
type tools struct {
	ctx context.Context
	box *framework.Sandbox
}

func (t tools) helm(args ...string) ([]byte, error) {
	return t.run(nil, cmp.Or(os.Getenv("HELM"), "helm"), args...)
}

func (t tools) kubectl(stdin []byte, args ...string) ([]byte, error) {
	program, err := framework.Program("kubectl")
	if err != nil {
		return nil, err
	}
	return t.run(stdin, program, args...)
}

func (t tools) run(stdin []byte, program string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(t.ctx, program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull)
	if t.box != nil {
		cmd.Env = append(cmd.Env, "KUBECONFIG="+t.box.Path(sandbox.Kubeconfig), "KUBECACHEDIR="+t.box.Path("cache"), "HOME="+t.box.Path("home"))
	}
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return out, nil
}
