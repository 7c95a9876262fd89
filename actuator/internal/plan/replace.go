package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

func interrupted(machine world.Machine) bool {
	_, noticed := machine.Time(v1alpha1.AnnotationNoticeInterruption)
	return noticed
}

// actOnInterruptions replaces and drains a machine that the cloud is taking, whatever holds the pool.
func (p *pool) actOnInterruptions() {
	for _, g := range p.groups {
		for _, machine := range g.live {
			if !interrupted(machine) {
				continue
			}
			// A move removes a machine by lowering its group, which MCM must then answer with that very machine.
			movable := g.resizable() && !p.preserves(machine)
			if movable && p.moveOf[machine.Name] != nil {
				continue
			}
			if to := p.elsewhere(g); to != nil && movable && g.steady() && p.startMove(g, to, machine, world.CauseInterruption) {
				p.coolDown(g, p.Now, "")
				continue
			}
			p.deleteMachine(g, machine)
		}
	}
}

// deleteInterrupted is actOnInterruptions for a pool that can make no move, since it is removed or broken.
func (p *pool) deleteInterrupted() {
	for _, g := range p.groups {
		for _, machine := range g.live {
			if interrupted(machine) && !p.deletes(machine) {
				p.deleteMachine(g, machine)
			}
		}
	}
}

// deleteMachine starts the drain of an interrupted machine. Its set replaces it at once, in the same place.
func (p *pool) deleteMachine(g *group, machine world.Machine) {
	p.edits[machine.Name] = &Write{Before: machine.Machine, Events: []Event{{
		Reason: "ReplacingMachine", Message: fmt.Sprintf("Replacing machine %s: %s", machine.Name, explanations[world.CauseInterruption]),
	}}}
	g.ready = max(g.ready-1, 0)
	g.peakBefore++
}

// deletes reports whether this plan deletes the machine.
func (p *pool) deletes(machine world.Machine) bool {
	write := p.edits[machine.Name]
	return write != nil && write.After == nil
}

// wish is a machine that should be replaced when the budget allows.
type wish struct {
	g       *group
	machine world.Machine
	cause   world.Cause
}

// byUrgency is the order in which wishes get the budget.
var byUrgency = []world.Cause{
	world.CauseNoCapacity, world.CauseRebalance, world.CauseRequested, world.CauseMaintenance, world.CauseRoll, world.CauseOutdated, world.CauseExpired,
}

// replaceMachines starts the moves that single machines call for.
func (p *pool) replaceMachines() {
	var wishes []wish
	for _, g := range p.groups {
		if !g.wanted() {
			continue
		}
		intoFallback := p.rollsIntoFallback(g) && p.halt == nil && len(p.holds) == 0
		g.each(func(set *world.Set, machine world.Machine) {
			if machine.Terminating() || interrupted(machine) || p.moveOf[machine.Name] != nil || p.chosen[machine.Name] {
				return
			}
			if cause := p.causeOf(g, machine, g.outdated(set, machine), intoFallback); cause != "" {
				wishes = append(wishes, wish{g, machine, cause})
			}
		})
	}
	slices.SortStableFunc(wishes, func(a, b wish) int {
		if a.cause != b.cause {
			return cmp.Compare(slices.Index(byUrgency, a.cause), slices.Index(byUrgency, b.cause))
		}
		return a.machine.CreationTimestamp.Compare(b.machine.CreationTimestamp.Time)
	})
	full, holds := false, sync.OnceValue(p.replacementHolds)
	for _, w := range wishes {
		if p.canWait(w) && len(holds()) > 0 {
			p.blockers = append(p.blockers, holds()...)
			continue
		}
		if p.preserves(w.machine) {
			p.blockPreserved(w.machine, w.cause)
			continue
		}
		to := p.destination(w)
		if to == nil {
			continue
		}
		if w.g.steady() && w.g.resizable() && !p.aboutToRoll(to) && (!full || !w.machine.Ready()) {
			if p.startMove(w.g, to, w.machine, w.cause) {
				if w.cause == world.CauseRebalance {
					p.coolDown(w.g, p.Now, "")
				}
				continue
			}
			full = true
		}
		p.postpone(w)
	}
}

