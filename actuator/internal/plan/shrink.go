package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// shrink lowers the groups that have a surplus, by count in all. It takes only the
// losses that allowed accepts, and the caller names the wait of the others.
func (p *pool) shrink(count int32, allowed func(loss) bool) {
	if count == 0 {
		return
	}
	step := max(p.budget().unavailable, 1)
	var open int32
	candidates := map[*group][]loss{}
	for _, g := range p.groups {
		step -= g.leaving()
		if g.surplus == 0 {
			continue
		}
		losses := p.losses(g)
		able := those(losses[:min(int(g.surplus), len(losses))], allowed)
		open += int32(len(able)) //nolint:gosec // At most the group's size.
		// A machine that this plan deletes may still be in MCM's cache, which would then remove another too.
		if g.lowerable() && !g.refilling() && !slices.ContainsFunc(g.live, p.deletes) {
			candidates[g] = able
		}
	}
	count = min(count, open)

	for _, g := range p.groups {
		if idle := min(p.idleAtFront(g, candidates[g]), count); idle > 0 {
			g.lower(idle)
			g.scaled.atOnce = true
			candidates[g], count = candidates[g][idle:], count-idle
		}
	}
	victims := p.pickVictims(candidates, min(step, count))
	if !slices.ContainsFunc(victims, loss.dependsOnPods) || p.knowsPods() {
		count -= p.remove(victims)
	} else {
		for _, victim := range those(victims, loss.dependsOnPods) {
			p.chosen[victim.machine.Name] = true // So that no wish replaces it in the meantime.
		}
	}
	if count > 0 {
		p.block(v1alpha1.Blocker{
			Reason:  v1alpha1.BlockerWaitingForBudget,
			Message: fmt.Sprintf("%d more to remove, %d at a time, while the rest are ready", count, max(p.budget().unavailable, 1)),
			Remedy:  "see the other blockers, or raise maxUnavailable",
		})
	}
}

// refilling reports whether MCM holds several of the group's machines back until terminating
// ones have gone. At any new size it would create them at once, past the surge.
func (g *group) refilling() bool {
	return !g.MD.Spec.Paused && g.terminating > 0 && g.total < g.size()-1
}

func anyLoss(loss) bool { return true }

func (g *group) lower(by int32) {
	g.md.Spec.Replicas -= by
	g.surplus -= by
	g.scaled.by -= by
}

// idleAtFront counts the first losses that need no drain and no mark, since MCM takes them first by itself.
func (p *pool) idleAtFront(g *group, losses []loss) (count int32) {
	if len(losses) == 0 || !g.steady() {
		return 0
	}
	firstHost := world.DefaultPriority + 1
	for _, machine := range g.live {
		if machine.MayHostPods() && !p.chosen[machine.Name] {
			firstHost = min(firstHost, machine.Priority())
		}
	}
	for _, l := range losses {
		if l.standing != missing && (l.standing != neverServed || l.priority > firstHost || l.machine.Marked()) {
			break
		}
		count++
	}
	return count
}

// pickVictims returns the cheapest losses of the whole pool that the budget allows, up to a limit.
func (p *pool) pickVictims(candidates map[*group][]loss, limit int32) (victims []loss) {
	whole := p.readyToSpare(nil) >= 0
	for ; limit > 0; limit-- {
		able := those(p.groups, func(g *group) bool {
			return len(candidates[g]) > 0 && (whole || g.steady() && candidates[g][0].standing < serving || g.ready == 0)
		})
		if len(able) == 0 {
			break
		}
		g := slices.MinFunc(able, func(a, b *group) int {
			return cmp.Or(compareLosses(candidates[a][0], candidates[b][0]), cmp.Compare(len(candidates[b]), len(candidates[a])))
		})
		victims, candidates[g] = append(victims, candidates[g][0]), candidates[g][1:]
	}
	return victims
}

// remove marks the victims, and lowers each group whose marks MCM has had a pass to see. It returns by how many.
func (p *pool) remove(victims []loss) (lowered int32) {
	count, early := map[*group]int32{}, map[*group]bool{}
	for _, victim := range victims {
		count[victim.g]++
		if victim.standing != missing && !p.choose(victim.machine, world.CauseShrink) {
			early[victim.g] = true
		}
	}
	for _, g := range p.groups {
		strayMark := slices.ContainsFunc(g.marked, func(machine world.Machine) bool { return !p.chosen[machine.Name] })
		if count[g] > 0 && !early[g] && !strayMark {
			g.lower(count[g])
			lowered += count[g]
		}
	}
	return lowered
}

// keepShrinkMarks leaves their marks on the machines that a group was lowered for, until MCM has deleted them.
func (p *pool) keepShrinkMarks() {
	for _, g := range p.groups {
		due := world.Count(g.live) - g.size() - g.frozenSurge()
		for _, machine := range g.marked {
			if due > 0 && machine.Annotations[v1alpha1.AnnotationLeaving] == string(world.CauseShrink) && p.moveOf[machine.Name] == nil {
				p.chosen[machine.Name] = true
				due--
			}
		}
	}
}
