package sizing

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/holds"
	"github.com/furrow-dev/furrow/actuator/internal/plan/moves"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
)

// EmptyRemoved shrinks a removed pool to nothing, once its successors serve and its last pause and windows allow it.
func EmptyRemoved(p *draft.Pool) {
	leaving := record.Leaving{Since: record.Stamp(removedAt(p)), Size: sizeAtRemoval(p), After: successorsOf(p)}
	leaving.Heir = followHeir(p, leaving.After)
	for _, g := range p.Groups {
		g.Record.Leaving = new(leaving)
	}
	KeepMarks(p)
	moves.ReplaceInterrupted(p)
	var onAll, onServing []v1alpha1.Blocker
	if p.Desired() > 0 {
		onAll = delayHolds(p, leaving.Since.Add(removalDelay))
	}
	if p.Desired() > 0 && hostsPods(p) {
		// Where no pool is left, nothing is being replaced, and the whole cluster may be on its way out.
		if onAll = append(onAll, successorHolds(p, leaving.After)...); len(p.Worker.Spec.Pools) > 0 {
			onServing = slices.Concat(lastHaltHolds(p, leaving.After), lastHoldsByPerson(p, leaving.Heir))
		}
	}
	p.Block(slices.Concat(onAll, onServing)...)
	p.KeepsRetiring = len(onAll)+len(onServing) > 0
	anyAsked := p.Any(func(g *draft.Group) bool { return slices.ContainsFunc(g.Live, moves.AskedToLeave) })
	if len(onAll) == 0 && (len(onServing) == 0 || anyAsked) {
		empty(p, func(l loss) bool {
			return len(onServing) == 0 || l.standing != missing && moves.AskedToLeave(l.machine)
		})
	}
}

// empty lowers a removed pool by the losses that it may take. Until then its moves and its roll stay on record, and go on if the pool is put back.
func empty(p *draft.Pool, allowed func(loss) bool) {
	p.ForgetMoves()
	for _, g := range p.Groups {
		g.Record.Padding = max(g.Record.Padding, 0)
		g.Surplus = g.AfterMoves()
	}
	for _, g := range p.Groups {
		if p.Desired() == 0 {
			g.Record.Halt, g.Record.Roll, g.Record.Canary, g.Record.Verified = nil, nil, nil, ""
		}
	}
	shrink(p, p.Desired(), allowed)
}

// sizeAtRemoval returns the size that a removed pool passes on.
func sizeAtRemoval(p *draft.Pool) int32 {
	for _, g := range p.Groups {
		if leaving := g.Stored.Leaving; leaving != nil && leaving.Size > 0 {
			return leaving.Size
		}
	}
	return p.Desired()
}

// removedAt returns when Furrow first saw that the pool is gone from the spec.
func removedAt(p *draft.Pool) (at time.Time) {
	for _, g := range p.Groups {
		switch {
		case g.Deleting():
		case g.Stored.Leaving == nil:
			return p.Now
		default:
			at = record.Latest(at, g.Stored.Leaving.Since.Time)
		}
	}
	return at
}

// delayHolds keeps a removed pool's machines for a moment, since its successor may come in the next edit.
func delayHolds(p *draft.Pool, end time.Time) []v1alpha1.Blocker {
	if p.Reached(end) {
		return nil
	}
	return []v1alpha1.Blocker{{
		Reason: v1alpha1.BlockerWaitingForPool, Until: new(record.Stamp(end)), Remedy: "wait",
		Message: fmt.Sprintf("this removed pool keeps its machines until %s, in case another is added in its place", text.Time(end)),
	}}
}

// followHeir finds the successor that has taken over the pool's pause and windows, as a renamed pool
// does, and returns its name or nothing. From then on, an edit of those reaches this pool too.
func followHeir(p *draft.Pool, successors []string) string {
	var recorded []string
	for _, g := range p.Groups {
		recorded = append(recorded, cmp.Or(g.Stored.Leaving, &record.Leaving{}).Heir)
	}
	heirs := append(p.InSpec(recorded), seq.Where(p.InSpec(successors), func(other *draft.Pool) bool {
		return (len(p.Policy.Windows) == 0 || slices.Equal(p.Policy.Windows, other.Policy.Windows)) && (!p.Policy.Paused || holds.Paused(other))
	})...)
	if len(heirs) == 0 {
		return ""
	}
	if heir := heirs[0]; heir.Broken == nil {
		p.Policy.Paused, p.Policy.Windows = holds.Paused(heir), heir.Policy.Windows
	}
	return heirs[0].Name
}

// lastHoldsByPerson returns the pause and the window that hold a removed pool, with a remedy that fits a pool that cannot be edited.
func lastHoldsByPerson(p *draft.Pool, heir string) []v1alpha1.Blocker {
	found := holds.ByPerson(p)
	for i := range found {
		switch hold := &found[i]; {
		case hold.Reason == v1alpha1.BlockerWaitingForWindow && heir != "":
			hold.Remedy = "wait, or edit rollout.windows of pool " + heir
		case hold.Reason == v1alpha1.BlockerWaitingForWindow:
			hold.Remedy = "wait, or let a machine go now: " + p.Command("replace", "MACHINE")
		case hold.Reason != v1alpha1.BlockerPaused: // Its own remedy still fits.
		case p.Worker.PausedByCommand(p.Name): // A command has paused the pool, and a command lifts that.
		case heir != "":
			*hold = holds.ByPause(p.Named(heir))
			hold.Message = fmt.Sprintf("pool %s, which succeeds this one, is paused: %s", heir, hold.Message)
		default:
			hold.Message, hold.Remedy = "this pool was paused when it was removed", "run: "+p.PoolCommand("resume")
		}
	}
	return found
}

// lastHaltHolds keeps a removed pool's machines from being replaced by the very revision that it halted.
func lastHaltHolds(p *draft.Pool, successors []string) (found []v1alpha1.Blocker) {
	for _, g := range p.Groups {
		for _, other := range p.InSpec(successors) {
			if halt, token := g.Record.Halt, other.RetryToken(); halt != nil && other.Revision == halt.Revision && (token == "" || token == halt.Retry) {
				hold := halt.Blocker
				hold.Message = fmt.Sprintf("pool %s has the revision that halted here: %s", other.Name, hold.Message)
				hold.Remedy = fmt.Sprintf("correct pool %s, or accept it: kubectl annotate --overwrite -n %s fw %s %s%s=accepted-%d",
					other.Name, p.Worker.Namespace, p.Worker.Name, v1alpha1.AnnotationRetryPrefix, other.Name, hold.Since.Unix())
				found = append(found, hold)
			}
		}
	}
	return found
}
