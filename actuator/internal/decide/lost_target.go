package decide

import (
	"github.com/furrow-dev/furrow/actuator/internal/mcm"
	"github.com/furrow-dev/furrow/actuator/internal/secrets"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
)

// targetView returns what the plan may know of the cluster that the nodes join.
func (in Input) targetView(sources *secrets.Inspection) target.View {
	view := in.Target
	// A deletion goes on without its Secrets, and must not wait for an answer that nobody was asked for.
	if in.Deleting() && in.Worker.Spec.KubeconfigSecretRef != nil && sources.KubeconfigDigest == "" {
		view = target.View{Error: "there is no usable kubeconfig"}
	}
	allLeave := in.Deleting() || len(in.Worker.Spec.Pools) == 0
	if !in.Managed() || !allLeave || !world.Asks(in.Worker.Annotations, v1alpha1.AnnotationForceDrain) {
		return view
	}
	// A person has given up the pods, and MCM cannot start. The decision stands once made, since MCM then runs.
	if in.Installation.HasNoTarget() || view.Error != "" && !in.Installation.Running() && len(in.Machines()) > 0 {
		return target.View{Error: "it is taken to be gone for good", GivenUp: true}
	}
	return view
}

// digestForMCM identifies the kubeconfig that MCM is to run with. It is empty if there is no usable one.
func (in Input) digestForMCM(sources *secrets.Inspection) string {
	if in.targetView(sources).GivenUp {
		return mcm.NoTarget
	}
	return sources.MountedDigest
}
