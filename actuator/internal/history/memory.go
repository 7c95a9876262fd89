package history

import (
	"slices"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/plan"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Memory is what a manager knows of a Worker's stored history. It spares the manager a cache
// of every entry, and a settled Worker any request. The zero value knows nothing.
type Memory struct {
	// Failures counts the reads and writes that have failed in a row, and RetryAt is when the next may be tried.
	Failures int
	RetryAt  time.Time

	limit  int
	newest map[string]newest
}

// newest is a pool's last entry, without its fields.
type newest struct {
	revision string
	taints   []v1alpha1.Taint
	course   Course
}

func (m Memory) remember(pool *plan.Pool, course Course) {
	m.newest[pool.Status.Name] = newest{pool.Status.Revision, pool.Progress.Fields.NoExecute, course}
}

// Covers reports whether the stored history is known to be up to the present.
func (m Memory) Covers(present Present) bool {
	if m.newest == nil || m.limit != present.limit() || len(m.newest) != len(present.Worker.Spec.Pools) {
		return false
	}
	return !slices.ContainsFunc(present.Pools, func(pool plan.Pool) bool {
		last := m.newest[pool.Status.Name]
		return pool.Progress != nil && (last.revision != pool.Status.Revision || !slices.Equal(last.taints, pool.Progress.Fields.NoExecute) ||
			last.course.following(pool.Progress, present.Now) != last.course)
	})
}
