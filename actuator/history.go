package actuator

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/history"
	"github.com/furrow-dev/furrow/actuator/internal/plan/classes"
	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Outcome is how a revision has fared.
type Outcome = revision.Outcome

// The outcomes that a reader of the history tells apart. docs/history.md explains all.
const (
	OutcomeInProgress = revision.InProgress
	OutcomeInPlace    = revision.InPlace
	OutcomeHalted     = revision.Halted
)

// HistoryEntry is one time for which a pool wanted one revision.
type HistoryEntry struct {
	Pool     string `json:"pool"`
	Number   int64  `json:"number"`
	Revision string `json:"revision"`
	// Began is zero for a revision that is older than the history, and Ended is when it got its outcome.
	Began   metav1.Time `json:"began,omitzero"`
	Ended   metav1.Time `json:"ended,omitzero"`
	Outcome Outcome     `json:"outcome"`
	// Manager is the field manager that made the changes.
	Manager string             `json:"manager,omitempty"`
	Changes []v1alpha1.Change  `json:"changes,omitempty"`
	Halt    *revision.Evidence `json:"halt,omitempty"`
	// Fields are all those that roll.
	Fields revision.Inputs `json:"fields"`
}

// History returns a Worker's history, by pool and then oldest first.
func History(ctx context.Context, reader client.Reader, worker *v1alpha1.Worker) ([]HistoryEntry, error) {
	stored, err := history.Read(ctx, reader, worker)
	entries := make([]HistoryEntry, len(stored))
	for i, e := range stored {
		entries[i] = HistoryEntry{
			Pool: e.Pool, Number: e.Number, Revision: e.Revision, Began: e.Began, Ended: e.Ended, Outcome: e.Outcome,
			Manager: e.Manager, Changes: e.Changes, Halt: e.Halt, Fields: e.Fields,
		}
	}
	return entries, err
}

// UndoTarget picks the entry that an undo of a pool goes back to: the one that a revision or a number
// names or, if none is named, the last that was fully in place and is not what the pool asks for now.
func UndoTarget(entries []HistoryEntry, pool *v1alpha1.Pool, named string) (HistoryEntry, error) {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e HistoryEntry) bool { return e.Pool != pool.Name || e.Outcome == revision.Unreadable })
	slices.Reverse(entries)
	if named != "" {
		for _, fits := range []func(HistoryEntry) bool{
			func(e HistoryEntry) bool { return e.Revision == named },
			func(e HistoryEntry) bool { return strconv.FormatInt(e.Number, 10) == named },
		} {
			if i := slices.IndexFunc(entries, fits); i >= 0 {
				return entries[i], nil
			}
		}
		return HistoryEntry{}, fmt.Errorf("the history of pool %s has no revision %q", pool.Name, named)
	}
	wanted := revision.Of(pool)
	wanted.NoExecute = classes.NoExecuteOf(pool)
	// A restart that has ended leaves nothing to undo: the same machines would only be replaced once more.
	restarted := wanted.Trigger == "" || len(entries) > 0 && entries[0].Outcome == OutcomeInPlace && entries[0].Fields.Trigger == wanted.Trigger
	for _, e := range entries {
		fields := e.Fields
		if restarted {
			fields.Trigger = wanted.Trigger
		}
		if e.Outcome == OutcomeInPlace && !fields.Equal(wanted) {
			return e, nil
		}
	}
	return HistoryEntry{}, fmt.Errorf("the history of pool %s has no other revision that was fully in place", pool.Name)
}

// Restore returns a pool with the entry's fields, and all others as they are.
func (e HistoryEntry) Restore(pool v1alpha1.Pool) v1alpha1.Pool {
	restored := e.Fields.Onto(*pool.DeepCopy())
	if !slices.Equal(classes.NoExecuteOf(&pool), e.Fields.NoExecute) {
		restored.Taints = slices.DeleteFunc(restored.Taints, func(taint v1alpha1.Taint) bool { return taint.Effect == corev1.TaintEffectNoExecute })
		restored.Taints = append(restored.Taints, e.Fields.NoExecute...)
	}
	return restored
}
