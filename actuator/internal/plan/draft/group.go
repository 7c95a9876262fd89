package draft

import (
	"cmp"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// State is what a group is doing. It is worked out in each pass, by rollout's classify alone, and never stored.
type State string

// The states. docs/planner.md has their diagram.
const (
	// Steady has no outdated machine to replace.
	Steady State = "Steady"
	// Parked is outdated, and waits for a hold, a move, a change of size or another group's canary.
	Parked State = "Parked"
	// Probing starts its first new machines beside the old ones, until one has been seen in service.
	Probing State = "Probing"
	// Canary replaces one machine, and waits for its soak.
	Canary State = "Canary"
	// Rolling replaces machines as far as its share of the budget allows, which may be not at all.
	Rolling State = "Rolling"
	// Picking replaces machines like Rolling, but Furrow names each one, since it has steps to make or others are protected.
	Picking State = "Picking"
	// Guarded has only outdated machines that are protected, or that cannot be read.
	Guarded State = "Guarded"
	// Pinned keeps its old machines, since a new Node takes no pods or cannot be read.
	Pinned State = "Pinned"
	// Clearing drops the machines of an abandoned revision that take no pods, before it rolls.
	Clearing State = "Clearing"
	// Yielding is sold out, and gives its share to other groups.
	Yielding State = "Yielding"
	// Vacating drops all its machines at once, since none has ever served.
	Vacating State = "Vacating"
	// Refilling gets its size back as the machines that it dropped go.
	Refilling State = "Refilling"
	// Stepping removes one named machine from among several sets, and does nothing else meanwhile.
	Stepping State = "Stepping"
	// Halted goes back to its last good class.
	Halted State = "Halted"
	// Retiring is no longer in the spec, and its MD is deleted once it is empty.
	Retiring State = "Retiring"
	// Hibernated has no machines.
	Hibernated State = "Hibernated"
	// Frozen is not steered: its pool is broken, or its MD is deleted or cannot be created yet.
	Frozen State = "Frozen"
)

// Outage is how a group's zone fares.
type Outage int

// The stages of an outage.
const (
	NoOutage Outage = iota
	// Down has most of its Nodes not Ready.
	Down
	// Returning has most of them back, and Returned all. Neither has stayed well for long enough.
	Returning
	Returned
	// Lapsed has outlasted zoneOutage.maxTime, so MCM replaces its nodes again.
	Lapsed
)

// Holds reports whether the zone's dark nodes are kept from being replaced.
func (o Outage) Holds() bool { return o == Down || o == Returning }

// Group is one pool in one zone, or one of its fallbacks there.
type Group struct {
	*mcmspec.Group
	State State
	// Choice is nil for a retiring group. Evacuated is true for one that retires since its zone is in evacuatedZones.
	Choice    *Choice
	Evacuated bool
	Outage    Outage
	// Line is set for a group that would roll.
	Line Line
	// Moves are those of the pool's that begin or end here.
	Moves []*Move
	// Removals are those of its machines. RemovalDue is true while one waits only for the group to stand still.
	Removals   []*Removal
	RemovalDue bool
	// Unconfirmed are the machines in that phase.
	Unconfirmed []world.Machine
	// SeenClasses names the classes of the MD, its sets and its machines, as observed.
	SeenClasses []string
	// Stragglers name the machines of the wanted set that were made before its class was edited in place.
	Stragglers []string
	// MarkingOrigins is true while an edit of a class waits for its machines to be marked with their origin.
	MarkingOrigins bool
	// Unchecked is true while a Node has yet to be seen in service, or with the last edit in place.
	Unchecked bool
	// Surplus is how many machines the pool's bounds want this group to give up.
	Surplus int32
	// Scaled is by how much this plan changes the replicas for those bounds. ScaledAtOnce is true if no machine had to be chosen first.
	Scaled       int32
	ScaledAtOnce bool
}

// Choice is one kind of machine that a pool may run in a zone.
type Choice struct {
	// Rank is 0 for the first choice, and counts up through the fallbacks.
	Rank         int32
	Inputs       revision.Inputs
	NodeTemplate *v1alpha1.NodeTemplate
	key          string
}

// NewGroup returns a group that belongs to no zone yet.
func NewGroup(spec *mcmspec.Group) *Group {
	g := &Group{Group: spec, SeenClasses: spec.ClassNames()}
	for machine := range spec.Machines() {
		if machine.Phase() == world.Unconfirmed {
			g.Unconfirmed = append(g.Unconfirmed, machine)
		}
	}
	return g
}

// Outdated reports whether a roll has to replace a machine of a set, which may be nil.
func (g *Group) Outdated(set *world.Set, machine world.Machine) bool {
	if set == nil {
		return machine.Class() != g.WantedClass
	}
	return set != g.WantedSet || slices.Contains(g.Stragglers, machine.Name)
}

// HasOutdated reports whether an outdated machine is left, or wanted by a set.
func (g *Group) HasOutdated() bool {
	for set, machine := range g.All() {
		if g.Outdated(set, machine) {
			return true
		}
	}
	return g.Old() > 0
}

// ClassesInUse names the classes that the group needs or could go back to, its own first.
func (g *Group) ClassesInUse() []string {
	names := world.WithClasses(world.WithClasses(nil, g.Class()), g.SeenClasses...)
	return world.WithClasses(names, cmp.Or(g.Record.Roll, &record.Roll{}).Class)
}

// Market returns where the group buys its machines once it is up to date.
func (g *Group) Market() Market {
	if g.Choice != nil {
		return Market{g.Choice.Inputs.MachineType, g.Choice.Inputs.Capacity(), g.Record.Zone}
	}
	return Market{g.Classes[g.Class()].MachineType, g.Classes[g.Class()].Capacity(), g.Record.Zone}
}

// Defunct reports whether nothing serves in a retiring group. Whichever set MCM then takes a machine from, it costs the budget nothing.
func (g *Group) Defunct() bool {
	return g.Retiring && !slices.ContainsFunc(g.Live, world.Machine.Ready)
}

// Moving reports whether a move begins or ends here.
func (g *Group) Moving() bool { return len(g.Moves) > 0 }

// Desired returns the group's size without Furrow's own surge. A machine that is being moved counts where it was until both steps are made.
func (g *Group) Desired() int32 {
	desired := g.Replicas() - g.Record.Padding
	for _, m := range g.Moves {
		desired += seq.OneIf(m.From == g && m.Step() == Lowered) - seq.OneIf(m.To == g && m.Step() == Raised)
	}
	return max(desired, 0)
}

// Own returns how many machines the group can give up. One that a move is about to take away cannot be given twice,
// and one that has come for another is not the group's until that one has gone.
func (g *Group) Own() int32 {
	return g.Desired() - seq.Count(g.Moves, func(m *Move) bool { return m.From == g && m.Step() != Made })
}

// AfterMoves returns the group's size once its moves are made.
func (g *Group) AfterMoves() int32 {
	size := g.Replicas() - g.Record.Padding
	for _, m := range g.Moves {
		size += seq.OneIf(m.To == g && !m.IsRaised) - seq.OneIf(m.From == g && !m.IsLowered)
	}
	return max(size, 0)
}

// Zone is the part of a pool that one pair of bounds applies to.
type Zone struct {
	Name string
	// Groups are by rank.
	Groups           []*Group
	Minimum, Maximum int32
	// Request is the size that has been asked for, or nil. KeepsRequest is true while a removal relies on its being stored.
	Request      *int32
	KeepsRequest bool
	// Has counts moves and removals as made, and Size is what the request and the bounds ask of the zone.
	Has, Size int32
}

// AfterMoves returns the zone's size once its moves are made.
func (z *Zone) AfterMoves() (size int32) {
	for _, g := range z.Groups {
		size += g.AfterMoves()
	}
	return size
}

// Displaced reports whether other zones run this one's machines, since the cloud took them here.
func (z *Zone) Displaced() bool {
	return slices.ContainsFunc(z.Groups, func(g *Group) bool { return g.Record.Displaced })
}

// StandIns returns by how much the zone's size and bounds are raised for another zone's outage.
func (z *Zone) StandIns() int32 {
	if len(z.Groups) == 0 {
		return 0
	}
	return z.Groups[0].Stored.StandIns
}

// ComingUp reports whether one of the group's machines is starting, and the cloud has not refused it.
func (g *Group) ComingUp() bool {
	return slices.ContainsFunc(g.Live, func(machine world.Machine) bool { return machine.Starting() && !machine.CloudFailed() })
}

// ProbesInVain reports whether a group is above its size for several first machines that the cloud has refused. One would show as much.
func (g *Group) ProbesInVain() bool {
	return (g.State == Probing || g.State == Canary) && g.OnWantedClass() && g.SetReplicas > g.Desired() &&
		g.WantedSet.Size() > 1 && !slices.ContainsFunc(g.WantedSet.Members(), func(machine world.Machine) bool { return !machine.CloudFailed() })
}
