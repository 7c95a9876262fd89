package mcmspec

// A rolling MCM may remove one more machine in the instant in which its MD is paused. The paused MD would then make up
// for it at once, beside the terminating one and past the budget. So a roll is paused in two writes:
//
//  1. The MD is paused, and its template gets the annotation of a step, so that MCM has no set to grow.
//  2. Once MCM has seen that, the annotation goes, and the surge becomes what the sets have by then.

// braking stands in place of a machine's name between the two.
const braking = "(a pause)"

// brake makes the first write out of a plan that pauses a roll, and leaves its sets and its size as they are.
func (g *Group) brake() {
	pauses := g.WasRolling() && len(g.Active()) > 1 && g.md.Spec.Paused && !g.Stepping() && g.seed == 0 && g.setEdit == nil
	size := g.MD.Spec.Replicas
	sameSize := g.Stored.Padding == 0 && g.Record.Padding >= 0 && g.Replicas()-g.Record.Padding == size && !g.resized(size)
	if pauses && sameSize && size <= g.SetReplicas && g.SetReplicas <= g.Kept() {
		// MCM cannot finish the roll meanwhile. If it just has, the set that is left would get the padding.
		g.Unpad()
		g.stepping = braking
	}
}

// releaseBrake makes the second write.
func (g *Group) releaseBrake() {
	if g.stepping != braking || !g.Observed() {
		return
	}
	g.stepping = ""
	if g.SetReplicas < g.Replicas() && g.Terminating > 0 {
		g.give(Share{Unavailable: 1}, false) // Only an MD that is not paused waits for the terminating machine.
	} else {
		g.keepSets()
	}
}
