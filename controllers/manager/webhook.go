package manager

import (
	"cmp"
	"errors"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/furrow-dev/furrow/controllers/internal/admission"
	"github.com/furrow-dev/furrow/controllers/internal/webhookcert"
)

// webhookServer wires the validating webhooks, which every replica serves, leader or not.
type webhookServer struct {
	address, name, certDir, dnsName string

	rotator *webhookcert.Rotator
}

func (w *webhookServer) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&w.address, "webhook-bind-address", "0", "Address of the validating webhooks, or 0 for none")
	flags.StringVar(&w.name, "webhook-name", "furrow-webhook", "Name of the webhooks' Service and ValidatingWebhookConfiguration")
	flags.StringVar(&w.certDir, "webhook-cert-dir", "", "Directory with tls.crt and tls.key (default: issue and renew a certificate in the Secret WEBHOOK-NAME-cert)")
	flags.StringVar(&w.dnsName, "webhook-dns-name", "", "Name in the certificate that the manager issues (default: WEBHOOK-NAME.NAMESPACE.svc)")
}

func (w *webhookServer) enabled() bool { return w.address != "0" }

// build returns nil if there is to be no server. The namespace is the manager's own.
func (w *webhookServer) build(config *rest.Config, namespace string) (webhook.Server, error) {
	if !w.enabled() {
		return nil, nil
	}
	options, err := webhookcert.ServerOptions(w.address, w.certDir)
	if err != nil {
		return nil, err
	}
	if w.certDir == "" {
		uncached, err := client.New(config, client.Options{})
		if err != nil {
			return nil, err
		}
		w.rotator = webhookcert.New(uncached, webhookcert.Options{
			Secret:               types.NamespacedName{Namespace: namespace, Name: w.name + "-cert"},
			WebhookConfiguration: w.name,
			DNSName:              cmp.Or(w.dnsName, w.name+"."+namespace+".svc"),
		})
		options.TLSOpts = append(options.TLSOpts, w.rotator.Configure)
	}
	return webhook.NewServer(options), nil
}

// setup makes the pod Ready once it can answer the API server.
func (w *webhookServer) setup(mgr manager.Manager, options admission.Options) error {
	if !w.enabled() {
		return nil
	}
	admission.Setup(mgr, options)
	err := mgr.AddReadyzCheck("webhook", mgr.GetWebhookServer().StartedChecker())
	if w.rotator != nil {
		err = errors.Join(err, mgr.Add(w.rotator), mgr.AddReadyzCheck("certificate", w.rotator.Ready))
	}
	return err
}
