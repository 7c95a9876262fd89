package controlplane

import (
	"fmt"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

const (
	// ServiceRange holds the addresses of Services.
	ServiceRange = "10.0.0.0/16"
	// apiServiceAddress is the first of them, which the Service kubernetes gets.
	apiServiceAddress = "10.0.0.1"
)

// NodeNetwork is the network namespace that a control plane shares with real nodes.
type NodeNetwork struct {
	// Address is where the nodes reach the API server.
	Address string
	// Enter is as in process.Spec.
	Enter func() error
}

// AddressForNodes returns the host and port at which real nodes reach the API server.
func (c *Cluster) AddressForNodes() string {
	return fmt.Sprintf("%s:%d", c.nodeNetwork.Address, c.Port)
}

// UserKubeconfig returns a kubeconfig for a program on a real node, with a new certificate for the user.
func (c *Cluster) UserKubeconfig(user string) (*clientcmdapi.Config, error) {
	pair, err := c.CA.client(user)
	if err != nil {
		return nil, err
	}
	return &clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{user: {Server: "https://" + c.AddressForNodes(), CertificateAuthorityData: c.CA.Cert}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {ClientCertificateData: pair.Cert, ClientKeyData: pair.Key}},
		Contexts:       map[string]*clientcmdapi.Context{user: {Cluster: user, AuthInfo: user}},
		CurrentContext: user,
	}, nil
}

func (c *Cluster) namesForNodes() []string {
	if c.nodeNetwork == nil {
		return nil
	}
	return []string{c.nodeNetwork.Address, apiServiceAddress, "kubernetes.default.svc"}
}

// apiServerArgsForNodes returns the flags that differ between simulated and real nodes.
func (c *Cluster) apiServerArgsForNodes() []string {
	if c.nodeNetwork == nil {
		return []string{
			"--bind-address=" + process.Loopback,
			"--advertise-address=" + process.Loopback,
			"--endpoint-reconciler-type=none", // An endpoint may not be a loopback address.
			"--authorization-mode=RBAC",
		}
	}
	return []string{
		"--bind-address=0.0.0.0", // The namespace has only its own loopback and the bridge.
		"--advertise-address=" + c.nodeNetwork.Address,
		"--authorization-mode=Node,RBAC",
		"--enable-admission-plugins=NodeRestriction",
		"--kubelet-preferred-address-types=InternalIP",
		"--kubelet-client-certificate=" + c.path("admin.crt"),
		"--kubelet-client-key=" + c.path("admin.key"),
		"--enable-aggregator-routing", // No kube-proxy runs beside it, so it calls a webhook's pods directly.
	}
}

func (c *Cluster) controllersForNodes() string {
	if c.nodeNetwork == nil {
		// These two would write to every Node and namespace for pods that do not really run.
		return "-ttl-controller,-root-ca-certificate-publisher-controller"
	}
	return "bootstrap-signer-controller"
}
