package plan

import (
	"cmp"
	"fmt"
	"slices"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
)

// pool is one pool under planning.
type pool struct {
	*planner
	name string
	// spec is nil for a removed pool.
	spec   *v1alpha1.Pool
	policy world.Policy
	// groups are in the order in which they roll: by zone, then by rank.
	groups []*group
	zones  []*zone
	// moves are under way; ended are those that this plan drops.
	moves, ended []*move
	// moveOf finds a move under way by its machine.
	moveOf map[string]*move
	// inputs are the wanted ones, with the last trigger if the spec has none.
	inputs   revision.Inputs
	revision string
	// from is the revision that a roll has left, if that is known.
	from string
	// ofUnknownOrigin counts the machines that may or may not be outdated.
	ofUnknownOrigin int32
	// nodesAsked counts the Nodes that this pass wants to check.
	nodesAsked int

	// broken is set for a pool whose MDs must be left as they are.
	broken *Problem
	// rolling is true from the first outdated machine until the pool is whole again.
	rolling bool
	halt    *world.Halt
	// holds are the reasons for which no replacement of the roll may start.
	holds []v1alpha1.Blocker
	// unfit is true while the wanted revision must not reach even an empty group.
	unfit bool
	// checking is true while an answer from the target is awaited.
	checking bool
	// resizing is true while the zones are not at their sizes.
	resizing bool
	// inherited is the size that the pool takes over from removed ones.
	inherited int32

	described map[string]providers.Class
	blockers  []v1alpha1.Blocker
	stall     *Problem
	edits     map[string]*Write
	// chosen names the machines that this plan wants removed first.
	chosen map[string]bool
}

func newPool(w *planner, name string, spec *v1alpha1.Pool, found []*world.Group, faults field.ErrorList) *pool {
	p := &pool{
		planner: w, name: name, spec: spec,
		moveOf: map[string]*move{}, described: map[string]providers.Class{}, edits: map[string]*Write{}, chosen: map[string]bool{},
	}
	for _, seen := range found {
		seen, unread := w.withService(seen)
		g := newGroup(seen)
		g.unread = unread
		p.checkRecord(g)
		p.learnClasses(g)
		p.groups = append(p.groups, g)
		p.policy = g.next.Policy
	}
	if len(faults) > 0 {
		p.fail(v1alpha1.ReasonInvalidSpec, faults.ToAggregate().Error())
	}
	if spec != nil {
		p.policy = world.Policy{Drain: spec.Drain, MaxUnavailable: spec.MaxUnavailable, Windows: spec.Rollout.Windows}
		// A command's pause shows in the spec too, and must end with its annotation even if the pool is removed.
		p.policy.Paused = spec.Rollout.Paused && !w.Worker.PausedByCommand(name)
		p.policy.Resume = p.resumeToken()
		p.inputs = revision.Of(spec)
		for _, g := range p.groups {
			if spec.Rollout.Trigger == "" {
				p.inputs.Trigger = max(p.inputs.Trigger, g.classes[g.class()].Trigger)
			}
		}
		p.inputs.NoExecute = p.rolledTaints()
		p.revision = p.inputs.Revision()
		p.matchGroups()
	}
	return p
}

func (p *pool) fail(reason, message string) {
	p.broken = cmp.Or(p.broken, &Problem{reason, shorten(message)})
}

// matchGroups gives each of the spec's groups its MD, or a new one.
func (p *pool) matchGroups() {
	zones := slices.Sorted(slices.Values(p.spec.Zones))
	if len(zones) == 0 {
		zones = []string{""}
	}
	found := slices.Clone(p.groups)
	var wanted []*group
	for _, name := range zones {
		z := &zone{name: name}
		joining := len(p.groups) > 0 && !slices.ContainsFunc(p.groups, func(g *group) bool {
			return slices.Contains(g.next.Zones, name) || g.next.Zones == nil && g.next.Zone == name
		})
		for _, c := range p.choices() {
			key := world.Key{Pool: p.name, Zone: name, Fallback: c.key}
			var g *group
			if i := slices.IndexFunc(found, func(g *group) bool { return g.next.Key == key }); i >= 0 {
				g = found[i]
				found = slices.Delete(found, i, i+1)
			} else {
				g = p.newGroup(key)
			}
			g.choice = &c.choice
			g.next.Joining = g.next.Joining || joining && (g.isNew || g.next.Leaving != nil)
			z.groups = append(z.groups, g)
		}
		p.zones = append(p.zones, z)
		wanted = append(wanted, z.groups...)
	}
	p.groups = slices.Concat(wanted, found)
}

