package clustermove

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"
)

// runClusterctl runs `clusterctl move`, which must not outlive this program: the next run would work beside it.
func (m *Move) runClusterctl(ctx context.Context) error {
	m.activity = "waiting for clusterctl"
	m.sayf("Running clusterctl move.")
	from, to := m.Source.kubeconfig, m.Destination.kubeconfig
	// With -v=1 it prints a line before each object, so the closed pipe ends it even where the kernel does not.
	command := exec.CommandContext(ctx, m.Clusterctl, "move", "-v=1", "--namespace="+m.Namespace,
		"--kubeconfig="+from.Path, "--kubeconfig-context="+from.Context, "--to-kubeconfig="+to.Path, "--to-kubeconfig-context="+to.Context)
	// After its work it would ask GitHub for a newer release.
	command.Env = append(os.Environ(), "CLUSTERCTL_DISABLE_VERSIONCHECK=true")
	output := &lineWriter{take: func(line []byte) { m.sayf("  clusterctl: %s", line) }}
	command.Stdout, command.Stderr, command.SysProcAttr = output, output, diesWithParent()
	// A credential plugin that it has started may hold the pipe open.
	command.WaitDelay = 10 * time.Second

	// The kernel's signal follows the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := command.Run()
	if len(output.rest) > 0 {
		output.take(output.rest)
	}
	if err != nil {
		return fmt.Errorf("running clusterctl move: %w", err)
	}
	return nil
}

// lineWriter hands on whole lines.
type lineWriter struct {
	take func(line []byte)
	rest []byte
}

func (w *lineWriter) Write(text []byte) (int, error) {
	w.rest = append(w.rest, text...)
	for {
		line, rest, whole := bytes.Cut(w.rest, []byte("\n"))
		if !whole {
			return len(text), nil
		}
		w.take(line)
		w.rest = rest
	}
}
