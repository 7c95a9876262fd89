package revision

import (
	"cmp"
	"slices"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// OtherChanges lists the fields that do not roll in which two pools differ.
func OtherChanges(from, to *v1alpha1.Pool) []v1alpha1.Change {
	return differences(settingsOf(from), settingsOf(to))
}

// WorkerChanges lists the fields outside the pools in which two specs differ.
func WorkerChanges(from, to v1alpha1.WorkerSpec) []v1alpha1.Change {
	from.Pools, to.Pools = nil, nil
	return differences(fieldsOf(decoded(from)), fieldsOf(decoded(to)))
}

// settingsOf sorts the lists whose order means nothing.
func settingsOf(pool *v1alpha1.Pool) fields {
	rest := Inputs{}.Onto(*pool.DeepCopy())
	slices.Sort(rest.Zones)
	slices.Sort(rest.NodeConditions)
	slices.Sort(rest.Rollout.After)
	slices.SortFunc(rest.Taints, func(a, b v1alpha1.Taint) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect))
	})
	return fieldsOf(decoded(rest))
}

func fieldsOf(object map[string]any) fields {
	out := fields{}
	for key, value := range object {
		out.add(key, value)
	}
	for path, value := range out {
		if value == "" {
			out[path] = `""` // A label with an empty value is not an absent one.
		}
	}
	return out
}
