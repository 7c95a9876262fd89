package moves

import (
	"fmt"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// dueToReturn reports whether a machine has run on a fallback for as long as its pool allows.
func dueToReturn(p *draft.Pool, g *draft.Group, machine world.Machine) bool {
	return p.Spec.ReturnAfter != nil && g.Choice != nil && g.Choice.Rank > 0 && len(betterThan(p, g)) > 0 && machine.Ready() &&
		p.Reached(machine.CreationTimestamp.Add(p.Spec.ReturnAfter.Or(0)))
}

// betterThan returns the groups that the pool prefers to one of the same zone.
func betterThan(p *draft.Pool, g *draft.Group) []*draft.Group {
	return slices.DeleteFunc(slices.Clone(p.ZoneOf(g).Groups[:g.Choice.Rank]), func(other *draft.Group) bool { return other.Market() == g.Market() })
}

// wayBack returns the group to which a machine on a fallback returns now, or nil. A zone tries one machine
// at a time, and a refusal begins a cooldown, so a market that is still sold out costs one try in each.
func wayBack(p *draft.Pool, from *draft.Group) *draft.Group {
	if slices.ContainsFunc(p.Moves, func(m *draft.Move) bool { return m.Cause == causeReturn && m.From.Record.Zone == from.Record.Zone }) {
		return nil
	}
	better := betterThan(p, from)
	if i := slices.IndexFunc(better, func(g *draft.Group) bool { return usable(p, g) }); i >= 0 {
		return better[i]
	}
	if soonest := slices.MinFunc(better, func(a, b *draft.Group) int { return p.Cooldown(a).Until.Compare(p.Cooldown(b).Until.Time) }); p.Cooling(soonest) {
		next := p.Cooldown(soonest).Until.Time
		p.Block(v1alpha1.Blocker{
			Reason: v1alpha1.BlockerWaitingForReturn, Until: new(record.Stamp(next)), Remedy: "wait, or shorten interruption.cooldown",
			Message: fmt.Sprintf("the machines of fallback %s are due to return, and %s is tried again at %s", from.Name(), soonest.Name(), text.Time(next)),
		})
	}
	return nil
}
