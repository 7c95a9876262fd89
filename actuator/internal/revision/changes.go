package revision

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Changes lists the fields in which two revisions differ, by their path in a pool.
func Changes(from, to Inputs) []v1alpha1.Change {
	to.Trigger = cmp.Or(to.Trigger, from.Trigger)
	return differences(from.fields(), to.fields())
}

func differences(before, after fields) []v1alpha1.Change {
	paths := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.Sort(paths)
	var changes []v1alpha1.Change
	for _, path := range slices.Compact(paths) {
		if before[path] != after[path] {
			changes = append(changes, v1alpha1.Change{Field: path, From: before[path], To: after[path]})
		}
	}
	return changes
}

// fields maps each path to its value as a person would write it.
type fields map[string]string

func (in Inputs) fields() fields {
	out := fields{"rollout.trigger": in.Trigger}
	for _, volume := range in.DataVolumes {
		out.add("dataVolumes["+volume.Name+"]", decoded(volume.Volume))
	}
	for _, taint := range in.NoExecute {
		out["taints["+taint.Key+"]"] = string(taint.Value) + ":" + string(taint.Effect)
	}
	in.Trigger, in.DataVolumes, in.NoExecute = "", nil, nil
	in.CapacityType, in.Architecture = in.Capacity(), cmp.Or(in.Architecture, defaultArchitecture)
	if in.UserDataSecretRef != nil {
		in.UserDataSecretRef = new(in.UserData())
	}
	for key, value := range decoded(in) {
		out.add(key, value)
	}
	return out
}

func (f fields) add(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		if len(value) == 0 {
			f[path] = "{}"
		}
		for key, item := range value {
			f.add(path+"."+key, item)
		}
	case []any:
		encoded, _ := json.Marshal(value)
		f[path] = string(encoded)
	default:
		f[path] = fmt.Sprint(value)
	}
}

func decoded[T Inputs | v1alpha1.Volume | v1alpha1.Pool | v1alpha1.WorkerSpec](value T) (object map[string]any) {
	encoded, _ := json.Marshal(value)
	_ = utiljson.Unmarshal(encoded, &object) // What has just been encoded decodes.
	return object
}
