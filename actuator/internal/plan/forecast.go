package plan

import (
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/actuator/internal/plan/budget"
	"github.com/furrow-dev/furrow/actuator/internal/plan/draft"
	"github.com/furrow-dev/furrow/actuator/internal/plan/holds"
	"github.com/furrow-dev/furrow/actuator/internal/plan/moves"
	"github.com/furrow-dev/furrow/actuator/internal/plan/report"
	"github.com/furrow-dev/furrow/actuator/internal/plan/seq"
	"github.com/furrow-dev/furrow/actuator/internal/plan/sizing"
	"github.com/furrow-dev/furrow/actuator/internal/plan/validate"
	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// anyVersion stands in for the target, which a forecast does not ask. No pool can name a newer one.
var anyVersion = target.View{Version: "v9999.9999.0"}

// Forecast is where one pool ends up once every hold has lifted. A plan says only the next step, and this reads the goals that the steps lead to.
type Forecast struct {
	Name string
	// New is true for a pool without MDs, and Removed for one that the spec no longer has.
	New, Removed bool
	Zones        []ZoneForecast
	// Changes are the fields in which the outdated machines differ from the pool.
	Changes []v1alpha1.Change
	// Surge and Unavailable are the budget, as counts.
	Surge, Unavailable int32
	// After names the pools that go first.
	After []string
	Holds []v1alpha1.Blocker
	// Broken is set for a pool that the planner refuses to touch.
	Broken *effect.Problem
}

// ZoneForecast is one zone's part of a Forecast.
type ZoneForecast struct {
	Name                     string
	Before, After            int32
	Added, Removed, Replaced int32
	// Outdated names the machines that cannot stay. Where the zone also shrinks, not all get a replacement.
	Outdated []string
}

// Foresee returns the forecast of each pool, by name.
func Foresee(in Input) (forecasts []Forecast) {
	in.Target = anyVersion
	w := survey(in)
	// The goals are read before any pool decides, since a decision spends a part of the goal, or withholds a new pool.
	for _, p := range w.Pools {
		forecasts = append(forecasts, forecast(p))
	}
	for i, p := range w.Pools {
		decide(p)
		render(p) // Only rendering finds a class that the backend cannot describe.
		forecasts[i].Broken, forecasts[i].Holds = p.Broken, forecastHolds(p, &forecasts[i])
	}
	return forecasts
}

func forecast(p *draft.Pool) Forecast {
	allowed := budget.Of(p).Allowance()
	f := Forecast{Name: p.Name, New: p.BrandNew(), Removed: p.Spec == nil, Changes: report.Changes(p), Surge: allowed.Surge, Unavailable: allowed.Unavailable}
	emptied := p.Spec == nil || p.Worker.Spec.Hibernated
	if !emptied {
		sizing.SetSizes(p)
	}
	for _, z := range p.Zones {
		f.Zones = append(f.Zones, ZoneForecast{Name: z.Name, After: z.Size, Added: max(z.Size-z.Has, 0), Removed: max(z.Has-z.Size, 0)})
	}
	for _, g := range p.Groups {
		i := slices.IndexFunc(f.Zones, func(z ZoneForecast) bool { return z.Name == g.Record.Zone })
		if i < 0 {
			i, f.Zones = len(f.Zones), append(f.Zones, ZoneForecast{Name: g.Record.Zone})
		}
		z := &f.Zones[i]
		if z.Before += g.AfterMoves(); emptied || g.Retiring {
			z.Removed += g.AfterMoves()
			continue
		}
		before := len(z.Outdated)
		for set, machine := range g.All() {
			if !machine.Terminating() && (g.Outdated(set, machine) || moves.BySpec(p, g, machine)) {
				z.Outdated = append(z.Outdated, machine.Name)
			}
		}
		z.Replaced += min(seq.Len(z.Outdated[before:]), g.AfterMoves()-g.Surplus)
	}
	if p.Spec == nil {
		f.After = sizing.Successors(p)
	} else {
		f.After = validate.Predecessors(p.Spec, p.SpecOf)
	}
	return f
}

// forecastHolds returns what delays the forecast.
func forecastHolds(p *draft.Pool, f *Forecast) (found []v1alpha1.Blocker) {
	var added, removed, replaced int32
	for _, z := range f.Zones {
		added, removed, replaced = added+z.Added, removed+z.Removed, replaced+z.Replaced
	}
	if p.Standstill != nil && (f.Removed || added+removed+replaced > 0) {
		found = append(found, *p.Standstill)
	}
	if p.Broken != nil {
		return found
	}
	// Whether a removal counts as a replacement depends on the other pools, and the pool's decision has found that out.
	for _, hold := range seq.Where(p.Blockers, holds.IsByPerson) {
		if replaced == 0 && removed > 0 && !slices.ContainsFunc(found, func(have v1alpha1.Blocker) bool { return have.Reason == hold.Reason }) {
			found = append(found, hold)
		}
	}
	return append(found, holds.Foreseen(p, replaced > 0)...)
}
