package sandbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

// ManagerComponent names `furrow manager`.
const ManagerComponent = "manager"

// A component is a subcommand of `furrow` that the sandbox keeps running, and logs to logs/<name>.log.
type component struct {
	name   string
	wanted func(Options) bool
	// setup runs in order, once the API servers are up. Each step prepares something and returns the flags for it.
	setup []func(context.Context, *Sandbox) ([]string, error)
	// ready waits until the started component serves.
	ready func(context.Context, *Sandbox) error
}

var components = []component{
	guardComponent,
	{
		name:   ManagerComponent,
		wanted: func(o Options) bool { return !o.NoManager },
		setup:  []func(context.Context, *Sandbox) ([]string, error){installAdmission, managerFlags},
		ready:  awaitWebhook,
	},
}

// managerFlags comes last among the manager's steps, so that a person's flags win.
func managerFlags(_ context.Context, s *Sandbox) ([]string, error) {
	port, err := process.FreePort()
	s.ManagerMetrics = process.Address(port)
	return slices.Concat([]string{"--kubeconfig", s.Path(ManagerKubeconfig), "--metrics-bind-address", s.ManagerMetrics}, s.opts.ManagerArgs), err
}

// Component returns a component's service, with which a test can stop and start it, or nil if it is left out
// or runs in pods.
func (s *Sandbox) Component(name string) *process.Service { return s.components[name] }

func (s *Sandbox) startComponents(ctx context.Context) error {
	for _, c := range components {
		if c.wanted(s.opts) && !s.opts.RealNodes {
			if err := s.startComponent(ctx, c); err != nil {
				return fmt.Errorf("starting furrow %s: %w", c.name, err)
			}
		}
	}
	return nil
}

func (s *Sandbox) startComponent(ctx context.Context, c component) error {
	args := []string{c.name}
	for _, step := range c.setup {
		flags, err := step(ctx, s)
		if err != nil {
			return err
		}
		args = append(args, flags...)
	}
	service := &process.Service{
		Spec:         process.Spec{Path: s.furrow, Args: args, Log: s.Path(LogDir, c.name+".log")},
		RestartAfter: 2 * time.Second,
		OnCrash:      s.componentCrashed,
	}
	s.components[c.name] = service
	s.onStop(func() { service.Stop(0) })
	if err := service.Start(); err != nil {
		return err
	}
	return c.ready(ctx, s)
}

// componentCrashed fails a sandbox that is still starting, where a wrong flag is the likely cause. Later
// the component is restarted, as its Deployment would be: a manager exits when it loses its lease.
func (s *Sandbox) componentCrashed(err error) {
	if !s.ready.Load() {
		s.fail(err)
	}
	log.Log.Error(err, "A component ended")
}
