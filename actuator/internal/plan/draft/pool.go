package draft

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers"
)

// Pool is one pool under planning.
type Pool struct {
	*Pass
	Name string
	// Spec is nil for a removed pool. Policy is how its machines leave, which outlives the spec.
	Spec   *v1alpha1.Pool
	Policy record.Policy
	// Groups are in the order in which they roll: by zone, then by rank, and the retiring ones last.
	Groups   []*Group
	Zones    []*Zone
	Machines *mcmspec.Machines
	// Kept are the pool's failed machines that are kept for a look, oldest first.
	Kept []world.Machine
	// Moves are under way, and Ended are those that this plan drops.
	Moves, Ended []*Move

	// Inputs are the wanted ones, and Revision is their name. From is the revision that a roll has left, if that is known.
	Inputs         revision.Inputs
	Revision, From string
	// InRoll is true from the first outdated machine until the pool is whole again.
	InRoll bool
	Halt   *record.Halt
	// Holds are the reasons for which no replacement of the roll may start.
	Holds []v1alpha1.Blocker
	// Course is known only for a pool of a Worker that names a RolloutSequence.
	Course Course
	// Outages name the pool's zones that are down.
	Outages []v1alpha1.Blocker
	// Unfit is true while the wanted revision must not reach even an empty group.
	Unfit bool
	// Checking is true while the wanted revision waits for an answer from the target, and Awaiting while any decider does.
	Checking, Awaiting bool
	// AboutToMove is true while a move waits only for the target to say that its machine is not protected.
	AboutToMove bool
	// Resizing is true while the zones are not at their sizes, and KeepsRetiring while retiring groups keep what serves.
	Resizing, KeepsRetiring bool
	// Inherited is the size that the pool takes over from removed ones.
	Inherited int32
	// OfUnknownOrigin counts the machines that may or may not be outdated.
	OfUnknownOrigin int32

	// Broken is set for a pool whose MDs must be left as they are, and Stall for one that goes on and needs a person.
	Broken, Stall *effect.Problem
	Blockers      []v1alpha1.Blocker

	// Described holds what the backend has said of each class, until its group is rendered.
	Described map[string]providers.Class

	moveOf     map[string]*Move
	departures map[string]record.Departure
	due        map[string]bool
}

// Course is what a RolloutSequence needs to know of a pool's way to its wanted revision.
type Course struct {
	// Changing is true while some machines have other software than the wanted, or would be made with it.
	Changing bool
	// Returning is true while the pool goes back to what it ran before.
	Returning bool
	// HaltedElsewhere is true while the software that the pool is changing to has halted another pool.
	HaltedElsewhere bool
}

// Mode is what a pool as a whole is doing.
type Mode int

// The modes, from the one that overrides all others.
const (
	ModeDeleted Mode = iota
	ModeBroken
	ModeHibernated
	ModeRemoved
	ModeActive
)

// Mode returns the pool's mode. A pool may turn out to be broken as late as when its classes are rendered.
func (p *Pool) Mode() Mode {
	switch {
	case p.Worker.DeletionTimestamp != nil:
		return ModeDeleted
	case p.Broken != nil:
		return ModeBroken
	case p.Worker.Spec.Hibernated:
		return ModeHibernated
	case p.Spec == nil:
		return ModeRemoved
	default:
		return ModeActive
	}
}

// NewPool returns a pool with the groups that exist. Match then adds those that its spec asks for.
func NewPool(w *Pass, name string, spec *v1alpha1.Pool, found []*world.Group) *Pool {
	p := &Pool{Pass: w, Name: name, Spec: spec, Machines: mcmspec.NewMachines(found), Described: map[string]providers.Class{}, moveOf: map[string]*Move{}}
	p.departures, p.due = map[string]record.Departure{}, map[string]bool{}
	p.Kept = seq.Where(w.World.Kept, func(machine world.Machine) bool { return record.KeyOf(machine).Pool == name })
	for _, seen := range found {
		p.Groups, p.Policy = append(p.Groups, NewGroup(mcmspec.Observe(seen))), seen.Stored.Policy
		// The record may hold a halt or Furrow's own surge, so any guess could remove machines.
		if seen.Unreadable != nil {
			p.Break(v1alpha1.ReasonRecordUnreadable, fmt.Sprintf("the annotation %s of MachineDeployment %s cannot be read: %v",
				v1alpha1.AnnotationProgress, seen.MD.Name, seen.Unreadable))
		}
	}
	if spec != nil {
		// A command's pause shows in the spec too, and must end with its annotation even if the pool is removed.
		paused := spec.Rollout.Paused && !w.Worker.PausedByCommand(name)
		p.Policy = record.Policy{
			Drain: spec.Drain, Protection: spec.Protection, MaxUnavailable: spec.MaxUnavailable, Windows: spec.Rollout.Windows, Paused: paused, Resume: p.ResumeToken(),
		}
	}
	return p
}

