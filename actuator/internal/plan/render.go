package plan

import (
	"cmp"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/budget"
	"github.com/furrow-dev/furrow/actuator/internal/plan/classes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/moves"
	"github.com/furrow-dev/furrow/actuator/internal/plan/nodes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/report"
	"github.com/furrow-dev/furrow/actuator/internal/plan/rollout"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// render turns a pool's decisions into Secrets, classes, marks on Machines, MDs and sets, in that order.
func render(p *draft.Pool) (userData []effect.UserData, _ []effect.Write) {
	var ofClasses, ofGroups, ofSets []effect.Write
	checker := nodes.Checker{Pool: p}
	for _, g := range p.Groups {
		if p.Broken != nil || g.Withheld {
			continue
		}
		ofSets = append(ofSets, renderGroup(p, g)...)
		checker.Check(g)
		report.AnnounceEdits(p, g)
		data, writes := classes.Render(p, g)
		userData, ofClasses = append(userData, data...), append(ofClasses, writes...)
	}
	if p.Broken != nil {
		userData, ofClasses, ofSets = nil, nil, nil
	}
	// An interruption and a pause cannot wait until a broken pool is corrected.
	if p.Mode() == draft.ModeBroken {
		moves.ReplaceInterrupted(p)
		ofGroups = rollout.Freeze(p)
	}
	// The MD of a zone that is new or has come back goes first, before the others record that the zone exists.
	for _, arrives := range []bool{true, false} {
		for _, g := range p.Groups {
			if g.Arrives() == arrives && !g.Withheld && (p.Broken == nil || g.Remove) {
				ofGroups = append(ofGroups, g.Writes()...)
			}
		}
	}
	// A change to an overfilled group's MD would keep MCM from taking the excess back. So that goes first, and the next pass plans without it.
	for _, g := range p.Groups {
		if trim := g.Trim(); trim != nil && g.SpecChanges && p.Broken == nil {
			ofGroups, ofSets = nil, []effect.Write{*trim}
		}
	}
	return userData, slices.Concat(ofClasses, p.Machines.Writes(), ofGroups, ofSets)
}

// renderGroup fills in everything of an MD and its record that is no decision, and returns the writes to its sets.
func renderGroup(p *draft.Pool, g *draft.Group) []effect.Write {
	g.Describe(p.Worker, p.OwnerTag, p.Codec)
	g.Record.Removals = nil
	for _, r := range g.Removals {
		g.Record.Removals = append(g.Record.Removals, record.Removal{Machine: r.Machine, IsMade: r.State == draft.RemovalMade})
	}
	g.Record.Policy, g.Record.Unproven = p.Policy, g.Record.Unproven && g.Ready == 0
	if g.Record.Leaving = cmp.Or(g.Record.Leaving, &record.Leaving{}); !g.Retiring {
		g.Record.Leaving = nil
	}
	// Only once the sizes are stored, or a crash between two groups' writes would lose it.
	if g.Record.Slept > 0 && !p.Worker.Spec.Hibernated && !p.Resizing && p.Desired() > 0 {
		g.Record.Slept = 0
	}
	if p.Spec != nil {
		g.Record.Wanted, g.Record.Zones = p.Revision, nil
		for _, z := range p.Zones {
			if !z.Groups[0].Withheld {
				g.Record.Zones = append(g.Record.Zones, z.Name)
			}
		}
		autoscaledRoll := p.InRoll && p.Spec.Maximum > p.Spec.Minimum && !p.Worker.Spec.ManagesAutoscaler()
		// An outdated node may depend on its labels, so they change only with the class.
		if g.Configure(p.Spec, p.HasTarget(), autoscaledRoll); g.OnWantedClass() {
			g.SetNodeTemplate(classes.NodeTemplate(p, g))
		}
	}
	if _, maxTime, _ := p.Worker.Spec.ZoneOutage.Settings(); g.Outage.Holds() {
		g.PutOffRepairs(maxTime)
	}
	inUse := func(class string) bool { return slices.Contains(g.ClassesInUse(), class) }
	if g.Record.Marked = seq.Where(g.Record.Marked, inUse); g.Record.Inherited != nil && !inUse(g.Record.Inherited.Class) {
		g.Record.Inherited = nil
	}
	repels := func(class string) bool { return rollout.Repels(p, g, class) }
	g.Repel(repels(g.Class()))
	g.Seal()
	moves.Record(p, g) // It notes the replicas, which Seal may still change.
	return g.SetWrites(repels, p.Halt != nil, func(set *world.Set) int32 { return budget.Of(p).Unborne(g, set) })
}
