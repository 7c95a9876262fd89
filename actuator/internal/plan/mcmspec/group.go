// Package mcmspec says Furrow's intents to MCM, and knows how far MCM can then go by itself. Only this package
// sets the fields of MachineDeployments, MachineSets and Machines, and it holds MCM's quirks, each with its reason.
package mcmspec

import (
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// NodeTemplate is the labels, annotations and taints that MCM keeps on a set's Nodes.
type NodeTemplate = machinev1.NodeTemplateSpec

// Group is one MD under planning. The embedded Group is what was observed. The other methods answer for the MD as planned so far.
type Group struct {
	*world.Group
	// Record begins as a copy of the stored one, and lands in the same write as the MD.
	Record record.Group
	// IsNew is true for an MD that this plan creates, and Withheld for a new one that cannot be created yet.
	IsNew, Withheld bool
	// Retiring is true for a group that the spec no longer has, and Remove once this plan deletes its MD.
	Retiring, Remove bool
	// ForwardOnly is true if machines of another class than the wanted one cannot join.
	ForwardOnly bool
	// Classes holds the inputs of the group's classes, where they are known.
	Classes map[string]revision.Inputs
	// WantedClass need not exist yet. WantedSet is its set, which may be nil.
	WantedClass string
	WantedSet   *world.Set
	// Live are the machines that are not terminating, and Chosen those of them that are marked to go next.
	Live, Chosen []world.Machine
	// SetReplicas is what the sets want, added up. Terminating includes the machines that their set is about to delete.
	SetReplicas, Terminating int32
	// Ready counts the ready machines, less those that this plan or an earlier one has told MCM to remove.
	Ready int32
	// SpecChanges is true, once the MD is rendered, if its write gives MCM something to do.
	SpecChanges bool

	md *machinev1.MachineDeployment
	// peakBefore and floorBefore are the stored MD's reach, which binds until MCM has seen the new one.
	peakBefore, floorBefore int32
	// seed is the number of machines with which Furrow itself starts the wanted set.
	seed int32
	// stepping names the machine that StepDown has begun to remove.
	stepping string
	// setEdit changes one of the other sets. It may be nil.
	setEdit *effect.Write
	// stopped is the set that StopGrowth was called for, or nil.
	stopped *world.Set
	events  []effect.Event
}

// Observe returns the group of an MD that exists.
func Observe(seen *world.Group) *Group {
	g := &Group{Group: seen, md: seen.MD.DeepCopy(), Record: seen.Stored.Draft(), Retiring: true, Classes: map[string]revision.Inputs{}}
	g.stepping = seen.MD.Spec.Template.Annotations[v1alpha1.AnnotationStepping]
	delete(g.md.Spec.Template.Annotations, v1alpha1.AnnotationStepping) // Seal puts it back.
	for _, set := range seen.Sets {
		g.Live = append(g.Live, set.Live...)
		g.SetReplicas += set.Size()
		g.Ready += set.Ready()
		g.Terminating += seq.Len(set.Terminating) + max(seq.Len(set.Live)-set.Size(), 0) + repairs(set)
	}
	g.Terminating += seq.Count(seen.Strays, world.Machine.Terminating)
	g.Chosen = seq.Where(g.Live, world.Machine.Chosen)
	g.peakBefore, g.floorBefore = g.peak(seen.MD), g.floor(seen.MD)
	g.releaseBrake()
	return g
}

// Create returns the group of an MD that this plan creates.
func Create(namespace, name string, key record.Key) *Group {
	md := &machinev1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	md.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"name": name}}
	md.Spec.Template.Labels = map[string]string{"name": name}
	key.Label(&md.ObjectMeta)
	g := Observe(world.NewGroup(md))
	g.IsNew, g.Record.Unproven = true, true
	return g
}

// Name returns the MD's name.
func (g *Group) Name() string { return g.md.Name }

// Class returns the class of which the group makes new machines.
func (g *Group) Class() string { return g.md.Spec.Template.Spec.Class.Name }

// StoredClass returns what Class was before this plan.
func (g *Group) StoredClass() string { return g.MD.Spec.Template.Spec.Class.Name }

// StoredNodeTemplate returns what NodeTemplate was before this plan.
func (g *Group) StoredNodeTemplate() NodeTemplate { return g.MD.Spec.Template.Spec.NodeTemplateSpec }

// Replicas returns the MD's size, which includes Furrow's own surge.
func (g *Group) Replicas() int32 { return g.md.Spec.Replicas }

// NodeTemplate returns what the Nodes of Class get.
func (g *Group) NodeTemplate() NodeTemplate { return g.md.Spec.Template.Spec.NodeTemplateSpec }

// Deleting reports whether the MD has been deleted, and waits for its machines to go.
func (g *Group) Deleting() bool { return g.MD.DeletionTimestamp != nil }

// Open reports whether the group may receive machines.
func (g *Group) Open() bool { return !g.Retiring && !g.Deleting() && !g.Withheld }

// Arrives reports whether the group is new, or is back in the spec and has yet to record that.
func (g *Group) Arrives() bool { return g.IsNew || !g.Retiring && g.Stored.Leaving != nil }

// OnWantedClass reports whether a new machine of the group would be up to date.
func (g *Group) OnWantedClass() bool { return g.Class() == g.WantedClass }

// SetOf returns the set that MCM would take as current for a class, or nil.
func (g *Group) SetOf(class string) *world.Set { return g.SetFor(&g.md.Spec.Template, class) }

// CurrentSet returns the only set that MCM grows, or nil.
func (g *Group) CurrentSet() *world.Set { return g.SetOf(g.Class()) }

// Old returns how many machines the outdated sets want.
func (g *Group) Old() int32 { return g.SetReplicas - g.WantedSet.Size() }

// UnreadyOld returns how many of the machines that the outdated sets want are not ready.
func (g *Group) UnreadyOld() int32 { return g.Old() - g.ReadyOutside(g.WantedSet) }

// ReadyOutside counts the ready machines of all sets but one.
func (g *Group) ReadyOutside(set *world.Set) (ready int32) {
	for _, other := range g.Sets {
		if other != set {
			ready += other.Ready()
		}
	}
	return ready
}

// BestOldSet returns the outdated set with the most ready machines, or nil.
// It passes over a class that is not ours, which only a hand edit brings in.
func (g *Group) BestOldSet() (best *world.Set) {
	for _, set := range g.Active() {
		if _, known := g.Classes[set.Class()]; set != g.WantedSet && known && (best == nil || set.Ready() > best.Ready()) {
			best = set
		}
	}
	return best
}

// Event records a transition once the MD has been written.
func (g *Group) Event(reason, message string) {
	g.events = append(g.events, effect.Event{Reason: reason, Message: message})
}

// Warn is Event for something that needs a look.
func (g *Group) Warn(reason, message string) {
	g.events = append(g.events, effect.Event{Warning: true, Reason: reason, Message: message})
}
