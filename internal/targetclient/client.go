// Package targetclient makes the clients for a target, which is the cluster that a Worker's nodes join,
// and holds the rules by which every layer reads their errors.
package targetclient

import (
	"net"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// RequestTimeout bounds one request, so that a target that hangs holds up nobody for long.
const RequestTimeout = 10 * time.Second

// Use says what a client is for.
type Use int

// The uses of a client.
const (
	// Requests each end after RequestTimeout.
	Requests Use = iota
	// Watches have no timeout, since one would cut every watch.
	Watches
)

// New returns a client for a target. It leaves the config as it is.
func New(config *rest.Config, use Use) (kubernetes.Interface, error) {
	clientset, err := kubernetes.NewForConfig(tuned(config, use))
	if err != nil {
		return nil, err
	}
	return clientset, nil
}

// NewUnshared returns a client for Requests that opens a connection of its own, and a function that closes it.
// Behind a load balancer, each such client may reach another API server.
func NewUnshared(config *rest.Config) (_ kubernetes.Interface, disconnect func(), _ error) {
	config = tuned(config, Requests)
	// client-go shares one transport among equal configs, unless a config has its own dialer.
	config.Dial = (&net.Dialer{}).DialContext
	connection, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, nil, err
	}
	clientset, err := kubernetes.NewForConfigAndClient(config, connection)
	if err != nil {
		return nil, nil, err
	}
	return clientset, func() { utilnet.CloseIdleConnectionsFor(connection.Transport) }, nil
}

func tuned(config *rest.Config, use Use) *rest.Config {
	config = rest.CopyConfig(config)
	config.Timeout, config.QPS, config.Burst = RequestTimeout, 100, 200
	if use == Watches {
		config.Timeout = 0
	}
	return config
}
