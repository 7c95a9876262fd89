package report

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/classes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

const (
	maxChanges = 16
	// statusRoom is for the blockers and changes of all pools. With 1,000 groups and the conditions, status then takes at most half of the 1.5 MiB that etcd stores.
	statusRoom = 256 << 10
)

// Status returns a pool's status without its conditions, within its part of the room.
func Status(p *draft.Pool) v1alpha1.PoolStatus {
	blockers, room := rank(p), statusRoom/len(p.Pools)
	status := v1alpha1.PoolStatus{
		Name: p.Name, Revision: p.Revision, Changes: fitting(Changes(p), room/4),
		Blockers: fitting(dated(p, blockers[:min(len(blockers), v1alpha1.MaxBlockers)]), room-room/4),
	}
	status.OmittedBlockers = seq.Len(blockers) - seq.Len(status.Blockers)
	status.Kept, status.StandIns = seq.Len(p.Kept), p.StandIns()
	for _, g := range p.Groups {
		status.Desired += g.Desired() * seq.OneIf(!g.Withheld && !g.Remove)
		for set, machine := range g.All() {
			ready, outdated := machine.Phase() == world.InService && p.Departure(machine).Step == record.Staying, p.Spec != nil && g.Outdated(set, machine)
			status.Outdated += seq.OneIf(outdated)
			status.Terminating += seq.OneIf(machine.Terminating())
			status.Ready += seq.OneIf(ready)
			status.UpToDate += seq.OneIf(ready && p.Spec != nil && !outdated)
			status.OnFallback += seq.OneIf(ready && g.Record.Fallback != "")
		}
	}
	return status
}

// fitting returns the first items whose JSON fits the room, and at least one.
func fitting[T any](items []T, room int) []T {
	for i := range items {
		encoded, _ := json.Marshal(&items[i]) // They hold only plain values.
		if room -= len(encoded); room < 0 && i > 0 {
			return items[:i]
		}
	}
	return items
}

// Changes lists the fields in which the outdated machines differ from the pool.
func Changes(p *draft.Pool) (changes []v1alpha1.Change) {
	var compared [][2]revision.Inputs
	for _, g := range p.Groups {
		for _, set := range g.Sets {
			if p.Spec == nil || set == g.WantedSet && len(g.Stragglers) == 0 || set.Size() == 0 && len(set.Live)+len(set.Terminating) == 0 {
				continue
			}
			found := []v1alpha1.Change{{Field: "machineDeployment.class", From: set.Class(), To: g.WantedClass}}
			if _, known := g.Classes[set.Class()]; set != g.WantedSet && set.Class() == g.WantedClass {
				found = []v1alpha1.Change{{Field: "machineDeployment.template.metadata", From: fmt.Sprint(set.Spec.Template.Annotations), To: fmt.Sprint(g.MD.Spec.Template.Annotations)}}
			} else if known {
				// Most groups of a pool differ alike, and comparing is slow.
				from, to := revisionsOf(p, g, set)
				if slices.ContainsFunc(compared, func(pair [2]revision.Inputs) bool { return pair[0].Equal(from) && pair[1].Equal(to) }) {
					continue
				}
				found, compared = revision.Changes(from, to), append(compared, [2]revision.Inputs{from, to})
			}
			for _, change := range found {
				change = v1alpha1.Change{Field: text.ShortenValue(change.Field), From: text.ShortenValue(change.From), To: text.ShortenValue(change.To)}
				if !slices.Contains(changes, change) && len(changes) < maxChanges {
					changes = append(changes, change)
				}
			}
		}
	}
	return changes
}

// revisionsOf returns what a set's outdated machines really have, and what replaces them.
func revisionsOf(p *draft.Pool, g *draft.Group, set *world.Set) (from, to revision.Inputs) {
	from, to = g.Classes[set.Class()], g.Classes[g.WantedClass]
	if set == g.WantedSet {
		from = classes.OriginOf(p, g, *g.Find(g.Stragglers[0]))
	}
	if g.MarkingOrigins && g.Choice != nil {
		to = g.Choice.Inputs // The class gets them in the next pass.
	}
	lacking := classes.Lacking(g, set.Class(), to.NoExecute)
	from.NoExecute = seq.Where(to.NoExecute, func(taint v1alpha1.Taint) bool { return !slices.Contains(lacking, taint) })
	return from, to
}

// Groups gives an autoscaler the groups that it may scale. Only Furrow chooses among fallbacks, so those may shrink and not grow.
func Groups(p *draft.Pool) (statuses []v1alpha1.MachineDeploymentStatus) {
	for _, z := range p.Zones {
		for _, g := range seq.Where(z.Groups, func(g *draft.Group) bool { return !g.Withheld && (!g.IsNew || p.Broken == nil) }) {
			status := v1alpha1.MachineDeploymentStatus{
				Name: g.Name(), Pool: p.Name, Zone: z.Name, MachineType: g.Market().MachineType, CapacityType: g.Market().Capacity,
				Fallback: g.Choice.Rank > 0, Priority: p.Spec.Priority - g.Choice.Rank,
			}
			if !status.Fallback {
				status.Minimum, status.Maximum, status.OnOthers = z.Minimum, z.Maximum, z.AfterMoves()-g.AfterMoves()
			}
			if p.Cooling(g) {
				status.AvoidedUntil = new(p.Cooldown(g).Until)
			}
			statuses = append(statuses, status)
		}
	}
	return statuses
}
