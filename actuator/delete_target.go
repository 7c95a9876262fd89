package actuator

import (
	"github.com/furrow-dev/furrow/actuator/internal/mcm"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// targetView returns what the plan may know of the cluster that the nodes join.
func (p *pass) targetView() target.View {
	view := p.targets.View(p.key)
	// A deletion goes on without its Secrets, and must not wait for an answer that nobody was asked for.
	if p.worker.DeletionTimestamp != nil && p.worker.Spec.KubeconfigSecretRef != nil && p.sources.KubeconfigDigest == "" {
		view = target.View{Error: "there is no usable kubeconfig"}
	}
	allLeave := p.worker.DeletionTimestamp != nil || len(p.worker.Spec.Pools) == 0
	if !p.managed() || !allLeave || !world.Asks(p.worker.Annotations, v1alpha1.AnnotationForceDrain) {
		return view
	}
	// A person has given up the pods, and MCM cannot start. The decision stands once made, since MCM then runs.
	if p.installation.HasNoTarget() || view.Error != "" && !p.installation.Running() && len(p.machines()) > 0 {
		return target.View{Error: "it is taken to be gone for good", GivenUp: true}
	}
	return view
}

// digestForMCM identifies the kubeconfig that MCM is to run with. It is empty if there is no usable one.
func (p *pass) digestForMCM() string {
	if p.targetView().GivenUp {
		return mcm.NoTarget
	}
	return p.sources.KubeconfigDigest
}
