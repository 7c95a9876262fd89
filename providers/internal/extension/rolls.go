package extension

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"
)

// ConfigInputs returns what a pool's providerConfig adds to its hash: from some minor version of Kubernetes 1 the chosen fields, and before it all.
func ConfigInputs(pool extensionsv1alpha1.WorkerPool, chosenSince uint, chosen []string) []string {
	if v, err := version.ParseGeneric(ptr.Deref(pool.KubernetesVersion, "")); err == nil && v.AtLeast(version.MajorMinor(1, chosenSince)) {
		return chosen
	}
	if pool.ProviderConfig == nil {
		return nil
	}
	return []string{wholeConfig(pool.ProviderConfig.Raw)}
}

// wholeConfig returns a providerConfig by value, without the virtual capacity, which reaches Nodes in place.
// It does not go through a backend's type, whose encoding a later release may change.
func wholeConfig(raw []byte) string {
	var config map[string]any
	_ = json.Unmarshal(raw, &config) // The strict reading has reported any error.
	if template, ok := config["nodeTemplate"].(map[string]any); ok {
		delete(template, "virtualCapacity")
		if capacity, _ := template["capacity"].(map[string]any); len(capacity) == 0 {
			delete(config, "nodeTemplate")
		}
	}
	encoded, _ := json.Marshal(config)
	return string(encoded)
}

// CapacityInputs returns what the node template in a providerConfig adds to a pool's hash.
func CapacityInputs(template *extensionsv1alpha1.NodeTemplate) (inputs []string) {
	if template != nil {
		for _, name := range slices.Sorted(maps.Keys(template.Capacity)) {
			inputs = append(inputs, fmt.Sprintf("%s=%d", name, new(template.Capacity[name]).Value()))
		}
	}
	return inputs
}

// Set returns the text of each value that is set.
func Set[T string | int64](values ...*T) (texts []string) {
	for _, value := range values {
		if value != nil {
			texts = append(texts, fmt.Sprint(*value))
		}
	}
	return texts
}

// VolumeInputs returns what the volumes add to a pool's hash, beyond the root
// volume's size and type. A data volume's name is not part of it.
func VolumeInputs(pool extensionsv1alpha1.WorkerPool) []string {
	var inputs []string
	if pool.Volume != nil && pool.Volume.Encrypted != nil {
		inputs = append(inputs, strconv.FormatBool(*pool.Volume.Encrypted))
	}
	for _, volume := range pool.DataVolumes {
		inputs = append(inputs, volume.Size)
		if volume.Type != nil {
			inputs = append(inputs, *volume.Type)
		}
		if volume.Encrypted != nil {
			inputs = append(inputs, strconv.FormatBool(*volume.Encrypted))
		}
	}
	return inputs
}
