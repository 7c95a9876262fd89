// Package revision says which fields of a pool replace machines, and whether
// they have changed.
//
// The JSON of Inputs is stored on released objects. A field added here must be
// left out while unset or default, or an upgrade would roll every pool.
package revision

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// The defaults as they were released. They stay, whatever the schema's become.
const (
	defaultArchitecture = "amd64"
	defaultUserDataKey  = "userData"
)

// Inputs are a pool's fields that roll, in one spelling for each value.
type Inputs struct {
	MachineType       string                      `json:"machineType"`
	CapacityType      v1alpha1.CapacityType       `json:"capacityType,omitempty"`
	Architecture      string                      `json:"architecture,omitempty"`
	MachineImage      v1alpha1.MachineImage       `json:"machineImage"`
	KubernetesVersion string                      `json:"kubernetesVersion,omitempty"`
	Volume            v1alpha1.Volume             `json:"volume,omitzero"`
	DataVolumes       []v1alpha1.DataVolume       `json:"dataVolumes,omitempty"`
	ProviderConfig    json.RawMessage             `json:"providerConfig,omitempty"`
	UserDataSecretRef *v1alpha1.UserDataReference `json:"userDataSecretRef,omitempty"`
	Trigger           string                      `json:"trigger,omitempty"`
	// NoExecute lists the taints that came by a roll, since in place they would evict every pod at once.
	// One that a pool has had from its first machine on is not listed.
	NoExecute []v1alpha1.Taint `json:"noExecute,omitempty"`
}

// Of returns the inputs of a pool.
func Of(pool *v1alpha1.Pool) Inputs {
	inputs := Inputs{
		Architecture:      unless(pool.Architecture, defaultArchitecture),
		MachineImage:      pool.MachineImage,
		KubernetesVersion: strings.TrimPrefix(pool.KubernetesVersion, "v"),
		ProviderConfig:    canonicalJSON(pool.ProviderConfig),
		Trigger:           pool.Rollout.Trigger,
	}.As(pool.MachineType, pool.CapacityType)
	if pool.Volume != nil {
		inputs.Volume = canonicalVolume(*pool.Volume)
	}
	for _, volume := range pool.DataVolumes {
		inputs.DataVolumes = append(inputs.DataVolumes, v1alpha1.DataVolume{Name: volume.Name, Volume: canonicalVolume(volume.Volume)})
	}
	slices.SortFunc(inputs.DataVolumes, func(a, b v1alpha1.DataVolume) int { return cmp.Compare(a.Name, b.Name) })
	if ref := pool.UserDataSecretRef; ref != nil {
		inputs.UserDataSecretRef = &v1alpha1.UserDataReference{Name: ref.Name, Key: unless(ref.Key, defaultUserDataKey)}
	}
	return inputs
}

// Revision is a short name for the inputs. Decisions to roll compare the inputs themselves.
func (in Inputs) Revision() string { return hash(string(in.encode())) }

// VM is a short name for the machines that the inputs describe, whatever has triggered their roll.
func (in Inputs) VM() string {
	in.Trigger, in.NoExecute = "", nil
	return in.Revision()
}

// Software returns the part of the inputs that a RolloutSequence tries stage by stage.
func (in Inputs) Software() v1alpha1.Software {
	return v1alpha1.SoftwareOf(in.MachineImage, in.KubernetesVersion)
}

// Equal reports whether both are the same revision.
func (in Inputs) Equal(other Inputs) bool {
	return in.SameVM(other) && slices.Equal(in.NoExecute, other.NoExecute)
}

// SameVM reports whether both describe the same machines, whatever taints their Nodes have.
func (in Inputs) SameVM(other Inputs) bool {
	return in.MachineType == other.MachineType && in.CapacityType == other.CapacityType && in.Architecture == other.Architecture &&
		in.MachineImage == other.MachineImage && in.KubernetesVersion == other.KubernetesVersion && in.Trigger == other.Trigger &&
		ptr.Equal(in.UserDataSecretRef, other.UserDataSecretRef) && bytes.Equal(in.ProviderConfig, other.ProviderConfig) &&
		sameVolume(in.Volume, other.Volume) && slices.EqualFunc(in.DataVolumes, other.DataVolumes, func(a, b v1alpha1.DataVolume) bool {
		return a.Name == b.Name && sameVolume(a.Volume, b.Volume)
	})
}

