package webhookcert

import (
	"crypto/tls"
	"fmt"
	"net"
	"strconv"

	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// ServerOptions describes a webhook server on the address that --webhook-bind-address gives.
// Without a certDir, add a Rotator's Configure to its TLSOpts.
func ServerOptions(address, certDir string) (webhook.Options, error) {
	host, text, splitErr := net.SplitHostPort(address)
	port, err := strconv.ParseUint(text, 10, 16)
	if splitErr != nil || err != nil || port == 0 {
		return webhook.Options{}, fmt.Errorf("webhook-bind-address must be a host and port such as :9443, not %q", address)
	}
	// Closing an HTTP/2 connection takes a second, which would delay every shutdown.
	http1 := func(config *tls.Config) { config.NextProtos = []string{"http/1.1"} }
	return webhook.Options{Host: host, Port: int(port), CertDir: certDir, TLSOpts: []func(*tls.Config){http1}}, nil
}
