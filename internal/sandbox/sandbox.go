// Package sandbox runs Furrow against a real Kubernetes control plane and the real MCM, with a simulated
// cloud, and with simulated kubelets or real nodes. docs/sandbox.md is its manual.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/furrow-dev/furrow/internal/sandbox/controlplane"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

// startTimeout is far above the usual few seconds, because sandboxes run on loaded machines.
const startTimeout = 5 * time.Minute

// Options configures a sandbox. Only Dir is required.
type Options struct {
	// Dir receives the kubeconfigs, a link to kubectl, the logs and the sandbox's state.
	Dir string
	// RealNodes boots each VM as a real node, and runs Furrow and MCM as pods. It needs root or a user namespace.
	RealNodes bool
	// SeparateTarget puts Nodes and workloads on a second API server.
	SeparateTarget bool
	// NoManager and NoGuard leave out `furrow manager` and `furrow guard`.
	NoManager, NoGuard bool
	// ManagerArgs are added to the command line of `furrow manager`.
	ManagerArgs []string
	// Autoscaler is the program of the cluster autoscaler. Without it, the pod of a Managed one does not start.
	Autoscaler string
	// APIServerArgs are added to the command line of each API server.
	APIServerArgs []string
	// ControlPlaneDir holds etcd and the Kubernetes programs. By default they are looked for in
	// KUBEBUILDER_ASSETS, beside Executable, and on PATH.
	ControlPlaneDir string
	// Executable is furrow-sandbox, which runs MCM's processes. The default is the running program.
	// `furrow` is looked for beside it, and on PATH.
	Executable string
}

// Sandbox is a running sandbox.
type Sandbox struct {
	// Control holds Workers, MCM and the simulated cloud. Target holds the Nodes, and is the same as
	// Control unless the target is separate. Both can be stopped and started again.
	Control, Target *controlplane.Cluster
	// NodeKubeconfig reaches the target with no more rights than Furrow and MCM need there.
	NodeKubeconfig []byte
	// EtcdURL and the two addresses of metrics can be reached only if the nodes are simulated.
	// EtcdURL is where the API servers store their objects, each under the prefix /control or /target.
	EtcdURL string
	// GuardMetrics is the host and port of the guard's /metrics.
	GuardMetrics string
	guardProbes  string
	// ManagerMetrics is the same for the manager.
	ManagerMetrics string
	// managerWebhook is the host and port of the manager's webhooks.
	managerWebhook string

	opts       Options
	furrow     string
	components map[string]*process.Service
	real       *realWorld // nil with simulated nodes

	failure  context.Context
	fail     context.CancelCauseFunc
	ready    atomic.Bool
	cleanups []func()
	stop     sync.Once
}

// Start starts a sandbox and returns once it is ready. The context bounds the start only.
func Start(ctx context.Context, opts Options) (*Sandbox, error) {
	s := &Sandbox{opts: opts, components: map[string]*process.Service{}}
	s.failure, s.fail = context.WithCancelCause(context.WithoutCancel(ctx))

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	defer context.AfterFunc(s.failure, cancel)()
	if err := s.start(ctx); err != nil {
		if cause := s.Err(); cause != nil { // A dead process explains more than the wait that it broke.
			err = cause
		}
		s.Stop()
		return nil, err
	}
	s.ready.Store(true)
	return s, nil
}

func (s *Sandbox) start(ctx context.Context) error {
	programs, err := s.findPrograms()
	if err != nil {
		return err
	}
	if err := s.claimDir(programs.Kubectl); err != nil {
		return fmt.Errorf("preparing %s: %w", s.opts.Dir, err)
	}
	if s.opts.RealNodes {
		if err := s.startHypervisor(ctx, programs); err != nil {
			return err
		}
	}
	for _, step := range []func(context.Context) error{
		func(ctx context.Context) error { return s.startControlPlanes(ctx, programs) },
		s.writeAccountKubeconfigs,
		s.startNodes,
		s.startComponents,
		s.waitUntilReady,
		s.awaitReleases,
		s.writeAdminKubeconfigs,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return s.Err()
}

func (s *Sandbox) findPrograms() (programs controlplane.Programs, err error) {
	if s.opts.Executable == "" {
		if s.opts.Executable, err = os.Executable(); err != nil {
			return programs, err
		}
	}
	nearby := []string{filepath.Dir(s.opts.Executable), ""}
	if s.opts.Autoscaler != "" {
		if s.opts.RealNodes {
			return programs, errors.New("--autoscaler needs simulated nodes: real ones have no image of it")
		}
		if s.opts.Autoscaler, err = exec.LookPath(s.opts.Autoscaler); err != nil {
			return programs, fmt.Errorf("--autoscaler: %w", err)
		}
	}
	if s.opts.Autoscaler != "" || slices.ContainsFunc(components, func(c component) bool { return c.wanted(s.opts) }) {
		if s.furrow, err = controlplane.Find("furrow", nearby...); err != nil {
			return programs, fmt.Errorf("%w: run `make build`, or install it with `go install`", err)
		}
	}
	dirs := nearby
	if s.opts.ControlPlaneDir != "" {
		dirs = []string{s.opts.ControlPlaneDir}
	} else if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		dirs = append([]string{assets}, nearby...)
	}
	if programs, err = controlplane.FindPrograms(dirs...); err != nil {
		return programs, fmt.Errorf("%w: run `make build`, or name the control plane's directory with --control-plane-dir", err)
	}
	return programs, nil
}

func (s *Sandbox) startControlPlanes(ctx context.Context, programs controlplane.Programs) error {
	scheme, err := newScheme()
	if err != nil {
		return err
	}
	host := controlplane.Host{
		Programs: programs, APIServerArgs: s.opts.APIServerArgs, StateDir: s.Path(stateDir), LogDir: s.Path(LogDir), Scheme: scheme, OnCrash: s.fail,
		NodeNetwork: s.nodeNetwork(),
	}
	etcd, err := controlplane.StartEtcd(host)
	if err != nil {
		return err
	}
	s.onStop(etcd.Stop)
	s.EtcdURL = etcd.URL

	if s.Control, err = controlplane.NewCluster(host, etcd, "control"); err != nil {
		return err
	}
	if s.Target = s.Control; s.opts.SeparateTarget {
		if s.Target, err = controlplane.NewCluster(host, etcd, "target"); err != nil {
			return err
		}
	}
	if err := s.exposeAPIServers(); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, cluster := range s.clusters() {
		s.onStop(cluster.Stop)
		group.Go(func() error {
			if err := cluster.StartAPIServer(ctx); err != nil {
				return err
			}
			if err := s.install(ctx, cluster); err != nil {
				return err
			}
			if err := s.installCharts(ctx, cluster); err != nil {
				return err
			}
			return cluster.StartControllers()
		})
	}
	return group.Wait()
}

// clusters returns each cluster once, the control cluster first.
func (s *Sandbox) clusters() []*controlplane.Cluster {
	return slices.Compact([]*controlplane.Cluster{s.Control, s.Target})
}

func (s *Sandbox) onStop(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

// Done is closed when a part of the sandbox has failed for good, or Stop has been called.
func (s *Sandbox) Done() <-chan struct{} { return s.failure.Done() }

// Err says why Done is closed.
func (s *Sandbox) Err() error { return context.Cause(s.failure) }

// Stop ends every process and removes everything but the logs from the directory.
func (s *Sandbox) Stop() {
	s.stop.Do(func() {
		s.fail(nil)
		for _, cleanup := range slices.Backward(s.cleanups) {
			cleanup()
		}
	})
}
