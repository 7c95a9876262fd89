package world

import (
	"iter"
	"maps"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
)

// Group is one MachineDeployment with its sets and machines.
type Group struct {
	MD     *machinev1.MachineDeployment
	Stored record.Group
	// Unreadable says why the MD's record could not be read. Stored is then unknown, not empty.
	Unreadable error
	// Sets are oldest first.
	Sets []*Set
	// Strays are machines whose set was not seen: it is gone, or newer than the list of sets.
	Strays []Machine
}

// NewGroup returns the group of an MD, without sets.
func NewGroup(md *machinev1.MachineDeployment) *Group {
	group := &Group{MD: md}
	group.Stored, group.Unreadable = record.Of(md)
	// The recorded key wins, so that a label edited by hand is put right and removes no pool.
	if group.Stored.Pool == "" {
		group.Stored.Key = record.KeyOf(md)
	}
	return group
}

func (g *Group) selector() *metav1.LabelSelector { return g.MD.Spec.Selector }

// Machines yields every machine, terminating ones included.
func (g *Group) Machines() iter.Seq[Machine] {
	return func(yield func(Machine) bool) {
		stop := func(machine Machine) bool { return !yield(machine) }
		if slices.ContainsFunc(g.Strays, stop) {
			return
		}
		for _, set := range g.Sets {
			if slices.ContainsFunc(set.Live, stop) || slices.ContainsFunc(set.Terminating, stop) {
				return
			}
		}
	}
}

// All yields every machine with its set. A stray's set is nil.
func (g *Group) All() iter.Seq2[*Set, Machine] {
	return func(yield func(*Set, Machine) bool) {
		for _, set := range g.Sets {
			stop := func(machine Machine) bool { return !yield(set, machine) }
			if slices.ContainsFunc(set.Live, stop) || slices.ContainsFunc(set.Terminating, stop) {
				return
			}
		}
		_ = slices.ContainsFunc(g.Strays, func(machine Machine) bool { return !yield(nil, machine) })
	}
}

// AnyMachine reports whether one of the machines fits.
func (g *Group) AnyMachine(fits func(Machine) bool) bool {
	for machine := range g.Machines() {
		if fits(machine) {
			return true
		}
	}
	return false
}

// Find returns a machine by its name, or nil.
func (g *Group) Find(name string) *Machine {
	for machine := range g.Machines() {
		if machine.Name == name {
			return new(machine)
		}
	}
	return nil
}

// ClassNames names the classes of the MD, its sets and its machines, and the one that it could go back to.
func (g *Group) ClassNames() []string {
	names := WithClasses(nil, g.MD.Spec.Template.Spec.Class.Name)
	for _, set := range g.Sets {
		names = WithClasses(names, set.Class())
	}
	for machine := range g.Machines() {
		names = WithClasses(names, machine.Class())
	}
	if roll := g.Stored.Roll; roll != nil {
		names = WithClasses(names, roll.Class)
	}
	return names
}

