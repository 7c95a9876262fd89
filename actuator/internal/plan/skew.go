package plan

import (
	"fmt"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// mostMinorsBehind is how far Kubernetes' version skew policy lets a kubelet trail the API server.
const mostMinorsBehind = 3

// versionRemark names a pool whose kubelets are too old for the API server. Holding it would only make that worse.
func (p *pool) versionRemark() []Problem {
	kubelet, server := minorOf(p.inputs.KubernetesVersion), minorOf(p.ServerVersion)
	if kubelet == nil || server == nil || kubelet.Major() != server.Major() || kubelet.Minor()+mostMinorsBehind >= server.Minor() {
		return nil
	}
	return []Problem{{v1alpha1.ConditionVersionUnsupported, fmt.Sprintf(
		"kubernetesVersion %s is more than %d minor versions behind the API server's %s, which Kubernetes does not support: raise it to %s or newer",
		p.spec.KubernetesVersion, mostMinorsBehind, server, server.WithMinor(server.Minor()-mostMinorsBehind))}}
}
