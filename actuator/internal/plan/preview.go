package plan

import (
	"fmt"
	"slices"

	"github.com/furrow-dev/furrow/actuator/internal/target"
	"github.com/furrow-dev/furrow/actuator/internal/world"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// anyVersion stands in for the target, which a forecast does not ask. No pool can name a newer one.
var anyVersion = target.View{Version: "v9999.9999.0"}

// Forecast is where one pool ends up once every hold has lifted. A plan says
// only the next step; this reads the goals that the steps lead to.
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
	Broken *Problem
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
func Foresee(in Input) []Forecast {
	in.Target = anyVersion
	w := newPlanner(in)
	w.surveyPools()
	// Counted before any pool decides, since a decision spends a part of the goal, or withholds a new pool.
	forecasts := make([]Forecast, len(w.pools))
	for i, p := range w.pools {
		forecasts[i] = p.forecast()
	}
	for i, p := range w.pools {
		p.decide()
		p.writes() // Only rendering finds a class that the backend cannot describe.
		forecasts[i].Broken, forecasts[i].Holds = p.broken, p.forecastHolds(&forecasts[i])
	}
	return forecasts
}

func (p *pool) forecast() Forecast {
	budget := p.budget()
	f := Forecast{
		Name: p.name, New: p.brandNew(), Removed: p.spec == nil, Changes: p.changes(),
		Surge: budget.surge, Unavailable: budget.unavailable,
	}
	emptied := p.spec == nil || p.Worker.Spec.Hibernated
	if !emptied {
		p.splitBounds()
		p.setTargets()
	}
	zoneOf := func(name string) *ZoneForecast {
		i := slices.IndexFunc(f.Zones, func(z ZoneForecast) bool { return z.Name == name })
		if i < 0 {
			i, f.Zones = len(f.Zones), append(f.Zones, ZoneForecast{Name: name})
		}
		return &f.Zones[i]
	}
	for _, z := range p.zones {
		out := zoneOf(z.name)
		out.After, out.Added, out.Removed = z.target, max(z.target-z.have, 0), max(z.have-z.target, 0)
		p.spreadSurplus(z)
	}
	for _, g := range p.groups {
		out := zoneOf(g.next.Zone)
		out.Before += g.goal()
		if emptied || g.choice == nil {
			out.Removed += g.goal()
			continue
		}
		doomed := p.doomed(g)
		out.Replaced += min(world.Count(doomed), g.goal()-g.surplus)
		for _, machine := range doomed {
			out.Outdated = append(out.Outdated, machine.Name)
		}
		g.surplus = 0
	}
	if p.spec == nil {
		f.After = slices.DeleteFunc(p.successors(), func(name string) bool { return p.byName[name] == nil })
	} else {
		f.After = predecessors(p.spec, p.specOf)
	}
	return f
}

func (p *pool) specOf(name string) *v1alpha1.Pool {
	if other := p.byName[name]; other != nil {
		return other.spec
	}
	return nil
}

// doomed returns the machines that the spec wants replaced: by a roll, for their age, or for a hint.
func (p *pool) doomed(g *group) (machines []world.Machine) {
	g.each(func(set *world.Set, machine world.Machine) {
		if !machine.Terminating() && (g.outdated(set, machine) ||
			slices.Contains([]world.Cause{world.CauseExpired, world.CauseRebalance}, p.causeOf(g, machine, false, false))) {
			machines = append(machines, machine)
		}
	})
	return machines
}

// forecastHolds returns what delays the forecast, beside the order of the pools.
func (p *pool) forecastHolds(f *Forecast) (holds []v1alpha1.Blocker) {
	var sum ZoneForecast
	for _, z := range f.Zones {
		sum.Added, sum.Removed, sum.Replaced = sum.Added+z.Added, sum.Removed+z.Removed, sum.Replaced+z.Replaced
	}
	if p.Standstill != nil && (f.Removed || sum.Added+sum.Removed+sum.Replaced > 0) {
		holds = append(holds, *p.Standstill)
	}
	if p.broken != nil {
		return holds
	}
	if sum.Replaced == 0 && sum.Removed > 0 {
		// Whether a removal counts as a replacement depends on the other pools, and the pool's decision has found that out.
		holds = append(holds, p.heldByPerson()...)
	}
	if p.spec == nil {
		return holds
	}
	if p.halt != nil && sum.Replaced > 0 {
		holds = append(holds, p.haltBlocker())
	}
	if sum.Replaced > 0 {
		holds = append(holds, p.timeHolds()...)
	}
	if p.rolling {
		holds = append(holds, p.orderHolds()...)
	}
	if wanted := minorOf(p.inputs.KubernetesVersion); wanted != nil && sum.Replaced > 0 && p.hasTarget() && !p.alreadyRuns(wanted) {
		holds = append(holds, v1alpha1.Blocker{
			Reason:  v1alpha1.BlockerWaitingForControlPlane,
			Message: fmt.Sprintf("the roll starts only if the API server runs %s or newer", wanted),
			Remedy:  "upgrade the control plane first",
		})
	}
	return holds
}
