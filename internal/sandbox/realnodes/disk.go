package realnodes

import (
	"fmt"
	"strings"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/furrow-dev/furrow/internal/sandbox/cloud"
	"github.com/furrow-dev/furrow/internal/sandbox/hypervisor"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

// podNetwork is the CNI's configuration. With ptp, unlike a bridge, a pod also reaches itself through its Service.
const podNetwork = `{"cniVersion": "1.0.0", "name": "node", "plugins": [
  {"type": "api-servers"},
  {"type": "ptp", "ipam": {"type": "host-local", "subnet": %q, "routes": [{"dst": "0.0.0.0/0"}]}}
]}
`

// files returns what differs from node to node and from sandbox to sandbox. hack/real-nodes has the rest of a disk.
func (n *Nodes) files(spec *cloud.VM, vm *hypervisor.VM, userData []byte) (map[string][]byte, error) {
	proxyConfig, err := n.Plane.UserKubeconfig("system:kube-proxy")
	if err != nil {
		return nil, err
	}
	proxy, err := clientcmd.Write(*proxyConfig)
	if err != nil {
		return nil, err
	}
	return map[string][]byte{
		"var/lib/cloud/user-data":           userData,
		"etc/sandbox-cluster":               fmt.Appendf(nil, "api_server=%s\nca_cert_hash=%s\n", n.Kubeadm.APIServer, n.Kubeadm.CACertHash),
		"etc/kubernetes/kube-proxy.conf":    proxy,
		"etc/cni/net.d/10-node.conflist":    fmt.Appendf(nil, podNetwork, vm.PodRange()),
		"etc/cni/api-servers.rules":         n.apiServerRules(),
		"etc/ssl/certs/ca-certificates.crt": n.Internet.CA.Cert,
		"etc/os-release":                    fmt.Appendf(nil, "ID=debian\nPRETTY_NAME=%q\n", strings.TrimSpace(spec.Image+" "+spec.ImageVersion)),
		"etc/hosts": fmt.Appendf(nil, "%s localhost\n%s %s\n%s %s\n",
			process.Loopback, vm.Address(), spec.Name, hypervisor.Gateway, strings.Join(n.Internet.Hosts, " ")),
	}, nil
}

// apiServerRules are for the CNI plugin api-servers, which loads them in each pod's own network namespace.
func (n *Nodes) apiServerRules() []byte {
	rules := []byte("*nat\n")
	for _, port := range n.APIServerPorts {
		rules = fmt.Appendf(rules, "-A OUTPUT -p tcp -d %s --dport %d -j DNAT --to-destination %s\n", process.Loopback, port, hypervisor.Gateway)
	}
	return fmt.Appendf(rules, "-A POSTROUTING -s %s -d %s -j MASQUERADE\nCOMMIT\n", process.Loopback, hypervisor.Gateway)
}
