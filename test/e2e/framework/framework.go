// Package framework runs end-to-end stories on a sandbox, many at once in one Ginkgo process.
//
//	func TestStories(t *testing.T) { framework.Run(t, "Stories") }
//
//	var suite = framework.NewSuite("rolls", sandbox.Options{})
//
//	var _ = suite.Story("thin-zones", func(s *framework.Story) {
//		s.Create(worker)
//		s.Eventually(s.VMs).Should(HaveLen(3))
//	})
//
// The programs come from bin/, so run `make build` first.
package framework

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

// Sandbox is a sandbox in a temporary directory. Control and Target have the administrators' clients
// and configs, and Control.Stop and Control.Start rehearse an outage that keeps the data and the port.
type Sandbox struct {
	*sandbox.Sandbox

	dir string
}

// Program returns the path of a program in the checkout's bin/.
func Program(name string) (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	// go.mod is no landmark, since test/ holds modules of its own.
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cmd", "furrow-sandbox")); err != nil {
			continue
		}
		program := filepath.Join(dir, "bin", name)
		if _, err := os.Stat(program); err != nil {
			return "", fmt.Errorf("%w: run `make build`", err)
		}
		return program, nil
	}
	return "", errors.New("the tests are not running inside a checkout of Furrow")
}

// Start starts a sandbox. A Suite does this by itself.
func Start(ctx context.Context, opts sandbox.Options) (_ *Sandbox, err error) {
	if opts.Executable, err = Program("furrow-sandbox"); err != nil {
		return nil, err
	}
	if opts.Dir, err = os.MkdirTemp("", "furrow-e2e-"); err != nil {
		return nil, err
	}
	if err := sandbox.LogTo(opts.Dir); err != nil {
		return nil, err
	}
	started, err := sandbox.Start(ctx, opts)
	if err != nil {
		return nil, fmt.Errorf("starting a sandbox, whose logs are in %s: %w", opts.Dir, err)
	}
	return &Sandbox{Sandbox: started, dir: opts.Dir}, nil
}

// Close stops the sandbox and removes its directory. Stop keeps the logs.
func (s *Sandbox) Close() error {
	s.Stop()
	return os.RemoveAll(s.dir)
}

// StopManager ends the manager with SIGTERM, and keeps it down.
func (s *Sandbox) StopManager() { s.manager().Stop(time.Minute) }

// KillManager ends the manager with SIGKILL, and keeps it down.
func (s *Sandbox) KillManager() { s.manager().Stop(0) }

// StartManager starts a manager that was stopped or killed.
func (s *Sandbox) StartManager() error { return s.manager().Start() }

func (s *Sandbox) manager() *process.Service { return s.Component(sandbox.ManagerComponent) }
