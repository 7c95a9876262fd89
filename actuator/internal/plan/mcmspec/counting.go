package mcmspec

import (
	"slices"

	"github.com/furrow-dev/furrow/internal/world"
)

// awaitCount keeps a roll from starting while MCM has yet to count some machines of an old set. A rolling
// MCM goes by the sets' status, and would give the room of those machines to the new set as well.
func (g *Group) awaitCount() {
	current := g.CurrentSet()
	uncounted := func(set *world.Set) bool { return set != current && (set.AboutToGrow() || set.Miscounted()) }
	if !g.md.Spec.Paused && !g.WasRolling() && g.Replicas() > 0 && slices.ContainsFunc(g.Sets, uncounted) {
		g.keepSets()
	}
}
