package leave

import (
	"cmp"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/budget"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/internal/world"
)

// shortestLine is the fewest outdated machines of a group that are looked at ahead of their turn.
const shortestLine = 10

// LineUp looks at the outdated machines that would leave next. Only those have their pods read, so the cost does not grow with the pool.
func LineUp(p *draft.Pool, g *draft.Group) draft.Line {
	allowed, line := budget.Of(p).Allowance(), draft.Line{ByName: p.Policy.Drain.HasSteps() && p.HasTarget()}
	room, withheld := max(2*(allowed.Surge+allowed.Unavailable), shortestLine), false
	for _, machine := range inOrder(p, g) {
		// A protection that is on record is always looked at, and leaves the room to the machines that can go before it.
		onRecord := p.Departure(machine).WasProtected()
		if line.ByName = line.ByName || onRecord || p.Departure(machine).UnderWay(); room == 0 && !onRecord {
			continue
		}
		room -= seq.OneIf(!onRecord)
		switch protection := ProtectionOf(p, machine); {
		case protection == Unprotected, protection == Unread && (machine.Chosen() || p.Departure(machine).UnderWay()):
			line.Next = append(line.Next, machine)
		case protection == Unread:
			line.Unread = true
		default:
			line.ByName, withheld = true, true
		}
	}
	line.Guarded = withheld && len(line.Next) == 0 && !line.Unread
	return line
}

// inOrder returns a group's outdated machines as MCM would remove them, behind those that have begun to leave.
func inOrder(p *draft.Pool, g *draft.Group) (machines []world.Machine) {
	type place struct {
		machine world.Machine
		rank    [3]int
	}
	var places []place
	for _, set := range g.Active() {
		if set == g.WantedSet {
			continue
		}
		// MCM removes a preserved machine only when its set has no other.
		able := seq.Where(set.Live, func(machine world.Machine) bool { return !p.Preserved(machine) })
		if len(able) == 0 && len(set.Live) > 0 {
			able = []world.Machine{slices.MinFunc(set.Live, byPreservation)}
		}
		for _, machine := range able {
			begun := seq.OneIf(machine.Chosen()) + seq.OneIf(p.Departure(machine).UnderWay())
			places = append(places, place{machine, [3]int{int(seq.OneIf(machine.Ready())), -int(begun), machine.Priority()}})
		}
	}
	slices.SortStableFunc(places, func(a, b place) int { return slices.Compare(a.rank[:], b.rank[:]) })
	for _, place := range places {
		machines = append(machines, place.machine)
	}
	return machines
}

func byPreservation(a, b world.Machine) int {
	if a.PreservedUntil() == nil || b.PreservedUntil() == nil {
		return seq.FalseFirst(a.PreservedUntil() != nil, b.PreservedUntil() != nil)
	}
	return cmp.Compare(a.PreservedUntil().Unix(), b.PreservedUntil().Unix())
}

// Careful reports whether it matters which of a group's machines MCM deletes, by what is known without asking.
func Careful(p *draft.Pool, g *draft.Group) bool {
	return p.Policy.Drain.HasSteps() || slices.ContainsFunc(g.Live, func(machine world.Machine) bool { return p.Departure(machine).WasProtected() })
}
