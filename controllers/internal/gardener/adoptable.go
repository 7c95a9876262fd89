package gardener

import (
	"fmt"
	"maps"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/internal/gardener/translate"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/providers"
)

// adoption compares what runs with what the Worker asks for. It is pure.
type adoption struct {
	// wanted is the inner Worker, with its defaults.
	wanted  *v1alpha1.Worker
	backend providers.Backend
	classes []machinev1.MachineClass
	// rolling holds the names of the MachineDeployments that are in the middle of a roll.
	rolling map[string]bool
}

func (a adoption) classOf(deployment *machinev1.MachineDeployment) *machinev1.MachineClass {
	i := slices.IndexFunc(a.classes, func(class machinev1.MachineClass) bool { return class.Name == deployment.Spec.Template.Spec.Class.Name })
	if i < 0 {
		return nil
	}
	return &a.classes[i]
}

// leftByFurrow is true for a MachineDeployment of an inner Worker that was deleted. Its class says which revision it is on.
func (a adoption) leftByFurrow(deployment machinev1.MachineDeployment) bool {
	class := a.classOf(&deployment)
	return deployment.Labels[v1alpha1.LabelPool] != "" && class != nil && record.HasRevision(class)
}

// problems names each foreign MachineDeployment that differs from its pool, and each one that a pool lacks.
func (a adoption) problems(foreign, all []machinev1.MachineDeployment) (problems []string) {
	groups := translate.GroupsOf(a.wanted)
	for i := range foreign {
		if problem := a.problem(&foreign[i], groups[foreign[i].Name]); problem != "" {
			problems = append(problems, fmt.Sprintf("MachineDeployment %s %s", foreign[i].Name, problem))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if !slices.ContainsFunc(all, func(deployment machinev1.MachineDeployment) bool { return deployment.Name == name }) {
			problems = append(problems, fmt.Sprintf("MachineDeployment %s is missing", name))
		}
	}
	return problems
}

func (a adoption) problem(deployment *machinev1.MachineDeployment, g translate.Group) string {
	class := a.classOf(deployment)
	switch {
	case g.Pool == nil:
		return "belongs to no pool"
	case deployment.DeletionTimestamp != nil:
		return "is being deleted"
	case a.rolling[deployment.Name]:
		return "is in the middle of a roll"
	case class == nil:
		return "has no MachineClass"
	}
	described, err := g.Describe(a.backend, a.wanted)
	if err != nil {
		return "cannot be compared: " + err.Error()
	}
	if err := providers.CompareClass(a.backend, class.Name, class.ProviderSpec.Raw, described); err != nil {
		return "does not match its pool: " + err.Error()
	}
	return otherLabel(deployment, g.Pool)
}

// otherLabel finds a Node label that the pool has with another value. One of
// the labels names the node agent's Secret, and so shows a roll that is still due.
func otherLabel(deployment *machinev1.MachineDeployment, pool *v1alpha1.Pool) string {
	has := deployment.Spec.Template.Spec.NodeTemplateSpec.Labels
	for _, key := range slices.Sorted(maps.Keys(has)) {
		if value, ok := pool.Labels[key]; ok && string(value) != has[key] {
			return fmt.Sprintf("gives its Nodes the label %s=%s, and its pool the value %s", key, has[key], value)
		}
	}
	return ""
}
