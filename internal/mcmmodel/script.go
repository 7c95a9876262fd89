package mcmmodel

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Step is one edit of an MD, after which MCM is left to come to rest. The
// scripts are played on the real MCM to record a trace, and on the model to check it.
type Step struct {
	// Class is "a", "b" or "bad", whose machines never join.
	Class                        string
	Replicas, Surge, Unavailable int32
	Paused                       bool
	// Seed creates the template's set with one machine, as Furrow does for a canary.
	Seed bool
}

// Scripts cover each behaviour of MCM that the planner relies on, by the name of the MD.
var Scripts = map[string][]Step{
	"surge":        {{Class: "a", Replicas: 2, Surge: 1}, {Class: "b", Replicas: 2, Surge: 1}},
	"delete-first": {{Class: "a", Replicas: 2, Unavailable: 1}, {Class: "b", Replicas: 2, Unavailable: 1}},
	"all-at-once":  {{Class: "a", Replicas: 1, Unavailable: 1}, {Class: "b", Replicas: 1, Unavailable: 1}},
	"go-back":      {{Class: "a", Replicas: 2, Surge: 1}, {Class: "bad", Replicas: 2, Surge: 1}, {Class: "a", Replicas: 2, Surge: 1}},
	"saturate":     {{Class: "a", Replicas: 1, Surge: 1}, {Class: "b", Replicas: 1, Surge: 1, Paused: true, Seed: true}},
	"canary": {
		{Class: "a", Replicas: 3, Surge: 1},
		{Class: "b", Replicas: 3, Surge: 1, Paused: true, Seed: true},
		{Class: "b", Replicas: 3, Unavailable: 1, Paused: true},
		{Class: "a", Replicas: 4, Unavailable: 1, Paused: true},
		{Class: "a", Replicas: 3, Unavailable: 1, Paused: true},
	},
}

// Apply makes the step's edit to an MD, which needs only its name.
func (s Step) Apply(md *machinev1.MachineDeployment) {
	labels := map[string]string{"name": md.Name}
	md.Spec.Selector, md.Spec.Template.Labels = &metav1.LabelSelector{MatchLabels: labels}, labels
	md.Spec.Template.Spec.Class = machinev1.ClassSpec{Kind: "MachineClass", Name: s.Class}
	md.Spec.Replicas, md.Spec.Paused, md.Spec.RevisionHistoryLimit = s.Replicas, s.Paused, new(int32(0))
	md.Spec.Strategy = machinev1.MachineDeploymentStrategy{
		Type: machinev1.RollingUpdateMachineDeploymentStrategyType,
		RollingUpdate: &machinev1.RollingUpdateMachineDeployment{UpdateConfiguration: machinev1.UpdateConfiguration{
			MaxSurge: new(intstr.FromInt32(s.Surge)), MaxUnavailable: new(intstr.FromInt32(s.Unavailable)),
		}},
	}
}

// SeedSet returns the set that a step with Seed creates.
func SeedSet(md *machinev1.MachineDeployment) *machinev1.MachineSet {
	template := md.Spec.Template.DeepCopy()
	template.Labels[machinev1.DefaultMachineDeploymentUniqueLabelKey] = "seed"
	return &machinev1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: md.Namespace, Name: md.Name + "-seed", Labels: template.Labels,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(md, machinev1.SchemeGroupVersion.WithKind("MachineDeployment"))},
		},
		Spec: machinev1.MachineSetSpec{Replicas: 1, Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: *template},
	}
}

// Trace is the states that one MD's machines went through, such as "a=2 b=1 leaving=1".
type Trace []string

// Note adds the state of an MD's machines, if it is new.
func (t *Trace) Note(md string, machines []machinev1.Machine) {
	counts := map[string]int{}
	for _, machine := range machines {
		switch {
		case machine.Labels["name"] != md:
		case machine.DeletionTimestamp != nil:
			counts["leaving"]++
		default:
			counts[machine.Spec.Class.Name]++
		}
	}
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s=%d", key, counts[key]))
	}
	if state := strings.Join(parts, " "); len(*t) == 0 || (*t)[len(*t)-1] != state {
		*t = append(*t, state)
	}
}
