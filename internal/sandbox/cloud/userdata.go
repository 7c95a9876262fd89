package cloud

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

var (
	nodeLabelsFlag = regexp.MustCompile(`--node-labels=["']?([^\s"'\\]*)`)
	nodeTaintsFlag = regexp.MustCompile(`--register-with-taints=["']?([^\s"'\\]*)`)
)

// flagEntries returns the comma-separated entries of every use of a flag.
func flagEntries(flag *regexp.Regexp, userData []byte) []string {
	var entries []string
	for _, match := range flag.FindAllSubmatch(userData, -1) {
		entries = append(entries, splitList(string(match[1]))...)
	}
	return entries
}

// nodeLabels reads --node-labels. As with a real kubelet, an invalid label keeps the node from joining.
func nodeLabels(userData []byte) map[string]string {
	labels := map[string]string{}
	for _, entry := range flagEntries(nodeLabelsFlag, userData) {
		key, value, _ := strings.Cut(entry, "=")
		labels[key] = value
	}
	return labels
}

// nodeTaints reads --register-with-taints, whose entries are key=value:Effect or key:Effect.
func nodeTaints(userData []byte) []corev1.Taint {
	var taints []corev1.Taint
	for _, entry := range flagEntries(nodeTaintsFlag, userData) {
		pair, effect, _ := strings.Cut(entry, ":")
		key, value, _ := strings.Cut(pair, "=")
		taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	return taints
}