type keyedChoice struct {
	key string
	choice
}

func (p *pool) choices() []keyedChoice {
	choices := []keyedChoice{{choice: choice{inputs: p.inputs, nodeTemplate: p.spec.NodeTemplate}}}
	var rank int32
	for _, fallback := range p.spec.Fallbacks {
		rank++
		inputs := p.inputs.As(cmp.Or(fallback.MachineType, p.spec.MachineType), cmp.Or(fallback.CapacityType, p.spec.CapacityType))
		template := fallback.NodeTemplate
		if (template == nil || len(template.Capacity) == 0) && inputs.MachineType == p.spec.MachineType {
			template = p.spec.NodeTemplate
		}
		choices = append(choices, keyedChoice{fallbackKey(fallback), choice{rank, inputs, template}})
	}
	return choices
}

func (p *pool) newGroup(key world.Key) *group {
	name := deploymentName(p.Worker.Name, key)
	given := p.spec.MachineDeployment.Names[cmp.Or(key.Zone, p.Worker.Spec.Region)]
	if given != "" && key.Fallback == "" {
		name = string(given)
	} else {
		for p.takenNames[name] {
			name = hashed(name, maxDeploymentName, name)
		}
	}
	if _, taken := p.takenNames[name]; taken {
		p.fail(v1alpha1.ReasonNameTaken, fmt.Sprintf("MachineDeployment %s exists and is not this pool's: label it %s and %s to adopt it, "+
			"or choose another name in machineDeployment.names", name, v1alpha1.LabelPool, v1alpha1.LabelZone))
	}
	p.takenNames[name] = true
	md := &machinev1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Namespace: p.Worker.Namespace, Name: name}}
	md.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"name": name}}
	md.Spec.Template.Labels = map[string]string{"name": name}
	key.Label(&md.ObjectMeta)
	g := newGroup(world.NewGroup(md))
	g.isNew, g.next.Unproven = true, true
	return g
}

// survey works out what other pools may ask of this one: whether it is up to date, and what it avoids.
func (p *pool) survey() {
	p.linkMoves()
	for _, g := range p.groups {
		p.chooseClass(g)
		g.each(func(set *world.Set, machine world.Machine) { p.rolling = p.rolling || g.outdated(set, machine) })
		p.rolling = p.rolling || g.old() > 0 || g.next.Roll != nil
		p.recordCooldown(g)
	}
	p.rolling = p.rolling && p.spec != nil && !p.Worker.Spec.Hibernated && p.Worker.DeletionTimestamp == nil
	if p.spec != nil {
		p.recordFrom()
		p.findHalt()
	}
}

// decide plans the pool's MDs.
func (p *pool) decide() {
	p.splitBounds()
	switch {
	case p.Worker.DeletionTimestamp != nil:
		for _, g := range p.groups {
			g.withheld, g.remove = g.isNew, !g.isNew
		}
	case p.broken != nil:
	case p.Worker.Spec.Hibernated:
		p.hibernate()
	case p.spec == nil:
		p.leave()
	default:
		p.steer()
	}
}

// steer hands out the budget in order of urgency.
func (p *pool) steer() {
	p.watchNewMachines()
	p.findHolds()
	p.switchEmptyGroups()
	p.keepShrinkMarks()
	p.advanceMoves()
	p.actOnInterruptions()
	p.resize()
	p.replaceMachines()
	p.roll()
	p.endRoll()
	p.removeEmptyGroups()
}

// whole reports whether the pool has all its machines ready, on whatever revision.
func (p *pool) whole() bool {
	return p.broken == nil && p.desired() >= p.spec.Minimum &&
		!slices.ContainsFunc(p.groups, func(g *group) bool { return g.isNew || g.ready-world.Count(g.unread) < g.desired() })
}

// hibernate removes every machine at once, and lets the empty groups take the wanted class.
func (p *pool) hibernate() {
	p.dropMoves()
	for _, g := range p.groups {
		g.scaled = scaling{by: -g.size(), atOnce: true}
		g.md.Spec.Replicas, g.next.Padding, g.next.Displaced, g.next.Successors = 0, 0, false, nil
		g.next.Canary, g.next.Shelved, g.next.Verified, g.next.Joining = nil, nil, "", false
		g.give(p.restingShare(), false)
		g.remove = g.choice == nil && g.Empty()
		if p.halt == nil {
			g.next.Roll = nil
		}
	}
	if p.spec != nil {
		p.findHolds()
		p.switchEmptyGroups()
	}
}
