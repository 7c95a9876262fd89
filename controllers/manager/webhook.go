package manager

import (
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/furrow-dev/furrow/controllers/internal/admission"
	"github.com/furrow-dev/furrow/controllers/internal/webhookcert"
)

// webhookServer wires the validating webhooks, which every replica serves, leader or not.
type webhookServer struct {
	options webhookcert.ServerOptions
	server  *webhookcert.Server
}

func (w *webhookServer) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&w.options.Address, "webhook-bind-address", "0", "Address of the validating webhooks, or 0 for none")
	flags.StringVar(&w.options.Name, "webhook-name", "furrow-webhook", "Name of the webhooks' Service and ValidatingWebhookConfiguration")
	flags.StringVar(&w.options.CertDir, "webhook-cert-dir", "", "Directory with tls.crt and tls.key (default: issue and renew a certificate in the Secret WEBHOOK-NAME-cert)")
	flags.StringVar(&w.options.DNSName, "webhook-dns-name", "", "Name in the certificate that the manager issues (default: WEBHOOK-NAME.NAMESPACE.svc)")
}

func (w *webhookServer) enabled() bool { return w.options.Address != "0" }

// build returns nil if there is to be no server. The namespace is the manager's own.
func (w *webhookServer) build(config *rest.Config, namespace string) (webhook.Server, error) {
	if !w.enabled() {
		return nil, nil
	}
	w.options.Namespace = namespace
	var err error
	w.server, err = webhookcert.NewServer(config, w.options)
	return w.server, err
}

// setup makes the pod Ready once it can answer the API server.
func (w *webhookServer) setup(mgr manager.Manager, options admission.Options) error {
	if !w.enabled() {
		return nil
	}
	admission.Setup(mgr, options)
	// With one namespace the manager has no right to write policies, and the chart keeps them instead.
	if options.Namespace == "" {
		if err := admission.KeepPolicies(mgr); err != nil {
			return err
		}
	}
	return w.server.AddTo(mgr)
}
