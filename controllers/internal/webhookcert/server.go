package webhookcert

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// ServerOptions describe a webhook server.
type ServerOptions struct {
	// Address is the value of --webhook-bind-address.
	Address string
	// CertDir holds tls.crt and tls.key. Without it, the server issues its own certificate.
	CertDir string
	// Name is that of the Service and the ValidatingWebhookConfiguration. The Secret's adds -cert.
	Name string
	// Namespace holds the Service and the Secret.
	Namespace string
	// DNSName replaces the Service's in the certificate.
	DNSName string
}

// Server is a webhook server with its certificate.
type Server struct {
	webhook.Server
	// rotator is nil if the certificate comes from a directory.
	rotator *Rotator
}

// NewServer returns the server for a manager's options. AddTo has to follow.
func NewServer(config *rest.Config, o ServerOptions) (*Server, error) {
	host, text, splitErr := net.SplitHostPort(o.Address)
	port, err := strconv.ParseUint(text, 10, 16)
	if splitErr != nil || err != nil || port == 0 {
		return nil, fmt.Errorf("webhook-bind-address must be a host and port such as :9443, not %q", o.Address)
	}
	// Closing an HTTP/2 connection takes a second, which would delay every shutdown.
	http1 := func(config *tls.Config) { config.NextProtos = []string{"http/1.1"} }
	options := webhook.Options{Host: host, Port: int(port), CertDir: o.CertDir, TLSOpts: []func(*tls.Config){http1}}
	server := &Server{}
	if o.CertDir == "" {
		uncached, err := client.New(config, client.Options{})
		if err != nil {
			return nil, err
		}
		server.rotator = New(uncached, Options{
			Secret:               types.NamespacedName{Namespace: o.Namespace, Name: o.Name + "-cert"},
			WebhookConfiguration: o.Name,
			DNSName:              cmp.Or(o.DNSName, o.Name+"."+o.Namespace+".svc"),
		})
		options.TLSOpts = append(options.TLSOpts, server.rotator.Configure)
	}
	server.Server = webhook.NewServer(options)
	return server, nil
}

// AddTo has a manager renew the certificate, and turn Ready once it can answer the API server.
func (s *Server) AddTo(mgr manager.Manager) error {
	err := mgr.AddReadyzCheck("webhook", s.StartedChecker())
	if s.rotator == nil {
		return err
	}
	return errors.Join(err, mgr.Add(s.rotator), mgr.AddReadyzCheck("certificate", s.rotator.Ready))
}
