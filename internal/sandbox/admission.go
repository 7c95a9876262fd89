package sandbox

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

const (
	webhookName = "furrow-webhook"
	// webhookHost is a name for loopback, because the manager's certificate cannot be for an address.
	webhookHost = "localhost"
)

// installAdmission applies the shipped policy and webhooks. The webhooks point at loopback, since nothing here
// implements Services, and all fail open, so that Workers can be edited while the only manager is stopped.
func installAdmission(ctx context.Context, s *Sandbox) ([]string, error) {
	port, err := process.FreePort()
	if err != nil {
		return nil, err
	}
	s.managerWebhook = process.Address(port)
	var hooks admissionregistrationv1.ValidatingWebhookConfiguration
	if err := yaml.Unmarshal(config.Webhooks(), &hooks); err != nil {
		return nil, err
	}
	for i := range hooks.Webhooks {
		hook := &hooks.Webhooks[i]
		url := fmt.Sprintf("https://%s:%d%s", webhookHost, port, *hook.ClientConfig.Service.Path)
		hook.ClientConfig, hook.FailurePolicy = admissionregistrationv1.WebhookClientConfig{URL: &url}, new(admissionregistrationv1.Ignore)
	}
	if err := Apply(ctx, s.Control, config.Policy(), config.WebhookCertificate()); err != nil {
		return nil, err
	}
	return []string{"--webhook-bind-address", s.managerWebhook, "--webhook-dns-name", webhookHost}, s.Control.Client.Create(ctx, &hooks)
}

// awaitWebhook waits until the manager serves a certificate that the API server trusts.
func awaitWebhook(ctx context.Context, s *Sandbox) error {
	return waitFor(ctx, "the manager's webhook", func(ctx context.Context) bool {
		var hooks admissionregistrationv1.ValidatingWebhookConfiguration
		trusted := x509.NewCertPool()
		if s.Control.Client.Get(ctx, client.ObjectKey{Name: webhookName}, &hooks) != nil || !trusted.AppendCertsFromPEM(hooks.Webhooks[0].ClientConfig.CABundle) {
			return false
		}
		dialer := tls.Dialer{Config: &tls.Config{RootCAs: trusted, ServerName: webhookHost}}
		connection, err := dialer.DialContext(ctx, "tcp", s.managerWebhook)
		return err == nil && connection.Close() == nil
	})
}
