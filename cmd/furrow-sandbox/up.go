package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/furrow-dev/furrow/internal/sandbox"
)

func upCommand() *cobra.Command {
	var opts sandbox.Options
	cmd := &cobra.Command{
		Use:   "up --dir DIR",
		Short: "Run a sandbox until it is interrupted",
		Long:  "Run a sandbox until SIGINT or SIGTERM. It is ready when DIR/kubeconfig exists.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if opts.Dir == "" {
				return errors.New("--dir is required: it names the directory for the kubeconfigs and logs")
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			if err := up(ctx, opts, cmd.OutOrStdout()); ctx.Err() == nil { // A signal is the normal end, also during the start.
				return err
			}
			return nil
		},
	}
	addRealNodesFlag(cmd, &opts)
	flags := cmd.Flags()
	flags.StringVar(&opts.Dir, "dir", "", "Directory for the kubeconfigs, a link to kubectl and the logs")
	flags.BoolVar(&opts.SeparateTarget, "separate-target", false, "Put Nodes and workloads on a second API server")
	flags.BoolVar(&opts.NoManager, "no-manager", false, "Do not run furrow manager")
	flags.BoolVar(&opts.NoGuard, "no-guard", false, "Do not run furrow guard")
	flags.StringArrayVar(&opts.ManagerArgs, "manager-arg", nil, "A further argument for furrow manager; repeatable")
	flags.StringVar(&opts.Autoscaler, "autoscaler", "", "The program of the cluster autoscaler, which then runs for each Worker with autoscaler.mode Managed")
	flags.StringVar(&opts.ControlPlaneDir, "control-plane-dir", "",
		"Directory with etcd and the Kubernetes programs (default: KUBEBUILDER_ASSETS, this program's directory, PATH)")
	return cmd
}

func up(ctx context.Context, opts sandbox.Options, out io.Writer) error {
	if err := sandbox.LogTo(opts.Dir); err != nil {
		return err
	}
	s, err := sandbox.Start(ctx, opts)
	if err != nil {
		return err
	}
	defer s.Stop()
	fmt.Fprintf(out, "The sandbox is ready. Ctrl-C ends it.\n\n  kubeconfig  %s\n  kubectl     %s\n  logs        %s\n",
		s.Path(sandbox.Kubeconfig), s.Path(sandbox.Kubectl), s.Path(sandbox.LogDir))
	select {
	case <-ctx.Done():
		return nil
	case <-s.Done():
		return s.Err()
	}
}
