package notices

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

// Whatever taints a Node has, each notice is of a known kind, and is due no later than its warning from now.
func FuzzTaints(f *testing.F) {
	for _, taint := range defaultTaints {
		f.Add(fmt.Appendf(nil, `[{"key": "other"}, {"key": %q, "effect": "NoSchedule", "timeAdded": "2026-03-01T09:59:00Z"}]`, taint.Key))
		f.Add(fmt.Appendf(nil, `[{"key": %q, "timeAdded": "9999-12-31T23:59:59Z"}]`, taint.Key))
	}
	watcher, now := &taintWatcher{meanings: Options{}.taintsByKey()}, time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, taints []byte) {
		var node corev1.Node
		if json.Unmarshal(taints, &node.Spec.Taints) != nil {
			return // The API server would not have stored them.
		}
		g := NewWithT(t)
		trimmed, err := watcher.trim(&node)
		g.Expect(err).NotTo(HaveOccurred())
		for _, taint := range trimmed.(*corev1.Node).Spec.Taints {
			notice := watcher.noticeOf(taint, now)
			g.Expect(annotations).To(HaveKey(notice.Kind))
			g.Expect(notice.Time).To(BeTemporally("<=", now.Add(defaultWarning)))
		}
	})
}
