package cloud

import (
	"path"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// UserDataKey is the key of the user data in a Secret.
const UserDataKey = "userData"

// UserDataSecret returns the Secret that holds a VM's user data. Its name differs for each VM that a Machine has had.
func (vm *VM) UserDataSecret(userData []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: vm.Name + "." + path.Base(vm.ProviderID)},
		Data:       map[string][]byte{UserDataKey: userData},
	}
}

var (
	nodeLabelsFlag = regexp.MustCompile(`--node-labels=["']?([^\s"'\\]*)`)
	joinSecretFlag = regexp.MustCompile(`--join-with-secret=["']?([^\s"'\\]*)`)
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
