// Package autoscaler is the server that runs beside a Managed cluster autoscaler, in its pod, and is its cloud provider.
package autoscaler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/controllers/autoscaler/internal/protocol"
	"github.com/furrow-dev/furrow/controllers/autoscaler/internal/provider"
)

type options struct {
	worker                       client.ObjectKey
	kubeconfig, targetKubeconfig string
	address, probeAddress        string
	terminationLog               string
}

// NewCommand returns the command that runs the server.
func NewCommand() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "autoscaler-server",
		Short: "Serve a Worker's pools to the cluster autoscaler; the manager starts this",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			logger := logr.FromSlogHandler(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
			log.SetLogger(logger)
			klog.SetLogger(logger)
			err := o.run(cmd.Context())
			// The kubelet puts this file into the pod's status, and the manager that into the Worker's.
			if err != nil && o.terminationLog != "" {
				err = errors.Join(err, os.WriteFile(o.terminationLog, []byte(err.Error()), 0o600))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.worker.Namespace, "namespace", "", "Namespace of the Worker")
	flags.StringVar(&o.worker.Name, "worker", "", "Name of the Worker")
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "Path to a kubeconfig of the Worker's cluster (default: the pod's ServiceAccount)")
	flags.StringVar(&o.targetKubeconfig, "target-kubeconfig", "", "Path to a kubeconfig of the cluster that the nodes join")
	flags.StringVar(&o.address, "bind-address", "127.0.0.1:8086", "Address that the autoscaler calls; it has no authentication, so it must be on loopback")
	flags.StringVar(&o.probeAddress, "health-probe-bind-address", ":8087", "Address of /readyz, which passes while the autoscaler makes its loops")
	flags.StringVar(&o.terminationLog, "termination-log", "", "File that receives the cause of a failure")
	for _, name := range []string{"namespace", "worker", "target-kubeconfig"} {
		_ = cmd.MarkFlagRequired(name) // It fails only for a flag that does not exist.
	}
	return cmd
}

func (o *options) run(ctx context.Context) error {
	if host, _, _ := net.SplitHostPort(o.address); !net.ParseIP(host).IsLoopback() {
		return fmt.Errorf("--bind-address %s is not on loopback, and whoever reaches it can remove nodes", o.address)
	}
	// The caches outlive the signal, since the last sweep reads them.
	lifetime, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	clusters, err := o.connect(ctx, lifetime)
	if err != nil || ctx.Err() != nil {
		return ignoreAfter(ctx, err)
	}
	sweeper := newSweeper(clusters.target, o.worker.Name)
	answers := &provider.Provider{
		Worker: o.worker, Control: clusters.control, Nodes: clusters.nodes, Clock: clock.RealClock{}, OnStart: sweeper.noteStart, OnLoop: sweeper.noteLoop,
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.address)
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	protocol.Register(server, answers)
	probes := &http.Server{Addr: o.probeAddress, ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !sweeper.autoscalerLoops() {
			http.Error(w, "the autoscaler makes no loops", http.StatusServiceUnavailable)
		}
	})}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Serve(listener) })
	group.Go(probes.ListenAndServe)
	group.Go(func() error {
		sweeper.run(running, answers.Staying)
		server.GracefulStop()
		return probes.Close()
	})
	if err := ignoreAfter(ctx, group.Wait()); err != nil {
		return err
	}
	return sweeper.sweepAtExit(lifetime, answers.Staying)
}

// ignoreAfter drops an error that only follows from the signal to stop.
func ignoreAfter(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}
