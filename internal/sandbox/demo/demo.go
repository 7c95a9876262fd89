// Package demo shows a Worker's life in a sandbox, with the commands that a
// person would type, and checks each claim against the cluster and the cloud.
package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/traffic"
)

// patience ends a demo that hangs. It is far above the usual time, because machines are loaded.
const patience = 20 * time.Minute

const workerFile = "worker.yaml"

// Run plays the demo in a sandbox of its own, and leaves no process. After a failure it keeps the logs.
func Run(ctx context.Context, opts sandbox.Options, out io.Writer) (err error) {
	if opts.Dir == "" {
		if opts.Dir, err = os.MkdirTemp("", "furrow-demo-"); err != nil {
			return err
		}
		defer func() {
			if err == nil || ctx.Err() != nil {
				_ = os.RemoveAll(opts.Dir)
			}
		}()
	}
	if err := sandbox.LogTo(opts.Dir); err != nil {
		return err
	}
	began := time.Now()
	sample, setting, up := config.Sample(), "The cloud and the kubelets are simulated.", "up"
	if opts.RealNodes {
		sample, setting, up = config.RealNodesSample(), "Helm installs it on two real nodes. Only the cloud is simulated.", "up --real-nodes"
	}
	fmt.Fprintln(out, "Starting a real Kubernetes control plane and Furrow.", setting)
	s, err := sandbox.Start(ctx, opts)
	if err != nil {
		return err
	}
	defer s.Stop()
	if err := (&stage{Sandbox: s, out: out, worker: sample, real: opts.RealNodes}).play(ctx); err != nil {
		return fmt.Errorf("%w\nThe logs are in %s", errors.Join(err, s.Err()), s.Path(sandbox.LogDir))
	}
	fmt.Fprintf(out, "\nDone in %s. To try your own changes, run: bin/furrow-sandbox %s --dir /tmp/furrow\n", time.Since(began).Round(time.Second), up)
	return nil
}

// stage is a running demo. Its first error sticks, and makes every later step do nothing.
type stage struct {
	*sandbox.Sandbox
	out    io.Writer
	worker []byte
	err    error

	real bool
	// app is the server under load, and served its count at the last check.
	app    *traffic.App
	served int
}

func (s *stage) play(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	go func() {
		<-s.Done()
		cancel()
	}()
	s.comeUp(ctx)
	s.roll(ctx)
	s.recoverFrozen(ctx)
	return s.err
}

func (s *stage) step(do func() error) {
	if s.err == nil {
		s.err = do()
	}
}

func (s *stage) sayf(format string, args ...any) {
	s.step(func() error {
		_, err := fmt.Fprintf(s.out, "\n"+format+"\n", args...)
		return err
	})
}

// edit saves the Worker's file with one text replaced.
func (s *stage) edit(old, replacement string) {
	s.step(func() error {
		if !bytes.Contains(s.worker, []byte(old)) {
			return fmt.Errorf("the sample has no %q", old)
		}
		s.worker = bytes.Replace(s.worker, []byte(old), []byte(replacement), 1)
		return nil
	})
	s.save()
}

func (s *stage) save() {
	s.step(func() error { return os.WriteFile(s.Path(workerFile), s.worker, 0o600) })
}

func (s *stage) run(ctx context.Context, line string) { s.runExpecting(ctx, 0, line) }

// runExpecting shows a command of kubectl or furrow, and runs it on the demo's own output.
func (s *stage) runExpecting(ctx context.Context, code int, line string) {
	s.sayf("$ %s", line)
	s.step(func() error {
		words := strings.Fields(line)
		program := map[string]string{"furrow": s.Furrow(), "kubectl": s.Path(sandbox.Kubectl)}[words[0]]
		cmd := exec.CommandContext(ctx, program, words[1:]...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = s.Path(), s.out, s.out
		// KUBECONFIG is a list, so a colon in the directory's name would split an absolute path.
		cmd.Env = append(os.Environ(), "KUBECONFIG="+sandbox.Kubeconfig, "KUBECACHEDIR="+s.Path("cache"), "KUBERC=off")
		if err := cmd.Run(); cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != code {
			return errors.Join(fmt.Errorf("`%s` did not exit with %d", line, code), err, ctx.Err())
		}
		return nil
	})
}
