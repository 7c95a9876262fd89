package world

import (
	"cmp"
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

// KindOf returns the machine type and the capacity type that a class was made for.
func (w *World) KindOf(class string) (string, v1alpha1.CapacityType) {
	var kind v1alpha1.Fallback                   // It names the two fields as the inputs do.
	_ = json.Unmarshal(w.inputsOf(class), &kind) // A class with unreadable inputs has no machine type.
	return kind.MachineType, cmp.Or(kind.CapacityType, v1alpha1.CapacityOnDemand)
}

// inputsBesideKind returns a class's inputs without the two that a fallback sets.
func (w *World) inputsBesideKind(class string) (inputs map[string]json.RawMessage) {
	_ = json.Unmarshal(w.inputsOf(class), &inputs) // Unreadable inputs equal no readable ones.
	delete(inputs, "machineType")
	delete(inputs, "capacityType")
	return inputs
}

// inputsOf returns the fields that a class's revision is the hash of, as JSON.
func (w *World) inputsOf(class string) []byte {
	if object := w.Classes[class]; object != nil {
		return []byte(object.Annotations[v1alpha1.AnnotationInputs])
	}
	return nil
}
