// Package restore brings back MCM's objects from what gardenlet saves when a Shoot moves to another seed.
package restore

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
	"github.com/furrow-dev/furrow/internal/record"
)

const (
	// maxStateBytes is several times the size of the largest Worker's state.
	maxStateBytes = 128 << 20
	// annotationSetRevision is MCM's count of a MachineDeployment's templates. The current set has the highest.
	annotationSetRevision = "deployment.kubernetes.io/revision"
)

// State is what gardenlet has saved, by the names of the MachineDeployments.
type State map[string]Deployment

// Deployment is what gardenlet keeps of a MachineDeployment in a migration.
// The objects have no status and no owners, and the classes are lost.
type Deployment struct {
	Replicas    int32                  `json:"replicas"`
	MachineSets []machinev1.MachineSet `json:"machineSets"`
	Machines    []machinev1.Machine    `json:"machines"`
}

// Decode reads status.state, which is compressed JSON within JSON. A Shoot without machines has no state.
func Decode(raw *runtime.RawExtension) (State, error) {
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
		MachineDeployments State `json:"machineDeployments"`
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
func (s Deployment) current() *machinev1.MachineSet {
	revision := func(set machinev1.MachineSet) int {
		number, _ := strconv.Atoi(set.Annotations[annotationSetRevision]) // A set without one is the oldest.
		return number
	}
	return new(slices.MaxFunc(s.MachineSets, func(a, b machinev1.MachineSet) int { return cmp.Compare(revision(a), revision(b)) }))
}

// withoutLostReplicas empties a group that has no Machine. gardenlet does not save a Machine
// that lacks a VM, and the actuator refuses to adopt a group with replicas and no Machines.
// After the adoption, the actuator scales the group to its minimum again.
func (s Deployment) withoutLostReplicas() Deployment {
	if len(s.Machines) > 0 {
		return s
	}
	s.Replicas, s.MachineSets = 0, slices.Clone(s.MachineSets)
	for i := range s.MachineSets {
		s.MachineSets[i].Spec.Replicas = 0
	}
	return s
}

// Running returns what the saved Shoot ran.
func (s State) Running() translate.Running {
	running := translate.Running{Placements: translate.Placements{}}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if key, ours := record.KeyOfSet(s[name].current()); ours {
			running.Placements.Add(key, name)
		}
		// Only the current set has the record as it last was.
		running.Note(s[name].current(), &s[name].current().Spec.Template)
		running.NoteSets(s[name].MachineSets)
	}
	return running
}

func nodeLabel(set *machinev1.MachineSet, key string) string {
	return set.Spec.Template.Spec.NodeTemplateSpec.Labels[key]
}

// overtaken reports whether a set of the generic actuator is older than the pool's trigger, so that a roll is due.
func overtaken(set *machinev1.MachineSet, pool *v1alpha1.Pool) bool {
	const key = constants.LabelWorkerPoolGardenerNodeAgentSecretName
	return nodeLabel(set, key) != string(pool.Labels[key])
}