func sameVolume(a, b v1alpha1.Volume) bool {
	return a.Type == b.Type && ptr.Equal(a.Encrypted, b.Encrypted) && (a.Size == b.Size || a.Size != nil && b.Size != nil && a.Size.Equal(*b.Size))
}

// Satisfies reports whether machines made from these inputs may stay when
// wanted is asked for. No trigger asks for nothing, so clearing one rolls nothing.
func (in Inputs) Satisfies(wanted Inputs, mode v1alpha1.RolloutMode) bool {
	wanted.Trigger = cmp.Or(wanted.Trigger, in.Trigger)
	if mode == v1alpha1.RolloutOnTrigger {
		return in.Trigger == wanted.Trigger
	}
	return in.SameVM(wanted)
}

// As returns the inputs with another kind of machine.
func (in Inputs) As(machineType string, capacity v1alpha1.CapacityType) Inputs {
	in.MachineType, in.CapacityType = machineType, unless(capacity, v1alpha1.CapacityOnDemand)
	return in
}

// Capacity returns the capacity type, with its default.
func (in Inputs) Capacity() v1alpha1.CapacityType {
	return cmp.Or(in.CapacityType, v1alpha1.CapacityOnDemand)
}

// UserData returns the user data's Secret with its default key, or the zero value if there is none.
func (in Inputs) UserData() v1alpha1.UserDataReference {
	if in.UserDataSecretRef == nil {
		return v1alpha1.UserDataReference{}
	}
	return v1alpha1.UserDataReference{Name: in.UserDataSecretRef.Name, Key: cmp.Or(in.UserDataSecretRef.Key, defaultUserDataKey)}
}

// Onto returns the pool as it was, or would be, with these inputs.
func (in Inputs) Onto(pool v1alpha1.Pool) v1alpha1.Pool {
	pool.MachineType, pool.CapacityType = in.MachineType, in.Capacity()
	pool.Architecture = cmp.Or(in.Architecture, defaultArchitecture)
	pool.MachineImage, pool.KubernetesVersion = in.MachineImage, in.KubernetesVersion
	pool.DataVolumes, pool.Rollout.Trigger = in.DataVolumes, in.Trigger
	pool.Volume, pool.ProviderConfig, pool.UserDataSecretRef = nil, nil, nil
	if in.Volume != (v1alpha1.Volume{}) {
		pool.Volume = &in.Volume
	}
	if in.ProviderConfig != nil {
		pool.ProviderConfig = &runtime.RawExtension{Raw: in.ProviderConfig}
	}
	if in.UserDataSecretRef != nil {
		pool.UserDataSecretRef = new(in.UserData())
	}
	return pool
}

func (in Inputs) encode() []byte {
	encoded, _ := json.Marshal(in) // Its only raw JSON has been decoded before.
	return encoded
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])[:5]
}

func unless[T comparable](value, standard T) T {
	if value == standard {
		var zero T
		return zero
	}
	return value
}

func canonicalVolume(volume v1alpha1.Volume) v1alpha1.Volume {
	if volume.Size != nil {
		format := resource.DecimalSI
		if volume.Size.Value()%(1<<20) == 0 {
			format = resource.BinarySI
		}
		volume.Size = resource.NewQuantity(volume.Size.Value(), format)
	}
	return volume
}

// canonicalJSON sorts keys and drops spacing and nulls, which a merge patch drops too.
func canonicalJSON(raw *runtime.RawExtension) json.RawMessage {
	var object map[string]any
	if raw == nil || utiljson.Unmarshal(raw.Raw, &object) != nil {
		return nil
	}
	if dropNulls(object); len(object) == 0 {
		return nil
	}
	encoded, _ := json.Marshal(object)
	return encoded
}

func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			if item == nil {
				delete(value, key)
			}
			dropNulls(item)
		}
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	}
}
