package guard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/furrow-dev/furrow/controllers/internal/webhookcert"
)

// Names that the chart furrow-guard gives its objects. A cluster has one guard, so they are fixed.
const (
	guardName       = "furrow-guard"
	guardCertSecret = "furrow-guard-cert"
)

type guardFlags struct {
	options

	kubeconfig, namespace                        string
	webhookAddress, metricsAddress, probeAddress string
	certDir, dnsName                             string
}

// NewCommand returns the command that runs the guard.
func NewCommand() *cobra.Command {
	var f guardFlags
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
	flags.DurationVar(&f.HoldTimeout, "hold-timeout", 10*time.Minute, "How long to wait for a replacement to become Ready; keep it below the drain's own timeout")
	flags.DurationVar(&f.RoomTimeout, "room-timeout", 3*time.Minute, "How long to wait for a replacement to be created and given a node")
	flags.DurationVar(&f.Linger, "linger", 0, "How long a pod keeps running after it has left its Services, unless furrow.dev/linger says otherwise")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "Path to a kubeconfig (default: KUBECONFIG, ~/.kube/config, the pod's ServiceAccount)")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "Namespace of the guard's Service and Secret (default: that of the kubeconfig or pod)")
	flags.StringVar(&f.webhookAddress, "webhook-bind-address", ":9443", "Address of the webhook")
	flags.StringVar(&f.metricsAddress, "metrics-bind-address", ":8080", "Address of /metrics, or 0 for none")
	flags.StringVar(&f.probeAddress, "health-probe-bind-address", ":8081", "Address of /healthz and /readyz, or 0 for none")
	flags.StringVar(&f.certDir, "cert-dir", "", "Directory with tls.crt and tls.key (default: issue and renew a certificate in the Secret "+guardCertSecret+")")
	flags.StringVar(&f.dnsName, "webhook-dns-name", "", "Name in the certificate that the guard issues (default: "+guardName+".NAMESPACE.svc)")
	cmd.MarkFlagsMutuallyExclusive("cert-dir", "webhook-dns-name")
	return cmd
}

func (f *guardFlags) run(ctx context.Context) error {
	server, err := webhookcert.ServerOptions(f.webhookAddress, f.certDir)
	if err := errors.Join(f.validate(), err); err != nil {
		return err
	}
	config, err := f.connect()
	if err != nil {
		return fmt.Errorf("loading the kubeconfig: %w", err)
	}
	var rotator *webhookcert.Rotator
	if f.certDir == "" {
		if rotator, err = f.rotator(config); err != nil {
			return err
		}
		server.TLSOpts = append(server.TLSOpts, rotator.Configure)
	}
	mgr, err := manager.New(config, manager.Options{
		WebhookServer:          webhook.NewServer(server),
		Metrics:                metricsserver.Options{BindAddress: f.metricsAddress},
		HealthProbeBindAddress: f.probeAddress,
	})
	if err != nil {
		return err
	}
	err = errors.Join(
		setup(mgr, f.options),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("webhook", mgr.GetWebhookServer().StartedChecker()),
	)
	if rotator != nil {
		err = errors.Join(err, mgr.Add(rotator), mgr.AddReadyzCheck("certificate", rotator.Ready))
	}
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// connect also settles the namespace.
func (f *guardFlags) connect() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	overrides := &clientcmd.ConfigOverrides{}
	overrides.Context.Namespace = f.namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, err
	}
	config.QPS = -1 // The API server's priority and fairness throttles; a drain's Events come in bursts.
	f.namespace, _, err = loader.Namespace()
	return config, err
}

func (f *guardFlags) rotator(config *rest.Config) (*webhookcert.Rotator, error) {
	uncached, err := client.New(config, client.Options{})
	if err != nil {
		return nil, err
	}
	opts := webhookcert.Options{
		Secret:               types.NamespacedName{Namespace: f.namespace, Name: guardCertSecret},
		WebhookConfiguration: guardName,
		DNSName:              f.dnsName,
	}
	if opts.DNSName == "" {
		opts.DNSName = guardName + "." + f.namespace + ".svc"
	}
	return webhookcert.New(uncached, opts), nil
}
