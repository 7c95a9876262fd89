package gardener

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

const (
	// maxStateBytes is several times what the most machines of a Worker take.
	maxStateBytes = 128 << 20
	// annotationSetRevision is MCM's count of a MachineDeployment's templates. The current set has the highest.
	annotationSetRevision = "deployment.kubernetes.io/revision"
)

// savedDeployment is what gardenlet keeps of a MachineDeployment in a migration.
// The objects have no status and no owners, and the classes are lost.
type savedDeployment struct {
	Replicas    int32                  `json:"replicas"`
	MachineSets []machinev1.MachineSet `json:"machineSets"`
	Machines    []machinev1.Machine    `json:"machines"`
}

// decodeState reads status.state, which is compressed JSON within JSON. A Shoot without machines has none.
func decodeState(raw *runtime.RawExtension) (map[string]savedDeployment, error) {
	if raw == nil || len(raw.Raw) == 0 {
		return nil, nil
	}
	var envelope struct {
		State []byte `json:"state"`
	}
	if err := json.Unmarshal(raw.Raw, &envelope); err != nil {
		return nil, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(envelope.State))
	if err != nil {
		return nil, fmt.Errorf("the field state: %w", err)
	}
	plain, err := io.ReadAll(io.LimitReader(unzipped, maxStateBytes+1))
	if err != nil {
		return nil, err
	}
	if len(plain) > maxStateBytes {
		return nil, fmt.Errorf("it holds more than %d MiB", maxStateBytes>>20)
	}
	var state struct {
		MachineDeployments map[string]savedDeployment `json:"machineDeployments"`
	}
	if err := json.Unmarshal(plain, &state); err != nil {
		return nil, err
	}
	for name, saved := range state.MachineDeployments {
		if len(saved.MachineSets) == 0 {
			return nil, fmt.Errorf("it has no MachineSet for %s", name)
		}
	}
	return state.MachineDeployments, nil
}

// current returns the set that had the MachineDeployment's template, and MCM's copy of its annotations.
func (s savedDeployment) current() machinev1.MachineSet {
	revision := func(set machinev1.MachineSet) int {
		number, _ := strconv.Atoi(set.Annotations[annotationSetRevision]) // A set without one is the oldest.
		return number
	}
	return slices.MaxFunc(s.MachineSets, func(a, b machinev1.MachineSet) int { return cmp.Compare(revision(a), revision(b)) })
}

// withoutLostReplicas empties a group that has no Machine. gardenlet saves none
// that lacks a VM, and the actuator would wait for them before it adopts. It
// scales the group to its minimum again.
func (s savedDeployment) withoutLostReplicas() savedDeployment {
	if len(s.Machines) > 0 {
		return s
	}
	s.Replicas, s.MachineSets = 0, slices.Clone(s.MachineSets)
	for i := range s.MachineSets {
		s.MachineSets[i].Spec.Replicas = 0
	}
	return s
}

// record is the part of Furrow's progress annotation that says what a set is.
type record struct {
	Pool  string `json:"pool"`
	Zone  string `json:"zone"`
	Class string `json:"class"`
}

// recordOf returns what Furrow noted on a set, unless that was about another class: the generic
// actuator keeps annotations, so after Furrow has handed a pool back they land on its new sets too.
func recordOf(set machinev1.MachineSet) (record, bool) {
	var r record
	err := json.Unmarshal([]byte(set.Annotations[v1alpha1.AnnotationProgress]), &r)
	return r, err == nil && r.Class == set.Spec.Template.Spec.Class.Name
}

// leaving marks a progress annotation, which may be empty, as that of a group
// that the spec has dropped. Without the mark, the actuator refuses to adopt one.
func leaving(progress string) string {
	fields := map[string]json.RawMessage{"leaving": json.RawMessage("{}")}
	_ = json.Unmarshal([]byte(progress), &fields) // Without a record, the mark stands alone.
	encoded, _ := json.Marshal(fields)
	return string(encoded)
}

// savedPlacements returns the pools and zones that Furrow's own MachineDeployments had.
func savedPlacements(state map[string]savedDeployment) placements {
	found := placements{}
	for name, saved := range state {
		if r, ok := recordOf(saved.current()); ok {
			found.add(r.Pool, r.Zone, name)
		}
	}
	return found
}

func nodeLabel(set machinev1.MachineSet, key string) string {
	return set.Spec.Template.Spec.NodeTemplateSpec.Labels[key]
}

// overtaken is true for a set of the generic actuator that was made before the pool's last roll was asked for.
func overtaken(set machinev1.MachineSet, pool *v1alpha1.Pool) bool {
	const key = constants.LabelWorkerPoolGardenerNodeAgentSecretName
	return nodeLabel(set, key) != string(pool.Labels[key])
}
