package guard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/furrow-dev/furrow/controllers/internal/webhookcert"
	"github.com/furrow-dev/furrow/internal/input"
)

type commandFlags struct {
	options
	webhook webhookcert.ServerOptions

	kubeconfig, metricsAddress, probeAddress string
}

// defaultLinger gives every node's kube-proxy time to stop sending to a pod. A server that got SIGTERM at
// the moment it left its Service would refuse the connections that still arrive.
const defaultLinger = 10 * time.Second

// NewCommand returns the command that runs the guard.
func NewCommand() *cobra.Command {
	f := commandFlags{webhook: webhookcert.ServerOptions{Name: name}}
	cmd := &cobra.Command{
		Use:   "guard",
		Short: "Run the drain guard, which gets a replacement pod Ready before an eviction",
		Long: "Run the drain guard in the cluster whose nodes are drained. The chart furrow-guard installs it.\n\n" +
			"When an eviction from a cordoned node would leave a Deployment with no Ready pod, the guard starts\n" +
			"a replacement, answers 429 until that is Ready, and then lets the eviction through.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			logger := logr.FromSlogHandler(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
			log.SetLogger(logger)
			klog.SetLogger(logger)
			return f.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	input.DurationVar(flags, &f.HoldTimeout, "hold-timeout", 10*time.Minute, "How long to wait for a replacement to become Ready; keep it below the drain's own timeout")
	input.DurationVar(flags, &f.RoomTimeout, "room-timeout", 3*time.Minute, "How long to wait for a replacement to be created and given a node")
	input.DurationVar(flags, &f.Linger, "linger", defaultLinger, "How long a pod keeps running after it has left its Services, unless furrow.dev/linger says otherwise")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "Path to a kubeconfig (default: KUBECONFIG, ~/.kube/config, the pod's ServiceAccount)")
	flags.StringVarP(&f.webhook.Namespace, "namespace", "n", "", "Namespace of the guard's Service and Secret (default: that of the kubeconfig or pod)")
	flags.StringVar(&f.webhook.Address, "webhook-bind-address", ":9443", "Address of the webhook")
	flags.StringVar(&f.metricsAddress, "metrics-bind-address", ":8080", "Address of /metrics, or 0 for none")
	flags.StringVar(&f.probeAddress, "health-probe-bind-address", ":8081", "Address of /healthz and /readyz, or 0 for none")
	flags.StringVar(&f.webhook.CertDir, "webhook-cert-dir", "", "Directory with tls.crt and tls.key (default: issue and renew a certificate in the Secret "+name+"-cert)")
	flags.StringVar(&f.webhook.DNSName, "webhook-dns-name", "", "Name in the certificate that the guard issues (default: "+name+".NAMESPACE.svc)")
	cmd.MarkFlagsMutuallyExclusive("webhook-cert-dir", "webhook-dns-name")
	return cmd
}

func (f *commandFlags) run(ctx context.Context) error {
	if err := f.validate(); err != nil {
		return err
	}
	config, err := f.connect()
	if err != nil {
		return fmt.Errorf("loading the kubeconfig: %w", err)
	}
	server, err := webhookcert.NewServer(config, f.webhook)
	if err != nil {
		return err
	}
	mgr, err := manager.New(config, manager.Options{
		WebhookServer:          server,
		Metrics:                metricsserver.Options{BindAddress: f.metricsAddress},
		HealthProbeBindAddress: f.probeAddress,
	})
	if err != nil {
		return err
	}
	g, err := newGuard(mgr, f.options)
	if err != nil {
		return err
	}
	if err := errors.Join(g.addTo(mgr), server.AddTo(mgr), mgr.AddHealthzCheck("ping", healthz.Ping)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// connect also settles the namespace.
func (f *commandFlags) connect() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	overrides := &clientcmd.ConfigOverrides{}
	overrides.Context.Namespace = f.webhook.Namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, err
	}
	config.QPS = -1 // The API server's priority and fairness throttles; a drain's Events come in bursts.
	f.webhook.Namespace, _, err = loader.Namespace()
	return config, err
}
