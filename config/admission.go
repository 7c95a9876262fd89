package config

import _ "embed"

var (
	//go:embed webhook/webhooks.yaml
	webhooks string
	//go:embed webhook/certificate.yaml
	webhookCertificate string
	//go:embed policy/forbid-deletion.yaml
	policy string
)

// Webhooks returns the manager's ValidatingWebhookConfiguration.
func Webhooks() []byte { return []byte(webhooks) }

// WebhookCertificate returns the Secret and the roles with which the manager keeps its own certificate, as one YAML stream.
func WebhookCertificate() []byte { return []byte(webhookCertificate) }

// Policy returns the admission policy that enforces deletionPolicy Forbid, and its binding, as one YAML stream.
func Policy() []byte { return []byte(policy) }
