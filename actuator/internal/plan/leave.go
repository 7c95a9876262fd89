package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// leave empties a removed pool, once its successors serve and its last pause and windows allow it.
func (p *pool) leave() {
	leaving := world.Leaving{Since: stamp(p.removedAt()), Size: p.sizeAtRemoval(), After: p.successors()}
	leaving.Heir = p.followHeir(leaving.After)
	for _, g := range p.groups {
		g.next.Leaving = new(leaving)
	}
	p.keepShrinkMarks()
	p.deleteInterrupted()

	var capacityHolds, replacementHolds []v1alpha1.Blocker
	if p.desired() > 0 {
		capacityHolds = p.delayHolds(leaving.Since.Time)
	}
	if p.desired() > 0 && p.hostsPods() {
		capacityHolds = append(capacityHolds, p.successorHolds(leaving.After)...)
		// Where no pool is left, nothing is being replaced, and the whole cluster may be on its way out.
		if len(p.Worker.Spec.Pools) > 0 {
			replacementHolds = slices.Concat(p.lastHaltHolds(leaving.After), p.lastTimeHolds(leaving.Heir))
		}
	}
	p.blockers = slices.Concat(p.blockers, capacityHolds, replacementHolds)
	named := func(machine world.Machine) bool { return askedToLeave(machine) != "" }
	switch {
	case len(capacityHolds) > 0:
	case len(replacementHolds) == 0:
		p.empty(anyLoss)
	case slices.ContainsFunc(p.groups, func(g *group) bool { return slices.ContainsFunc(g.live, named) }):
		p.empty(func(l loss) bool { return l.standing != missing && named(l.machine) })
	}
	for _, g := range p.groups {
		p.retire(g, len(capacityHolds)+len(replacementHolds) > 0)
	}
	p.removeEmptyGroups()
}

// empty lowers a removed pool by the losses that it may take. Until then its
// moves and its roll stay on record, and go on if the pool is put back.
func (p *pool) empty(allowed func(loss) bool) {
	p.dropMoves() // Both steps' replicas simply count as the pool's now.
	var surplus int32
	for _, g := range p.groups {
		g.next.Padding = max(g.next.Padding, 0)
		g.surplus = g.goal()
		surplus += g.surplus
	}
	for _, g := range p.groups {
		if surplus == 0 {
			g.next.Halt, g.next.Roll, g.next.Canary, g.next.Verified = nil, nil, nil, ""
		}
	}
	p.shrink(surplus, allowed)
}

// sizeAtRemoval returns the size that a removed pool passes on.
func (p *pool) sizeAtRemoval() int32 {
	for _, g := range p.groups {
		if leaving := g.Progress.Leaving; leaving != nil && leaving.Size > 0 {
			return leaving.Size
		}
	}
	return p.desired()
}

// retire looks after the sets of a group that the spec no longer has. What an unfinished
// roll has added above its size goes, unless serving machines are held.
func (p *pool) retire(g *group, held bool) {
	switch {
	case held && g.next.Padding > 0: // It is paused, and without its padding MCM would finish the roll.
	case held:
		p.hold(g, stay)
	case g.next.Padding > 0 && p.spec == nil:
		g.unpad()
	default:
		p.hold(g, shed)
	}
}

// removedAt returns when Furrow first saw that the pool is gone from the spec.
func (p *pool) removedAt() (at time.Time) {
	for _, g := range p.groups {
		switch {
		case g.deleting():
		case g.Progress.Leaving == nil:
			return p.Now
		default:
			at = latest(at, g.Progress.Leaving.Since.Time)
		}
	}
	return at
}

// delayHolds keeps a removed pool's machines for a moment, since its successor may come in the next edit.
func (p *pool) delayHolds(removed time.Time) []v1alpha1.Blocker {
	end := removed.Add(removalDelay)
	if p.reached(end) {
		return nil
	}
	return []v1alpha1.Blocker{{
		Reason: v1alpha1.BlockerWaitingForPool, Until: new(stamp(end)),
		Message: fmt.Sprintf("this removed pool keeps its machines until %s, in case another is added in its place", end.UTC().Format(time.RFC3339)),
		Remedy:  "wait",
	}}
}

// followHeir finds the successor that has taken over the pool's pause and windows, as a renamed pool
// does, and returns its name or "". From then on, an edit of those reaches this pool too.
func (p *pool) followHeir(successors []string) string {
	var recorded []string
	for _, g := range p.groups {
		recorded = append(recorded, cmp.Or(g.Progress.Leaving, &world.Leaving{}).Heir)
	}
	heirs := append(p.inSpec(recorded), those(p.inSpec(successors), func(other *pool) bool {
		sameWindows := len(p.policy.Windows) == 0 || slices.Equal(p.policy.Windows, other.policy.Windows)
		return sameWindows && (!p.policy.Paused || other.paused())
	})...)
	if len(heirs) == 0 {
		return ""
	}
	if heir := heirs[0]; heir.broken == nil {
		p.policy.Paused, p.policy.Windows = heir.paused(), heir.policy.Windows
	}
	return heirs[0].name
}

// lastTimeHolds returns the pause and the window that hold a removed pool, with a remedy that fits a pool that cannot be edited.
func (p *pool) lastTimeHolds(heir string) []v1alpha1.Blocker {
	holds := p.timeHolds()
	for i := range holds {
		switch hold := &holds[i]; {
		case hold.Reason == v1alpha1.BlockerWaitingForWindow && heir != "":
			hold.Remedy = "wait, or edit rollout.windows of pool " + heir
		case hold.Reason == v1alpha1.BlockerWaitingForWindow:
			hold.Remedy = "wait, or let a machine go now: " + p.command("replace", "MACHINE")
		case p.Worker.PausedByCommand(p.name): // A command has paused it, and a command lifts that.
		case heir != "":
			*hold = p.byName[heir].pausedBlocker()
			hold.Message = fmt.Sprintf("pool %s, which succeeds this one, is paused: %s", heir, hold.Message)
		default:
			hold.Message = "this pool was paused when it was removed"
			hold.Remedy = "run: " + p.command("resume", p.Worker.Name, "--pool", p.name)
		}
	}
	return holds
}

// lastHaltHolds keeps a removed pool's machines from being replaced by the very revision that it halted.
func (p *pool) lastHaltHolds(successors []string) (holds []v1alpha1.Blocker) {
	for _, g := range p.groups {
		halt := g.next.Halt
		if halt == nil {
			continue
		}
		for _, other := range p.inSpec(successors) {
			if token := other.retryToken(); other.revision == halt.Revision && (token == "" || token == halt.Retry) {
				hold := halt.Blocker
				hold.Message = fmt.Sprintf("pool %s has the revision that halted here: %s", other.name, hold.Message)
				hold.Remedy = fmt.Sprintf("correct pool %s, or accept it: kubectl annotate --overwrite -n %s fw %s %s%s=accepted-%d",
					other.name, p.Worker.Namespace, p.Worker.Name, v1alpha1.AnnotationRetryPrefix, other.name, hold.Since.Unix())
				holds = append(holds, hold)
			}
		}
	}
	return holds
}
