package sequence

import "github.com/furrow-dev/furrow/api/v1alpha1"

// Change is what an update of a sequence means for one Worker.
type Change int

// The changes, from the least to the most pressing.
const (
	NoChange Change = iota
	// OtherWords leaves a waiting Worker waiting, for another reason.
	OtherWords
	// OtherAnswer lets a roll go on, or stops it.
	OtherAnswer
)

// Compare says how two views of a sequence differ for a Worker, going by the Worker's status.
func Compare(before, after View, worker *v1alpha1.Worker) (change Change) {
	if !AnyPool(worker, v1alpha1.SequenceHeld, v1alpha1.SequenceWaiting, v1alpha1.SequenceRolling) {
		return NoChange
	}
	was, is := GateFor(before, worker), GateFor(after, worker)
	if was.HasTurn() != is.HasTurn() {
		return OtherAnswer
	}
	for _, pool := range worker.Status.Pools {
		said := pool.Sequence
		if said == nil || said.State != v1alpha1.SequenceHeld && !said.State.AsksForTurn() {
			continue
		}
		a, b := was.Closed(pool.Name, said.Software, said.Changing), is.Closed(pool.Name, said.Software, said.Changing)
		// A Worker without a turn replaces nothing either way, and a thousand of those must not keep the others from stopping.
		if (a == nil) != (b == nil) && is.HasTurn() {
			return OtherAnswer
		}
		if a == nil && !was.HasTurn() {
			a = was.AwaitTurn()
		}
		if b == nil && !is.HasTurn() {
			b = is.AwaitTurn()
		}
		if a != nil && b != nil && a.Message != b.Message {
			change = OtherWords
		}
	}
	return change
}
