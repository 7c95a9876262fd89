package target

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

// ForeseeObstacle says how the budgets of a pod's namespace would keep it on its node, were that drained now. It makes no request.
func ForeseeObstacle(ctx context.Context, pod *corev1.Pod, budgets []policyv1.PodDisruptionBudget) Obstacle {
	if !drained(pod) || finished(pod) || pod.DeletionTimestamp != nil {
		return Obstacle{}
	}
	var r reading
	r.budgets.values = map[string][]policyv1.PodDisruptionBudget{pod.Namespace: budgets}
	return r.budgetObstacle(ctx, pod)
}
