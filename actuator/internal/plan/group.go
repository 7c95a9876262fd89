package plan

import (
	"slices"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// group is one MD under planning. The embedded Group is what was observed; md
// and next begin as copies of it and become the write.
type group struct {
	*world.Group
	md   *machinev1.MachineDeployment
	next world.Progress

	// isNew is true for an MD that this plan creates, and remove for one that it deletes.
	isNew, remove bool
	// specChanges is true, once the MD is rendered, if the write gives MCM something to do.
	specChanges bool
	// withheld is true for a new group that cannot be created yet.
	withheld bool
	// choice is nil for a group that the spec no longer has.
	choice *choice
	// classes holds the inputs of the group's classes, where they are known.
	classes map[string]revision.Inputs
	// seenClasses names the classes of the MD, its sets and its machines, as observed.
	seenClasses []string
	// wantedClass need not exist yet.
	wantedClass string
	// fresh is the set of the wanted class, which may be nil.
	fresh *world.Set
	// stragglers name the machines of that set which were made before its class was edited in place.
	stragglers []string
	// marking is true while an edit of a class waits for its machines to be marked with their origin.
	marking bool

	// live are the machines that are not terminating, failed those of them that
	// the cloud has refused, and marked those that Furrow has chosen to go.
	live, failed, marked []world.Machine
	// unread are new machines that MCM calls Running, and whose Node Furrow has yet to read.
	unread []world.Machine
	// unchecked is true while a Node has yet to be seen in service, or with the last edit in place.
	unchecked bool
	// eager are the live machines that a person has given a priority as low as that of a marked one.
	eager []world.Machine
	// moves are those of the pool's that begin or end here.
	moves []*move

	total       int32 // What the sets want, added up.
	ready       int32
	terminating int32 // With those that their set is about to delete.

	// peakBefore and floorBefore bind until MCM has seen a smaller share.
	peakBefore, floorBefore int32
	// surplus is how many machines the pool's bounds want this group to give up.
	surplus int32
	scaled  scaling
	// seed is the number of machines with which Furrow itself starts the fresh set.
	seed int32
	// setEdit changes one of the other sets. It may be nil.
	setEdit *Write
	events  []Event
}

// choice is one kind of machine that a pool may run in a zone.
type choice struct {
	// rank is 0 for the first choice, and counts up through the fallbacks.
	rank         int32
	inputs       revision.Inputs
	nodeTemplate *v1alpha1.NodeTemplate
}

// market is where machines of one kind are bought.
type market struct {
	machineType string
	capacity    v1alpha1.CapacityType
	zone        string
}

func newGroup(seen *world.Group) *group {
	g := &group{Group: seen, md: seen.MD.DeepCopy(), next: seen.Progress.Draft(), classes: map[string]revision.Inputs{}, seenClasses: classesOf(seen)}
	for _, set := range seen.Sets {
		g.live = append(g.live, set.Live...)
		g.total += set.Size()
		g.ready += set.Ready()
		g.terminating += world.Count(set.Terminating) + max(world.Count(set.Live)-set.Size(), 0) + repairs(set)
	}
	g.failed = those(g.live, world.Machine.CloudFailed)
	g.marked = those(g.live, world.Machine.Marked)
	g.eager = those(g.live, func(machine world.Machine) bool {
		return machine.Priority() <= firstToGo && !machine.Marked() && machine.Annotations[markedByAutoscaler] == ""
	})
	for _, machine := range seen.Strays {
		if machine.Terminating() {
			g.terminating++
		}
	}
	g.peakBefore, g.floorBefore = g.peak(seen.MD), g.floor(seen.MD)
	return g
}

// repairs counts the failed machines that a set is about to delete, and to replace at once.
func repairs(set *world.Set) (count int32) {
	for _, machine := range set.Live {
		status := machine.Status.CurrentStatus
		tally(&count, status.Phase == machinev1.MachineFailed && status.PreserveExpiryTime == nil && !machine.AboutToBePreserved())
	}
	return max(count-max(world.Count(set.Live)-set.Size(), 0), 0)
}

func (g *group) name() string   { return g.md.Name }
func (g *group) class() string  { return g.md.Spec.Template.Spec.Class.Name }
func (g *group) size() int32    { return g.md.Spec.Replicas }
func (g *group) deleting() bool { return g.MD.DeletionTimestamp != nil }

// wanted reports whether the group may receive machines.
func (g *group) wanted() bool { return g.choice != nil && !g.deleting() && !g.withheld }

// current returns the set of the template as planned so far.
func (g *group) current() *world.Set { return g.SetFor(&g.md.Spec.Template, g.class()) }

// old returns how many machines the outdated sets want.
func (g *group) old() int32 { return g.total - g.fresh.Size() }

// gaps returns how many of those are not ready.
func (g *group) gaps() int32 { return g.old() - g.readyOutside(g.fresh) }

// readyOutside counts the ready machines of the other sets, as MCM does.
func (g *group) readyOutside(set *world.Set) (ready int32) {
	for _, other := range g.Sets {
		if other != set {
			ready += other.Ready()
		}
	}
	return ready
}

// steady reports whether one set has all the machines, so that a change of
// replicas does exactly what it says. With two, MCM spreads it as it likes.
func (g *group) steady() bool { return g.total == g.current().Size() }

// running reports whether MCM is free to roll the group to the wanted class.
func (g *group) running() bool {
	return !g.md.Spec.Paused && g.class() == g.wantedClass && g.old() > 0
}

// caughtUp reports whether MCM has carried the MD's size down to the machines.
func (g *group) caughtUp() bool {
	return g.Observed() && (g.total == g.MD.Spec.Replicas || !g.steady()) &&
		!slices.ContainsFunc(g.Sets, func(set *world.Set) bool { return world.Count(set.Live) > set.Size() })
}

// outdated reports whether a roll has to replace the machine.
func (g *group) outdated(set *world.Set, machine world.Machine) bool {
	if set == nil {
		return machine.Spec.Class.Name != g.wantedClass
	}
	return set != g.fresh || g.isStraggler(machine)
}

// each calls visit for every machine, with its set or nil.
func (g *group) each(visit func(*world.Set, world.Machine)) {
	for _, set := range g.Sets {
		for _, machine := range set.Live {
			visit(set, machine)
		}
		for _, machine := range set.Terminating {
			visit(set, machine)
		}
	}
	for _, machine := range g.Strays {
		visit(nil, machine)
	}
}

// those returns the items that fit, as a new list.
func those[T any](items []T, fits func(T) bool) (found []T) {
	for _, item := range items {
		if fits(item) {
			found = append(found, item)
		}
	}
	return found
}

// find returns a machine of the group by name.
func (g *group) find(name string) (world.Machine, bool) {
	for machine := range g.Machines() {
		if machine.Name == name {
			return machine, true
		}
	}
	return world.Machine{}, false
}

// bestOldSet returns the outdated set with the most ready machines, or nil.
// It passes over a class that is not ours, which only a hand edit brings in.
func (g *group) bestOldSet() (best *world.Set) {
	for _, set := range g.Active() {
		if _, known := g.classes[set.Class()]; set != g.fresh && known && (best == nil || set.Ready() > best.Ready()) {
			best = set
		}
	}
	return best
}

// market returns where the group buys its machines once it is up to date.
func (g *group) market() market {
	inputs := g.classes[g.class()]
	if g.choice != nil {
		inputs = g.choice.inputs
	}
	return market{inputs.MachineType, inputs.Capacity(), g.next.Zone}
}

func (g *group) note(reason, message string) {
	g.events = append(g.events, Event{Reason: reason, Message: message})
}

func (g *group) warn(reason, message string) {
	g.events = append(g.events, Event{Warning: true, Reason: reason, Message: message})
}

// stamp returns a time as the API server stores it, so that it compares equal once read back.
func stamp(at time.Time) metav1.Time { return metav1.NewTime(at.UTC().Truncate(time.Second)) }

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
