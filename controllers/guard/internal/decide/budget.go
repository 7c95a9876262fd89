package decide

import (
	"fmt"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func (s Situation) budgetsOf(podLabels map[string]string) []*policyv1.PodDisruptionBudget {
	var found []*policyv1.PodDisruptionBudget
	for _, budget := range s.Budgets {
		if matches(budget.Spec.Selector, podLabels) {
			found = append(found, budget)
		}
	}
	return found
}

// neverEvict returns a budget that is shut at every scale. An extra pod would open it all the same.
func neverEvict(budgets []*policyv1.PodDisruptionBudget) *policyv1.PodDisruptionBudget {
	const whole = 100
	for _, budget := range budgets {
		if most := budget.Spec.MaxUnavailable; most != nil {
			if n, err := intstr.GetScaledValueFromIntOrPercent(most, whole, true); err == nil && n == 0 {
				return budget
			}
		}
		if least := budget.Spec.MinAvailable; least != nil && least.Type == intstr.String {
			if n, err := intstr.GetScaledValueFromIntOrPercent(least, whole, true); err == nil && n >= whole {
				return budget
			}
		}
	}
	return nil
}

func forbidsMessage(budget *policyv1.PodDisruptionBudget) string {
	return fmt.Sprintf("PodDisruptionBudget %s allows no eviction at all", budget.Name)
}

// open is the check that the API server makes before it evicts a Ready pod.
func open(budget *policyv1.PodDisruptionBudget) bool {
	return budget.Status.ObservedGeneration >= budget.Generation && budget.Status.DisruptionsAllowed > 0
}

// paid is true when the guard was interrupted between the debit and the pod's write.
func paid(budget *policyv1.PodDisruptionBudget, pod string) bool {
	_, ok := budget.Status.DisruptedPods[pod]
	return ok
}

// matches rules out most selectors before it parses them, which validates and is slow.
func matches(selector *metav1.LabelSelector, have map[string]string) bool {
	if selector == nil || !labels.ValidatedSetSelector(selector.MatchLabels).Matches(labels.Set(have)) {
		return false
	}
	return len(selector.MatchExpressions) == 0 || parse(selector).Matches(labels.Set(have))
}

// parse lets an invalid selector match nothing, as Kubernetes' own controllers do.
func parse(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}
