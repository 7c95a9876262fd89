package decide

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// startLinger takes the pod out of its Services. That is the real disruption, so it is paid for from
// the budget as an eviction would be.
func (s Situation) startLinger(hold Hold, linger time.Duration, drop map[string]string, budgets []*policyv1.PodDisruptionBudget) Decision {
	var debit *policyv1.PodDisruptionBudget
	if len(budgets) > 0 && !paid(budgets[0], s.Pod.Name) {
		debit = budgets[0]
		if !open(debit) {
			if !s.Asked && s.Now.Sub(hold.Asked) >= abandonedAfter {
				return Refused()
			}
			return advance(hold, Replaced, Decision{Refuse: true, Reason: WaitingForBudget,
				Message: fmt.Sprintf("Waiting until PodDisruptionBudget %s lets the pod leave its Services", debit.Name)})
		}
	}
	hold.Until, hold.Labels = s.Now.Add(linger), drop
	d := advance(hold, Lingering, s.lingering(hold))
	d.Debit = debit
	return d
}

// linger ignores the pod's readiness, which a load balancer's readiness gate may take away.
func (s Situation) linger(hold Hold) Decision {
	if s.Now.Before(s.inTime(hold.Until)) && nodeReady(s.Node) && !finished(s.Pod) {
		return s.lingering(hold)
	}
	return s.letGo(hold, Decision{Reason: LingerOver}, true)
}

func (s Situation) lingering(hold Hold) Decision {
	return Decision{Refuse: true, Reason: LingeringPod,
		Message: "The pod has left its Services and keeps running until " + stamp(s.inTime(hold.Until))}
}

// namedSelector is a selector with the object that it belongs to.
type namedSelector struct {
	owner string
	labels.Selector
}

func (s Situation) serviceSelectors() []namedSelector {
	var found []namedSelector
	for _, service := range s.Services {
		selector := labels.ValidatedSetSelector(service.Spec.Selector)
		if len(selector) > 0 && selector.Matches(labels.Set(s.Pod.Labels)) {
			found = append(found, namedSelector{"Service " + service.Name, selector})
		}
	}
	slices.SortFunc(found, func(a, b namedSelector) int { return strings.Compare(a.owner, b.owner) })
	return found
}

// labelsToDrop picks labels without which the pod is in no Service, and in no budget, which would
// count it as serving. It never picks one that a NetworkPolicy depends on: that would open the pod
// up or cut it off.
func (s Situation) labelsToDrop() (map[string]string, error) {
	toLeave := s.serviceSelectors()
	for _, budget := range s.budgetsOf(s.Pod.Labels) {
		toLeave = append(toLeave, namedSelector{"PodDisruptionBudget " + budget.Name, parse(budget.Spec.Selector)})
	}
	policies := s.policySelectors()
	left, drop := labels.Set(maps.Clone(s.Pod.Labels)), map[string]string{}
	for _, selector := range toLeave {
		if !selector.Matches(left) {
			continue
		}
		key, err := wayOut(selector, left, policies)
		if err != nil {
			return nil, err
		}
		drop[key] = left[key]
		delete(left, key)
	}
	if budgets := s.budgetsOf(left); len(budgets) > 0 {
		return nil, fmt.Errorf("the pod cannot linger, because PodDisruptionBudget %s would count it as serving", budgets[0].Name)
	}
	return drop, nil
}

// wayOut returns a label without which the selector stops matching and every policy stays as it is.
func wayOut(selector namedSelector, have labels.Set, policies []namedSelector) (string, error) {
	err := fmt.Errorf("the pod cannot linger, because %s would count it as serving", selector.owner)
	for _, key := range slices.Sorted(maps.Keys(have)) {
		without := maps.Clone(have)
		delete(without, key)
		if selector.Matches(without) {
			continue
		}
		changed := slices.IndexFunc(policies, func(p namedSelector) bool { return p.Matches(have) != p.Matches(without) })
		if changed < 0 {
			return key, nil
		}
		err = fmt.Errorf("the pod cannot linger, because leaving %s would change %s for it. Add a label to that selector that no policy uses",
			selector.owner, policies[changed].owner)
	}
	return "", err
}

// policySelectors returns every pod selector of a NetworkPolicy that applies in the pod's namespace.
func (s Situation) policySelectors() []namedSelector {
	var found []namedSelector
	for _, policy := range s.Policies {
		add := func(selector *metav1.LabelSelector) {
			found = append(found, namedSelector{"NetworkPolicy " + policy.Namespace + "/" + policy.Name, parse(selector)})
		}
		local := policy.Namespace == s.Pod.Namespace
		if local {
			add(&policy.Spec.PodSelector)
		}
		for _, peer := range peersOf(policy) {
			applies := local
			if peer.NamespaceSelector != nil {
				applies = s.Namespace == nil || matches(peer.NamespaceSelector, s.Namespace.Labels)
			}
			if applies && peer.PodSelector != nil {
				add(peer.PodSelector)
			}
		}
	}
	return found
}

func peersOf(policy *networkingv1.NetworkPolicy) []networkingv1.NetworkPolicyPeer {
	var peers []networkingv1.NetworkPolicyPeer
	for _, rule := range policy.Spec.Ingress {
		peers = append(peers, rule.From...)
	}
	for _, rule := range policy.Spec.Egress {
		peers = append(peers, rule.To...)
	}
	return peers
}
