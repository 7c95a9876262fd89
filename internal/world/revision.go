package world

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// RevisionOf returns the revision that a class carries, or nothing if there is no such class.
func (w *World) RevisionOf(class string) string {
	if object := w.Classes[class]; object != nil {
		return object.Annotations[v1alpha1.AnnotationRevision]
	}
	return ""
}

// OnRevision reports whether one of a group's classes has a revision of its pool. A fallback has revisions
// of its own, so its class counts if it differs from one on that revision only in the kind of machine.
func (w *World) OnRevision(group *Group, class, revision string) bool {
	if same := w.RevisionOf(class) == revision; same || group.Stored.Fallback == "" {
		return same
	}
	for other := range w.Classes {
		if w.RevisionOf(other) == revision {
			return maps.EqualFunc(w.inputsBesideKind(class), w.inputsBesideKind(other), slices.Equal)
		}
	}
	return false
}

// inputsBesideKind returns the fields that a class's revision is the hash of, without the two that a fallback sets.
func (w *World) inputsBesideKind(class string) (inputs map[string]json.RawMessage) {
	if object := w.Classes[class]; object != nil {
		_ = json.Unmarshal([]byte(object.Annotations[v1alpha1.AnnotationInputs]), &inputs) // Unreadable inputs equal no readable ones.
	}
	delete(inputs, "machineType")
	delete(inputs, "capacityType")
	return inputs
}
