package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/internal/clustermove"
	"github.com/furrow-dev/furrow/internal/input"
)

// moveRequestTimeout also bounds the discovery of kinds, which heeds no context.
const moveRequestTimeout = time.Minute

type mover struct {
	// The flags are clusterctl's. It could not be told to impersonate anybody, so kubectl's others are left out.
	source, destination clusterFlags
	clusterctl          string
	dryRun              bool
	timeout             time.Duration
}

func newMoveCommand() *cobra.Command {
	var m mover
	cmd := &cobra.Command{
		Use:   "move --to-kubeconfig FILE",
		Short: "Move a namespace's Clusters, with their machines, to another management cluster",
		Long: "Move the Cluster API Clusters of a namespace to another management cluster, and keep every VM.\n" +
			"It stops MCM, runs `clusterctl move`, and has the machines adopted in the destination.\n" +
			"After a failure at any step, run it again: it goes on from where the two clusters stand.",
		Example: "  furrow move -n shop --to-kubeconfig new.kubeconfig --dry-run\n  furrow move -n shop --to-kubeconfig new.kubeconfig --timeout 30m",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return m.run(cmd) },
	}
	flags := cmd.Flags()
	m.source.kube = &genericclioptions.ConfigFlags{
		KubeConfig: flags.String("kubeconfig", "", "The kubeconfig of the source (default: as for kubectl)"),
		Context:    flags.String("kubeconfig-context", "", "The context of the source (default: the current one)"),
		Namespace:  flags.StringP("namespace", "n", "", "The namespace of the Clusters (default: that of the source's context)"),
	}
	flags.StringVar(m.source.kube.Context, "context", "", "The same as --kubeconfig-context")
	cmd.MarkFlagsMutuallyExclusive("context", "kubeconfig-context")
	m.destination.kube = &genericclioptions.ConfigFlags{
		KubeConfig: flags.String("to-kubeconfig", "", "The kubeconfig of the destination"),
		Context:    flags.String("to-kubeconfig-context", "", "The context of the destination (default: the current one)"),
	}
	flags.StringVar(&m.clusterctl, "clusterctl", "clusterctl", "The clusterctl program")
	flags.BoolVar(&m.dryRun, "dry-run", false, "Make the checks, show the steps, and change nothing")
	input.DurationVar(flags, &m.timeout, "timeout", 0, "Give up after this long, such as 30m (default: never)")
	completeFlag(cmd, "context", m.source.completeContexts)
	completeFlag(cmd, "kubeconfig-context", m.source.completeContexts)
	completeFlag(cmd, "to-kubeconfig-context", m.destination.completeContexts)
	return cmd
}

func (m *mover) run(cmd *cobra.Command) (err error) {
	switch {
	case m.timeout < 0:
		return errors.New("--timeout must not be negative")
	case *m.destination.kube.KubeConfig == "":
		return errors.New("name the destination with --to-kubeconfig")
	}
	// The libraries would log what the errors say anyway, and unescaped.
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	move := &clustermove.Move{DryRun: m.dryRun, Say: func(line string) {
		_ = sayf(cmd, "%s", line) // A line that cannot be shown must not leave MCM stopped.
	}}
	if move.Clusterctl, err = exec.LookPath(m.clusterctl); err != nil {
		return fmt.Errorf("a move needs clusterctl, on the PATH or named by --clusterctl: %w", err)
	}
	if move.Source, err = m.side(cmd, clustermove.Source, m.source.kube); err != nil {
		return err
	}
	if move.Destination, err = m.side(cmd, clustermove.Destination, m.destination.kube); err != nil {
		return err
	}
	if move.Namespace, _, err = m.source.kube.ToRawKubeConfigLoader().Namespace(); err != nil {
		return fmt.Errorf("loading the kubeconfig of the source: %w", err)
	}
	ctx := cmd.Context()
	if m.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, m.timeout, fmt.Errorf("timed out after %s", m.timeout))
		defer cancel()
	}
	return move.Run(ctx)
}

// side names the context even if it is the current one, so that clusterctl reaches the cluster that was checked although
// somebody switches contexts meanwhile.
func (m *mover) side(cmd *cobra.Command, role clustermove.Role, flags *genericclioptions.ConfigFlags) (*clustermove.Side, error) {
	if file, err := os.Stat(*flags.KubeConfig); err == nil && !file.Mode().IsRegular() {
		return nil, fmt.Errorf("the kubeconfig of the %s must be a file, since clusterctl reads it too", role)
	}
	loader := flags.ToRawKubeConfigLoader()
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("loading the kubeconfig of the %s: %w", role, err)
	}
	raw, err := loader.RawConfig()
	if err != nil {
		return nil, fmt.Errorf("loading the kubeconfig of the %s: %w", role, err)
	}
	// kubectl's loader would fall back to a server on localhost.
	chosen := cmp.Or(*flags.Context, raw.CurrentContext)
	if chosen == "" && config.BearerTokenFile == "" {
		return nil, fmt.Errorf("the kubeconfig of the %s has no current context", role)
	}
	config.UserAgent, config.QPS, config.WarningHandlerWithContext = fieldManager, -1, serverWarnings{cmd}
	config.Timeout = min(cmp.Or(m.timeout, moveRequestTimeout), moveRequestTimeout)
	return clustermove.NewSide(role, clustermove.Kubeconfig{Path: *flags.KubeConfig, Context: chosen}, config)
}
