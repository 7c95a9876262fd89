package target

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/internal/kube"
)

// protectionLife is how long a node that nothing protects is not read again, while other questions come every second.
const protectionLife = 4 * time.Second

// Protection says who asks for a node to stay. Of its pods, only the first that does is kept.
type Protection struct {
	// At is when this was read, and zero if it was not.
	At time.Time
	// By is zero if nobody asks.
	By Protector
}

// Protector is an object with a protecting annotation.
type Protector struct {
	// Kind is "pod", "node" or "machine".
	Kind, Namespace, Name string
	Key, Value            string
}

// ProtectorIn returns the first of some keys that protects. Any value but "false" does, so that a typing mistake costs no work.
func ProtectorIn(kind, namespace, name string, annotations map[string]string, keys []string) Protector {
	for _, key := range keys {
		if value, set := annotations[key]; set && !strings.EqualFold(value, "false") {
			return Protector{kind, namespace, name, key, kube.Clip(value, 64)}
		}
	}
	return Protector{}
}

// Found reports whether there is one.
func (p Protector) Found() bool { return p.Key != "" }

// Legible reports whether the value plainly says so.
func (p Protector) Legible() bool { return strings.EqualFold(p.Value, "true") }

func (p Protector) String() string {
	if p.Kind == "pod" {
		return fmt.Sprintf("pod %s/%s", p.Namespace, p.Name)
	}
	return p.Kind + " " + p.Name
}

// protection looks at a Node, which is nil if it is absent, and at all its pods.
func (r *reading) protection(node *corev1.Node, pods []corev1.Pod, keys []string) Protection {
	found := Protection{At: r.now}
	if node == nil {
		return found
	}
	found.By = ProtectorIn("node", "", node.Name, node.Annotations, keys)
	for i := 0; i < len(pods) && !found.By.Found(); i++ {
		if pod := &pods[i]; pod.DeletionTimestamp == nil && !finished(pod) {
			found.By = ProtectorIn("pod", pod.Namespace, pod.Name, pod.Annotations, keys)
		}
	}
	return found
}

// protectionsPerReading keeps a pool in which every node is protected from delaying the drains, and from loading the target.
const protectionsPerReading = 100

// takeTurns returns those of some nodes whose protection this reading looks at, the longest unread first. The others keep their last answer.
func (r *reading) takeTurns(names []string, answers map[string]Node) (due []string) {
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(r.before.Nodes[a].Protection.At.Compare(r.before.Nodes[b].Protection.At), cmp.Compare(a, b))
	})
	for _, name := range names {
		if known := r.before.Nodes[name]; len(due) < protectionsPerReading || known.Protection.At.IsZero() {
			due = append(due, name)
		} else {
			answers[name] = lasting(known, true)
		}
	}
	return due
}