// canWait reports whether a wish is as little urgent as a roll. That includes a hint which the
// machine has outlived by a whole cooldown, as when an edit of the policy makes old hints count.
func (p *pool) canWait(w wish) bool {
	if w.cause != world.CauseRebalance {
		return w.cause == world.CauseExpired
	}
	hinted, _ := w.machine.Time(v1alpha1.AnnotationNoticeRebalance)
	return p.Now.Sub(hinted) > max(p.spec.Interruption.Cooldown.Or(v1alpha1.DefaultCooldown), v1alpha1.DefaultCooldown)
}

// askedToLeave returns the cause if a person or the cloud's maintenance has named this very machine, or nothing.
func askedToLeave(machine world.Machine) world.Cause {
	if machine.Asks(v1alpha1.AnnotationReplace) {
		return world.CauseRequested
	}
	if _, maintenance := machine.Time(v1alpha1.AnnotationNoticeMaintenance); maintenance {
		return world.CauseMaintenance
	}
	return ""
}

func (p *pool) postpone(w wish) {
	p.block(v1alpha1.Blocker{
		Reason: v1alpha1.BlockerWaitingForBudget, Machine: w.machine.Name,
		Message: fmt.Sprintf("to be replaced when the budget and its group's roll allow: %s", explanations[w.cause]),
		Remedy:  "see the other blockers, or raise maxSurge",
	})
}

// causeOf returns why a machine should be replaced, or nothing.
func (p *pool) causeOf(g *group, machine world.Machine, outdated, intoFallback bool) world.Cause {
	switch asked := askedToLeave(machine); {
	case p.refused([]world.Machine{machine}, v1alpha1.BlockerNoCapacity, v1alpha1.BlockerQuotaExceeded) != nil && g.steady() && !g.receiving():
		return world.CauseNoCapacity
	case asked != "":
		return asked
	case p.heedsHint(machine):
		return world.CauseRebalance
	case g.isStraggler(machine) && p.halt == nil && len(p.holds) == 0:
		return world.CauseOutdated
	case outdated && intoFallback:
		return world.CauseRoll
	case !outdated && machine.Ready() && p.spec.ExpireAfter != nil && p.reached(machine.CreationTimestamp.Add(p.spec.ExpireAfter.Or(0))):
		return world.CauseExpired
	default:
		return ""
	}
}

// receiving reports whether a move waits for a machine of this group. If that is refused, the move finds another place.
func (g *group) receiving() bool {
	return slices.ContainsFunc(g.moves, func(m *move) bool { return m.to == g && m.raised && !m.Released }) ||
		g.size() < g.MD.Spec.Replicas || !g.caughtUp()
}

// heedsHint applies the rebalance policy. A hint that was declined stays so, or it would come back as churn.
func (p *pool) heedsHint(machine world.Machine) bool {
	hint := machine.Annotations[v1alpha1.AnnotationNoticeRebalance]
	if hint == "" || p.spec.Interruption.Rebalance == v1alpha1.RebalanceIgnore ||
		strings.HasPrefix(machine.Annotations[v1alpha1.AnnotationHintDeclined], hint) {
		return false
	}
	if p.spec.Interruption.Rebalance == v1alpha1.RebalanceReplace {
		return true
	}
	node, seen := p.node(machine, func(q *target.NodeQuery) { q.Pods = true })
	if !seen || !node.PodsRead {
		p.awaitTarget(v1alpha1.Blocker{Reason: v1alpha1.BlockerWaitingForBudget, Machine: machine.Name, Message: "reading the pods of a hinted node"})
		return false
	}
	if slices.ContainsFunc(node.Pods, func(pod target.Pod) bool { return pod.SlowToStop }) {
		return true
	}
	p.declineHint(machine, false, "none of its pods needs more than two minutes")
	return false
}

