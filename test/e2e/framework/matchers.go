package framework

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onsi/gomega/gcustom"
	"github.com/onsi/gomega/types"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// MatchWorker makes a matcher that shows the Worker's status when it fails.
func MatchWorker(what string, match func(*v1alpha1.Worker) bool) types.GomegaMatcher {
	var status []byte
	return gcustom.MakeMatcher(func(w *v1alpha1.Worker) (_ bool, err error) {
		status, err = yaml.Marshal(w.Status)
		return match(w), err
	}).WithTemplate("Expected generation {{.Actual.Generation}} {{.To}} have {{call .Data}}", func() string {
		return fmt.Sprintf("%s. Its status:\n%s", what, status)
	})
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

// HaveCondition matches a Worker whose status is of its current generation, and has the condition with all
// those parts in its message. An empty reason matches any.
func HaveCondition(kind string, status metav1.ConditionStatus, reason string, parts ...string) types.GomegaMatcher {
	return MatchWorker(fmt.Sprintf("%s=%s %s %q", kind, status, reason, parts), func(w *v1alpha1.Worker) bool {
		c := meta.FindStatusCondition(w.Status.Conditions, kind)
		return w.Status.ObservedGeneration == w.Generation && c != nil && c.Status == status &&
			(reason == "" || c.Reason == reason) && containsAll(c.Message, parts)
	})
}

// HaveBlocker matches a Worker whose pool has a blocker with all those parts in its machine, message or remedy.
func HaveBlocker(pool string, reason v1alpha1.BlockerReason, parts ...string) types.GomegaMatcher {
	return MatchWorker(fmt.Sprintf("the blocker %s %q in pool %s", reason, parts, pool), func(w *v1alpha1.Worker) bool {
		return slices.ContainsFunc(PoolStatus(w, pool).Blockers, func(b v1alpha1.Blocker) bool {
			return b.Reason == reason && containsAll(b.Machine+" "+b.Message+" "+b.Remedy, parts)
		})
	})
}

// PoolStatus is empty for a pool that status does not list.
func PoolStatus(w *v1alpha1.Worker, name string) v1alpha1.PoolStatus {
	if i := slices.IndexFunc(w.Status.Pools, func(p v1alpha1.PoolStatus) bool { return p.Name == name }); i >= 0 {
		return w.Status.Pools[i]
	}
	return v1alpha1.PoolStatus{}
}