// Match gives each zone and fallback of the spec its MD, or a new one. The MDs that are left over retire.
func (p *Pool) Match() {
	zones := slices.Sorted(slices.Values(p.Worker.Spec.ZonesInUse(p.Spec)))
	if len(zones) == 0 {
		zones = []string{""}
	}
	found, choices := slices.Clone(p.Groups), p.choices()
	var wanted []*Group
	for _, name := range zones {
		z := &Zone{Name: name}
		isNewZone := len(p.Groups) > 0 && !p.Any(func(g *Group) bool {
			return slices.Contains(g.Record.Zones, name) || g.Record.Zones == nil && g.Record.Zone == name
		})
		for _, choice := range choices {
			key := record.Key{Pool: p.Name, Zone: name, Fallback: choice.key}
			var g *Group
			if i := slices.IndexFunc(found, func(g *Group) bool { return g.Record.Key == key }); i >= 0 {
				g = found[i]
				found = slices.Delete(found, i, i+1)
			} else {
				g = NewGroup(mcmspec.Create(p.Worker.Namespace, p.claimName(key), key))
			}
			g.Choice, g.Retiring = choice, false
			g.Record.Joining = g.Record.Joining || isNewZone && (g.IsNew || g.Record.Leaving != nil)
			z.Groups = append(z.Groups, g)
		}
		p.Zones, wanted = append(p.Zones, z), append(wanted, z.Groups...)
	}
	// The zones that stay get larger shares of the minimum. One that is below its share takes machines from the others, as a new one would.
	if slices.ContainsFunc(found, func(g *Group) bool {
		return g.Stored.Leaving == nil && !g.Deleting() && !slices.Contains(zones, g.Record.Zone)
	}) {
		for _, g := range wanted {
			g.Record.Joining = true
		}
	}
	for _, g := range found {
		g.Evacuated, g.Record.StandIns = !slices.Contains(zones, g.Record.Zone) && slices.Contains(p.Worker.Spec.EvacuatedZones, g.Record.Zone), 0
	}
	p.Groups = slices.Concat(wanted, found)
}

func (p *Pool) choices() []*Choice {
	choices := []*Choice{{Inputs: p.Inputs, NodeTemplate: p.Spec.NodeTemplate}}
	for _, fallback := range p.Spec.Fallbacks {
		inputs := p.Inputs.As(cmp.Or(fallback.MachineType, p.Spec.MachineType), cmp.Or(fallback.CapacityType, p.Spec.CapacityType))
		template := fallback.NodeTemplate
		if (template == nil || len(template.Capacity) == 0) && inputs.MachineType == p.Spec.MachineType {
			template = p.Spec.NodeTemplate
		}
		choices = append(choices, &Choice{seq.Len(choices), inputs, template, FallbackKey(fallback)})
	}
	return choices
}

// Break leaves the pool's MDs as they are. The first cause is the one that is reported.
func (p *Pool) Break(reason, message string) {
	p.Broken = cmp.Or(p.Broken, &effect.Problem{Reason: reason, Message: text.Shorten(message)})
}

// Any reports whether one of the groups fits.
func (p *Pool) Any(fits func(*Group) bool) bool { return slices.ContainsFunc(p.Groups, fits) }

// Desired returns the pool's size without Furrow's own surge.
func (p *Pool) Desired() (desired int32) {
	for _, g := range p.Groups {
		desired += g.Desired()
	}
	return desired
}

// StandIns returns how many machines the pool has above its own size and bounds, for a zone that is down.
func (p *Pool) StandIns() (count int32) {
	for _, z := range p.Zones {
		count += z.StandIns()
	}
	return count
}

// Whole reports whether the pool has all its machines in service, on whatever revision.
func (p *Pool) Whole() bool {
	return p.Broken == nil && p.Desired() >= p.Spec.Minimum && !p.Any(func(g *Group) bool { return g.IsNew || g.Ready-seq.Len(g.Unconfirmed) < g.Desired() })
}

// Failed reports whether the wanted revision has halted this pool, or its software another pool of the sequence.
func (p *Pool) Failed() bool { return p.Halt != nil || p.Course.HaltedElsewhere }

// BrandNew reports whether the pool has no MD yet.
func (p *Pool) BrandNew() bool {
	return p.Spec != nil && !p.Any(func(g *Group) bool { return !g.IsNew })
}

// ZoneOf returns a group's zone, or an empty one if the spec has dropped it.
func (p *Pool) ZoneOf(g *Group) *Zone {
	if i := slices.IndexFunc(p.Zones, func(z *Zone) bool { return z.Name == g.Record.Zone }); i >= 0 {
		return p.Zones[i]
	}
	return &Zone{}
}

// RetryToken returns the value of the annotation that clears the pool's halt.
func (p *Pool) RetryToken() string {
	return p.Worker.Annotations[v1alpha1.AnnotationRetryPrefix+p.Name]
}

// ResumeToken returns the value of the annotation that lifts the pause of a pool that has been removed.
func (p *Pool) ResumeToken() string {
	return p.Worker.Annotations[v1alpha1.AnnotationResumePrefix+p.Name]
}