func (p *pool) declineHint(machine world.Machine, warning bool, why string) {
	write := p.edit(machine, func(m *machinev1.Machine) {
		metav1.SetMetaDataAnnotation(&m.ObjectMeta, v1alpha1.AnnotationHintDeclined, m.Annotations[v1alpha1.AnnotationNoticeRebalance]+": "+why)
	})
	write.Events = append(write.Events, Event{
		Warning: warning, Reason: "RebalanceDeclined", Message: fmt.Sprintf("Machine %s stays in service despite a rebalance hint: %s", machine.Name, why),
	})
}

// destination returns the group that a wish's new machine goes to, or nil if the machine stays.
func (p *pool) destination(w wish) *group {
	switch w.cause {
	case world.CauseNoCapacity, world.CauseRoll:
		return p.firstUsable(p.zoneOf(w.g), w.g)
	case world.CauseRebalance:
		to := p.elsewhere(w.g)
		// A group that is only busy now may be free soon.
		if to == nil && !slices.ContainsFunc(p.groups, func(g *group) bool { return g.wanted() && !p.cooling(g) && !p.usable(g) }) {
			p.declineHint(w.machine, true, "no other type or zone is free")
		}
		return to
	default:
		return cmp.Or(p.firstUsable(p.zoneOf(w.g), nil), w.g)
	}
}

func (p *pool) zoneOf(g *group) *zone {
	if i := slices.IndexFunc(p.zones, func(z *zone) bool { return z.name == g.next.Zone }); i >= 0 {
		return p.zones[i]
	}
	return &zone{}
}

func (p *pool) usable(g *group) bool {
	return g.wanted() && !p.cooling(g) && g.steady() && g.resizable() && !p.aboutToRoll(g)
}

// aboutToRoll reports whether a new machine in the group would be outdated at once, and hold up its roll.
func (p *pool) aboutToRoll(g *group) bool {
	onTrial := p.soaking() && p.canaryGroup().fresh.Size() > 0
	return g.class() != g.wantedClass && p.halt == nil && len(p.holds) == 0 && !onTrial
}

// firstUsable returns a zone's best group that can take a machine now, other than the like of unlike.
func (p *pool) firstUsable(z *zone, unlike *group) *group {
	for _, g := range z.groups {
		if p.usable(g) && (unlike == nil || g.market() != unlike.market()) {
			return g
		}
	}
	return nil
}

// elsewhere finds another market for a machine: a fallback, else the other
// zone with the most room. Past a zone's maximum, the machine would have to be replaced again.
func (p *pool) elsewhere(from *group) *group {
	home := p.zoneOf(from)
	if to := p.firstUsable(home, from); to != nil {
		return to
	}
	if slices.ContainsFunc(home.groups, func(g *group) bool { return g.market() != from.market() && !p.cooling(g) }) {
		return nil // The zone is not deserted, so its minimum would bring the machine back.
	}
	zones := slices.Clone(p.zones)
	slices.SortStableFunc(zones, func(a, b *zone) int { return cmp.Compare(a.goal()-a.maximum, b.goal()-b.maximum) })
	for _, z := range zones {
		if to := p.firstUsable(z, from); to != nil && z.goal() < z.maximum {
			return to
		}
	}
	return nil
}

// rollsIntoFallback reports whether a group's outdated machines are better replaced by a fallback's.
// A canary has to try the first choice, and MCM cannot be told which set to shrink.
func (p *pool) rollsIntoFallback(g *group) bool {
	if g.old() == 0 || g.fresh.Ready() > 0 || !p.cooling(g) || p.needsCanary() {
		return false
	}
	to := p.firstUsable(p.zoneOf(g), g)
	return to != nil && to.class() == to.wantedClass
}
