package report

import (
	"github.com/furrow-dev/furrow/actuator/internal/plan/classes"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// Item is one machine of a pool, with what it was really made from.
type Item struct {
	world.Machine
	record.Key
	// Origin is nil where Furrow cannot tell.
	Origin *revision.Inputs
	// Outdated is true if it differs from what the pool would make now, even where no roll is due.
	Outdated bool
}

// placed is a machine with its set and its group. One that is in no group has neither.
type placed struct {
	world.Machine
	set   *world.Set
	group *draft.Group
}

func machinesOf(p *draft.Pool) (machines []placed) {
	for _, g := range p.Groups {
		for set, machine := range g.All() {
			machines = append(machines, placed{machine, set, g})
		}
	}
	for _, machine := range p.World.Loose {
		if class := p.World.Classes[machine.Class()]; class != nil && world.Owns(p.Worker, class) && record.KeyOf(class).Pool == p.Name {
			machines = append(machines, placed{Machine: machine})
		}
	}
	return machines
}

// Inventory lists a pool's machines, with the kept ones.
func Inventory(p *draft.Pool) (items []Item) {
	for _, m := range machinesOf(p) {
		item := Item{Machine: m.Machine}
		if m.group != nil {
			item.Key, item.Outdated = m.group.Record.Key, p.Spec != nil && m.group.Outdated(m.set, m.Machine)
		} else {
			item.Key = record.KeyOf(p.World.Classes[m.Class()])
		}
		if origin, known := classes.MadeFrom(p, m.group, m.Machine); known {
			item.Origin, item.Outdated = &origin, item.Outdated || p.Spec != nil && classes.Differs(p, m.group, origin) != classes.Alike
		}
		items = append(items, item)
	}
	return items
}
