package plan

import (
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/report"
	"github.com/furrow-dev/furrow/internal/record"
	"github.com/furrow-dev/furrow/internal/world"
)

// Inventory lists every machine of the Worker, with what it was really made from.
func Inventory(in Input) (items []report.Item) {
	w := survey(in)
	// A machine can outlast its pool's last MD, as a kept one does.
	for _, machine := range in.World.Loose {
		if class := in.World.Classes[machine.Class()]; class != nil && world.Owns(in.Worker, class) {
			name := record.KeyOf(class).Pool
			if !slices.ContainsFunc(w.Pools, func(p *draft.Pool) bool { return p.Name == name }) {
				w.Pools = append(w.Pools, draft.NewPool(w, name, nil, nil))
			}
		}
	}
	for _, p := range w.Pools {
		items = append(items, report.Inventory(p)...)
	}
	return items
}
