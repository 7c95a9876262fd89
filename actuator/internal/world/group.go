package world

import (
	"iter"
	"maps"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Key identifies a group within a Worker.
type Key struct {
	Pool     string `json:"pool"`
	Zone     string `json:"zone,omitempty"`
	Fallback string `json:"fallback,omitempty"`
}

// KeyOf reads the key from an object's labels.
func KeyOf(object metav1.Object) Key {
	labels := object.GetLabels()
	return Key{Pool: labels[v1alpha1.LabelPool], Zone: labels[v1alpha1.LabelZone], Fallback: labels[v1alpha1.LabelFallback]}
}

// Label writes the key into an object's labels.
func (k Key) Label(meta *metav1.ObjectMeta) {
	metav1.SetMetaDataLabel(meta, v1alpha1.LabelPool, k.Pool)
	metav1.SetMetaDataLabel(meta, v1alpha1.LabelZone, k.Zone)
	delete(meta.Labels, v1alpha1.LabelFallback)
	if k.Fallback != "" {
		meta.Labels[v1alpha1.LabelFallback] = k.Fallback
	}
}

// Group is one MachineDeployment with its sets and machines.
type Group struct {
	MD       *machinev1.MachineDeployment
	Progress Progress
	// Unreadable says why the MD's record could not be read. Progress is then unknown, not empty.
	Unreadable error
	// Sets are oldest first.
	Sets []*Set
	// Strays are machines whose set was not seen: it is gone, or newer than the list of sets.
	Strays []Machine
}

// NewGroup returns the group of an MD, without sets.
func NewGroup(md *machinev1.MachineDeployment) *Group {
	group := &Group{MD: md}
	group.Progress, group.Unreadable = ProgressOf(md)
	// The recorded key wins, so that a label edited by hand is put right and removes no pool.
	if group.Progress.Pool == "" {
		group.Progress.Key = KeyOf(md)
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

// WithBarred returns a copy of the group in which the named machines are not in service, each for its reason.
func (g *Group) WithBarred(reasons map[string]string) *Group {
	barred := *g
	barred.Sets = nil
	for _, set := range g.Sets {
		copied := &Set{MachineSet: set.MachineSet, Terminating: set.Terminating, linked: set.linked}
		for _, machine := range set.Live {
			machine.Barred = reasons[machine.Name]
			copied.add(machine)
		}
		barred.Sets = append(barred.Sets, copied)
	}
	return &barred
}

// Empty reports whether the group has no machine at all.
func (g *Group) Empty() bool {
	for range g.Machines() {
		return false
	}
	return true
}

// SetFor returns the set that MCM takes as current for a template, or nil.
// Like MCM, it ignores the hash label, the node template and the timeouts.
func (g *Group) SetFor(template *machinev1.MachineTemplateSpec, class string) *Set {
	for _, set := range g.Sets {
		have := &set.Spec.Template
		if set.Class() == class && have.Spec.Class.APIGroup == template.Spec.Class.APIGroup &&
			maps.Equal(have.Annotations, template.Annotations) && within(have.Labels, template.Labels) && within(template.Labels, have.Labels) {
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

// Count returns the length of a list of machines, which the API bounds far below the type's range.
func Count(machines []Machine) int32 { return int32(len(machines)) } //nolint:gosec // See above.
