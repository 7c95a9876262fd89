package holds

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// mostMinorsBehind is how far Kubernetes' version skew policy lets a kubelet trail the API server.
const mostMinorsBehind = 3

// byControlPlane keeps a kubelet from being newer than its API server. A target that does not answer holds a roll, but not a first machine.
func byControlPlane(p *draft.Pool) {
	wanted := newKubelet(p)
	if wanted == nil || p.Halt != nil || !p.Any(func(g *draft.Group) bool { return g.Open() && (!g.OnWantedClass() || g.Old() > 0) }) {
		return
	}
	p.Query.Version, p.Query.OldestVersion = true, true
	switch server := minorOf(p.Target.Version); {
	case p.Target.Error != "":
		p.Holds = append(p.Holds, p.Unreachable())
	case server == nil:
		p.Checking, p.Query.Eager = true, true
		bar(p, v1alpha1.Blocker{Reason: v1alpha1.BlockerWaitingForControlPlane, Message: "asking the API server for its version"})
	case server.LessThan(wanted):
		bar(p, v1alpha1.Blocker{
			Reason: v1alpha1.BlockerWaitingForControlPlane, Remedy: "upgrade the control plane first",
			Message: fmt.Sprintf("kubernetesVersion %s is newer than the API server's %s", p.Spec.KubernetesVersion, p.Target.Version),
		})
	}
}

// newKubelet returns the pool's minor version if the API server has to be asked about it, since no ready machine is as new. Otherwise it is nil.
func newKubelet(p *draft.Pool) *version.Version {
	wanted := minorOf(p.Inputs.KubernetesVersion)
	if wanted == nil || !p.HasTarget() {
		return nil
	}
	for _, g := range p.Groups {
		for _, set := range g.Sets {
			if have := minorOf(g.Classes[set.Class()].KubernetesVersion); set.Ready() > 0 && have != nil && have.AtLeast(wanted) {
				return nil
			}
		}
	}
	return wanted
}

// OldKubelet names a pool whose kubelets are too old for the API server. That is a remark and no hold, which would only make it worse.
func OldKubelet(p *draft.Pool) []effect.Problem {
	kubelet, server := minorOf(p.Inputs.KubernetesVersion), minorOf(p.ServerVersion)
	if kubelet == nil || server == nil || kubelet.Major() != server.Major() || kubelet.Minor()+mostMinorsBehind >= server.Minor() {
		return nil
	}
	return []effect.Problem{{Reason: v1alpha1.ConditionVersionUnsupported, Message: fmt.Sprintf(
		"kubernetesVersion %s is more than %d minor versions behind the API server's %s, which Kubernetes does not support: raise it to %s or newer",
		p.Spec.KubernetesVersion, mostMinorsBehind, server, server.WithMinor(server.Minor()-mostMinorsBehind))}}
}

func minorOf(spelled string) *version.Version {
	if spelled == "" {
		return nil
	}
	parsed, err := version.ParseGeneric(spelled)
	if err != nil {
		return nil
	}
	return version.MajorMinor(parsed.Major(), parsed.Minor())
}