// WithClasses adds those of some names that a list lacks.
func WithClasses(names []string, more ...string) []string {
	for _, name := range more {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// With returns the group with what Furrow has seen of some machines' Nodes. The original stays as it is.
func (g *Group) With(sightings map[string]Sighting) *Group {
	if len(sightings) == 0 {
		return g
	}
	seen := *g
	seen.Sets, seen.Strays = nil, slices.Clone(g.Strays)
	for i := range seen.Strays {
		seen.Strays[i].Sighting = sightings[seen.Strays[i].Name]
	}
	for _, set := range g.Sets {
		copied := &Set{MachineSet: set.MachineSet, Terminating: set.Terminating, linked: set.linked}
		for _, machine := range set.Live {
			machine.Sighting = sightings[machine.Name]
			copied.add(machine)
		}
		seen.Sets = append(seen.Sets, copied)
	}
	return &seen
}

// Empty reports whether the group has no machine at all.
func (g *Group) Empty() bool { return !g.AnyMachine(func(Machine) bool { return true }) }

// SetFor returns the set that MCM takes as current for a template, or nil.
// Like MCM, it ignores the hash label, the node template and the timeouts.
func (g *Group) SetFor(template *machinev1.MachineTemplateSpec, class string) *Set {
	annotations := template.Annotations
	// Stepping hides the current set from MCM for a moment. To Furrow it stays the current one.
	if _, stepping := annotations[v1alpha1.AnnotationStepping]; stepping {
		annotations = maps.Clone(annotations)
		delete(annotations, v1alpha1.AnnotationStepping)
	}
	for _, set := range g.Sets {
		have := &set.Spec.Template
		if set.Class() == class && have.Spec.Class.APIGroup == template.Spec.Class.APIGroup &&
			maps.Equal(have.Annotations, annotations) && within(have.Labels, template.Labels) && within(template.Labels, have.Labels) {
			return set
		}
	}
	return nil
}

// Current returns the set of the MD's own template, or nil.
func (g *Group) Current() *Set {
	return g.SetFor(&g.MD.Spec.Template, g.MD.Spec.Template.Spec.Class.Name)
}

// Active returns the sets that want machines.
func (g *Group) Active() []*Set {
	return slices.DeleteFunc(slices.Clone(g.Sets), func(set *Set) bool { return set.Size() == 0 })
}

// Observed reports whether MCM has seen the MD's latest spec.
func (g *Group) Observed() bool { return g.MD.Status.ObservedGeneration >= g.MD.Generation }

// within reports whether all of some labels, but for MCM's hash, are among the others.
func within(some, others map[string]string) bool {
	for key, value := range some {
		if other, set := others[key]; (!set || other != value) && key != machinev1.DefaultMachineDeploymentUniqueLabelKey {
			return false
		}
	}
	return true
}

// Set is a MachineSet with its machines, oldest first. A nil Set is an empty one.
type Set struct {
	*machinev1.MachineSet
	Live, Terminating []Machine

	running int32
	linked  bool
}

func (s *Set) add(machine Machine) {
	if machine.Terminating() {
		s.Terminating = append(s.Terminating, machine)
		return
	}
	s.Live = append(s.Live, machine)
	if machine.Ready() {
		s.running++
	}
}

// Class returns the name of the set's class.
func (s *Set) Class() string { return s.Spec.Template.Spec.Class.Name }

// NodeTemplate returns what the set's Nodes get.
func (s *Set) NodeTemplate() machinev1.NodeTemplateSpec { return s.Spec.Template.Spec.NodeTemplateSpec }

// Size returns the number of machines that the set wants.
func (s *Set) Size() int32 {
	if s == nil || s.DeletionTimestamp != nil {
		return 0
	}
	return s.Spec.Replicas
}

// Members returns the machines that are not terminating.
func (s *Set) Members() []Machine {
	if s == nil {
		return nil
	}
	return s.Live
}

// Ready returns the number of running machines, less those that MCM is about to remove.
func (s *Set) Ready() int32 {
	if s == nil {
		return 0
	}
	return min(s.running, s.Size())
}

// AboutToGrow reports whether the set lacks machines, and nothing keeps MCM from creating them. A quota
// or a policy may have refused them, or it may wait for the driver to mark a deleted one as terminating.
func (s *Set) AboutToGrow() bool {
	refused := func(c machinev1.MachineSetCondition) bool {
		return c.Type == machinev1.MachineSetReplicaFailure && c.Status == machinev1.ConditionTrue
	}
	return Count(s.Live) < s.Size() && s.Labels[LabelFreeze] != "True" && s.Labels[LabelScaleUpDisabled] == "" &&
		!slices.ContainsFunc(s.Terminating, Machine.DeletionUnclaimed) && !slices.ContainsFunc(s.Status.Conditions, refused)
}

// Miscounted reports whether the set has machines that its status does not have yet.
func (s *Set) Miscounted() bool {
	return s.Status.ObservedGeneration > 0 && s.Status.Replicas < Count(s.Live)
}

// Count returns the length of a list of machines, which the API bounds far below the type's range.
func Count(machines []Machine) int32 { return int32(len(machines)) } //nolint:gosec // See above.
