package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/procfs"

	"github.com/furrow-dev/furrow/internal/sandbox/process"
	"github.com/furrow-dev/furrow/test/interop/upstream"
)

// controller is a contender's running process.
type controller struct {
	process        *process.Process
	metricsAddress string
	// requests is nil unless it was started behind the proxy.
	requests *proxy
	// stop saves its profiles, if any, and ends it. The rig does so too.
	stop func()
}

type launchOptions struct {
	// counted puts the counting proxy between it and the API server.
	counted bool
	// phase tells the profiles of a row's managers apart.
	phase string
	// args are further flags.
	args []string
}

func freeAddress() (string, error) {
	port, err := process.FreePort()
	return process.Address(port), err
}

func (g *rig) launch(ctx context.Context, c contender, options launchOptions) (_ *controller, err error) {
	p := &controller{}
	kubeconfig, err := c.account(ctx, g)
	if err == nil && options.counted {
		p.requests, kubeconfig, err = g.behindProxy(kubeconfig)
	}
	if err != nil {
		return nil, err
	}
	file := filepath.Join(g.dir, c.String()+options.phase)
	if err := os.WriteFile(file+".kubeconfig", kubeconfig, 0o600); err != nil {
		return nil, err
	}
	if p.metricsAddress, err = freeAddress(); err != nil {
		return nil, err
	}
	path, args := c.command(g.run, file+".kubeconfig", p.metricsAddress)
	args = append(args, options.args...)
	saveProfiles := func() {}
	if g.profiles != "" && c == (furrow{}) {
		address, err := freeAddress()
		if err != nil {
			return nil, err
		}
		args, saveProfiles = append(args, "--pprof-bind-address="+address), g.profile(ctx, fromAddress(address), g.row+options.phase)
	}
	if p.process, err = process.Start(process.Spec{Path: path, Args: args, Log: file + ".log"}); err != nil {
		return nil, err
	}
	var stopping atomic.Bool
	p.stop = sync.OnceFunc(func() {
		saveProfiles()
		stopping.Store(true)
		p.process.Kill()
	})
	g.onStop(p.stop)
	go func() {
		if err := p.process.Wait(); !stopping.Load() {
			g.fail(fmt.Errorf("%s ended (%v):\n%s", c, err, process.Tail(file+".log", 15))) //nolint:errorlint // It may be nil.
		}
	}()
	return p, nil
}

// warmUp launches a contender and lets it settle one Worker, so that no figure includes the start of an informer.
func (g *rig) warmUp(ctx context.Context, c contender, options launchOptions) (*controller, worker, error) {
	w := newWorker(c, "first")
	p, err := g.launch(ctx, c, options)
	if err != nil {
		return nil, w, err
	}
	if err := g.settle(ctx, c, w); err != nil {
		return nil, w, err
	}
	state, err := p.state(ctx)
	if err == nil && state.concurrency != upstream.ConcurrentReconciles {
		err = fmt.Errorf("%s runs %d reconciles at once, not %d", c, state.concurrency, upstream.ConcurrentReconciles)
	}
	return p, w, err
}

// usage is what the kernel has counted for a process since it started.
type usage struct {
	cpu       time.Duration
	peakBytes uint64
}

func (p *controller) usage() (usage, error) {
	proc, err := procfs.NewProc(p.process.PID())
	if err != nil {
		return usage{}, err
	}
	stat, err := proc.Stat()
	if err != nil {
		return usage{}, err
	}
	status, err := proc.NewStatus()
	return usage{cpu: time.Duration(stat.CPUTime() * float64(time.Second)), peakBytes: status.VmHWM}, err
}

// state is controller-runtime's account of the controller for Workers.
type state struct{ passes, busy, concurrency int }

func (p *controller) state(ctx context.Context) (state, error) {
	families, err := readMetrics(ctx, fromAddress(p.metricsAddress))
	return state{
		passes:      sumForWorkers(families["controller_runtime_reconcile_total"]),
		busy:        sumForWorkers(families["controller_runtime_active_workers"]) + sumForWorkers(families["workqueue_depth"]),
		concurrency: sumForWorkers(families["controller_runtime_max_concurrent_reconciles"]),
	}, err
}

func sumForWorkers(family *dto.MetricFamily) (sum int) {
	for _, metric := range family.GetMetric() {
		if labelOf(metric, "controller") == "worker" {
			sum += int(metric.GetCounter().GetValue() + metric.GetGauge().GetValue())
		}
	}
	return sum
}

// awaitRest waits until the controller has made so many passes in all, and has nothing left to do.
// It asks only a process that has been idle for two seconds, since a fleet's metrics cost CPU time.
func (p *controller) awaitRest(ctx context.Context, passes int) (state, error) {
	const interval, idle = 2 * time.Second, 100 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		before, err := p.usage()
		if err != nil {
			return state{}, err
		}
		if err := pause(ctx, interval); err != nil {
			return state{}, fmt.Errorf("waiting for the controller to rest after %d passes: %w", passes, err)
		}
		if after, err := p.usage(); err != nil {
			return state{}, err
		} else if after.cpu-before.cpu > idle {
			continue
		}
		// A process that has only just started does not answer yet.
		if now, err := p.state(ctx); err == nil && now.passes >= passes && now.busy == 0 {
			return now, nil
		}
	}
}
