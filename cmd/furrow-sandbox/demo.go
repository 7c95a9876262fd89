package main

import (
	"fmt"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/demo"
)

func demoCommand() *cobra.Command {
	var opts sandbox.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a pool come up, roll, and recover from a frozen MCM",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			signal.Ignore(syscall.SIGPIPE) // So that `demo | head` cleans up too.
			if err := demo.Run(ctx, opts, cmd.OutOrStdout()); err == nil || ctx.Err() == nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "\nInterrupted. The sandbox has stopped.")
			return nil
		},
	}
	addRealNodesFlag(cmd, &opts)
	cmd.Flags().StringVar(&opts.Dir, "dir", "", "Directory for the kubeconfigs and logs, which then stay (default: a temporary one)")
	cmd.Flags().StringArrayVar(&opts.ManagerArgs, "manager-arg", nil, "A further argument for furrow manager; repeatable")
	return cmd
}
