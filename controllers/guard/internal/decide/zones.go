package decide

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// ZoneRules returns the pod's required anti-affinity by zone. One by node cannot matter, since a held pod's node is cordoned.
func ZoneRules(pod *corev1.Pod) (rules []corev1.PodAffinityTerm) {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return nil
	}
	for _, rule := range pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		if rule.TopologyKey == corev1.LabelTopologyZone && len(rule.Namespaces) == 0 && rule.NamespaceSelector == nil {
			rules = append(rules, rule)
		}
	}
	return rules
}

// OpenZones returns the zones in which one of these nodes takes pods.
func OpenZones(nodes []*corev1.Node) sets.Set[string] {
	zones := sets.New[string]()
	for _, node := range nodes {
		if zone := zoneOf(node); zone != "" && nodeReady(node) && !Cordoned(node) {
			zones.Insert(zone)
		}
	}
	return zones
}

func zoneOf(node *corev1.Node) string {
	if node == nil {
		return ""
	}
	return node.Labels[corev1.LabelTopologyZone]
}

// blocksOwnReplacement reports whether the held pod is all that keeps its replacement from a node: they may not share
// a zone, its own zone has another node, and every other zone has a replica.
func (s Situation) blocksOwnReplacement(peers headcount) bool {
	if !strings.Contains(peers.unplacedWhy, "anti-affinity") || !s.OpenZones.Has(zoneOf(s.Node)) {
		return false
	}
	repels := func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(ZoneRules(s.Pod), func(rule corev1.PodAffinityTerm) bool { return matches(rule.LabelSelector, pod.Labels) })
	}
	free, waiting := s.OpenZones.Clone().Delete(zoneOf(s.Node)), false
	for _, peer := range s.Peers {
		if peer.Pod.DeletionTimestamp == nil && !finished(peer.Pod) && !Marked(peer.Pod) && repels(peer.Pod) {
			free.Delete(zoneOf(peer.Node))
			waiting = waiting || peer.Pod.Spec.NodeName == ""
		}
	}
	return waiting && free.Len() == 0
}
