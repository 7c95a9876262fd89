// Package takeover decides whether Furrow may take a Shoot's pools from a provider extension. The front door acts on its answers, and `furrow gardener preflight` prints them.
package takeover

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/gardener/translate"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers"
)

// AnnotationSettled holds the generation on which the generic actuator last
// succeeded. The door writes it before an error of its own hides that in the status.
const AnnotationSettled = "gardener.furrow.dev/settled"

// Unsettled is why machines are not adopted that may not be what the spec says.
const Unsettled = "the last operation did not succeed on the current generation of the Worker"

// Settled reports whether the last operation before the door's own has succeeded on the current generation.
func Settled(worker *extensionsv1alpha1.Worker) bool {
	status := worker.Status
	return worker.Annotations[AnnotationSettled] == strconv.FormatInt(worker.Generation, 10) ||
		status.LastOperation != nil && status.LastOperation.State == core.LastOperationStateSucceeded &&
			status.LastError == nil && status.ObservedGeneration == worker.Generation
}

// Problem is one cause for which the pools cannot be adopted.
type Problem struct {
	// Field is a path in Gardener's Worker.
	Field   string `json:"field"`
	Message string `json:"message"`
}

// Claim returns the generic actuator's MachineDeployments, labelled for the pools of the wanted inner Worker.
// It returns problems instead, unless every one of them can be adopted.
func Claim(worker *extensionsv1alpha1.Worker, wanted *v1alpha1.Worker, backend providers.Backend, objects world.Objects) (claimed []machinev1.MachineDeployment, _ []Problem) {
	a := adoption{wanted: translate.WithDefaults(wanted), backend: backend, classes: objects.Classes, rolling: map[string]bool{}}
	foreign := slices.DeleteFunc(slices.Clone(objects.Deployments), a.leftByFurrow)
	if len(foreign) == 0 {
		return nil, nil
	}
	if !Settled(worker) {
		return nil, []Problem{{"status.lastOperation", Unsettled}}
	}
	for _, group := range Groups(objects) {
		a.rolling[group.MD.Name] = Rolling(group)
	}
	if problems := a.problems(foreign, objects.Deployments); len(problems) > 0 {
		return nil, problems
	}
	groups := translate.GroupsOf(wanted)
	for i := range foreign {
		deployment := foreign[i].DeepCopy()
		// If Furrow ran this pool once and handed it back, its old record is about machines that are gone.
		record.Erase(&deployment.ObjectMeta)
		groups[deployment.Name].Key().Label(&deployment.ObjectMeta)
		claimed = append(claimed, *deployment)
	}
	return claimed, nil
}

// adoption compares what runs with what the Worker asks for.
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
func (a adoption) problems(foreign, all []machinev1.MachineDeployment) (problems []Problem) {
	groups := translate.GroupsOf(a.wanted)
	for i := range foreign {
		if problem := a.problem(&foreign[i], groups[foreign[i].Name]); problem != "" {
			problems = append(problems, Problem{a.pathOf(groups[foreign[i].Name]), fmt.Sprintf("MachineDeployment %s %s", foreign[i].Name, problem)})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if !slices.ContainsFunc(all, func(deployment machinev1.MachineDeployment) bool { return deployment.Name == name }) {
			problems = append(problems, Problem{a.pathOf(groups[name]), fmt.Sprintf("MachineDeployment %s is missing", name)})
		}
	}
	return problems
}

func (a adoption) pathOf(g translate.Group) string {
	if g.Pool == nil {
		return "spec.pools"
	}
	return fmt.Sprintf("spec.pools[%d]", slices.IndexFunc(a.wanted.Spec.Pools, func(pool v1alpha1.Pool) bool { return pool.Name == g.Pool.Name }))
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
