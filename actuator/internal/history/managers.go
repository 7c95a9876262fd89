package history

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// managerOf names the field manager that has made a pool's changes: the last to write among those that own a changed
// field. Nobody owns a field that was removed, so failing that it is the last among those that own any of the pool.
func managerOf(worker *v1alpha1.Worker, pool string, changes []v1alpha1.Change) (manager string) {
	var ownsChange bool
	var latest time.Time
	if len(changes) == 0 {
		changes = []v1alpha1.Change{{Field: "machineImage"}}
	}
	for _, entry := range worker.ManagedFields {
		owned := ownedOf(entry, pool)
		if owned.Empty() || entry.Time == nil {
			continue
		}
		owns := ownsAny(owned, changes)
		if owns && !ownsChange || owns == ownsChange && !entry.Time.Time.Before(latest) {
			manager, ownsChange, latest = entry.Manager, owns, entry.Time.Time
		}
	}
	return manager
}

// ownsAny compares a list by its name alone, since a change and a managed field spell its entries differently.
func ownsAny(owned *fieldpath.Set, changes []v1alpha1.Change) (owns bool) {
	owned.Leaves().Iterate(func(path fieldpath.Path) {
		have, _, _ := strings.Cut(strings.TrimPrefix(path.String(), "."), "[")
		for _, change := range changes {
			changed, _, _ := strings.Cut(change.Field, "[")
			// Whoever has written an empty rollout owns no trigger.
			owns = owns || strings.HasPrefix(have+".", changed+".") || strings.HasPrefix(changed, have+".") && have != "rollout"
		}
	})
	return owns
}

// ownedOf returns the fields of one pool that a manager owns, by their path within the pool.
func ownedOf(entry metav1.ManagedFieldsEntry, pool string) *fieldpath.Set {
	owned := &fieldpath.Set{}
	if entry.FieldsV1 == nil || owned.FromJSON(entry.FieldsV1.GetRawReader()) != nil {
		return &fieldpath.Set{}
	}
	for _, step := range fieldpath.MakePathOrDie("spec", "pools", fieldpath.KeyByFields("name", pool)) {
		owned = owned.WithPrefix(step)
	}
	return owned
}
