package actuator

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/furrow-dev/furrow/actuator/internal/target"
)

// PreviewEviction says whether the budgets of a pod's namespace would block its node's drain, by the rules of the
// blocker DrainBlocked. The cause continues a sentence that begins with the pod's name.
func PreviewEviction(ctx context.Context, pod *corev1.Pod, budgets []policyv1.PodDisruptionBudget) (cause string, blocked bool) {
	obstacle := target.ForeseeObstacle(ctx, pod, budgets)
	return obstacle.Text, obstacle.Kind != target.NoObstacle
}
